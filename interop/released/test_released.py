"""What each release stored still opens, means the same, and can be added to."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from released_data import ARRAYS, ATTRS, KEY, STORES

import ndslab


@pytest.fixture(autouse=True, params=["7403a21"])
def release(request, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(request.param + ".tar.gz")) as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("store", STORES)
def test_arrays_and_attributes(store):
    for member, values in ARRAYS.items():
        array = ndslab.open(f"{store}/{member}")
        assert (array.shape, array.dtype, repr(array[...])) == (values.shape, values.dtype, repr(values))
        assert dict(array.attrs) == ATTRS
        assert array.attrs["gain"].dtype == np.int16
    assert ndslab.open(f"{store}/shutter").dtype.metadata["enum"] == {"shut": 0, "open": 2}


@pytest.mark.parametrize("store", STORES)
def test_appending(store):
    with ndslab.edit(f"{store}/series") as series:
        series.append([[9, 10, 11]])
    series = ndslab.open(f"{store}/series")
    assert np.array_equal(series, np.arange(12).reshape(4, 3))
    assert (series.dims, series.origin) == (("step", "probe"), (-3, 10))
    assert ndslab.verify(store) == []


def test_an_encrypted_array():
    assert np.array_equal(ndslab.open("locked.tdb", key=KEY), ARRAYS["image"])


def test_a_table_with_a_delete():
    rows = ndslab.query("table.tdb", order="row").read_all().to_pydict()
    assert rows == {"id": [10, 30, 40], "mass": [None, 0.5, 7.0], "tag": ["p", "r", "s"]}
