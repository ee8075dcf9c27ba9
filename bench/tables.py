"""Aggregates, scans and rows of matrices, against libtiledb, DuckDB on sorted Parquet, and anndata."""

from pathlib import Path
from typing import Any

import anndata
import duckdb
import numpy as np
import pyarrow.parquet
import scipy.sparse
import tiledb

import ndslab

from . import data
from .race import Race, same_cells, workload
from .sparse_arrays import SIDE, same_points, stored_points


def near(ours: Any, theirs: Any) -> str:
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    return ""


def sorted_parquet(work: Path) -> Path:
    def make(path: Path) -> None:
        cells = ndslab.query(stored_points(work, False), order="global").read_all()
        pyarrow.parquet.write_table(cells, path, compression="zstd", row_group_size=122_880)

    return data.kept(work / "points.parquet", make)


def sum_race(path: Path) -> Race:
    def peer() -> Any:
        with tiledb.open(str(path)) as array:
            return array.query(cond="k < 50").agg({"v": "sum"})[:]

    return Race(
        lambda: ndslab.aggregate(path, {"v": "sum"}, where="k < 50")["v_sum"][0].as_py(), {"libtiledb": peer}, near
    )


@workload("aggregate", "The sum of `v` over *points* where `k < 50`")
def aggregate(work: Path) -> Race:
    return sum_race(stored_points(work, False))


@workload("aggregate-dups", "As aggregate, with duplicates allowed")
def aggregate_dups(work: Path) -> Race:
    return sum_race(stored_points(work, True))


@workload("parquet-group", "The sum of `v` over *points* for each `k`, against sorted Parquet")
def parquet_group(work: Path) -> Race:
    path, parquet = stored_points(work, False), str(sorted_parquet(work))
    return Race(
        lambda: ndslab.aggregate(path, {"v": "sum"}, by="k")["v_sum"].to_numpy(),
        {"DuckDB": lambda: duckdb.read_parquet(parquet).aggregate("k, sum(v) as s").order("k").fetchnumpy()["s"]},
        near,
    )


def parquet_race(work: Path, where: str) -> Race:
    path, parquet = stored_points(work, False), str(sorted_parquet(work))
    return Race(
        lambda: ndslab.query(path, where=where).read_all(),
        {"DuckDB": lambda: duckdb.read_parquet(parquet).filter(where).fetchnumpy()},
        same_points,
    )


@workload("parquet-box", "As sparse-box, against sorted Parquet")
def parquet_box(work: Path) -> Race:
    low, high = 300_000, 300_000 + int(SIDE / 10**0.5)
    return parquet_race(work, " and ".join(f"{name} >= {low} and {name} <= {high}" for name in "xy"))


@workload("parquet-where", "As sparse-where, against sorted Parquet")
def parquet_where(work: Path) -> Race:
    return parquet_race(work, "v > 0.99")


@workload("csr-rows", "Ten random batches of 256 CSR rows from a gzip `.h5ad`")
def csr_rows(work: Path) -> Race:
    rows, each = 20_000, 1000

    def make(path: Path) -> None:
        random = np.random.default_rng(5)
        columns = random.integers(1, 30, (rows, each), "i4").cumsum(axis=1, dtype="i4").ravel()
        counts = (1 + random.poisson(1.5, rows * each)).astype("f4")
        cells = scipy.sparse.csr_matrix((counts, columns, np.arange(rows + 1) * each), (rows, 30 * each))
        anndata.AnnData(cells).write_h5ad(path, compression="gzip")

    path, random = data.kept(work / "cells.h5ad", make), np.random.default_rng(6)
    batches = [np.sort(random.choice(rows, 256, replace=False)) for _ in range(10)]

    def ours() -> list[Any]:
        with ndslab.matrix(path / "X") as matrix:
            return [matrix[batch] for batch in batches]

    def peer() -> list[Any]:
        cells = anndata.read_h5ad(path, backed="r")
        try:
            return [cells.X[batch] for batch in batches]
        finally:
            cells.file.close()

    def check(ours: list[Any], theirs: list[Any]) -> str:
        for a, b in zip(ours, theirs, strict=True):
            same_cells(a.toarray(), b.toarray())
        return ""

    return Race(ours, {"anndata, backed": peer}, check)
