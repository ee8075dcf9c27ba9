"""xarray's selections read only the chunks that they choose from."""

import h5py
import numpy as np
import pytest
import xarray as xr

import ndslab
from ndslab._xarray import Backend


@pytest.fixture
def model():
    return xr.Dataset({"v": (("t", "y", "x"), np.random.default_rng(0).normal(size=(6, 8, 10)))})


def write(model, path):
    model.to_netcdf(path, engine="netcdf4", encoding={"v": {"zlib": True, "chunksizes": (6, 2, 2)}})


def test_random_selections(tmp_path, model):
    write(model, tmp_path / "a.nc")
    rng = np.random.default_rng(1)
    with xr.open_dataset(tmp_path / "a.nc", engine=Backend) as opened:
        for _ in range(100):
            chosen = {}
            for dim, n in model.sizes.items():
                chosen[dim] = [
                    int(rng.integers(-n, n)),
                    slice(None, None, int(rng.choice([1, 2, -1]))),
                    rng.integers(-n, n, size=3),
                    xr.DataArray(rng.integers(-n, n, size=4), dims="p"),
                    xr.DataArray(rng.integers(n, size=(2, 4)), dims=("q", "p")),
                ][rng.integers(5)]
            xr.testing.assert_identical(opened.v.isel(chosen), model.v.isel(chosen))


def test_points_need_only_their_own_chunks(tmp_path, model):
    path = tmp_path / "a.nc"
    write(model, path)
    with h5py.File(path, "r+") as f:
        f["v"].id.write_direct_chunk((0, 0, 8), b"not deflate")
    y, x = [0, 7], [0, 9]
    points = {"y": xr.DataArray(y, dims="p"), "x": xr.DataArray(x, dims="p")}
    with xr.open_dataset(path, engine=Backend) as opened:
        xr.testing.assert_identical(opened.v.isel(points), model.v.isel(points))
        xr.testing.assert_identical(opened.v.isel(y=y, x=[0, 4]), model.v.isel(y=y, x=[0, 4]))
        with pytest.raises(ndslab.errors.CorruptError):
            opened.v.isel(y=y, x=x).load()
