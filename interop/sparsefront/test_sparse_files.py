"""The command's table files, against the tools that read and write them."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from test_sparse_python import MIXED

import ndslab


def cells(uri):
    return ndslab.query(uri, order="row").read_all().to_pylist()


def test_peers_read_what_query_writes(cli, tmp_path):
    table = MIXED.append_column("t", pa.array([0, None, 1], pa.timestamp("s")))
    ndslab.ingest(table, tmp_path / "a.tdb", "x")
    for name in ("a.parquet", "a.arrow", "a.json"):
        cli("query", "a.tdb", "--order", "row", "-o", name, cwd=tmp_path)
    stream = cli("query", "a.tdb", "--order", "row", "--format", "arrow", cwd=tmp_path, text=False).stdout
    for read in (
        pq.read_table(tmp_path / "a.parquet"),
        pl.read_parquet(tmp_path / "a.parquet").to_arrow(),
        feather.read_table(tmp_path / "a.arrow"),
        pa.ipc.open_stream(stream).read_all(),
    ):
        assert read.to_pylist() == table.to_pylist()
    assert duckdb.read_parquet(str(tmp_path / "a.parquet")).filter("kind = 'a'").sum("x").fetchall() == [(2,)]
    first = {"x": 0, "flag": True, "name": "", "blob": "\udcff", "kind": "a", "list": [1.5], "pair": [1, 2]}
    assert json.loads((tmp_path / "a.json").read_text())[0] == first | {"day": "2024-02-29", "t": "1970-01-01T00:00:00"}


WRITERS = {
    "pyarrow parquet": lambda path: pq.write_table(MIXED, path, row_group_size=2),
    "polars parquet": lambda path: pl.from_arrow(MIXED).write_parquet(path),
    "duckdb parquet": lambda path: duckdb.from_arrow(MIXED).write_parquet(path),
    "feather": lambda path: feather.write_feather(MIXED, path, chunksize=2),
    "polars stream": lambda path: pl.from_arrow(MIXED).write_ipc_stream(path),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("memory", ["1GiB", "4MiB"])
def test_ingest_reads_what_peers_write_and_refuses_a_part_of_it(cli, tmp_path, writer, memory):
    WRITERS[writer](str(tmp_path / "table"))
    cli("ingest", "table", "a.tdb", "--dims", "x", "--memory", memory, cwd=tmp_path)
    assert cells(tmp_path / "a.tdb") == MIXED.to_pylist()
    cut = (tmp_path / "table").read_bytes()[:-8]
    cli("ingest", "-", "b.tdb", "--dims", "x", cwd=tmp_path, input=cut, text=False, status=2)
    assert not (tmp_path / "b.tdb").exists()


def test_csv_goes_both_ways_with_pandas(cli, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "v": rng.normal(size=3000) * 10.0 ** rng.integers(-30, 30, 3000),
            "ok": rng.random(3000) > 0.5,
            "name": rng.choice(['say "a"', "b;c", "d\ne", "é"], 3000),
            "t": rng.integers(0, 2**62, 3000).astype("datetime64[ns]"),
        }
    )
    frame.to_csv(tmp_path / "in.csv", sep=";", decimal=",")
    cli("ingest", "in.csv", "a.tdb", "--dims", "index", "--memory", "1MiB", cwd=tmp_path)
    cli("query", "a.tdb", "--order", "row", "-o", "out.csv", cwd=tmp_path)
    back = pd.read_csv(tmp_path / "out.csv", index_col=0, parse_dates=["t"], float_precision="round_trip")
    pd.testing.assert_frame_equal(back.rename_axis(None), frame, check_exact=True)


def test_row_groups_follow_the_budget(cli, tmp_path):
    ndslab.ingest({"v": np.arange(400_000)}, tmp_path / "a.tdb")
    cli("query", "a.tdb", "-o", "a.parquet", "--memory", "4MiB", cwd=tmp_path)
    assert pq.ParquetFile(tmp_path / "a.parquet").num_row_groups > 3
    assert pq.read_table(tmp_path / "a.parquet")["v"].to_numpy().sum() == 399_999 * 200_000


def test_the_example(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "sparse" / "canopy.py"
    assert "canopy" in subprocess.check_output([sys.executable, example], cwd=tmp_path, text=True)
