"""engine="ndslab" against xarray's own engines."""

import pickle

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ndslab

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_agree(path, their_engine, **keywords):
    """Compares every group, and counts the variables."""
    ours = xr.open_groups(path, engine="ndslab", **keywords)
    theirs = xr.open_groups(path, engine=their_engine, **keywords)
    assert sorted(ours) == sorted(theirs)
    for group, want in theirs.items():
        got = ours[group]
        xr.testing.assert_identical(got, want)
        assert got.encoding.get("unlimited_dims", set()) >= want.encoding.get("unlimited_dims", set()) & set(want.dims)
        for name, variable in want.variables.items():
            assert got[name].dtype == variable.dtype, name
            assert got[name].encoding.get("preferred_chunks", {}) == variable.encoding.get("preferred_chunks", {})
            for attr, value in variable.attrs.items():
                assert np.asarray(got[name].attrs[attr]).dtype == np.asarray(value).dtype, (name, attr)
        got.close()
        want.close()
    return sum(len(dataset.variables) for dataset in theirs.values())


@pytest.mark.parametrize("decode_cf", [True, False])
def test_corpus(corpus, decode_cf):
    files = sorted(corpus.glob("hdf5/**/*.nc"))
    variables = sum(assert_agree(path, "netcdf4", decode_cf=decode_cf) for path in files)
    print(f"{len(files)} files, {variables} variables")
    assert len(files) >= 16 and variables > 100


def weather():
    temp = np.arange(60.0).reshape(5, 3, 4)
    temp[1, 1] = np.nan
    dataset = xr.Dataset(
        {
            "temp": (("time", "y", "x"), temp, {"units": "K", "range": [1.5, 2.5], "n": 3}),
            "packed": (("y", "x"), temp[1] / 2),
            "count": ("time", np.arange(5, dtype="i2")),
            "wet": ("x", [True, False, True, True]),
            "station": ("y", np.array(["a", "çb", ""], object)),
            "code": ("y", np.array([b"ab", b"c", b""])),
            "lag": ("x", pd.to_timedelta([1, 2, None, 4], "h")),
            "scalar": 2.5,
        },
        {"time": pd.date_range("2020-01-01", periods=5), "x": list("pqrs"), "height": ("y", [1.0, 2.0, 3.0])},
        {"title": "weather", "empty": "", "names": ["a", "b"]},
    )
    dataset.packed.encoding = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -9}
    return dataset


def tree():
    return xr.DataTree.from_dict({"/": weather(), "/a/b": xr.Dataset({"deep": ("time", np.arange(5.0))})})


@pytest.mark.parametrize("decode_cf", [True, False])
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_that_xarray_wrote(tmp_path, version, decode_cf):
    tree().to_zarr(tmp_path / "w.zarr", zarr_format=version)
    assert assert_agree(tmp_path / "w.zarr", "zarr", decode_cf=decode_cf) == 12


@pytest.mark.parametrize("decode_cf", [True, False])
@pytest.mark.parametrize("writer", ["netcdf4", "h5netcdf"])
def test_netcdf_that_xarray_wrote(tmp_path, writer, decode_cf):
    tree().to_netcdf(tmp_path / "w.nc", engine=writer, unlimited_dims={"/": ["time"]})
    assert assert_agree(tmp_path / "w.nc", "netcdf4", decode_cf=decode_cf) == 12


def test_netcdf_oddities(tmp_path):
    with netCDF4.Dataset(tmp_path / "o.nc", "w") as f:
        f.createDimension("t", None)
        f.createDimension("x", 2)
        f.createVariable("long", "f4", ("t",))[:] = [1, 2, 3]
        f.createVariable("short", "i2", ("t", "x"), fill_value=-1)[:1] = [[4, 5]]
        f.createVariable("x", ">f8", ("t",), endian="big")[:] = [7, 8, 9]
        f.createVariable("letters", "S1", ("t", "x"), fill_value=b"-")[0] = [b"a", b"b"]
    assert assert_agree(tmp_path / "o.nc", "netcdf4") == 4


@pytest.mark.parametrize("name", ["w.nc", "w.zarr"])
def test_lazy_indexing_dask_pickles_and_writing_back(tmp_path, name):
    path, want = tmp_path / name, weather()
    (tree().to_netcdf if name == "w.nc" else tree().to_zarr)(path)
    with xr.open_dataset(path, engine="ndslab", cache=False) as got:
        assert not got.temp.variable._in_memory
        for index in [{"time": -1, "x": [3, 0, 0]}, {"time": [4, 1], "y": [2, 0], "x": slice(None, None, -2)}]:
            xr.testing.assert_identical(got.temp.isel(index), want.temp.isel(index))
        kept = pickle.dumps(got)
    for dataset in (got, pickle.loads(kept), xr.open_dataset(ndslab.open(path))):
        xr.testing.assert_identical(dataset.temp, want.temp)
    chunked = xr.open_dataset(path, engine="ndslab", chunks={"time": 2}, workers=1, drop_variables="code")
    assert chunked.temp.chunks[0] == (2, 2, 1) and "code" not in chunked
    chunked.to_netcdf(tmp_path / "back.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "back.nc"), want.drop_vars("code"))
    assert xr.open_dataset(path, engine="ndslab", group="a/b").deep.values.tolist() == [0, 1, 2, 3, 4]
    xr.testing.assert_equal(xr.open_datatree(path, engine="ndslab"), tree())


def test_tiledb_groups_and_axes_with_no_names(tmp_path):
    ndslab.save(tmp_path / "g.tdb/temp", [[1, 2]], dims=["y", "x"])
    assert xr.open_dataset(tmp_path / "g.tdb", engine="ndslab").temp.sizes == {"y": 1, "x": 2}
    ndslab.save(tmp_path / "g.zarr/bare", [1, 2])
    with pytest.raises(ValueError, match="bare has axes with no names"):
        xr.open_dataset(tmp_path / "g.zarr", engine="ndslab")
    with pytest.raises(ValueError, match="not a group"):
        xr.open_dataset(tmp_path / "g.zarr/bare", engine="ndslab")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("fill", [2j, complex("nan+nanj")])
def test_complex_fill_values(tmp_path, version, fill):
    dataset = xr.Dataset({"a": ("x", [1j, 2j, 0, 2, np.nan])})
    dataset.to_zarr(tmp_path / "c.zarr", zarr_format=version, encoding={"a": {"_FillValue": fill}})
    assert assert_agree(tmp_path / "c.zarr", "zarr") == 1


def test_indexes_out_of_bounds_and_empty_slices(tmp_path):
    ndslab.save(tmp_path / "g.zarr/a", [1, 2, 3, 4], dims=["x"])
    a = xr.open_dataset(tmp_path / "g.zarr", engine="ndslab", cache=False).a
    for index in (4, [0, 4], xr.DataArray([4], dims="p")):
        with pytest.raises(IndexError):
            a.isel(x=index).load()
    assert [a[index].values.tolist() for index in (-4, [-1, 0], slice(1, 3, -1))] == [1, [4, 1], []]


@pytest.mark.parametrize("name", ["g.zarr", "g.tdb"])
def test_an_open_group_names_its_tasks_anew(tmp_path, name):
    ndslab.save(tmp_path / name / "a", [1, 2], dims=["x"])
    before = xr.open_dataset(ndslab.open(tmp_path / name), chunks={}).persist()
    with ndslab.edit(tmp_path / name / "a") as writer:
        writer[:] = [10, 20]
    after = xr.open_dataset(ndslab.open(tmp_path / name), chunks={})
    assert (after.a - before.a).values.tolist() == [9, 18]


def test_groups_below_a_chosen_one(tmp_path):
    tree().to_netcdf(tmp_path / "w.nc")
    assert assert_agree(tmp_path / "w.nc", "netcdf4", group="a") == 1
    assert "deep" in xr.open_datatree(tmp_path / "w.nc", engine="ndslab", group="a")["b"]
    assert "deep" not in xr.open_datatree(tmp_path / "w.nc", engine="ndslab", drop_variables=iter(["deep"]))["a/b"]


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("decode_cf", [True, False])
def test_classic_netcdf(tmp_path, format, decode_cf):
    with xr.backends.NetCDF4DataStore.open(tmp_path / "w.nc", "w", format) as store:
        weather().assign_attrs(names="a b").dump_to_store(store, unlimited_dims=["time"])
    assert assert_agree(tmp_path / "w.nc", "netcdf4", decode_cf=decode_cf) == 11


def test_the_codec_is_in_the_encoding(tmp_path):
    asked = {"temp": {"zlib": True, "complevel": 7, "shuffle": False}, "count": {"fletcher32": True}}
    weather().to_netcdf(tmp_path / "w.nc", encoding=asked)
    got, want = (xr.load_dataset(tmp_path / "w.nc", engine=engine) for engine in ("ndslab", "netcdf4"))
    for name in ("temp", "count", "packed", "time", "scalar"):
        for key in ("zlib", "complevel", "shuffle", "fletcher32"):
            assert got[name].encoding[key] == want[name].encoding[key], (name, key)
    assert got.temp.encoding["codec"] == "gzip:7"
    ndslab.save(tmp_path / "ours.nc", got)
    xr.load_dataset(tmp_path / "ours.nc", engine="ndslab").to_netcdf(tmp_path / "back.nc")
    with netCDF4.Dataset(tmp_path / "back.nc") as f:
        assert (f["temp"].filters()["complevel"], f["temp"].filters()["shuffle"]) == (7, False)


def test_our_own_attributes_are_hidden(tmp_path):
    ndslab.save(tmp_path / "a.tdb/x", [1, 2], dims=["n"], origin=[5], attrs={"kept": np.float32(1)})
    for copy in ("b.h5", "b.zarr"):
        ndslab.copy(tmp_path / "a.tdb", tmp_path / copy)
        ndslab.set_attrs(tmp_path / copy / "x", {"NDSLAB_FILES": ["a", "b"]})
        assert xr.open_dataset(tmp_path / copy, engine="ndslab").x.attrs == {"kept": 1}


def test_the_keywords_of_other_engines(tmp_path):
    weather().to_netcdf(path := tmp_path / "w.nc")
    taken = {"mode": "r", "lock": False, "consolidated": False, "phony_dims": "sort", "storage_options": None}
    xr.testing.assert_identical(xr.open_dataset(path, engine="ndslab", **taken), xr.load_dataset(path))
    for keywords in ({"mode": "a"}, {"auto_complex": False}, {"driver": "ros3"}, {"use_zarr_fill_value_as_mask": True}):
        with pytest.raises(ValueError, match=f"cannot take {next(iter(keywords))}="):
            xr.open_datatree(path, engine="ndslab", **keywords)
    with pytest.raises(TypeError, match="no keyword 'colour'"):
        xr.open_dataset(path, engine="ndslab", colour=1)
    with pytest.raises(TypeError, match="opens a path"):
        xr.open_dataset(path.read_bytes(), engine="ndslab")
