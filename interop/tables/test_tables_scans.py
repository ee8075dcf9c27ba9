"""Polars, DuckDB and pyarrow give the same rows through a scan as from the cells in memory, and read less."""

import datetime
import math
import operator
import pickle

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import ndslab

N = 2000
EPOCH = datetime.datetime(1970, 1, 1)
LITERALS = {
    "x": [0, 700, 1999, 700.5, -1],
    "f": [0.1, 0.5, 0.0, 3, math.inf, math.nan],
    "odd 'name": [0.1, 0.5, -0.0, 1],
    "s": ["a", "b'\"\\é\n", "", "zz"],
    "kind": ["u", "v", "none"],
    "b": [True, False],
    "t": [EPOCH + datetime.timedelta(seconds=s) for s in (5, 900, 900.5)],
    "d": [datetime.date(1970, 1, 9), datetime.date(1, 1, 1)],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    rng, uri = np.random.default_rng(2), tmp_path_factory.mktemp("scans") / "a.tdb"
    floats = [0.1, 0.5, 0.0, -0.0, 3, math.nan, -math.nan, math.inf]

    def some(values, type=None):
        return pa.array([values[i] for i in rng.integers(len(values), size=N)], type, mask=rng.random(N) < 0.2)

    columns = {
        "x": np.arange(N),
        "rising": np.arange(N) / N,
        "f": some(floats, pa.float32()),
        "odd 'name": some(floats),
        "s": some(LITERALS["s"][:3]),
        "kind": some(["v", "u"]).dictionary_encode(),
        "b": some([True, False]),
        "t": some(range(895, 905), pa.timestamp("s")),
        "d": some(range(5, 12), pa.date32()),
    }
    ndslab.ingest(columns, uri, "x", schema={"capacity": 100})
    return uri, ndslab.query(uri).read_all()


def expression(rng, column, depth=2):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    if depth and pick(True, True, False):
        a, b = expression(rng, column, depth - 1), expression(rng, column, depth - 1)
        return pick(a & b, a | b, ~a, ~(a | b))
    name = pick(*LITERALS)
    field, value, polars = column(name), pick(*LITERALS[name]), column is pl.col
    match pick("compare", "compare", "compare", "null", "in"):
        case "null":
            return field if name == "b" else field.is_null()
        case "in" if name != "x":
            values = [value, pick(*LITERALS[name], None)]
            values = [
                float(v) if isinstance(value, float | int) and name != "b" and v is not None else v for v in values
            ]
            return field.is_in(values) if polars else field.isin(values)
        case "in" if polars:
            return field.is_between(5, value, pick("both", "left", "right", "none"))
    signs = [operator.eq, operator.ne] + [operator.lt, operator.le, operator.gt, operator.ge] * (name != "kind")
    return pick(*signs)(field, value)


def test_polars_filters_keep_their_meaning(stored):
    uri, table = stored
    rng, scan, frame, ran = np.random.default_rng(3), ndslab.scan_polars(uri), pl.DataFrame(table).lazy(), 0
    for _ in range(200):
        test = expression(rng, pl.col)
        try:
            expected = frame.filter(test).select("x").collect()
        except pl.exceptions.PolarsError:
            continue
        assert scan.filter(test).select("x").collect().equals(expected), test
        ran += 1
    assert ran > 150
    for plan in (
        lambda f: f.head(150).filter(pl.col("x") > 99),
        lambda f: f.filter(pl.col("x") > 99).head(150),
        lambda f: f.select("s", "x").head(3),
        lambda f: f.select(pl.len()),
        lambda f: f.filter(pl.col("x").map_batches(lambda s: s > 5, pl.Boolean, is_elementwise=True)),
        lambda f: f.filter(pl.col("x") < 0),
    ):
        assert plan(scan).collect().equals(plan(frame).collect())


def test_arrow_filters_keep_their_meaning(stored):
    uri, table = stored
    rng, scan, ran = np.random.default_rng(4), pickle.loads(pickle.dumps(ndslab.scan_arrow(uri))), 0
    for _ in range(200):
        test = expression(rng, pc.field)
        try:
            expected = ds.dataset(table).to_table(["x"], test)
        except pa.ArrowException:
            continue
        assert scan.to_table(["x"], test) == expected, test
        ran += 1
    assert ran > 150
    assert scan.count_rows() == N and scan.filter(pc.field("x") < 7).count_rows(pc.field(0) > 1) == 5
    assert scan.head(3, {"y": pc.field("x") + 1}).to_pydict() == {"y": [1, 2, 3]}
    assert pa.table(scan).num_rows == N
    with pytest.raises(pa.ArrowException):
        ds.Scanner.from_dataset(scan).to_table()


@pytest.mark.parametrize(
    "where",
    [
        "f > 0.5",
        "f <= 0.5",
        "not f < 3",
        "s in ('a', '')",
        "s not in ('a', 'q')",
        "kind = 'u' and b",
        "d is null",
        "true",
    ],
)
def test_duckdb_gives_its_own_answers(stored, where):
    uri, table = stored
    con = duckdb.connect()
    con.register("scan", ndslab.scan_arrow(uri))
    con.from_arrow(table).create("native")
    for select in ("count(*)", "x, s, t"):
        got, expected = (
            con.sql(f"select {select} from {t} where {where} order by 1").fetchall() for t in ("scan", "native")
        )
        assert got == expected


def test_tiles_are_pruned(stored):
    uri, work = stored[0], []
    con, lazy = duckdb.connect(), ndslab.scan_polars(uri, stats=work.append)
    con.register("scan", ndslab.scan_arrow(uri, stats=work.append))
    for where in ("x between 510 and 519", "rising < 0.005", "x in (1, 2, 3, 4, 5, 6, 7, 8, 9, 20)"):
        assert len(con.sql(f"select s from scan where {where}").fetchall()) == 10
    for test in (pl.col("x").is_between(510, 519), pl.col("rising") > 0.9946, pl.col("x").is_in(range(10))):
        assert len(lazy.filter(test).select("s").collect()) == 10
    assert [(w["tiles"], w["tiles_pruned"], w["cells"]) for w in work] == [(20, 19, 10)] * 6
    assert max(w["bytes_decoded"] for w in work) < 3000
