"""Datasets that Dask's tasks store, against those that xarray writes itself."""

import dask
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask_peers import leftovers

import ndslab
from ndslab._xarray import Backend
from ndslab.dask import store
from ndslab.errors import ConvertError

pytestmark = pytest.mark.filterwarnings("ignore")
same = xr.testing.assert_identical
everywhere = pytest.mark.parametrize("name", ["a.nc", "a.zarr", "a.tdb"])


def weather():
    temp = np.linspace(270, 300, 70).reshape(7, 2, 5)
    temp[1, 1] = np.nan
    data = xr.Dataset(
        {
            "temp": (("time", "y", "x"), temp, {"units": "K", "range": np.float32([1.5, 2.5])}),
            "packed": (("time", "x"), np.round(temp[:, 1] * 2) / 2),
            "seen": ("time", pd.date_range("2021-01-01", periods=7, freq="h").to_numpy()),
            "wet": ("x", [True, False, True, True, False]),
            "station": ("y", np.array(["a", "çb"], object)),
            "code": ("y", np.array([b"ab", b"c"])),
            "none": ("empty", np.zeros(0)),
            "scalar": 2.5,
        },
        {"time": pd.date_range("2020-01-01", periods=7), "x": list("pqrst"), "height": ("y", [1.0, 2.0])},
        {"title": "weather", "version": np.int16(3)},
    )
    data.packed.encoding = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": np.int16(-9)}
    data.seen.encoding = {"dtype": "i4", "units": "hours since 2021-01-01"}
    return data


def load(path, **keywords):
    return xr.load_dataset(path, engine={".nc": "netcdf4", ".zarr": "zarr"}.get(path.suffix, Backend), **keywords)


@everywhere
def test_a_dataset(scheduler, tmp_path, name):
    data, path = weather(), tmp_path / name
    store(data.chunk(time=3, x=2), path)
    same(load(path), data)
    assert (ndslab.open(path / "temp").chunks, ndslab.open(path / "packed").dtype) == ((3, 2, 2), "i2")
    assert leftovers(tmp_path) == []


def test_netcdf_as_xarray_encodes_it(tmp_path):
    data = weather()
    data.temp.encoding = {"zlib": True, "complevel": 7, "shuffle": False, "chunksizes": (2, 1, 5)}
    data.encoding["unlimited_dims"] = {"time"}
    data.to_netcdf(tmp_path / "want.nc")
    store(data.chunk(time=3), tmp_path / "a.nc")
    got, want = (load(tmp_path / name, decode_cf=False) for name in ("a.nc", "want.nc"))
    same(got, want)
    assert {name: v.dtype for name, v in got.items()} == {name: v.dtype for name, v in want.items()}
    assert got.encoding["unlimited_dims"] == want.encoding["unlimited_dims"]
    same(xr.load_dataset(tmp_path / "a.nc", engine="h5netcdf"), data)
    with h5py.File(tmp_path / "a.nc") as f:
        assert (f["temp"].chunks, f["temp"].compression_opts, f["temp"].shuffle) == ((2, 1, 5), 7, False)


@everywhere
def test_all_variables_or_none(tmp_path, name):
    def fail(block):
        raise ZeroDivisionError

    data, path = weather()[["temp", "packed"]].chunk(time=4), tmp_path / name
    bad = data.assign(late=data.temp.copy(data=data.temp.data.map_blocks(fail, meta=np.empty((0, 0, 0)))))
    with pytest.raises(ZeroDivisionError):
        store(bad, path)
    assert not path.exists()
    lazy = store(data, path, compute=False)
    assert not path.exists()
    lazy.compute()
    lazy.compute()
    with pytest.raises(FileExistsError):
        store(data, path)
    with pytest.raises(ZeroDivisionError):
        store(bad, path, overwrite=True)
    same(load(path), data.compute())
    doubled = xr.open_dataset(path, engine=Backend, chunks={})[["temp"]] * 2
    store(doubled, path, overwrite=True, attrs={"made": "twice"})
    same(load(path), (data[["temp"]] * 2).compute().assign_attrs(made="twice"))


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_groups_data_arrays_and_nothing(tmp_path, name):
    data, path = weather(), tmp_path / name
    groups = {"named": data.temp.chunk(time=4), "unnamed": data.temp.rename(None), "clash": data.height}
    dask.compute([store(array, path / group, compute=False) for group, array in groups.items()])
    for group, array in groups.items():
        same(xr.load_dataarray(path, group=group), array.compute())
    store(xr.Dataset(attrs={"a": 1}), path / "nothing", compute=False).compute()
    assert load(path, group="nothing").attrs == {"a": 1}


def test_zarr_2_and_chunks_by_dimension(tmp_path):
    data = weather()
    store(data.chunk(time=3), tmp_path / "a.zarr", chunks={"time": 2}, settings={"version": "2"})
    xr.testing.assert_equal(load(tmp_path / "a.zarr", zarr_format=2), data)
    assert ndslab.open(tmp_path / "a.zarr/temp").chunks == (2, 2, 5)


@everywhere
def test_a_region_is_encoded_as_the_stored_variables_are(tmp_path, name):
    data, path, region = weather()[["temp", "packed", "seen"]], tmp_path / name, {"time": slice(1, 5)}
    store(data.chunk(time=3), path)
    new = data.copy(deep=True).drop_encoding()
    new.temp[1:5], new.packed[1:5], new.seen[1:5] = 0, [1.5, np.nan, 2, 3, 4], np.datetime64("2022-02-02T02")
    part = new.drop_vars("height").isel(region)
    store(part.chunk(time=2), path, region=region)
    same(load(path), new)
    for wrong, message in [
        (new.isel(region), "none of the region's dimensions"),
        (part.assign_coords(time=data.time[2:6]), "coordinate 'time' differs"),
        (part.transpose("x", ...), "has the dimensions"),
        (part.assign(other=part.temp), "no variable 'other'"),
        (part.assign(temp=part.temp.assign_attrs(units="degC")), "degC"),
        (part.assign(temp=part.temp + 1, seen=part.seen + np.timedelta64(1, "m")), "faithfully"),
    ]:
        with pytest.raises(ValueError, match=message):
            store(wrong, path, region=region)
    same(load(path), new)


@pytest.mark.parametrize(
    ("encoding", "fits", "beyond"),
    [
        ({"dtype": "i2", "scale_factor": 0.5, "add_offset": 1.0, "_FillValue": -1}, [np.nan, 16384.5], 16385),
        ({"dtype": "i1", "_Unsigned": "true", "_FillValue": -1}, [0, 254.0], -2),
        ({"dtype": "i2"}, [-32768, 32767], 32768),
        ({"dtype": "i2"}, [1.0, 2.0], np.nan),
    ],
)
def test_values_that_the_encoding_cannot_hold_are_refused(tmp_path, encoding, fits, beyond):
    path = tmp_path / "a.nc"
    good, bad = (xr.Dataset({"v": ("x", values, {}, encoding)}) for values in (fits, [1, beyond]))
    store(good.chunk(x=1), path)
    with pytest.raises(ConvertError, match="'v' holds"):
        ndslab.save(path, bad, overwrite=True)
    with pytest.raises(ConvertError, match="'v' holds"):
        store(bad.chunk(x=1), path, overwrite=True)
    with pytest.raises(ConvertError, match="'v' holds"):
        store(bad.drop_encoding().chunk(x=1), path, region={"x": slice(0, 2)})
    np.testing.assert_array_equal(xr.load_dataset(path, engine="netcdf4").v, fits)
