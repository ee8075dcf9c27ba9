"""Stacks keep what their files meant, and take any part of any rank."""

import h5py
import numpy as np
import pytest
import xarray as xr

import ndslab
import ndslab.dask


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def netcdf(name, scale=0.5, fill=-1, units="K"):
    data = xr.Dataset({"v": (("y", "x"), [[np.nan, 11.0], [12, 13]], {"units": units, "long_name": "v", "of": name})})
    packing = {"dtype": "i2", "scale_factor": scale, "add_offset": 10.0, "_FillValue": fill}
    data.assign_coords(x=[1, 2]).to_netcdf(name, engine="netcdf4", encoding={"v": packing})
    return data.v.values


@pytest.mark.parametrize("other", [{"scale": 0.25}, {"fill": -2}])
def test_packing_that_differs_needs_decode(cli, other):
    want = [netcdf("0.nc"), netcdf("1.nc", **other)]
    with pytest.raises(ndslab.Error, match=r"1\.nc.*0\.nc.*decode"):
        ndslab.stack("?.nc", "v", skip_bad=True)
    with pytest.raises(ndslab.Error, match="decode"):
        ndslab.dask.stack("?.nc", "v", chunks=1)[1].compute()
    decoded = ndslab.stack("?.nc", "v", decode=True)
    np.testing.assert_array_equal(decoded.data, want, strict=True)
    assert dict(decoded.attrs) == {"units": "K", "long_name": "v"}
    np.testing.assert_array_equal(ndslab.dask.stack("?.nc", "v", decode=True, chunks=1).compute(), want)
    cli("stack", "?.nc", "--path", "v", "--decode", "-o", "all.npy")
    np.testing.assert_array_equal(np.load("all.npy"), want)


def test_units_that_differ_are_never_mixed():
    netcdf("0.nc"), netcdf("1.nc", units="degC")
    for decode in False, True:
        with pytest.raises(ndslab.Error, match=r"1\.nc.*0\.nc.*units"):
            ndslab.stack("?.nc", "v", decode=decode)
    for i in 1, 2:
        ndslab.save(f"{i}.h5/t", 6, attrs={"units": f"hours since 2020-01-0{i}"})
    times = ndslab.stack("?.h5", "t", decode=True)
    assert (times.data.tolist(), times.attrs["units"]) == ([6, 30], "hours since 2020-01-01")


@pytest.mark.parametrize("more", [[], ["--dtype", "float32"], ["--decode"]])
def test_shared_packing_reaches_xarray(cli, more):
    want = [netcdf("0.nc"), np.full((2, 2), np.nan), netcdf("2.nc")]
    arguments = ["stack", "0.nc", "lost.nc", "2.nc", "--path", "v", "--skip-bad", *more]
    cli(*arguments, "-o", "all.zarr/v")
    got = xr.load_dataset("all.zarr", consolidated=False).v
    np.testing.assert_array_equal(got, want)
    assert got.dims == ("file", "y", "x")
    assert (got.units, got.NDSLAB_FILES, got.NDSLAB_BAD) == ("K", ["0.nc", "lost.nc", "2.nc"], [1])
    assert "of" not in got.attrs
    if "--decode" not in more:
        assert "decode" in cli(*arguments, "-o", "all.npy", status=2).stderr


def test_transposed_axes_do_not_fit():
    ndslab.save("0.h5/v", np.eye(2), dims=["y", "x"])
    ndslab.save("1.h5/v", np.eye(2), dims=["x", "y"])
    with pytest.raises(ndslab.Error, match="axes"):
        ndslab.stack("?.h5", "v")


def scans():
    cubes = np.random.default_rng(0).integers(1, 99, (3, 2, 8, 9))
    for i, cube in zip((2, 9, 10), cubes, strict=True):
        with h5py.File(f"scan{i}.h5", "w") as f:
            f["e/data"], f["e/angle"], f["e/spectrum"], f["e/name"] = cube, i / 2, cube[0, 0], f"s{i}"
    return cubes


def test_index_and_centre():
    cubes = scans()
    np.testing.assert_array_equal(
        ndslab.stack("scan*.h5", "e/data", index=np.s_[1, 2, ::-2]).data, cubes[:, 1, 2, ::-2]
    )
    padded = np.pad(cubes[:, 0], [(0, 0), (9, 9), (9, 9)])
    for row, col in (0, 0), (4, 3), (7, 8):
        got = ndslab.stack("scan*.h5", "e/data", (4, 11), index=0, centre=(row, col))
        np.testing.assert_array_equal(got.data, padded[:, row + 7 : row + 11, col + 4 : col + 15])
    with pytest.raises(ndslab.Error, match="outside"):
        ndslab.stack("scan*.h5", "e/data", (4, 4), centre=(8, 0))


def test_several_paths_of_any_rank_in_natural_order(cli):
    cubes = scans()
    want = {"data": cubes[:, 1], "angle": [1, 4.5, 5], "spectrum": cubes[:, 0, 0]}
    got = ndslab.stack("scan*.h5", [f"e/{name}" for name in [*want, "name"]], index=1)
    assert got["e/angle"].files == ["scan2.h5", "scan9.h5", "scan10.h5"]
    assert got["e/name"].data.tolist() == ndslab.stack("scan*.h5", "e/name").data.tolist()
    cli("stack", "scan*.h5", *(f"--path=e/{name}" for name in want), "--slice", "1", "-o", "all.h5")
    with h5py.File("all.h5") as f:
        for name, cells in want.items():
            np.testing.assert_array_equal(got[f"e/{name}"].data, cells)
            np.testing.assert_array_equal(f[name], cells)
    np.testing.assert_array_equal(ndslab.dask.stack("scan*.h5", "e/angle", chunks=2).compute(), want["angle"])
