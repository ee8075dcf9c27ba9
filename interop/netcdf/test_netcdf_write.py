"""What is written to a netCDF file leaves it one."""

import shutil

import h5netcdf
import netCDF4
import numpy as np
import pytest
import xarray as xr
from netcdf_peers import dimensions, load, ncdump, sample

import ndslab
import ndslab.dask

pytestmark = pytest.mark.filterwarnings("ignore")
same = xr.testing.assert_identical


@pytest.fixture(params=["netcdf4", "h5netcdf", "ndslab"])
def path(request, tmp_path):
    path, data = tmp_path / "a.nc", sample()
    data.encoding["unlimited_dims"] = ["time"]
    if request.param == "ndslab":
        ndslab.save(path, data)
    else:
        data.to_netcdf(path, engine=request.param)
    return path


def goes_on(path):
    """Both peers can add a record and a variable."""
    before = load(path)
    with netCDF4.Dataset(path, "a") as f:
        f["time"][2], f["sst"][2] = 2, 283
        f.createDimension("z", 2)
        f.createVariable("late", "f4", ("time", "lat", "z"))[:] = 1
        f.createVariable("nv", "i4", ("nv",))[:] = [0, 1]
    with h5netcdf.File(path, "a") as f:
        f.create_variable("later", ("lon",), "f8")[:] = 2
    after = load(path)
    same(after.drop_vars(["late", "later", "nv"]).isel(time=[0, 1]), before)
    np.testing.assert_allclose(after.sst[2], 283)
    assert (after.late.dims, after.later.dims) == (("time", "lat", "z"), ("lon",))


@pytest.mark.parametrize("name", ["lat", "lon"])
@pytest.mark.parametrize("named", [True, False])
def test_replacing_a_coordinate(path, name, named):
    want = load(path)
    ndslab.save(path / name, want[name].values - 1, dims=[name] if named else None, overwrite=True)
    same(load(path), want.assign_coords({name: want[name] - 1}))
    goes_on(path)


def test_new_and_replaced_variables(path):
    ndslab.save(path / "mean", np.arange(4.0), dims=["lon"], attrs={"units": "K", "_FillValue": -1, "ok": True})
    ndslab.save(path / "edges", np.ones((3, 2)), overwrite=True)
    ndslab.save(path / "g/h/deep", np.ones((2, 5, 3)), dims=["time", "k", "lat"])
    ndslab.save(path / "words", ["a", "é", ""], dims=["lat"])
    ndslab.save(path / "plain", np.ones((7, 7), "f2"))
    got = load(path)
    assert (got["mean"].dims, got.edges.dims, got.words.values.tolist()) == (("lon",), ("lat", "nv"), ["a", "é", ""])
    assert got["mean"].encoding["_FillValue"] == -1
    assert dimensions(path, "g/h") == {"k": 5}
    assert load(path, group="g/h").deep.dims == ("time", "k", "lat")
    goes_on(path)


def test_a_dimension_gains_loses_and_renames_its_coordinates(path):
    want = load(path)
    ndslab.save(path / "nv", [5, 6], dims=["nv"])
    same(load(path), want := want.assign_coords(nv=[5, 6]))
    ndslab.remove(path / "lat")
    same(load(path), want := want.drop_vars("lat"))
    ndslab.move(path / "lon", path / "x")
    same(load(path), want := want.rename(lon="x"))
    ndslab.move(path / "x", path / "g/x")
    same(load(path), want := want.drop_vars("x"))
    ndslab.move(path / "sst", path / "g/sst")
    ndslab.remove(path / "edges")
    assert load(path, group="g").sst.dims == ("time", "lat", "x")
    assert dimensions(path) == {"time": -2, "lat": 3, "x": 4, "nv": 2}


def test_lengths_change_together(path):
    before = path.read_bytes()
    with pytest.raises(ndslab.Error, match="along the dimension /lon"):
        ndslab.save(path / "lon", [1.0, 2], overwrite=True)
    with pytest.raises(ndslab.Error, match="along the dimension /lat"):
        ndslab.save(path / "v", [1.0, 2], dims=["lat"])
    with pytest.raises(ndslab.Error, match="along the dimension /lon"), ndslab.edit(path / "sst") as w:
        w.resize((2, 3, 2))
    with pytest.raises(ndslab.Error, match="cannot be changed"):
        ndslab.remove_attrs(path / "sst", "DIMENSION_LIST")
    with pytest.raises(ndslab.Error, match="no links"), ndslab.transaction(path) as t:
        t.link("again", "/sst")
    with pytest.raises(ndslab.Error, match="complex"):
        ndslab.save(path / "c", [1j])
    assert path.read_bytes() == before
    with ndslab.transaction(path, overwrite=True) as t:
        t.save("lon", [1.0, 2])
        t.save("sst", np.ones((2, 3, 2)), dims=["time", "lat", "lon"])
        t.save("edges", np.ones((3, 4)), dims=["lat", "nv"])
        t.flush()
        t.edit("sst").append(np.zeros((3, 2)))
        t.edit("time").append([2])
    assert dimensions(path) == {"time": -3, "lat": 3, "lon": 2, "nv": 4}
    assert load(path).sst.sum() == 12


def test_marks_make_a_file_netcdf_under_any_name(path):
    other = path.rename(path.with_name("a.h5"))
    ndslab.save(other / "mean", np.arange(4.0), dims=["lon"])
    assert load(other)["mean"].dims == ("lon",)


@pytest.mark.parametrize("by", ["b.nc", "b.h5", "b.zarr", "b.tdb"])
def test_copies(path, by):
    ndslab.copy(path, path.with_name(by))
    ndslab.copy(path.with_name(by), copy := path.with_name("c.nc"))
    xr.testing.assert_equal(load(copy), load(path))
    assert dimensions(copy) == dimensions(path)
    goes_on(copy)


@pytest.mark.parametrize("version", [2, 3])
def test_a_copy_of_zarr(tmp_path, version):
    sample().assign(name=("lat", np.array(["a", "bb", ""], object))).to_zarr(tmp_path / "a.zarr", zarr_format=version)
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.nc")
    same(load(tmp_path / "b.nc"), xr.open_zarr(tmp_path / "a.zarr").load())
    goes_on(tmp_path / "b.nc")


def test_copies_keep_what_only_netcdf_has(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as f:
        f.createDimension("t", None), f.createDimension("unused", 9), f.createDimension("x", 2)
        f.createDimension("station", 3)
        f.createVariable("station", "i4", ("station", "x"))[:] = 1
        f.createVariable("x", "i4", ("t",))[:] = [1, 2, 3]
        pair = f.createCompoundType(np.dtype([("a", "i4"), ("b", "f8")]), "pair")
        f.createGroup("g").createVariable("pairs", pair, ("x",))[0] = (1, 2)
    ndslab.copy(tmp_path / "a.nc", tmp_path / "b.nc")
    ndslab.save(tmp_path / "b.nc/v", np.ones((3, 2)), dims=["station", "x"])
    with netCDF4.Dataset(tmp_path / "b.nc") as f:
        assert list(f.dimensions) == ["t", "unused", "x", "station"]
        assert {name: v.dimensions for name, v in f.variables.items()} == {
            "station": ("station", "x"),
            "x": ("t",),
            "v": ("station", "x"),
        }
        assert f["g/pairs"][0].tolist() == (1, 2)


def test_a_mask_becomes_a_fill_value(tmp_path):
    data = np.ma.masked_equal(np.arange(12, dtype="i2").reshape(3, 4), 5)
    ndslab.save(tmp_path / "a.nc/v", data, dims=["y", "x"])
    with ndslab.create(tmp_path / "a.nc/w", (3, 4), "i2", nullable=True, fill=-1, dims=["y", "x"]) as w:
        w[:1] = data[:1]
        assert w.shape == (3, 4)
        w[1:2] = data[1:2]
    with pytest.raises(ndslab.Error, match="is the fill value"):
        ndslab.save(tmp_path / "a.nc/u", data, fill=3)
    with netCDF4.Dataset(tmp_path / "a.nc") as f:
        assert f["v"][:].tolist() == data.tolist()
        assert (f["w"][:].tolist(), f["w"]._FillValue) == ([*data[:2].tolist(), [None] * 4], -1)


def test_fill_values(tmp_path):
    ndslab.save(tmp_path / "a.h5/v", np.uint8([0, 7, 255]), fill=7)
    ndslab.copy(tmp_path / "a.h5/v", tmp_path / "a.nc/kept")
    with ndslab.create(tmp_path / "a.nc/holes", 3, "f4") as w:
        w[1] = 0
    with netCDF4.Dataset(tmp_path / "a.nc") as f:
        assert (f["kept"][:].tolist(), f["holes"][:].tolist()) == ([0, 7, 255], [None, 0, None])


def test_public_files(corpus, tmp_path):
    def describe(group):
        variables = {name: (v.dimensions, v.shape, sorted(v.ncattrs())) for name, v in group.variables.items()}
        return variables, {name: (len(d), d.isunlimited()) for name, d in group.dimensions.items()}

    for source in sorted(corpus.glob("hdf5/*/*.nc")):
        copy, changed = tmp_path / source.name, shutil.copyfile(source, tmp_path / "changed.nc")
        ndslab.copy(source, copy)
        with netCDF4.Dataset(source) as f:
            variables, dims = describe(f)
        name, (length, _) = next(iter(dims.items()))
        ndslab.save(changed / "added", np.arange(length), dims=[name])
        with netCDF4.Dataset(copy) as f:
            assert describe(f) == (variables, dims), source
        assert "added(" in ncdump(changed, "-h")
        assert ncdump(copy, "-h", "-n", "x").count("\n") >= len(variables) + len(dims)
        with netCDF4.Dataset(changed) as f:
            assert describe(f) == (variables | {"added": ((name,), (length,), [])}, dims), source


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
@pytest.mark.parametrize("lazy", [False, True])
def test_saving_a_dataset(tmp_path, name, lazy):
    data = sample().assign(ok=("lat", [True, False, True]), name=("lat", ["a", "bb", "é"])).set_coords("height")
    data.to_netcdf(tmp_path / "want.nc")
    want, path = load(tmp_path / "want.nc"), tmp_path / name
    ndslab.save(path, data.drop_vars("edges").assign(old=1))
    with pytest.raises(FileExistsError):
        ndslab.save(path, data)
    ndslab.save(path, data.chunk(time=1) if lazy else data, chunks={"lon": 2}, overwrite=True)
    got = load(path) if name == "a.nc" else xr.open_zarr(path).load()
    same(got, want)
    assert ndslab.open(path / "sst").chunks == (2, 3, 2)


@pytest.mark.parametrize("write", [ndslab.save, lambda path, data: ndslab.dask.store(data, path)])
def test_ncdump_prints_what_it_prints_of_xarrays_file(tmp_path, write):
    data = sample().assign(ok=("lat", [True, False, True]), name=("lat", ["a", "bb", "é"]), code=("nv", [b"ab", b"c"]))
    data.encoding["unlimited_dims"] = ["time"]
    data.to_netcdf(tmp_path / "want.nc")
    write(tmp_path / "a.nc", data.chunk(lon=3))
    got, want = (sorted(ncdump(tmp_path / name, "-n", "x").splitlines()) for name in ("a.nc", "want.nc"))
    assert got == want


def test_saving_a_data_array(tmp_path):
    want = sample().edges
    ndslab.save(tmp_path / "a.nc", want)
    same(xr.load_dataarray(tmp_path / "a.nc"), want)


@pytest.mark.parametrize("ending", [".h5ad", ".nwb"])
def test_other_endings_are_plain_hdf5(tmp_path, ending):
    ndslab.save(tmp_path / f"a{ending}/x", [1j])
    assert list(ndslab.open(tmp_path / f"a{ending}").attrs) == []
