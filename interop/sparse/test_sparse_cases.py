"""What random histories do not reach: inferred schemas, evolution, rare types, and libtiledb's own quirks."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
import tiledb
from sparse_peer import context, ours, rows, theirs, unordered

import ndslab


def create(tmp_path, attrs, dims=None, **keywords):
    uri = str(tmp_path / "a.tdb")
    domain = tiledb.Domain(dims or [tiledb.Dim("x", (0, 99), 10, dtype="int64")])
    tiledb.Array.create(uri, tiledb.ArraySchema(domain, attrs, sparse=True, **keywords))
    return uri


def write(uri, coordinates, at=None, **cells):
    with tiledb.open(uri, "w", timestamp=at) as array:
        array[coordinates] = cells


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("kind", ["int8", "uint16", "int64", "uint64", "float32", "float64", "datetime64[s]", "str"])
def test_libtiledb_reads_and_extends_an_inferred_schema(tmp_path, kind, rank):
    rng, uri = np.random.default_rng(1), str(tmp_path / "a.tdb")
    places = rng.permutation(100 * 100)[:100] if rank == 2 else rng.permutation(100)
    shift = 50 if kind.startswith(("int", "float", "date")) else 0
    columns = {"x": (places % 100 - shift).astype(kind), "y": (places // 100 - shift).astype(kind), "v": places}
    table = pa.table(columns)
    ndslab.ingest(table.slice(0, 50), uri, dims=["x", "y"][:rank])
    later = {name: column[50:] for name, column in columns.items()}
    if kind == "str":
        later = {name: column.astype(object) if name != "v" else column for name, column in later.items()}
    write(uri, tuple(later.pop(name) for name in "xy"[:rank]), **later)
    wanted = unordered(rows(table, "xyv"))
    assert unordered(theirs(uri)) == wanted
    assert ours(uri, order="global") == theirs(uri, order="global")
    with tiledb.open(uri, ctx=context()) as array:
        assert sorted(array[:]["v"]) == sorted(places)


def test_libtiledb_reads_each_kind_of_column(tmp_path):
    uri = str(tmp_path / "a.tdb")
    table = pa.table(
        {
            "flag": [True, False, None],
            "text": ["é", None, ""],
            "bytes": [b"\xff\x00", b"", b"a"],
            "when": pa.array([0, 1, -1], pa.timestamp("ns")),
            "kind": pa.array(["b", None, "a"]).dictionary_encode(),
            "__index_level_0__": [3, 2, 1],
        }
    )
    ndslab.ingest(table, uri)
    more = table.slice(0, 1).set_column(4, "kind", pa.array(["c"]))
    ndslab.ingest(more, uri, append=True)
    wanted = rows(table, table.column_names) + rows(more, table.column_names)
    assert [cell[1:] for cell in theirs(uri, order="global")] == wanted
    assert [cell[0] for cell in theirs(uri, where="kind == 'c'")] == [3]


def test_cells_of_several_values(tmp_path):
    uri = create(
        tmp_path, [tiledb.Attr("pair", "i2,i2"), tiledb.Attr("list", "f4", var=True), tiledb.Attr("code", "S2")]
    )
    lists = np.array([np.array([1, 2, 3], "f4"), np.array([4], "f4")], object)
    write(uri, np.array([5, 1]), pair=np.array([(1, 2), (3, 4)], "i2,i2"), list=lists, code=np.array([b"a", b"bc"]))
    assert ours(uri, order="row") == [(1, (3, 4), (4,), b"bc"), (5, (1, 2), (1, 2, 3), b"a\0")]
    ndslab.ingest(pa.table({"x": [7], "pair": [[5, 6]], "list": [[7, 8]], "code": ["d"]}), uri, append=True)
    with tiledb.open(uri) as array:
        got = array.multi_index[7]
    assert (got["pair"].tolist(), got["list"][0].tolist(), got["code"].tolist()) == ([(5, 6)], [7, 8], [b"d"])


def test_statistics_that_a_nan_spoiled_prune_nothing(tmp_path):
    uri = create(tmp_path, [tiledb.Attr("v", "f8")], capacity=3)
    big = np.finfo("f8").max
    write(uri, np.arange(9), v=np.array([1, np.nan, 3, 1, big, big, np.inf, np.inf, np.inf]))
    assert [cell[0] for cell in ours(uri, where="v < 2", order="row")] == [0, 3]
    assert [cell[0] for cell in ours(uri, where="v > 1e308", order="row")] == [4, 5, 6, 7, 8]
    assert ndslab.verify(uri) == []


def test_an_attribute_that_was_added_later(tmp_path):
    uri = create(tmp_path, [tiledb.Attr("a", "i4"), tiledb.Attr("gone", "i4")])
    write(uri, np.arange(3), a=np.arange(3), gone=np.arange(3))
    evolution = tiledb.ArraySchemaEvolution()
    evolution.add_attribute(tiledb.Attr("b", "i4", fill=7))
    evolution.drop_attribute("gone")
    evolution.array_evolve(uri)
    ndslab.ingest(pa.table({"x": [2, 3], "a": [20, 30], "b": [1, 9]}), uri, append=True)
    assert ours(uri, order="row") == theirs(uri, order="global") == [(0, 0, 7), (1, 1, 7), (2, 20, 1), (3, 30, 9)]
    assert ours(uri, where="b == 7", columns=["x"], order="row") == [(0,), (1,)]
    assert ndslab.delete(uri, "b > 8") == 1
    assert ours(uri, order="row") == theirs(uri, order="global") == [(0, 0, 7), (1, 1, 7), (2, 20, 1)]


def test_a_delete_by_libtiledb_on_an_attribute_that_old_cells_lack(tmp_path):
    uri = create(tmp_path, [tiledb.Attr("a", "i4")])
    write(uri, np.arange(2), a=np.arange(2))
    evolution = tiledb.ArraySchemaEvolution()
    evolution.add_attribute(tiledb.Attr("b", "i4", fill=7))
    evolution.array_evolve(uri)
    write(uri, np.arange(2, 4), a=np.arange(2), b=np.array([1, 9]))
    with tiledb.open(uri, "d") as array:
        array.query(cond="b > 8").submit()
    wanted = theirs(uri, order="global")
    assert ours(uri, order="row") == wanted
    ndslab.consolidate(uri)
    assert ours(uri, order="row") == theirs(uri, order="global") == wanted


def test_a_write_keeps_within_the_current_domain(tmp_path):
    uri = str(tmp_path / "a.tdb")
    domain = tiledb.Domain(tiledb.Dim("x", (0, 99), 10, dtype="int64"))
    schema, box = (
        tiledb.ArraySchema(domain, [tiledb.Attr("v", "i8")], sparse=True),
        tiledb.NDRectangle(context(), domain),
    )
    box.set_range(0, 0, 9)
    current = tiledb.CurrentDomain(context())
    current.set_ndrectangle(box)
    schema.set_current_domain(current)
    tiledb.Array.create(uri, schema)
    with pytest.raises(ndslab.Error, match="outside its current domain of 0 to 9"):
        ndslab.ingest(pa.table({"x": [9, 10], "v": [1, 2]}), uri, append=True)
    assert ours(uri) == []


@pytest.mark.parametrize("cell_order", ["row-major", "hilbert"])
def test_text_coordinates_that_libtiledb_stores_out_of_order(tmp_path, cell_order):
    """It sorts bytes as signed when it writes, and as unsigned when it merges."""
    uri = create(tmp_path, [tiledb.Attr("v", "i8")], [tiledb.Dim("s", dtype="ascii")], cell_order=cell_order)
    rng, newest = np.random.default_rng(2), {}
    for v in range(3):
        words = sorted({"".join(rng.choice(list("aé€z"), rng.integers(1, 4))).encode() for _ in range(40)})
        write(uri, np.array(words, object), v=np.full(len(words), v))
        newest |= dict.fromkeys(words, v)
        assert ours(uri, order="row") == sorted(newest.items())
    if cell_order != "hilbert":  # libtiledb fails to
        tiledb.consolidate(uri, config=tiledb.Config({"sm.consolidation.buffer_size": 1 << 16}))
    assert ours(uri, order="row") == sorted(newest.items())
    ndslab.copy(uri, tmp_path / "b.tdb")
    assert theirs(tmp_path / "b.tdb", order="global") == ours(uri, order="global")


def test_times_of_every_unit(tmp_path):
    units = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps"]
    uri = create(tmp_path, [tiledb.Attr(unit, f"datetime64[{unit}]") for unit in units])
    cells = {unit: np.array([-3, 14, "NaT"], f"datetime64[{unit}]") for unit in units}
    write(uri, np.arange(3), **cells)
    table = ndslab.query(uri, order="row").read_all()
    for unit in units[:-1]:
        np.testing.assert_array_equal(table[unit].to_numpy(), cells[unit].astype("datetime64[ns]"))
    assert table["ps"].to_pylist() == [-3, 14, None]
    assert table["M"][1].as_py() == datetime.date(1971, 3, 1)
    ndslab.ingest(table.set_column(0, "x", pa.array([3, 4, 5])), uri, append=True)
    with tiledb.open(uri) as array:
        for unit in units:
            np.testing.assert_array_equal(array[3:6][unit], cells[unit])
