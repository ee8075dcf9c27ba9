"""Links, files, markers and coordinates arrive or come back, and diff sees their loss."""

import ctypes
import json
import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import ndslab
from ndslab._xarray import Backend

folders = pytest.mark.parametrize("ending", [".zarr", ".tdb"])
formats = pytest.mark.parametrize("ending", [".h5", ".zarr", ".tdb"])


def there_and_back(source, ending, **options):
    middle, back = source.with_name("via" + ending), source.with_name("back" + source.suffix)
    ndslab.copy(source, middle, **options)
    ndslab.copy(middle, back, **options)
    assert ndslab.diff(source, middle, **options) == ndslab.diff(source, back) == []
    return middle, back


@pytest.fixture
def linked(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as f:
        f["g/d"] = [7, 8]
    with h5py.File(tmp_path / "a.h5", "w", track_order=True) as f:
        f["tree/absolute"], f["tree/relative"] = h5py.SoftLink("/tree/z"), h5py.SoftLink("z/x")
        f["tree/chain"] = h5py.SoftLink("absolute/x")
        f["tree/z/x"], f["tree/z/y"] = [1, 2], [3]
        f["hard"], f["external"] = f["tree/z"], h5py.ExternalLink("other.h5", "/g")
    return tmp_path / "a.h5"


def target(group, name):
    return getattr(group.get(name, getlink=True), "path", None)


@folders
def test_links_come_back(linked, ending):
    middle, back = there_and_back(linked, ending)
    assert ndslab.open(middle / "tree/absolute/x")[...].tolist() == [1, 2]
    with h5py.File(back) as f:
        assert [target(f["tree"], n) for n in ("absolute", "relative", "chain", "z")] == [
            "/tree/z",
            "z/x",
            "absolute/x",
            None,
        ]
        assert f["hard"] == f["tree/z"]
        assert f.get("external", getlink=True).filename == "other.h5"
        assert not f.attrs and not f["tree"].attrs


def test_links_pass_through_two_formats_and_move_with_their_tree(linked, tmp_path):
    ndslab.copy(linked, tmp_path / "b.zarr/deep")
    ndslab.copy(tmp_path / "b.zarr/deep", tmp_path / "c.tdb")
    ndslab.copy(tmp_path / "c.tdb/tree", tmp_path / "d.h5/moved")
    assert ndslab.diff(linked, tmp_path / "c.tdb") == []
    with h5py.File(tmp_path / "d.h5") as f:
        assert target(f["moved"], "absolute") == "/moved/z"


@pytest.mark.parametrize("edited", ["tree/relative", "tree/z/x", "hard/x", "external/d"])
def test_a_stale_record_loses_no_edit(linked, tmp_path, edited):
    ndslab.copy(linked, tmp_path / "b.zarr")
    store = zarr.open_group(tmp_path / "b.zarr")
    store[edited][0] = 99
    ndslab.copy(tmp_path / "b.zarr", tmp_path / "c.h5")
    with h5py.File(tmp_path / "c.h5") as f:
        for name in ("tree/relative", "tree/chain", "tree/z/x", "tree/absolute/x", "hard/x", "external/d"):
            assert f[name][0] == store[name][0], name


def test_records_that_lead_to_each_other_are_ignored(tmp_path):
    g = zarr.open_group(tmp_path / "a.zarr", mode="w")
    g["a"] = g["b"] = np.arange(2)
    g.attrs["NDSLAB_LINKS"] = json.dumps({"a": {"kind": "soft", "target": "b"}, "b": {"kind": "soft", "target": "a"}})
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.h5")
    with h5py.File(tmp_path / "b.h5") as f:
        assert f["a"][1] == f["b"][1] == 1


def test_cells_outlive_the_file_of_an_external_link(linked, tmp_path):
    ndslab.copy(linked, tmp_path / "b.zarr")
    ndslab.copy(tmp_path / "b.zarr", tmp_path / "far/c.h5")
    assert ndslab.diff(linked, tmp_path / "far/c.h5") == []
    with h5py.File(tmp_path / "far/c.h5") as f:
        assert f["external/d"][0] == 7


def test_diff_sees_lost_links(linked, tmp_path):
    ndslab.copy(linked, tmp_path / "b.zarr", no_attrs=True)
    lost = {d.path for d in ndslab.diff(linked, tmp_path / "b.zarr")}
    assert lost == {"/external", "/tree/absolute", "/tree/chain", "/tree/relative", "/tree/z"}


@formats
def test_other_files_and_bare_folders(tmp_path, ending):
    source = tmp_path / "a.zarr"
    zarr.open_group(source, mode="w", zarr_format=2).create_array("A/1/0", data=np.arange(4))
    (source / "A/.zgroup").unlink()
    files = {
        "METADATA.ome.xml": b"<OME/>",
        "docs/deep/blob": bytes(range(256)) * 400,
        "A/empty": b"",
        "A/1/0/note.txt": b"n",
    }
    for name, data in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(data)
    _, back = there_and_back(source, ending)
    assert {name: (back / name).read_bytes() for name in files} == files
    assert zarr.open_group(back)["A/1/0"][3] == 3
    (back / "METADATA.ome.xml").write_text("<OMG/>")
    (back / "A/empty").unlink()
    assert {d.what for d in ndslab.diff(source, back)} == {
        'file "METADATA.ome.xml" differs',
        'file "empty" is only in the first',
    }


def test_a_file_too_large_for_an_attribute_is_refused_by_name(tmp_path):
    ndslab.save(tmp_path / "a.zarr/x", [1])
    (tmp_path / "a.zarr/movie.mp4").write_bytes(bytes(3 << 20))
    with pytest.raises(ndslab.Error, match=r"movie\.mp4"):
        ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.h5", memory="16MiB")
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.h5", memory="16MiB", exclude="*.mp4")


def test_an_encrypted_copy_leaves_no_file_in_the_clear(tmp_path):
    ndslab.save(tmp_path / "a.zarr/x", [1])
    (tmp_path / "a.zarr/note").write_text("a secret")
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.tdb", key=b"k" * 32)
    assert not any(b"a secret" in p.read_bytes() for p in (tmp_path / "b.tdb").rglob("*") if p.is_file())
    ndslab.copy(tmp_path / "b.tdb", tmp_path / "c.zarr", key=b"k" * 32, decrypt=True)
    assert (tmp_path / "c.zarr/note").read_text() == "a secret"


def test_a_kept_file_stays_in_its_destination(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.attrs["NDSLAB_FILE:../outside"] = np.ones(3, "u1")
    there_and_back(tmp_path / "a.h5", ".zarr")
    assert not (tmp_path / "outside").exists()


@folders
def test_a_user_block_fixed_text_and_regions_come_back(tmp_path, ending):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as f:
        f["x"] = np.arange(5)
        f["x"].attrs["MATLAB_class"] = np.bytes_("int64")
        f.create_dataset("r", data=[f["x"].regionref[1:3]], dtype=h5py.regionref_dtype)
    with open(tmp_path / "a.h5", "r+b") as raw:
        raw.write(b"MATLAB 7.3")
    _, back = there_and_back(tmp_path / "a.h5", ending)
    assert back.read_bytes().startswith(b"MATLAB 7.3")
    with h5py.File(back) as f:
        assert (f["x"].attrs["MATLAB_class"], f["x"][f["r"][0]].tolist()) == (b"int64", [1, 2])


@formats
def test_one_array_that_refers_to_an_object_with_no_path_is_refused(tmp_path, ending):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        hidden = f.create_dataset(None, data=[1, 2, 3])
        ctypes.CDLL(h5py.h5o.__file__).H5Oincr_refcount(ctypes.c_int64(hidden.id.id))
        f.create_dataset("r", data=[hidden.ref], dtype=h5py.ref_dtype)
    with pytest.raises(ndslab.Error, match=r"a\.h5.*/r.*no path"):
        ndslab.copy(tmp_path / "a.h5/r", tmp_path / f"b{ending}/r")
    assert os.listdir(tmp_path) == ["a.h5"]


@formats
def test_missing_cells_of_zarr_2_stay_missing(tmp_path, ending):
    v = xr.Variable("x", np.array([1, np.nan, 3], "f4"), encoding={"_FillValue": 1e20})
    xr.Dataset({"v": v}).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    middle, back = there_and_back(tmp_path / "a.zarr", ending)
    assert np.isnan(xr.open_dataset(middle, engine=Backend).v[1])
    assert np.isnan(xr.open_zarr(back).v[1])


def test_diff_knows_the_marker_of_zarr_2(tmp_path):
    xr.Dataset({"v": ("x", np.array([1, np.nan], "f4"))}).to_zarr(tmp_path / "a.zarr", zarr_format=2)
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.zarr", settings={"version": 3})
    assert ndslab.diff(tmp_path / "a.zarr", tmp_path / "b.zarr") == []
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "c.h5", no_attrs=True)
    assert "_FillValue" in ndslab.diff(tmp_path / "a.zarr", tmp_path / "c.h5")[0].what


@formats
def test_json_attributes_come_back(tmp_path, ending):
    attrs = {
        "empty": [],
        "none": None,
        "nested": {"a": []},
        "mixed": [1, "a"],
        "ragged": [[1], []],
        "text": "[]",
        "yes": True,
    }
    zarr.open_group(tmp_path / "a.zarr", mode="w").attrs.update(attrs)
    middle, back = there_and_back(tmp_path / "a.zarr", ending)
    assert {k: v for k, v in zarr.open_group(back).attrs.items() if k != "_ndslab"} == attrs
    if ending == ".h5":
        with h5py.File(middle) as f:
            assert f.attrs["empty"].shape == (0,)


@pytest.mark.parametrize("ending", [".h5", ".tdb"])
def test_fixed_unicode_comes_back_while_it_fits(tmp_path, ending):
    zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2).create_array("x", data=np.array(["é", "bc"], "U3"))
    middle, back = there_and_back(tmp_path / "a.zarr", ending)
    assert zarr.open_array(back / "x").dtype == "U3"
    with ndslab.edit(middle / "x") as w:
        w[0] = "much longer"
    ndslab.copy(middle, tmp_path / "c.zarr")
    assert zarr.open_array(tmp_path / "c.zarr/x")[...].tolist() == ["much longer", "bc"]


@pytest.fixture
def climate(tmp_path):
    seconds = 1.7e9 + 60 * np.arange(3.0)
    time = ("time", seconds, {"units": "seconds since 1970-01-01", "bounds": "edges"})
    data = {
        "v": ("time", [1.0, 2, 3]),
        "w": ("time", [4.0, 5, 6]),
        "edges": (("time", "two"), np.c_[seconds, seconds + 60]),
    }
    xr.Dataset(data, {"time": time, "lat": ("time", [0.1, 0.2, 0.3])}).to_netcdf(tmp_path / "a.nc", engine="netcdf4")
    return tmp_path / "a.nc"


@formats
def test_a_new_type_spares_coordinates(climate, tmp_path, ending):
    ndslab.copy(climate, tmp_path / f"b{ending}", dtype="f4")
    types = {name: ndslab.open(tmp_path / f"b{ending}" / name).dtype for name in ("v", "time", "edges", "lat")}
    assert types == {"v": "f4", "time": "f8", "edges": "f8", "lat": "f8"}


def test_a_new_type_spares_a_linked_nexus_axis(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["motor/angle"], f["plot/counts"], f["plot/x"] = [0.1], [1.0], h5py.SoftLink("/motor/angle")
        f["plot"].attrs["axes"] = ["x"]
    ndslab.copy(tmp_path / "a.h5", tmp_path / "b.h5", dtype="f4")
    with h5py.File(tmp_path / "b.h5") as f:
        assert (f["plot/x"].dtype, f["plot/counts"].dtype) == ("f8", "f4")


def test_an_included_variable_brings_its_coordinates(climate, tmp_path):
    ndslab.copy(climate, tmp_path / "b.h5", include="v")
    with netCDF4.Dataset(tmp_path / "b.h5") as f:
        assert (sorted(f.variables), f["v"].dimensions) == (["edges", "lat", "time", "v"], ("time",))
    ndslab.copy(climate, tmp_path / "b.zarr", include=["v"], exclude=["edges"])
    assert sorted(zarr.open_group(tmp_path / "b.zarr")) == ["lat", "time", "v"]


def test_include_and_exclude(cli, linked, tmp_path):
    def names(*flags):
        cli("copy", linked, tmp_path / "b.h5", "--overwrite", *flags)
        found = []
        with h5py.File(tmp_path / "b.h5") as f:
            f.visit_links(lambda name: found.append(name + "@" * bool(target(f, name))))
        return found

    assert names("--include", "/tree/z/y") == ["tree", "tree/z", "tree/z/y"]
    assert names("--include", "abs*", "--exclude", "y") == ["tree", "tree/absolute", "tree/absolute/x"]
    assert names("--exclude", "t*", "--exclude", "/hard/x") == ["external@", "hard", "hard/y"]
    for flag in ("--include", "--exclude"):
        assert '"typo"' in cli("copy", linked, tmp_path / "c.h5", flag, "typo", status=2).stderr


@pytest.fixture
def views(tmp_path):
    """Arrays of view.h5 that read raw.h5/d, or raw.bin, each by another route."""

    def virtual(f, name, file, path):
        layout = h5py.VirtualLayout((4, 2), "i8")
        layout[:] = h5py.VirtualSource(file, path, (4, 2))
        return f.create_virtual_dataset(name, layout)

    np.arange(8).tofile(tmp_path / "raw.bin")
    with h5py.File(tmp_path / "raw.h5", "w") as f:
        f["d"], f["spare"] = np.arange(8).reshape(4, 2), [0]
        f["soft"], f["hard"] = h5py.SoftLink("/d"), f["d"]
    with h5py.File(tmp_path / "mid.h5", "w") as f:
        virtual(f, "v", "raw.h5", "soft")
    with h5py.File(tmp_path / "view.h5", "w") as f:
        f["t"] = np.arange(4.0)
        f["t"].make_scale("t")
        virtual(f, "scaled", "raw.h5", "d").dims[0].attach_scale(f["t"])
        virtual(f, "nested", "mid.h5", "v")
        virtual(f, "alias", "raw.h5", "hard")
        f["link"] = h5py.ExternalLink("mid.h5", "/v")
        f.create_dataset("bytes", (4, 2), "i8", external=[("raw.bin", 0, 64)])
    return tmp_path


@pytest.mark.parametrize("name", ["scaled", "nested", "alias", "link"])
def test_nothing_replaces_what_it_reads(cli, views, name):
    before = (views / "raw.h5").read_bytes()
    for job in (
        ["copy", f"view.h5/{name}", "raw.h5/d", "--slice", "0:1"],
        ["copy", "view.h5", "raw.h5"],
        ["stack", "view.h5", "--path", name, "--shape", "1,1", "-o", "raw.h5/d"],
    ):
        assert "would replace" in cli(*job, "--overwrite", status=2, cwd=views).stderr
    assert (views / "raw.h5").read_bytes() == before
    cli("copy", f"view.h5/{name}", "raw.h5/spare", "--overwrite", cwd=views)


@pytest.mark.parametrize("job", [["cat", "-o"], ["plot", "-o"], ["copy", "--to", "npy"]])
def test_nothing_replaces_raw_storage(cli, views, job):
    assert (
        "would replace" in cli(job[0], "view.h5/bytes", *job[1:], "raw.bin", "--overwrite", status=2, cwd=views).stderr
    )
    assert Path(views / "raw.bin").read_bytes() == np.arange(8).tobytes()
