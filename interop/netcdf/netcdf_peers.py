"""The readers of netCDF, as judges."""

import re
import subprocess

import h5netcdf
import h5py
import netCDF4
import numpy as np
import xarray as xr


def sample():
    sst = np.linspace(280, 290, 24).reshape(2, 3, 4)
    sst[0, 0, 0] = np.nan
    data = xr.Dataset(
        {
            "sst": (("time", "lat", "lon"), sst, {"units": "K"}),
            "edges": (("lat", "nv"), np.arange(6.0).reshape(3, 2)),
            "height": ((), 2.0),
        },
        {"time": np.array(["2023-01-01", "2023-01-02"], "M8[ns]"), "lat": [1.0, 2, 3], "lon": [10.0, 20, 30, 40]},
        {"title": "a sample"},
    )
    data.sst.encoding = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 285.0, "_FillValue": -32767}
    data.time.encoding = {"units": "days since 2023-01-01", "dtype": "i4"}
    return data


def load(path, **options):
    """A file as netCDF4, h5netcdf and ncdump all read it, once its scales are found to agree with their users."""
    with h5py.File(path) as f:
        f.visititems(lambda _, obj: check_scales(obj))
    found = xr.load_dataset(path, engine="netcdf4", **options)
    xr.testing.assert_identical(xr.load_dataset(path, engine="h5netcdf", **options), found)
    check_ncdump(path)
    return found


def ncdump(path, *flags):
    done = subprocess.run(["ncdump", *flags, path], capture_output=True, text=True, errors="replace", check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def check_ncdump(path):
    """It reads every cell, and finds the variables of the root on the dimensions that netCDF4 does."""
    root = ncdump(path).split("\ngroup: ")[0].split("\ndata:")[0]
    declared = re.findall(r"^\t\w+ (\w+)(?:\((.*)\))? ;$", root, re.MULTILINE)
    with netCDF4.Dataset(path) as f:
        assert dict(declared) == {name: ", ".join(v.dimensions) for name, v in f.variables.items()}


def check_scales(obj):
    if not isinstance(obj, h5py.Dataset):
        return
    for user, axis in obj.attrs.get("REFERENCE_LIST", ()):
        assert obj.file[user].dims[axis][0] == obj
    if not obj.is_scale:
        for axis, dim in enumerate(obj.dims):
            assert h5py.h5ds.is_attached(obj.id, dim[0].id, axis)


def dimensions(path, group="/"):
    """The length of each, negative if it is unlimited."""
    with netCDF4.Dataset(path) as root, h5netcdf.File(path) as other:
        here, there = (root, other) if group == "/" else (root[group], other[group])
        found = {name: -len(d) if d.isunlimited() else len(d) for name, d in here.dimensions.items()}
        assert found == {name: -d.size if d.isunlimited() else d.size for name, d in there.dimensions.items()}
    return found
