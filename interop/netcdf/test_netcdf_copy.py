"""Copies that go by the names of dimensions."""

import numpy as np
import pytest
import xarray as xr
from netcdf_peers import dimensions, load, sample

import ndslab

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=["NETCDF4", "NETCDF3_CLASSIC", "zarr"])
def source(request, tmp_path):
    sample().to_netcdf(tmp_path / "a.nc", format=request.param.replace("zarr", "NETCDF4"), unlimited_dims=["time"])
    if request.param != "zarr":
        return tmp_path / "a.nc"
    sample().to_zarr(tmp_path / "a.zarr")
    return tmp_path / "a.zarr"


def test_slices(source, tmp_path, cli):
    want = xr.load_dataset(tmp_path / "a.nc")
    cli("copy", source, tmp_path / "b.nc", "--slice", "lat=1:,time=:1,lon=::-2")
    xr.testing.assert_identical(load(tmp_path / "b.nc"), want.isel(lat=[1, 2], time=[0], lon=[3, 1]))
    assert dimensions(tmp_path / "b.nc") == {"time": -1, "lat": 2, "lon": 2, "nv": 2}
    cli("copy", source, tmp_path / "b.zarr", "--slice", "lat=2", "--include", "sst")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "b.zarr"), want[["sst"]].isel(lat=2).reset_coords())
    assert ndslab.diff(source / "lon", tmp_path / "b.zarr/lon") == []


@pytest.mark.parametrize(("index", "why"), [("depth=0", "no array"), ("lat=0,1", "once"), ("lat=7", "7")])
def test_bad_slices(source, tmp_path, cli, index, why):
    result = cli("copy", source, tmp_path / "b.nc", "--slice", index, status=None)
    assert (result.returncode != 0, why in result.stderr, (tmp_path / "b.nc").exists()) == (True, True, False)


def test_reductions_go_by_the_values(source, tmp_path, cli):
    cli("reduce", source / "sst", "--op", "mean", "--axis", "0", "-o", tmp_path / "mean.nc/sst")
    want = xr.load_dataset(tmp_path / "a.nc").sst.mean("time")
    np.testing.assert_allclose(load(tmp_path / "mean.nc").sst, want)


def test_chunks(source, tmp_path, cli):
    cli("copy", source, tmp_path / "b.zarr", "--chunks", "time=365,lon=3")
    assert xr.open_zarr(tmp_path / "b.zarr").sst.encoding["chunks"][::2] == (2, 3)
    ndslab.copy(source, tmp_path / "b.nc", chunks={"lon": 1}, index={"lat": slice(0, 2)}, include="sst")
    got = load(tmp_path / "b.nc")
    xr.testing.assert_identical(got, xr.load_dataset(tmp_path / "a.nc")[["sst"]].isel(lat=[0, 1]))
    assert (got.sst.encoding["chunksizes"][2], got.lon.encoding["chunksizes"]) == (1, (1,))
    with pytest.raises(ndslab.Error, match="no array"):
        ndslab.copy(source, tmp_path / "c.nc", chunks={"depth": 1})
