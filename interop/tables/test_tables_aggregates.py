"""Aggregates and limits over seeded histories, against a model and DuckDB."""

import json
import math
import os
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import tiledb

import ndslab

sys.path.insert(0, str(Path(__file__).parent.parent / "sparse"))
from sparse_peer import Random, plain, theirs

SEEDS = int(os.environ.get("NDSLAB_SEEDS", "12"))
SQL = {
    "count": "count({})",
    "null_count": "count(*) - count({})",
    "sum": "sum({})::double",
    "mean": "avg({})",
    "min": "min({})",
    "max": "max({})",
}


def history(r, uri):
    """Writes by both libraries, with rewrites, deletes and merges."""
    r.create(uri)
    for at in range(1, r.pick(2, 4, 9)):
        if r.pick(True, False):
            r.write(uri, r.table(), 10 * at)
        else:
            ndslab.ingest(r.table(), uri, append=True, at=10 * at, key=r.key)
        if r.pick(True, False, False, False):
            ndslab.delete(uri, r.condition(0), at=10 * at + 1, key=r.key)
    if r.pick(True, False, False):
        ndslab.consolidate(uri, key=r.key)


def rank(value):
    return (0, 0) if value is None else (2, 0) if value != value else (1, value)


def model(values, op):
    known = [v for v in values if v is not None]
    if op.endswith("count"):
        return len(known) if op == "count" else len(values) - len(known)
    if not known:
        return None
    mean = lambda: sum(known) / len(known)  # noqa: E731
    return {
        "sum": lambda: sum(known),
        "mean": mean,
        "std": lambda: math.sqrt(sum((v - mean()) ** 2 for v in known) / len(known)),
        "min": lambda: min(known, key=rank),
        "max": lambda: max(known, key=rank),
    }[op]()


def operators(field):
    if "labels" in field:
        return ["count", "null_count"]
    numeric = field["type"] not in ("str", "datetime64[ms]")
    return ["count", "null_count", "min", "max"] + ["sum", "mean", "std"] * numeric


def same(got, expected):
    assert len(got) == len(expected)
    for a, b in zip(got, expected, strict=True):
        near = [pytest.approx(v, rel=1e-9, abs=1e-9, nan_ok=True) if isinstance(v, float) else v for v in b]
        assert list(a) == near


def tuples(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_aggregates_and_limits_agree(seed, tmp_path):
    r, uri = Random(seed), str(tmp_path / "a")
    history(r, uri)
    fields = r.dims + r.attrs
    for _ in range(10):
        chosen = {"ranges": r.pick({}, r.ranges(3)), "where": r.pick(None, r.condition()), "key": r.key}
        chosen["at"] = r.pick(None, None, int(r.rng.integers(10, 90)))
        cells = ndslab.query(uri, **chosen).read_all()
        if chosen["where"] is None:
            assert len(cells) == len(theirs(uri, **chosen))
        chosen |= {"memory": r.pick(1 << 20, 1 << 30), "workers": r.pick(1, 3)}
        by = list(dict.fromkeys(r.pick(*fields)["name"] for _ in range(r.pick(0, 0, 1, 2))))
        wanted = {f["name"]: operators(f)[: r.pick(2, 4, 4, 7)] for f in (r.pick(*fields), r.pick(*r.attrs))}
        got = tuples(ndslab.aggregate(uri, {"*": "count"} | wanted, by=by, **chosen))

        groups = {} if by else {(): []}
        for cell in cells.to_pylist():
            groups.setdefault(tuple(rank(cell[name]) for name in by), []).append(cell)
        keys = [tuple(map(rank, row[: len(by)])) for row in got]
        ordered = any(f.get("ordered") and f["name"] in by for f in fields)
        assert (sorted(keys) if ordered else keys) == sorted(groups)
        same(
            [row[len(by) :] for row in got],
            [
                [len(groups[key])] + [model([c[n] for c in groups[key]], op) for n, ops in wanted.items() for op in ops]
                for key in keys
            ],
        )

        wanted = {name: [op for op in ops if op in SQL] for name, ops in wanted.items()}
        number = {f["name"]: f["name"] + "::int" * (f["type"] == "bool") for f in fields}
        terms = by + [SQL[op].format(number[name]) for name, ops in wanted.items() for op in ops]
        sql = f"select {', '.join(terms)} from cells" + (f" group by {', '.join(by)}" if by else "")
        in_order = lambda rows: sorted(rows, key=lambda row: tuple(map(rank, row[: len(by)])))  # noqa: B023, E731
        same(in_order(tuples(ndslab.aggregate(uri, wanted, by=by, **chosen))), in_order(duckdb.sql(sql).fetchall()))

        order, limit = r.pick("global", "row", "col"), r.pick(0, 1, 9, 100)
        whole = tuples(ndslab.query(uri, order=order, **chosen).read_all())
        first = tuples(ndslab.query(uri, order=order, limit=limit, **chosen).read_all())
        assert plain(first) == plain(whole[:limit])
        assert len(ndslab.query(uri, limit=limit, **chosen).read_all()) == min(limit, len(cells))


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    uri, n = tmp_path_factory.mktemp("points") / "a.tdb", 200_000
    rng = np.random.default_rng(1)
    table = pa.table(
        {"x": np.arange(n), "k": rng.integers(0, n // 2, n), "v": pa.array(rng.random(n), mask=rng.random(n) < 0.1)}
    )
    for half in (0, 1):
        part = table.take(np.arange(half, n, 2))
        ndslab.ingest(part, uri, "x", append=bool(half), schema=None if half else {"capacity": 500, "duplicates": True})
    return uri, table


def test_more_groups_than_the_budget_holds(points):
    uri, table = points
    work = {}
    got = ndslab.aggregate(uri, {"x": ["sum", "max"], "v": "count"}, by="k", memory="2MiB", stats=work.update)
    assert tuples(got) == duckdb.from_arrow(table).aggregate("k, sum(x), max(x), count(v)").order("k").fetchall()
    assert work["bytes_spilled"] > 0 and work["peak_memory"] <= 2 << 20


def test_statistics_answer_for_whole_tiles(points):
    uri, table = points
    work = {}
    got = ndslab.aggregate(uri, {"v": ["null_count", "min", "max"], "*": "count"}, {"x": (77, None)}, stats=work.update)
    sql = duckdb.from_arrow(table).filter("x >= 77").aggregate("count(*) - count(v), min(v), max(v), count(*)")
    assert tuples(got) == sql.fetchall()
    assert work["tiles"] - work["tiles_pruned"] == 2


def test_a_limit_stops_early_with_an_order(points):
    uri, table = points
    work = {}
    got = ndslab.query(uri, order="row", limit=10, stats=work.update).read_all()
    assert got.to_pylist() == table.slice(0, 10).to_pylist()
    assert work["tiles"] - work["tiles_pruned"] == 2 and work["cells"] == 10


def test_edges(tmp_path):
    uri, top = tmp_path / "a.tdb", 2**63 - 1
    sizes = pa.DictionaryArray.from_arrays(pa.array([2, 0, 1], pa.int32()), ["S", "M", "L"], ordered=True)
    columns = {"n": [top, top, -top], "z": [0.0, -0.0, -math.nan], "size": sizes, "s": ["a", "b", "c"]}
    ndslab.ingest(columns | {"t": np.array([5, "NaT", 3], "M8[s]")}, uri)
    assert tuples(ndslab.aggregate(uri, {"n": "sum", "size": ["min", "max"], "t": "count"})) == [(top, "S", "L", 2)]
    assert ndslab.aggregate(uri, {"n": "mean"}, where="n > 0")["n_mean"][0].as_py() == float(top)
    assert ndslab.aggregate(uri, {"*": "count"}, by="z")["count"].to_pylist() == [2, 1]
    assert ndslab.aggregate(uri, {}, by="size", limit=2)["size"].to_pylist() == ["S", "M"]
    with pytest.raises(ndslab.errors.ConvertError, match=str(2 * top)):
        ndslab.aggregate(uri, {"n": "sum"}, where="n > 0")
    for wanted, message in [
        ({"s": "sum"}, "not numbers"),
        ({"n": "median"}, "no aggregate"),
        ({"q": "sum"}, "not one of"),
    ]:
        with pytest.raises(ndslab.Error, match=message):
            ndslab.aggregate(uri, wanted)
    with pytest.raises(ndslab.Error, match="negative"):
        ndslab.query(uri, limit=-1)


def test_the_command(cli, tmp_path):
    uri = tmp_path / "a.tdb"
    ndslab.ingest({"x": [1, 2, 3, 4], "kind": list("abab"), "v": [1.0, 2.0, 4.0, None]}, uri, "x")
    grouped = cli("query", uri, "--count", "--agg", "sum:v", "--by", "kind", "--format", "csv").stdout
    assert grouped.split() == ["kind,count,v_sum", "a,2,5.0", "b,2,2.0"]
    assert json.loads(cli("query", uri, "--limit", "1", "--order", "row", "--json").stdout) == [
        {"x": 1, "kind": "a", "v": 1}
    ]
    assert "sum:v" in cli("query", uri, "--agg", "sum", status=2).stderr


@pytest.mark.parametrize("memory", ["600KiB", "1GiB"])
def test_many_rewrites_of_the_same_cells(memory, tmp_path):
    uri, rng, newest = tmp_path / "a.tdb", np.random.default_rng(7), {}
    for i in range(40):
        x, v = rng.choice(3000, 600, replace=False), rng.integers(100, size=600)
        ndslab.ingest({"x": x, "v": v}, uri, "x", append=i > 0, schema=None if i else {"capacity": 8})
        newest.update(zip(x.tolist(), v.tolist(), strict=True))
    work = {}
    got = ndslab.aggregate(uri, {"*": "count"}, where="v < 50", by="v", memory=memory, stats=work.update)
    assert got["count"].to_pylist() == np.bincount(list(newest.values()))[:50].tolist()
    assert (work["bytes_spilled"] > 0) == (memory == "600KiB")


def sparse_array(uri, attr, capacity):
    domain = tiledb.Domain(tiledb.Dim("x", (0, 9999), 100, dtype="i8"))
    tiledb.Array.create(uri, tiledb.ArraySchema(domain, [attr], sparse=True, capacity=capacity))


def test_statistics_of_cells_that_a_filter_rounded_are_not_used(cli, tmp_path):
    uri = str(tmp_path / "a")
    sparse_array(uri, tiledb.Attr("v", "f8", filters=[tiledb.FloatScaleFilter(1, 0, 4)]), 10)
    with tiledb.open(uri, "w") as array:
        array[np.arange(3)] = np.array([0.1, 0.6, 0.7])
    assert ndslab.query(uri, where="v > 0.9").read_all().to_pydict() == {"x": [1, 2], "v": [1, 1]}
    assert tuples(ndslab.aggregate(uri, {"v": ["min", "max", "sum"]})) == [(0, 1, 2)]
    cli("verify", uri)


@pytest.mark.parametrize("writer", ["ndslab", "libtiledb"])
@pytest.mark.parametrize(
    ("type", "values", "read"),
    [
        ("i1", [-128, -128, 5, -7], 0),
        ("u4", [2**32 - 1, 3, 2**32 - 1, 0], 0),
        ("f4", [0.5, -8.0, 2.25, 1.0], 0),
        ("?", [True, False, True, True], 0),
        ("i8", [2**63 - 1, 9, -(2**63), -4], 1),  # the stored sum stops at its limit
        ("f8", [-1.0, math.inf, 2.0, 3.0], 1),
        ("f8", [1.0, math.nan, 2.0, 3.0], 1),
    ],
)
def test_sums_come_from_statistics_that_are_sure(writer, type, values, read, tmp_path):
    gap = values[-1] if read else None  # TileDB-Py changes extreme values where there may be nulls
    uri, values = str(tmp_path / "a"), [*values, gap, gap, gap, gap, values[-1], gap]
    table = pa.table({"x": np.arange(10), "v": pa.array(values, pa.from_numpy_dtype(np.dtype(type)))})
    sparse_array(uri, tiledb.Attr("v", type, nullable=not read), 4)
    if writer == "ndslab":
        ndslab.ingest(table, uri, append=True)
    else:
        with tiledb.open(uri, "w") as array:
            array[np.arange(10)] = {"v": table["v"].combine_chunks()}
    work = {}
    got = ndslab.aggregate(uri, {"v": ["sum", "mean"]}, stats=work.update)
    same(tuples(got), [(model(values, "sum"), model(values, "mean"))])
    assert work["tiles"] - work["tiles_pruned"] == read


@pytest.mark.parametrize("writer", ["ndslab", "libtiledb", "merged"])
def test_statistics_of_text_prune(writer, cli, tmp_path):
    uri = str(tmp_path / "a")
    names = [f"station {i // 10:02}" for i in range(200)] + [""] * 10 + ["z\0a", "z\0c", "z\0b"]
    sparse_array(uri, tiledb.Attr("s", "ascii", var=True), 10)
    if writer == "ndslab":
        ndslab.ingest({"x": np.arange(len(names)), "s": names}, uri, append=True)
    for part in {"ndslab": [], "libtiledb": [slice(None)], "merged": [slice(0, 75), slice(75, None)]}[writer]:
        with tiledb.open(uri, "w") as array:
            array[np.arange(len(names))[part]] = np.array(names, object)[part]
    if writer == "merged":
        tiledb.consolidate(uri, tiledb.Config({"sm.consolidation.buffer_size": "400"}))
        tiledb.vacuum(uri)
    for test, read in {"== 'station 07'": 2, "< 'station 01'": 3, "== ''": 2, "== 'z\\x00c'": 1, "!= ''": 21}.items():
        work = {}
        got = ndslab.query(uri, where=f"s {test}", order="row", stats=work.update).read_all()
        assert got["s"].to_pylist() == [name for name in names if eval(f"name {test}", {"name": name})]
        assert work["tiles"] - work["tiles_pruned"] == read
    cli("verify", uri)
