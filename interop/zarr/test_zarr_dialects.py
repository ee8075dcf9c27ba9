"""Zarr 2 as netCDF-C and early writers leave it."""

import json

import netCDF4
import numpy as np
import pytest
import zarr

import ndslab


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8"])
@pytest.mark.parametrize("mode", ["nczarr", "zarr"])
def test_from_netcdf_c(tmp_path, dtype, mode):
    want = (np.arange(6) + 73).astype(dtype)
    with netCDF4.Dataset(f"file://{tmp_path}/a.zarr#mode={mode},file", "w") as d:
        d.createDimension("x", 6)
        d.createVariable("t", dtype, ("x",), zlib=True, complevel=6)[:] = want
    a = ndslab.open(tmp_path / "a.zarr/t")
    assert np.array_equal(a[...], want)
    assert a.codec.endswith("gzip:6")
    ndslab.copy(tmp_path / "a.zarr/t", tmp_path / "b.zarr")
    assert np.array_equal(zarr.open_array(tmp_path / "b.zarr")[...], want)
    with ndslab.edit(tmp_path / "a.zarr/t") as w:
        w[1] = want[1] = 5
    with netCDF4.Dataset(f"file://{tmp_path}/a.zarr#mode={mode},file") as d:
        assert np.array_equal(d["t"][:], want)


def nested(path, shape):
    """An array with slashes in its keys, which it does not state. Its first chunk is missing."""
    cells = np.arange(np.prod(shape)).reshape(shape)
    cells[(slice(2),) * len(shape)] = 0
    keys = {"name": "v2", "separator": "/"}
    zarr.create_array(path, data=cells, chunks=(2,) * len(shape), zarr_format=2, chunk_key_encoding=keys)
    doc = json.loads((path / ".zarray").read_text())
    del doc["dimension_separator"]
    (path / ".zarray").write_text(json.dumps(doc))
    return cells


@pytest.mark.parametrize("shape", [(4,), (4, 3), (3, 2, 4, 3)])
def test_nested_chunks_with_no_stated_separator(tmp_path, shape):
    want = nested(tmp_path / "a.zarr", shape)
    assert np.array_equal(ndslab.open(tmp_path / "a.zarr")[...], want)
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.zarr")
    assert np.array_equal(zarr.open_array(tmp_path / "b.zarr")[...], want)


def test_an_edit_keeps_chunks_nested(tmp_path):
    path = tmp_path / "a.zarr"
    want = nested(path, (4, 3))
    with ndslab.edit(path) as w:
        w[1:3, 1] = want[1:3, 1] = -1
    assert np.array_equal(ndslab.open(path)[...], want)
    doc = json.loads((path / ".zarray").read_text())
    (path / ".zarray").write_text(json.dumps(doc | {"dimension_separator": "/"}))
    assert np.array_equal(zarr.open_array(path)[...], want)
