"""Virtual joins, read by libhdf5 and netCDF-C."""

import os
import shutil

import h5py
import numpy as np
import pytest
import xarray as xr
from test_concat import day, load

import ndslab


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, cells, **keywords):
    with h5py.File(name, "w") as f:
        f.create_dataset("entry/data", data=cells, **keywords).attrs["units"] = "counts"
    return name


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("dtype", ["<u4", ">f8", "c8", "?", "S3", [("a", "i2"), ("b", "f4")]])
def test_h5py_reads_it_after_all_has_moved(cli, axis, dtype):
    os.makedirs("beam/raw")
    os.makedirs("beam/out")
    random = np.random.default_rng(0)
    parts = [random.integers(99, size=np.insert([40, 50], axis, n)).astype(dtype) for n in (20, 0, 20, 7)]
    for i, part in enumerate(parts):
        run(f"beam/raw/100%b_{i}.h5", part, compression="gzip" if i == 2 else None)
    cli("concat", "beam/raw/*.h5", "--path", "entry/data", "--along", axis, "-o", "beam/out/all.h5/data", "--virtual")
    shutil.move("beam", "moved")
    assert os.path.getsize("moved/out/all.h5") < 10_000
    with h5py.File("moved/out/all.h5") as f:
        assert f["data"].is_virtual and f["data"].attrs["units"] == "counts"
        assert np.array_equal(f["data"][...], np.concatenate(parts, axis))
    assert np.array_equal(ndslab.open("moved/out/all.h5/data")[...], np.concatenate(parts, axis))


def test_a_source_may_grow_have_a_narrower_type_or_share_the_file():
    files = [run("a.h5", np.int8([1, 2]), maxshape=(None,)), run("b.h5", np.int32([70_000]))]
    ndslab.virtual_concat(files, "a.h5/all", 0, "entry/data")
    with h5py.File("a.h5", "r+") as f:
        f["entry/data"].resize((5,))
    os.rename("a.h5", "renamed.h5")
    with h5py.File("renamed.h5") as f:
        assert f["all"][...].tolist() == [1, 2, 70_000]


def test_netcdf_reads_it_and_times_are_reconciled():
    packing = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}
    files = [day(f"d{i}.nc", 2 * i, 2, f"days since 2023-01-0{i + 1}", packing) for i in (1, 0, 2)]
    ndslab.virtual_concat(files, "all.nc", "time")
    assert load("all.nc", "netcdf4").identical(xr.concat([load(f) for f in sorted(files)], "time"))
    with h5py.File("all.nc") as f:
        assert f["sst"].is_virtual


def test_what_cannot_be_mapped_is_refused():
    run("a.h5", [1, 2])
    ndslab.save("b.zarr/entry/data", [3], attrs={"units": "counts"})
    with pytest.raises(ndslab.Error, match=r"b\.zarr.*not hdf5"):
        ndslab.virtual_concat(["a.h5", "b.zarr"], "v.h5/x", 0, "entry/data")
    with pytest.raises(ndslab.Error, match="only HDF5"):
        ndslab.virtual_concat(["a.h5"], "v.zarr", 0, "entry/data")
    with pytest.raises(ndslab.Error, match="source"):
        ndslab.virtual_concat(["a.h5"], "a.h5/entry/data", 0, "entry/data", overwrite=True)
    packed = [day(f"d{i}.nc", i, packing={"dtype": "i2", "scale_factor": i, "_FillValue": -1}) for i in (1, 2)]
    with pytest.raises(ndslab.Error, match="packed alike"):
        ndslab.virtual_concat(packed, "v.h5", "time")
    assert not os.path.exists("v.h5")


def test_python_appends():
    ndslab.copy(ndslab.concat([day("a.nc", 0)], "time"), "all.zarr")
    ndslab.append_concat(day("b.nc", 1), "all.zarr", "time")
    assert load("all.zarr", "zarr").equals(xr.concat([load("a.nc"), load("b.nc")], "time"))
