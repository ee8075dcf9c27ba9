"""Classic files, and the values that cells mean."""

import json
import pickle

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from netcdf_peers import dimensions, load, sample

import ndslab
from ndslab._xarray import Backend

pytestmark = pytest.mark.filterwarnings("ignore")
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def some_index(rng, shape):
    return tuple(slice(rng.integers(n + 1) // 2, None, rng.choice([1, 2, -1])) for n in shape)


@pytest.mark.parametrize("format", CLASSIC)
def test_random_classic_files(tmp_path, format):
    rng = np.random.default_rng(0)
    types = ["i1", "S1", "i2", "i4", "f4", "f8"] + ["u1", "u2", "u4", "i8", "u8"] * format.endswith("DATA")
    for trial in range(25):
        path, want = tmp_path / f"{trial}.nc", {}
        sizes = {"t": rng.integers(5), "x": 3, "y": rng.integers(1, 6), "z": 2}
        with netCDF4.Dataset(path, "w", format=format) as f:
            f.setncatts({"title": "é" * trial, "numbers": np.arange(3, dtype="i2")})
            for name, n in sizes.items():
                f.createDimension(name, None if name == "t" else n)
            for i in range(rng.integers(1, 5)):
                dims = tuple(name for name in sizes if rng.random() < 0.6)
                cells = rng.integers(1, 9, [sizes[name] for name in dims]).astype(rng.choice(types))
                f.createVariable(f"v{i}", cells.dtype, dims)[...] = cells
                want[f"v{i}"] = dims, cells
        with ndslab.open(path) as f:
            assert (f.attrs["title"], f.attrs["numbers"].tolist(), list(f)) == ("é" * trial, [0, 1, 2], list(want))
            for name, (dims, cells) in want.items():
                index = some_index(rng, cells.shape)
                assert (f[name].dims or (), f[name].dtype) == (dims, cells.dtype)
                np.testing.assert_array_equal(f[name][...], cells)
                np.testing.assert_array_equal(f[name][index], cells[index])


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT"])
def test_classic_files_open_and_convert(tmp_path, format):
    path = tmp_path / "a.nc"
    sample().assign(name=("lat", ["a", "bb", ""])).to_netcdf(path, format=format, unlimited_dims=["time"])
    want = xr.load_dataset(path, engine="netcdf4")
    xr.testing.assert_identical(xr.load_dataset(path, engine=Backend), want)
    ndslab.copy(path, tmp_path / "b.nc")
    ndslab.copy(path, tmp_path / "b.zarr")
    xr.testing.assert_identical(load(tmp_path / "b.nc"), want)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "b.zarr"), want)
    assert dimensions(tmp_path / "b.nc")["time"] == -2
    assert ndslab.diff(path, tmp_path / "b.nc") == []
    with pytest.raises(ndslab.Error, match=r"classic netCDF file cannot be changed"):
        ndslab.save(path / "v", [1])
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ndslab.Error, match="cut short"):
        ndslab.open(path / "sst")[...]
    ndslab.copy(tmp_path / "b.nc", path, overwrite=True)
    xr.testing.assert_identical(load(path), want)


CODINGS = [
    ("i2", {"scale_factor": 0.5, "add_offset": 3.0, "_FillValue": 7}),
    ("i2", {"scale_factor": np.float32(0.25), "valid_range": np.int16([-5, 9])}),
    ("i1", {"_Unsigned": "true", "_FillValue": -1, "scale_factor": 2.0}),
    ("f4", {"missing_value": np.float32([3, 4]), "valid_min": np.float32(-9)}),
    ("i4", {"_FillValue": 0, "valid_max": np.int32(11)}),
]


@pytest.mark.parametrize(("dtype", "attrs"), CODINGS)
@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_decoding(tmp_path, format, dtype, attrs):
    rng, path, attrs = np.random.default_rng(0), tmp_path / "a.nc", dict(attrs)
    with netCDF4.Dataset(path, "w", format=format) as f:
        f.createDimension("t", None), f.createDimension("y", 300), f.createDimension("x", 251)
        f.createVariable("t", "f8", ("t",))[:] = [0, 1, 2]
        fill = attrs.pop("_FillValue", None)
        for name, dims in {"v": ("t", "y", "x"), "flat": ("y", "x"), "series": ("t",), "one": ()}.items():
            v = f.createVariable(name, dtype, dims, zlib=name == "v", fill_value=fill)
            v[...] = rng.integers(-12, 13, v.shape)
            v.setncatts(attrs | {"units": "K"})
    ndslab.copy(path, tmp_path / "a.zarr")
    ndslab.copy(path, tmp_path / "a.tdb")
    ndslab.copy(path, tmp_path / "decoded.nc", decode=True)
    with netCDF4.Dataset(path) as f:
        for name in "v", "flat", "series", "one":
            want = np.ma.filled(np.ma.asarray(f[name][...]).astype("f8"), np.nan)
            np.testing.assert_array_equal(xr.load_dataset(tmp_path / "decoded.nc")[name], want)
            for source in "a.nc", "a.zarr", "a.tdb":
                a = ndslab.open(tmp_path / source, decode=True)[name]
                assert not set(a.attrs) & set(attrs)
                for index in ..., some_index(rng, want.shape), some_index(rng, want.shape):
                    np.testing.assert_array_equal(a[index], want[index])
                np.testing.assert_array_equal(pickle.loads(pickle.dumps(a))[...], want)


def test_decoding_virtual_sources_and_exact_marks(tmp_path):
    big = 2**62
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["plain"] = np.int16([1, 2, 3])
        f["long"] = [big, big + 1]
        f["long"].attrs["_FillValue"] = big
        layout = h5py.VirtualLayout((5,), "i4")
        layout[1:4] = h5py.VirtualSource(f["plain"])
        f.create_virtual_dataset("v", layout, fillvalue=-1).attrs.update(_FillValue=-1, scale_factor=2.0)
    f = ndslab.open(tmp_path / "a.h5", decode=True)
    assert f["plain"].dtype == "i2"
    np.testing.assert_array_equal(f["long"][...], [np.nan, big])
    np.testing.assert_array_equal(f["v"][...], [np.nan, 2, 4, 6, np.nan])


def test_statistics_and_plots_go_by_the_values(tmp_path, cli):
    sample().to_netcdf(tmp_path / "a.nc")
    want, sst = load(tmp_path / "a.nc").sst, tmp_path / "a.nc/sst"
    got = json.loads(cli("stats", sst, "--json").stdout)
    assert (got["mean"], got["min"], got["nans"]) == pytest.approx((float(want.mean()), float(want.min()), 1))
    assert json.loads(cli("stats", sst, "--json", "--raw").stdout)["min"] == -32767
    pictures = [cli("plot", sst, "--slice", "0", "-o", "-", *flags, text=False).stdout for flags in ([], ["--raw"])]
    assert pictures[0] != pictures[1]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_the_default_fill_value_is_missing(tmp_path, cli, format):
    path = tmp_path / "a.nc"
    with netCDF4.Dataset(path, "w", format=format) as f:
        f.createDimension("x", 3)
        for name, dtype in {"single": "f4", "double": "f8", "packed": "i2", "count": "i2"}.items():
            f.createVariable(name, dtype, ["x"])[:2] = [2, 4]
        f["packed"].scale_factor = 0.5
    with netCDF4.Dataset(path) as f:
        for name in "single", "double", "packed":
            want = f[name][...]
            np.testing.assert_array_equal(ndslab.open(path / name, decode=True)[...], want.filled(np.nan))
            assert ndslab.open(path / name).reduce("mean") == want.mean()
    assert json.loads(cli("stats", path / "double", "--json").stdout)["max"] == 4
    assert json.loads(cli("stats", path / "double", "--json", "--raw").stdout)["max"] > 9e36
    assert ndslab.open(path / "count", decode=True)[...].tolist() == [2, 4, -32767]
