"""What a table or a query means survives, or is refused by name."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tiledb
from pyarrow import feather

import ndslab
from ndslab import errors

START = 10**12  # libtiledb sorts schemas by name, so their times need as many digits as the present


@pytest.fixture
def uri(tmp_path):
    return str(tmp_path / "a.tdb")


@pytest.fixture(params=["table", "parquet", "arrow"])
def load(request, cli, tmp_path, uri):
    """Ingests a frame by way of Arrow, and gives the error's text if that fails."""

    def run(frame, dims):
        table = frame if isinstance(frame, pa.Table) else pa.Table.from_pandas(frame)
        if request.param == "table":
            try:
                ndslab.ingest(table, uri, dims)
            except ndslab.Error as error:
                return str(error)
            return ""
        {"parquet": pq.write_table, "arrow": feather.write_feather}[request.param](table, tmp_path / "in")
        return cli("ingest", tmp_path / "in", uri, "--dims", dims, status=None).stderr

    return run


def cells(uri, **choice):
    return ndslab.query(uri, order="row", **choice).read_all().to_pydict()


def test_libtiledb_reads_appends_that_take_turns(uri):
    for time, label in enumerate("abc", 1):
        ndslab.ingest(pd.DataFrame({"e": pd.Categorical([label])}), uri, append=time > 1, at=START + time * 10)
    with tiledb.open(uri, timestamp=(START + 15, START + 25)) as array:
        assert list(array[:]["e"]) == ["b"]
    for label in "de":
        ndslab.consolidate(uri)
        ndslab.vacuum(uri)
        ndslab.ingest(pd.DataFrame({"e": pd.Categorical([label])}), uri, append=True)
    for mode in ("fragments", "commits"):
        with tiledb.open(uri) as array:
            assert list(array[:]["e"]) == cells(uri)["e"] == list("abcde")
        config = tiledb.Config({"sm.consolidation.mode": mode, "sm.vacuum.mode": mode})
        tiledb.consolidate(uri, config=config)
        tiledb.vacuum(uri, config=config)
    ndslab.ingest(pd.DataFrame({"e": pd.Categorical(["f"])}), uri, append=True)
    with tiledb.open(uri) as array:
        assert list(array[:]["e"]) == cells(uri)["e"] == list("abcdef")


def test_an_unnamed_index_is_kept_unless_it_counts_the_rows(uri):
    frame = pd.DataFrame({"v": [5, 6, 7, 8]})
    ndslab.ingest(frame.iloc[[0, 1, 3]], uri)
    ndslab.ingest(frame.iloc[2:3], uri, append=True)
    assert cells(uri) == {"index": [0, 1, 2, 3], "v": [5, 6, 7, 8]}
    ndslab.ingest(frame.iloc[[1, 1]], uri, overwrite=True)
    assert cells(uri) == {"__tiledb_rows": [0, 1], "index": [1, 1], "v": [6, 6]}
    ndslab.ingest(frame.iloc[:2], uri, overwrite=True)
    ndslab.ingest(frame.iloc[2:], uri, append=True)
    assert cells(uri) == {"__tiledb_rows": [0, 1, 2, 3], "v": [5, 6, 7, 8]}
    with pytest.raises(errors.InvalidError, match="no place for the frame's index"):
        ndslab.ingest(frame.iloc[[3, 0, 1]], uri, append=True)


@pytest.mark.parametrize(("name", "dims"), [("year", "year"), ("year", "v"), (None, "v")])
def test_a_range_index_in_the_metadata_is_kept(load, uri, name, dims):
    assert not load(pd.DataFrame({"v": [1, 2]}, pd.RangeIndex(2000, 2010, 5, name=name)), dims)
    assert cells(uri) == {name or "__index_level_0__": [2000, 2005], "v": [1, 2]}


def test_a_range_index_of_other_rows_is_not_used(load, uri):
    table = pa.Table.from_pandas(pd.DataFrame({"v": [1, 2]}, pd.RangeIndex(2, name="k"))).slice(1)
    assert "holds index" in load(table, "v") or cells(uri) == {"v": [2]}


def test_a_year_in_text_is_a_date(cli, uri):
    ndslab.ingest({"t": np.array([2024, "2024-01-01", "2025-06-01"], "M8[D]"), "v": [0, 1, 2]}, uri, "t")
    assert cells(uri, ranges={"t": ("2024", "2025")})["v"] == cells(uri, where="t == '2024'")["v"] == [1]
    assert cells(uri, ranges={"t": 2024})["v"] == [0]
    with pytest.raises(ndslab.Error, match="20240101"):
        cells(uri, ranges={"t": "20240101"})
    for text, v in {'"2024"': "1", "+2024": "0", "19723": "1", "2025-01:": "2"}.items():
        assert cli("query", uri, "--range", f"t={text}", "--columns", "v", "--format", "csv").stdout.split() == ["v", v]
    for text in ("2024:2025", "20240101"):
        assert "may be a date, or a count" in cli("query", uri, "--range", f"t={text}", status=None).stderr


PERIODS = pd.period_range("2024-01", periods=2, freq="M")


@pytest.mark.parametrize(("values", "name"), [(PERIODS, "period"), (pd.interval_range(0, 2), "interval")])
def test_extension_types_are_refused_by_name(load, uri, values, name):
    frame = pd.DataFrame({"x": [0, 1], "p": values})
    assert f"pandas.{name}" in load(frame, "x")
    for other in (frame.set_index("p"), frame.astype("category")):
        with pytest.raises(ndslab.Error, match=f"pandas.{name}"):
            ndslab.ingest(other, uri)


@pytest.mark.parametrize(
    ("where", "found"),
    [
        ("t < '2024'", [0]),
        ("not t >= '2024'", [0]),
        ("t != '2020'", [2]),
        ("t not in ['2030']", [0]),
        ("t == None", [1]),
        ("t is not None", [0, 2]),
        ("e < 'b'", [0]),
        ("e != 'a'", [2]),
        ("e == None", [1]),
    ],
)
def test_what_reads_as_null_is_null_in_conditions(uri, where, found):
    attrs = [tiledb.Attr("t", "M8[s]"), tiledb.Attr("e", "i1", enum_label="e")]
    labels = [tiledb.Enumeration("e", True, np.array(["a", "b"]))]
    domain = tiledb.Domain(tiledb.Dim("x", (0, 9), 10, dtype="i8"))
    tiledb.Array.create(uri, tiledb.ArraySchema(domain, attrs, sparse=True, enums=labels))
    with tiledb.open(uri, "w") as array:
        array[[0, 1, 2]] = {"t": np.array(["2020", "NaT", "2030"], "M8[s]"), "e": np.array([0, -1, 1], "i1")}
    assert cells(uri)["t"][1] is cells(uri)["e"][1] is None
    assert cells(uri, where=where)["x"] == found
    assert ndslab.delete(uri, where) == len(found)
    with tiledb.open(uri) as array:
        assert list(array.query(attrs=[])[:]["x"]) == cells(uri)["x"] == sorted({0, 1, 2} - set(found))


def test_ordered_categories_stay_ordered(load, uri):
    frame = pd.DataFrame({"x": [0, 1], "size": pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True)})
    assert not load(frame, "x")
    ndslab.ingest(frame, uri + "2.tdb", "x")
    for each in (uri, uri + "2.tdb"):
        back = ndslab.query(each, where="size >= 'M'").read_pandas()["size"]
        assert (back.tolist(), back.cat.ordered, list(back.cat.categories)) == (["L"], True, ["S", "M", "L"])
        with tiledb.open(each) as array:
            assert array.enum(array.attr("size").enum_label).ordered


def test_ordered_dictionaries_must_agree(uri):
    parts = [pa.DictionaryArray.from_arrays([0], labels, ordered=True) for labels in (["S", "L"], ["S", "M", "L"])]
    with pytest.raises(ndslab.Error, match="ordered dictionaries differ"):
        ndslab.ingest({"size": pa.chunked_array(parts)}, uri)
