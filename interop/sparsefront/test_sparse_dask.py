"""ndslab.dask.query."""

import pickle

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dask.dataframe.utils import assert_eq

import ndslab
from ndslab._dask_query import query

KEY = "0123456789abcdefghijklmnopqrstuv"


def make(tmp_path, **options):
    x = np.arange(1000)
    columns = {
        "x": x,
        "n": pa.array(x, mask=x == 999),
        "flag": pa.array(x > 3, mask=x == 0),
        "kind": pa.array(np.where(x < 990, "a", "b")).dictionary_encode(),
        "name": x.astype(str),
        "blob": [b"\xff"] * 1000,
        "day": x.astype("datetime64[D]"),
    }
    ndslab.ingest(columns, tmp_path / "a.tdb", "x", schema={"capacity": 50}, **options)
    return tmp_path / "a.tdb"


def test_partitions_agree_in_type_and_cover_the_query(tmp_path):
    frame = query(make(tmp_path), {"x": (100, None)}, "x != 500", order="row", npartitions=4)
    parts = dask.compute(*frame.to_delayed())
    assert len(parts) == 4
    assert all(part.dtypes.equals(frame.dtypes) for part in parts)
    assert_eq(frame, pd.concat(parts), check_index=False)
    assert pd.concat(parts)["x"].tolist() == [x for x in range(100, 1000) if x != 500]
    assert (len(frame), frame["n"].isna().sum().compute(), frame["blob"].compute().iloc[0]) == (899, 1, b"\xff")
    assert frame.groupby("kind", observed=True)["x"].count().compute().to_dict() == {"a": 889, "b": 10}
    assert len(query(tmp_path / "a.tdb", where="x < 0", columns=["kind"]).compute()) == 0


def test_only_the_columns_in_use_are_read(tmp_path):
    frame = query(make(tmp_path), npartitions=2)
    (values,) = tmp_path.glob("a.tdb/__fragments/*/a0.tdb")
    values.write_bytes(b"\xff" * values.stat().st_size)
    assert frame["x"].sum().compute() == 499500


def test_a_frame_keeps_its_state_and_hides_its_key(tmp_path):
    uri = make(tmp_path, key=KEY)
    frame = query(uri, npartitions=3, key=KEY)
    sent = pickle.dumps(frame)  # as to another process, which opens the array again
    assert query(uri, npartitions=3, key=KEY)._name == frame._name
    ndslab.delete(uri, "x > 9", key=KEY)
    later = query(uri, npartitions=3, key=KEY)
    assert later._name != frame._name
    assert [len(f.compute()) for f in (frame, pickle.loads(sent), later)] == [1000, 1000, 10]
    shown = repr(dict(frame.dask)) + repr(frame) + frame.expr.tree_repr()
    assert KEY not in shown and KEY.encode().hex() not in shown


def test_a_replaced_array_is_an_error(tmp_path):
    sent = pickle.dumps(query(make(tmp_path)))
    make(tmp_path, overwrite=True)
    with pytest.raises(ndslab.errors.ChangedError):
        pickle.loads(sent).compute()
