"""Times anndata with and without ndslab.h5py, and what a call that falls back costs: python -m bench.h5py_rows"""

import contextlib
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import scipy.sparse

import ndslab.h5py

CELLS, GENES, ROUNDS = 10_000, 20_000, 3
WAYS: dict[str, Callable[[], Any]] = {"plain": contextlib.nullcontext, "ours": ndslab.h5py.accelerate}


def experiment() -> Any:
    """Counts of about 1,200 genes in each cell. A few genes are common, and most are rare."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.9, 1.8, GENES)
    blocks = [scipy.sparse.csr_matrix(rng.poisson(rates, (500, GENES)).astype("f4")) for _ in range(CELLS // 500)]
    obs = pd.DataFrame({"kind": pd.Categorical(rng.choice(list("ABCD"), CELLS))}, [f"cell{i}" for i in range(CELLS)])
    var = pd.DataFrame(index=[f"gene{i}" for i in range(GENES)])
    return anndata.AnnData(scipy.sparse.vstack(blocks), obs, var, obsm={"pca": rng.random((CELLS, 50), "f4")})


def race(name: str, reach: float, rounds: int, job: Callable[[str], object]) -> None:
    seconds: dict[str, list[float]] = {way: [] for way in WAYS}
    for _ in range(rounds):
        for way, enter in WAYS.items():
            with enter():
                start = time.perf_counter()
                job(way)
                seconds[way].append(time.perf_counter() - start)
    plain, ours = (statistics.median(seconds[way]) for way in WAYS)
    print(f"{name}: anndata alone {plain:.3f} s, under ndslab.h5py {ours:.3f} s: {plain / ours:.1f}× (reach {reach}×)")


def anndata_rows(folder: Path) -> None:
    data = experiment()
    paths = {way: folder / f"{way}.h5ad" for way in WAYS}
    race("write a gzip .h5ad", 5, ROUNDS, lambda way: data.write_h5ad(paths[way], compression="gzip"))
    race("read a gzip .h5ad", 3, 3 * ROUNDS, lambda _: anndata.read_h5ad(paths["plain"]))
    assert (anndata.read_h5ad(paths["ours"]).X != data.X).nnz == 0
    with ndslab.h5py.accelerate():
        assert (anndata.read_h5ad(paths["plain"]).X != data.X).nnz == 0
    plain, ours = (paths[way].stat().st_size for way in WAYS)
    print(f"{data.X.nnz:,} values; the file has {plain:,} bytes, and ours is {ours / plain:.3f} of that")


def fallback_rows(folder: Path) -> None:
    with h5py.File(folder / "small.h5", "w") as f:
        f["x"] = np.zeros((10_000, 100))
        f["tiny"] = np.zeros(10)
    with h5py.File(folder / "small.h5") as f, h5py.File(folder / "out.h5", "w") as out:
        names = {"f": f, "x": f["x"], "w": out.create_dataset("w", (100, 100), "f8"), "row": np.zeros(100)}
        for call in "x[5]", "x[5:9, 3:7]", "x[:400]", "f['tiny'][...]", "f['x'][5]", "w[5]", "w[5] = row":
            best = dict.fromkeys(WAYS, float("inf"))
            for way in [*WAYS] * 15:
                with WAYS[way]():
                    best[way] = min(best[way], timeit.timeit(call, number=200, globals=names) / 200 * 1e6)
            print(f"{call}: {best['plain']:.1f} µs, and {best['ours'] - best['plain']:.1f} µs more")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        anndata_rows(Path(scratch))
        fallback_rows(Path(scratch))
