"""Nothing is dropped from a value, or from a table, unless the call asks for that."""

import json
import statistics
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import ndslab
from ndslab.errors import ConvertError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("store", ["a.h5", "a.zarr", "a.tdb"])
@pytest.mark.parametrize(
    ("dtype", "kept", "lossy"),
    [
        ("i8", [-0.0, 2.0], [1, 2.7]),
        ("u1", np.array([1, 2], "f2"), np.array([1, -0.5], "f2")),
        ("i4", np.array([1, 2], ">f4"), np.array([1, 0.5], ">f4")),
        ("i4", [1 + 0j, 2], [1, 2.5 + 0j]),
        ("?", [1.0, 0.0], [1, 0.5]),
        ("f8", [1.0, 2 + 0j], [1, 1j]),
        ("f8", [1, 2**60], [1, 2**53 + 1]),
        ("f4", [1, 2**24], [1, 2**24 + 1]),
        ("M8[s]", np.array([0, 1000], "M8[ms]"), np.array([0, 1500], "M8[ms]")),
        ("S2", [b"a", b"ab"], [b"a", b"abc"]),
        ("i4,f8", np.array([(1, 2), (3, 4)], "f8,f8"), np.array([(1, 2), (3.5, 4)], "f8,f8")),
    ],
)
def test_a_write_loses_nothing(store, dtype, kept, lossy):
    with ndslab.create(f"{store}/x", 2, dtype, chunks=2) as w:
        w[:] = kept
    with pytest.raises(ConvertError), ndslab.edit(f"{store}/x") as w:
        w[:] = lossy
    with pytest.raises(ConvertError), ndslab.edit(f"{store}/x") as w:
        w.append(lossy)
    assert ndslab.open(f"{store}/x")[...].tolist() == np.asarray(kept).tolist()


def test_what_may_be_rounded():
    ndslab.save("a.h5/asked", [2.7], dtype="i4")
    assert ndslab.open("a.h5/asked")[0] == 2
    with ndslab.create("a.h5/narrow", 1, "f4") as w:
        w[0] = 0.1
    assert ndslab.open("a.h5/narrow")[0] == np.float32(0.1)
    with ndslab.create("a.tdb", 2, "i4", nullable=True) as w:
        w[:] = np.ma.array([0.5, 3], mask=[True, False])
    assert ndslab.open("a.tdb")[...].tolist() == [None, 3]


def test_an_appended_table_loses_nothing(cli):
    ndslab.ingest({"x": [1], "n": [1], "v": [0.5]}, "a.tdb", dims=["x"])
    for n, v in (2.5, 1), (2, 2**53 + 1):
        with pytest.raises(ConvertError):
            ndslab.ingest({"x": [2], "n": [n], "v": [v]}, "a.tdb", append=True)
        Path("a.csv").write_text(f"x,n,v\n2,{n},{v}\n")
        cli("ingest", "a.csv", "a.tdb", "--append", status=2)
    assert ndslab.open("a.tdb").count() == 1


@pytest.mark.parametrize(
    "values",
    [
        np.array([1e16, 1, -1e16, 1]),
        np.repeat([1e100, 1e50, 1, -1e50, -1e100], 3000),
        np.random.default_rng(1).normal(size=9000) * 10.0 ** np.arange(-45, 45).repeat(100),
        np.array([5e-324, 1e-310, 1]),
        2**62 + np.arange(5000),
        -(2**62) - np.arange(5000) % 7,
        np.array([2**64 - 1, 2**64 - 3], "u8"),
        np.array([-(2**63), 2**63 - 1, 4]),
    ],
)
def test_statistics_are_exact(cli, values):
    ndslab.save("a.h5/x", values, chunks=1000)
    exact = [Fraction(v) for v in values.tolist()]
    found = json.loads(cli("stats", "a.h5/x", "--json").stdout)
    assert float(found["mean"]) == float(statistics.mean(exact))
    assert found["std"] == pytest.approx(statistics.pstdev(exact), rel=1e-12)


@pytest.mark.parametrize(
    "args",
    [
        "cat a.h5/x -o t.parquet",
        "cat a.h5/x -o t.csv.gz",
        "cat a.h5/x -o t.csv --json",
        "cat a.h5/x -o t.xlsx --format csv",
        "query a.tdb -o t.npy",
        "query a.tdb -o t.parquet --format csv",
        "plot a.h5/x -o t.jpg",
        "stack a.h5 --path /x -o t.csv",
    ],
)
def test_an_output_is_what_its_name_says(cli, args):
    ndslab.save("a.h5/x", [1, 2])
    ndslab.ingest({"x": [1], "v": [2]}, "a.tdb", dims=["x"])
    cli(*args.split(), status=2)
    assert not list(Path().glob("t.*"))


@pytest.mark.parametrize("header", ["name,note,", "name,,note"])
def test_a_header_with_an_unnamed_column_is_no_title(cli, header):
    Path("a.csv").write_text(f"{header}\nann,hi,there\nbob,yo,u\n")
    assert "name" in cli("ingest", "a.csv", "a.tdb", status=2).stderr


def test_an_empty_cell_of_an_enum_is_null(cli):
    Path("a.csv").write_text("id,flag\n1,\n2,ok\n3,NA\n")
    cli("ingest", "a.csv", "a.tdb", "--dims", "id", "--types", "flag=enum")
    assert ndslab.query("a.tdb", order="row").read_all()["flag"].to_pylist() == [None, "ok", "NA"]
