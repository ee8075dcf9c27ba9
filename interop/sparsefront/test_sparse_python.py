"""ndslab.query, ingest and delete, with the tools that people use them with."""

import datetime
import gc
import os
import pickle
import signal
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tiledb

import ndslab
from ndslab import errors

MIXED = pa.table(
    {
        "x": [0, 1, 2],
        "flag": [True, None, False],
        "name": ["", "é", None],
        "blob": [b"\xff", b"", b"\0"],
        "kind": pa.array(["a", "b", "a"]).dictionary_encode(),
        "list": [[1.5], [], [2.0, 3.0]],
        "pair": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
        "day": [datetime.date(2024, 2, 29), None, datetime.date(1969, 1, 1)],
    }
)


@pytest.fixture
def uri(tmp_path):
    return str(tmp_path / "a.tdb")


@pytest.fixture
def line(uri):
    ndslab.ingest({"x": np.arange(1000), "v": np.arange(1000.0)}, uri, "x", schema={"capacity": 10})
    return uri


def xs(uri, *args, **keywords):
    return ndslab.query(uri, *args, order="row", **keywords).read_all()["x"].to_pylist()


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ((2, 4), [2, 3, 4]),
        ([2, 4], [2, 4]),
        ([(1, 2), (2, 3), 7], [1, 2, 3, 7]),
        (5, [5]),
        (np.int8(5), [5]),
        (np.array([9, 3]), [3, 9]),
        (np.array([[1, 2], [5, 5]]), [1, 2, 5]),
        (pd.Series([4]), [4]),
        (pa.array([6]), [6]),
        (range(2), [0, 1]),
        ((998, None), [998, 999]),
        ((-np.inf, 1.5), [0, 1]),
        ((999, 2**70), [999]),
        ([], []),
    ],
)
def test_ranges(line, given, wanted):
    assert xs(line, {"x": given}) == wanted


@pytest.mark.parametrize("given", [slice(0, 3), (1, 2, 3), (3, 1), [None], np.nan, "abc", object()])
def test_bad_ranges(line, given):
    with pytest.raises(ndslab.Error):
        ndslab.query(line, {"x": given})


def test_integers_and_times_stay_exact(uri):
    when = np.datetime64("2024-05-01T12:00", "ns") + np.arange(3)
    ids = np.array([2**64 - 4, 2**64 - 3, 2**63], "u8")
    ndslab.ingest({"id": ids, "t": when, "d": np.array([1, 2, 3], "m8[s]"), "x": [0, 1, 2]}, uri, ["id", "t", "d"])
    assert xs(uri, {"id": 2**64 - 3}) == [1]
    assert xs(uri, {"t": when[1]}) == xs(uri, {"t": pd.Timestamp(when[1], tz="UTC").tz_convert("Asia/Tokyo")}) == [1]
    assert xs(uri, {"t": datetime.datetime.fromisoformat("2024-05-01T14:00+02:00")}) == [0]
    assert xs(uri, {"t": (np.datetime64("2024"), datetime.date(2024, 5, 1))}) == []
    assert xs(uri, {"d": datetime.timedelta(seconds=2)}) == xs(uri, {"d": np.timedelta64(2000, "ms")}) == [1]


@pytest.mark.parametrize("large", [False, True])
def test_consumers(uri, large):
    assert ndslab.ingest(MIXED, uri, "x") == 3

    def cells():
        return ndslab.query(uri, order="row", large_offsets=large)

    assert isinstance(cells(), pa.RecordBatchReader)
    table = cells().read_all()
    table.validate(full=True)
    assert table.to_pylist() == pl.DataFrame(cells()).to_dicts() == MIXED.to_pylist()
    assert table["name"].type == (pa.large_string() if large else pa.string())
    assert cells().read_pandas()["kind"].cat.categories.tolist() == ["a", "b"]
    assert duckdb.from_arrow(cells()).filter("kind = 'a'").sum("x").fetchall() == [(2,)]


@pytest.mark.parametrize("make", [pl.from_arrow, duckdb.from_arrow, pa.Table.to_reader, lambda t: t.to_batches()[0]])
def test_producers(uri, make):
    ndslab.ingest(make(MIXED.slice(1)), uri, "x")
    assert ndslab.query(uri, order="row").read_all().to_pylist() == MIXED.slice(1).to_pylist()


def test_a_frame_keeps_its_index_and_its_nans(uri):
    frame = pd.DataFrame({"gene": ["b", "a"], "v": [np.nan, 1], 7: pd.array([None, 2], "Int8")}).set_index("gene")
    ndslab.ingest(frame, uri, attrs={"units": "m"})
    with tiledb.open(uri) as array:
        assert (array.dim(0).name, array.attr("v").isnullable, array.attr("7").isnullable) == ("gene", False, True)
        np.testing.assert_array_equal(array.multi_index[:]["v"], [1, np.nan])
        assert array.meta["units"] == "m"
    ndslab.ingest(frame.reset_index().iloc[[0]], uri, overwrite=True)
    assert ndslab.open(uri).columns == ("__tiledb_rows", "gene", "v", "7")


def test_a_schema_is_stated_and_given_back(uri, tmp_path):
    schema = {
        "dims": [{"name": "x", "type": np.int16, "domain": (0, 99), "extent": 10}],
        "attrs": [{"name": "kind", "type": "uint8", "labels": ["b", "a"], "ordered": True}],
        "capacity": 2,
        "duplicates": True,
    }
    ndslab.ingest(MIXED, uri, schema=schema)
    with tiledb.open(uri) as array:
        assert (array.dim(0).domain, array.dim(0).tile, array.schema.allows_duplicates) == ((0, 99), 10, True)
    a = pickle.loads(pickle.dumps(ndslab.open(uri)))
    assert (
        "(x: int16) -> (kind: enum<str>, flag: bool?, name: str?, blob: bytes, list: float64[], pair: int16[2]"
        in repr(a)
    )
    assert (a.bounds, a.count(where="kind == 'a'")) == ({"x": (0, 2)}, 2)
    ndslab.ingest(a.query(), tmp_path / "b.tdb", schema=a.schema)
    assert ndslab.open(tmp_path / "b.tdb").schema == a.schema
    assert ndslab.diff(uri, tmp_path / "b.tdb") == []


def test_stats_and_delete(line):
    stats = {}
    assert len(xs(line, where="v >= 990", stats=stats.update)) == 10
    assert (stats["cells"], stats["tiles"], stats["tiles_pruned"]) == (10, 100, 99)
    assert ndslab.delete(line, "v >= 2") == 998
    assert xs(line) == [0, 1]
    with pytest.raises(ndslab.Error):
        ndslab.delete(line, "")


def test_damage_met_mid_stream_is_an_ndslab_error(line, tmp_path):
    (values,) = tmp_path.glob("a.tdb/__fragments/*/a0.tdb")
    values.write_bytes(values.read_bytes()[:-200] + b"\xff" * 200)
    reader = ndslab.query(line)
    for _ in range(2):  # and never a clean end
        with pytest.raises(errors.CorruptError, match=r"a\.tdb"):
            reader.read_all()
    with pytest.raises(errors.CorruptError):
        ndslab.ingest(ndslab.query(line), tmp_path / "b.tdb")
    assert not (tmp_path / "b.tdb").exists()


def test_ingest_gives_the_table_back(uri):
    gc.collect()
    before = pa.total_allocated_bytes()
    for options in ({}, {"overwrite": True, "dims": "flag"}, {"memory": "nonsense"}):
        table = MIXED.take([2, 1, 0])
        try:
            ndslab.ingest(table, uri, **options)
        except ndslab.Error:
            assert options
        del table
        assert pa.total_allocated_bytes() == before


def test_batches_outlive_their_query(line):
    kept = ndslab.query(line, order="row").read_all()["v"]
    for _ in range(300):  # enough garbage for Go to collect
        ndslab.query(line).read_all()
    assert kept.to_pylist() == list(range(1000))


def run(code, *args):
    path = os.path.dirname(os.path.dirname(ndslab.__file__))
    command = [sys.executable, "-W", "ignore", "-c", code, *args]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, timeout=120, text=True, capture_output=True)


FORK = """
import os, sys, ndslab
table, reader = ndslab.query(sys.argv[1]).read_all(), ndslab.query(sys.argv[1])
if os.fork() == 0:
    assert sum(table["x"].to_pylist()) == 499500
    try:
        reader.read_all()
    except ndslab.errors.ForkError:
        del table, reader
        print(ndslab.query(sys.argv[1]).read_all().num_rows, flush=True)
    os._exit(0)
os.wait()
print(reader.read_all().num_rows)
"""


def test_fork(line):
    assert run(FORK, line).stdout.split() == ["1000", "1000"]


INTERRUPT = """
import os, signal, sys, ndslab, pyarrow as pa
batch = pa.record_batch({"v": range(1000)})
def endless():
    yield batch
    os.kill(os.getpid(), signal.SIGINT)
    while True:
        yield batch
ndslab.ingest(pa.RecordBatchReader.from_batches(batch.schema, endless()), sys.argv[1], memory="16MiB")
"""


def test_ctrl_c_stops_an_ingest(uri, tmp_path):
    assert run(INTERRUPT, uri).returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_stops_a_query_for_good(uri):
    ndslab.ingest({"x": np.arange(200_000)}, uri, schema={"capacity": 10})
    reader = ndslab.query(uri, memory="16MiB", order="col")
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
            reader.read_all()
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    with pytest.raises(ndslab.Error, match="interrupted"):
        reader.read_all()
