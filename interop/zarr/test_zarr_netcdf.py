"""A netCDF-4 file copied to Zarr is the same dataset to xarray."""

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

import ndslab

pytestmark = pytest.mark.filterwarnings("ignore")
VERSIONS = pytest.mark.parametrize("version", ["2", "3"])


def assert_same_attrs(got, want):
    want = {name: value for name, value in want.items() if not name.lower().startswith("_nc")}  # xarray hides these
    assert set(got) - {"_ndslab"} == set(want)
    for name, value in want.items():
        np.testing.assert_array_equal(np.asarray(got[name], np.asarray(value).dtype), value, name)


def assert_same_dataset(source, copy, group=None):
    """Compare the stored values exactly, and then the values that xarray masks and scales."""
    for decode in (False, True):
        options = {"group": group, "mask_and_scale": decode, "decode_times": False, "decode_timedelta": False}
        want = xr.open_dataset(source, engine="netcdf4", **options)
        got = xr.open_dataset(copy, engine="zarr", consolidated=True, **options)
        assert dict(got.sizes) == dict(want.sizes)
        assert set(got.coords) == set(want.coords)
        assert set(got.data_vars) == set(want.data_vars)
        assert_same_attrs(got.attrs, want.attrs)
        for name, variable in want.variables.items():
            assert got[name].dims == variable.dims
            if {"scale_factor", "add_offset"} & set(variable.encoding):
                # JSON has no float32, so xarray scales the copy in float64.
                error = 1e-6 * (1 + abs(variable.encoding.get("add_offset", 0)))
                np.testing.assert_allclose(got[name].values, variable.values, rtol=1e-6, atol=error, err_msg=name)
            else:
                np.testing.assert_array_equal(got[name].values.astype(variable.dtype), variable.values, name)
            if decode:
                assert_same_attrs(got[name].attrs, variable.attrs)
        want.close()


def groups(group):
    yield group.path
    for member in group.groups.values():
        yield from groups(member)


def check_copy(source, copy, version):
    ndslab.copy(source, copy, settings={"version": version})
    with netCDF4.Dataset(source) as root:
        paths = list(groups(root))
    for path in paths:
        assert_same_dataset(source, copy, path.strip("/") or None)
    assert ndslab.diff(source, copy) == []


@VERSIONS
def test_corpus(corpus, tmp_path, version):
    files = [*sorted(corpus.glob("hdf5/*/*.nc")), corpus / "hdf5/pyfive/h5netcdf_test.hdf5"]
    assert len(files) >= 17
    for i, source in enumerate(files):
        try:
            check_copy(source, tmp_path / f"{i}.zarr", version)
        except Exception as error:
            error.add_note(f"in {source.name}")
            raise


@pytest.fixture
def awkward(tmp_path):
    """Every convention that the corpus may lack."""
    with netCDF4.Dataset(tmp_path / "awkward.data", "w") as root:
        root.setncatts({"empty": "", "one": np.float32(0.1), "many": [1, 2], "none": np.array([], "i2")})
        for name, length in {"time": None, "x": 3, "y": 2, "letters": 4}.items():
            root.createDimension(name, length)
        root.createVariable("time", "f8", "time", fill_value=np.nan)[:2] = [0, 1]
        root.createVariable("long", "i2", ("time", "x"), fill_value=-1, zlib=True, fletcher32=True)[:5] = [0, -1, 2]
        root.createVariable("short", "f4", ("time", "x"), fill_value=-9.5)[:1] = [0, 1, 2]
        root.createVariable("zeros", "i4", "x")[:] = [0, 0, 5]
        root.createVariable("unwritten", "i4", "time")
        root.createVariable("scalar", "f4")[...] = 2.5
        root.createVariable("y", "u1", ("x", "y"))[:] = 7
        root.createVariable("x", "S1", ("x", "letters"))[:] = np.array([list("abcd"), list("efgh"), list("ijkl")], "S1")
        root.createVariable("words", str, "x")[:] = np.array(["", "é", "three"], object)
        root.createGroup("inner").createVariable("longest", "f8", "time")[:6] = 1.5
    with h5py.File(tmp_path / "awkward.data") as stored:
        assert stored["short"].shape == (1, 3)
        assert "_nc4_non_coord_y" in stored
    return tmp_path / "awkward.data"


@VERSIONS
def test_conventions(awkward, tmp_path, version):
    check_copy(awkward, tmp_path / "a.zarr", version)
    ndslab.copy(awkward / "short", tmp_path / "one.zarr", settings={"version": version})
    one = ndslab.open(tmp_path / "one.zarr")
    assert (one.shape, tuple(one.dims), dict(one.attrs)) == ((6, 3), ("time", "x"), {"_FillValue": -9.5})


def test_short_along_a_later_axis(tmp_path):
    """netCDF's own reader misplaces these cells, so the values are given."""
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as root:
        root.createDimension("x", 2)
        root.createDimension("time", None)
        root.createVariable("time", "i4", "time")[:3] = 0
        root.createVariable("short", "i4", ("x", "time"), fill_value=-1)[:, :1] = [[5], [6]]
    ndslab.copy(tmp_path / "a.nc", tmp_path / "a.zarr")
    assert ndslab.open(tmp_path / "a.zarr/short")[...].tolist() == [[5, -1, -1], [6, -1, -1]]


@pytest.mark.parametrize(("old", "new"), [(2, "2"), (2, "3"), (3, "2"), (3, "3")])
def test_missing_data_survives_a_change_of_version(tmp_path, old, new):
    want = xr.Dataset({"a": ("x", [0, np.nan, 2]), "b": ("x", [0, np.nan, 2]), "c": ("x", [0, 1, 2])})
    encoding = {"a": {"_FillValue": -9, "dtype": "i2"}, "b": {"_FillValue": -0.5}}
    want.to_zarr(tmp_path / "old.zarr", zarr_format=old, encoding=encoding)
    ndslab.copy(tmp_path / "old.zarr", tmp_path / "new.zarr", settings={"version": new})
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "new.zarr", consolidated=True), want)
