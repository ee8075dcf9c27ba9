"""Calls that could report success with a wrong result. Each gives the right one, or is refused by name."""

import datetime
import os
import shutil
from pathlib import Path

import anndata
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pynwb
import pytest
import scipy.sparse
import tiledb
import xarray as xr
import zarr

import ndslab
import ndslab._xarray
import ndslab.dask
from ndslab.errors import ChangedError, CorruptError

each = pytest.mark.parametrize
full = os.path.abspath


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def said(result):
    return result.stdout + result.stderr


def h5(name, **arrays):
    with h5py.File(name, "w") as f:
        f.update(arrays)


def tiledb_array(name, attr, length, **keywords):
    domain = tiledb.Domain(tiledb.Dim("x", (0, length - 1), 2, dtype="i4"))
    tiledb.Array.create(full(name), tiledb.ArraySchema(domain, [attr], **keywords))


def lose_commits(name):
    for commit in Path(name, "__commits").iterdir():
        commit.unlink()


@each("name", ["a/c/0", "a/c", "a/zarr.json"])
def test_a_dangling_link_in_zarr_is_damage(cli, name):
    ndslab.save("g.zarr/a", [1, 2])
    link = Path("g.zarr", name)
    link.rename("elsewhere")
    link.symlink_to(full("elsewhere"))
    assert ndslab.open("g.zarr/a")[:].tolist() == [1, 2]
    os.rename("elsewhere", "gone")
    with pytest.raises(CorruptError, match="leads nowhere"):
        ndslab.open("g.zarr/a")[:]
    assert name in said(cli("verify", "g.zarr", status=1))


@each("sparse", [False, True])
def test_lost_commits_do_not_read_as_nothing(cli, sparse):
    if sparse:
        ndslab.ingest({"x": [1], "v": [2]}, "a.tdb", dims=["x"])
    else:
        ndslab.save("a.tdb", [1, 2])
    lose_commits("a.tdb")
    assert "lost its commit" in said(cli("query" if sparse else "cat", "a.tdb", status=2))
    assert "lost its commit" in said(cli("copy", "a.tdb", "b.tdb", status=2))


def test_a_copy_tells_of_commits_that_libtiledb_wrote(cli):
    tiledb_array("a.tdb", tiledb.Attr("a", "i4"), 2)
    with tiledb.open(full("a.tdb"), "w", timestamp=5) as a:
        a[:] = np.int32([1, 2])
    lose_commits("a.tdb")
    assert "lost its commit" in said(cli("copy", "a.tdb", "b.zarr", status=2))
    assert "lost its commit" in said(cli("copy", "a.tdb", "b.zarr", "--salvage", status=1))


@each("at", [2024, 1_700_000_000])
def test_a_write_before_the_array_is_refused(at):
    ndslab.save("a.tdb", [1, 2], attrs={"k": 1})
    with pytest.raises(ndslab.Error, match="milliseconds"), ndslab.edit("a.tdb", at=at) as w:
        w[0] = 9
    with pytest.raises(ndslab.Error, match="milliseconds"):
        ndslab.remove_attrs("a.tdb", ["k"], at=at)
    ndslab.ingest({"x": [1], "v": [2]}, "s.tdb", dims=["x"])
    with pytest.raises(ndslab.Error, match="milliseconds"):
        ndslab.ingest({"x": [1], "v": [3]}, "s.tdb", append=True, at=at)


def test_small_times_still_suit_an_array_that_has_no_others():
    tiledb_array("a.tdb", tiledb.Attr("a", "i4"), 2)
    for at in 2, 1:
        with ndslab.edit("a.tdb", at=at) as w:
            w[:] = at
    assert [tiledb.open(full("a.tdb"), timestamp=at)[:]["a"][0] for at in (1, 2)] == [1, 2]


@each("dtype", ["float32", "int32"])
def test_a_new_type_keeps_what_netcdf_means(cli, dtype):
    with netCDF4.Dataset("a.nc", "w") as f:
        f.createDimension("x", 2)
        unsigned, partial = (f.createVariable(name, "i2", ("x",)) for name in ("unsigned", "partial"))
        f.set_auto_maskandscale(False)
        unsigned._Unsigned = "true"
        unsigned[:], partial[:1] = [-1, 1], [4]
    cli("copy", "a.nc", "b.h5", "--dtype", dtype)
    with netCDF4.Dataset("b.h5") as f:
        assert (f["unsigned"][:].tolist(), f["partial"][:].tolist()) == ([65535, 1], [4, None])
        assert f["partial"].dtype == dtype
    cli("diff", "a.nc", "b.h5")
    assert "_Unsigned" in said(cli("copy", "a.nc/unsigned", "c.zarr", "--dtype", dtype, status=2))


def test_a_new_type_spares_nwb_times(cli):
    times = [36000.001, 36000.0015]
    nwb = pynwb.NWBFile("d", "i", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    nwb.add_acquisition(pynwb.TimeSeries(name="a", data=[1.0, 2], unit="V", timestamps=times))
    nwb.add_unit(spike_times=times)
    with pynwb.NWBHDF5IO("a.nwb", "w") as io:
        io.write(nwb)
    cli("copy", "a.nwb", "b.h5", "--dtype", "float32")
    with pynwb.NWBHDF5IO("b.h5") as io:
        nwb = io.read()
        assert nwb.acquisition["a"].data.dtype == "f4"
        assert nwb.acquisition["a"].timestamps[:].tolist() == nwb.units["spike_times"][0].tolist() == times


def test_a_new_type_spares_the_indexes_of_anndata(cli):
    obs = pd.DataFrame({"c": pd.Categorical(["a", "b"])}, index=["p", "q"])
    anndata.AnnData(scipy.sparse.csr_matrix(np.eye(2)), obs=obs).write_h5ad("a.h5ad")
    cli("copy", "a.h5ad", "b.h5", "--dtype", "float32")
    got = anndata.read_h5ad("b.h5")
    assert (got.X.dtype, got.X.toarray().tolist(), list(got.obs.c)) == ("f4", [[1, 0], [0, 1]], ["a", "b"])


@each("how", ["inner path", "file URL", "other writer"])
def test_xarray_names_tasks_by_the_cells(how):
    root = "q.h5" if how == "inner path" else "q.zarr"
    ndslab.save(root + "/g/v", np.ones(2), dims=["x"])
    location = {"inner path": "q.h5/g", "file URL": "file://" + full(root), "other writer": root}[how]
    group = None if how == "inner path" else "g"

    def opened():
        return xr.open_dataset(location, engine=ndslab._xarray.Backend, chunks={}, group=group).v

    old = opened().persist()
    if how == "other writer":
        zarr.open(root + "/g/v")[:] = 9
    else:
        with ndslab.edit(root + "/g/v") as w:
            w[:] = 9
    assert (opened() - old).values.tolist() == [8, 8]


@each("via", [None, "m.h5", "m.tdb"])
def test_xarray_opens_a_scalar_in_zarr_2(via):
    xr.Dataset({"crs": ((), 0), "v": ("x", [1.0])}).to_zarr("a.zarr", zarr_format=2 if via else 3)
    if via:
        ndslab.copy("a.zarr", via)
    ndslab.copy(via or "a.zarr", "b.zarr", settings={"version": "2"})
    assert xr.open_zarr("b.zarr").crs == 0


def test_zeros_stay_where_an_attribute_names_the_axes(cli):
    with h5py.File("a.h5", "w") as f:
        f["v"] = [0.0, 1]
        f["v"].attrs["_ARRAY_DIMENSIONS"] = ["x"]
    cli("copy", "a.h5", "b.zarr", "--set", "version=2")
    assert xr.open_zarr("b.zarr").v.values.tolist() == [0, 1]
    cli("diff", "a.h5", "b.zarr")


@each("written", [slice(0, 0), slice(0, 1), slice(3, 6)])
def test_a_tiledb_copy_keeps_the_written_region(cli, written):
    tiledb_array("a.tdb", tiledb.Attr("a", "i4"), 8)
    if written.stop:
        with tiledb.open(full("a.tdb"), "w") as a:
            a[written] = np.arange(8, dtype="i4")[written]
    for name, chunks in ("b.tdb", None), ("c.tdb", 4):
        ndslab.copy("a.tdb", name, chunks=chunks)
        with tiledb.open(full("a.tdb")) as a, tiledb.open(full(name)) as b:
            assert (b.nonempty_domain(), b[:]["a"].tolist()) == (a.nonempty_domain(), a[:]["a"].tolist())


@each("via", ["m.zarr", "m.h5/a"])
@each("values", [["lo", "mid", "hi"], [0.5, 7.0, 2.0]])
def test_an_enumeration_comes_back(via, values):
    enum = tiledb.Enumeration("e", True, np.array(values))
    tiledb_array("a.tdb", tiledb.Attr("a", "i1", enum_label="e"), 2, enums=[enum])
    with tiledb.open(full("a.tdb"), "w") as a:
        a[:] = np.int8([0, 2])
    ndslab.copy("a.tdb", via)
    ndslab.copy(via, "b.tdb")
    with tiledb.open(full("b.tdb")) as b:
        assert (b.attr(0).dtype, b.enum("e").ordered, b.enum("e").values().tolist()) == ("i1", True, values)
        assert b.df[:].a.tolist() == values[::2]


def test_a_tiledb_member_outside_its_group(cli):
    tiledb.from_numpy(full("out.tdb"), np.arange(3)).close()
    tiledb.Group.create(full("g"))
    with tiledb.Group(full("g"), "w") as g:
        g.add(full("out.tdb"), "m")
    assert "outside" in said(cli("copy", "g", "g.h5", status=2))
    cli("verify", "g")
    shutil.rmtree("out.tdb")
    assert "out.tdb is missing" in said(cli("verify", "g", status=1))


def test_an_external_link_never_comes_to_lead_to_other_data(cli):
    os.mkdir("sub")
    h5("t.h5", x=[1])
    h5("sub/t.h5", x=[2])
    h5("m.h5", link=h5py.ExternalLink("t.h5", "/x"))
    assert "other data" in said(cli("copy", "m.h5", "sub/m.h5", status=2))
    shutil.copy("t.h5", "sub")
    cli("copy", "m.h5", "sub/m.h5")
    with h5py.File("sub/m.h5") as f:
        assert (f["link"][0], f.get("link", getlink=True).filename) == (1, "t.h5")


@each("lost", ["a", "a/zarr.json"])
def test_verify_misses_what_consolidated_metadata_lists(cli, lost):
    ndslab.save("g.zarr/a", [1])
    zarr.consolidate_metadata("g.zarr")
    cli("verify", "g.zarr")
    os.rename("g.zarr/" + lost, "gone")
    assert '"a", which is missing' in said(cli("verify", "g.zarr", status=1))


def test_a_gap_in_numbered_sources(cli):
    for i in range(3):
        h5(f"p{i}.h5", x=np.ones(2))
    with h5py.File("v.h5", "w") as f:
        space = h5py.h5s.create_simple((6,), (h5py.h5s.UNLIMITED,))
        space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (2,), (2,))
        plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        plist.set_virtual(space, b"p%b.h5", b"x", h5py.h5s.create_simple((2,)))
        h5py.h5d.create(f.id, b"v", h5py.h5t.NATIVE_DOUBLE, space, dcpl=plist)
    cli("verify", "v.h5")
    os.remove("p1.h5")
    assert "p1.h5" in said(cli("verify", "v.h5", status=1))
    assert "p1.h5" in said(cli("copy", "v.h5", "b.zarr", status=2))


def test_salvage_does_not_fill_what_an_unknown_filter_hides(cli):
    with h5py.File("a.h5", "w") as f:
        x = f.create_dataset("x", (1,), "f8", chunks=(1,), compression=32017, allow_unknown_filter=True)
        x.id.write_direct_chunk((0,), b"12345678")
    assert "32017" in said(cli("copy", "a.h5", "b.zarr", "--salvage", status=2))
    assert not os.path.exists("b.zarr")


@each("chunks", [None, (2500,)])
def test_an_open_array_sees_a_longer_rewrite(chunks):
    def write(value):
        with h5py.File("a.h5", "w") as f:
            f["before"] = np.zeros(9999)
            f.create_dataset("x", data=np.full(10000, value), chunks=chunks)
            f["after"] = np.zeros(int(value) * 9999)

    write(1.0)
    x = ndslab.open("a.h5/x")
    assert x[0] == 1
    with h5py.File("a.h5", "a") as f:
        f["more"] = np.zeros(99)
    assert x[0] == 1
    write(2.0)
    with pytest.raises(ChangedError):
        x[0]


def test_an_open_zarr_array_keeps_to_what_it_read():
    z = zarr.create_array("a.zarr", data=np.ones(3), chunks=(2,))
    a = ndslab.open("a.zarr")
    assert a[:].tolist() == [1, 1, 1]
    z.append([5, 5])
    assert a[:].tolist() == [1, 1, 1]
    z[:] = 2
    with pytest.raises(ChangedError):
        a[0]
    assert a.refresh()[:].tolist() == [2] * 5


@each("through", ["dask", "xarray"])
def test_a_store_spares_a_virtual_source(through):
    h5("d.h5", x=np.ones((2, 2)))
    with h5py.File("v.h5", "w") as f:
        layout = h5py.VirtualLayout((2, 2), "f8")
        layout[:] = h5py.VirtualSource("d.h5", "x", (2, 2))
        f.create_virtual_dataset("v", layout)
    if through == "dask":
        lazy = ndslab.dask.read("v.h5/v")
    else:
        lazy = xr.open_dataset("v.h5", engine=ndslab._xarray.Backend, chunks={}).v.data
    with pytest.raises(ndslab.Error, match="reads from this file"):
        ndslab.dask.store(lazy[:1] * 0, "d.h5/x", overwrite=True)
    with h5py.File("d.h5") as f:
        assert f["x"][:].tolist() == [[1, 1], [1, 1]]


def test_a_short_header_is_not_taken_for_a_title(cli):
    Path("a.csv").write_text("x,v\na,b,c\nd,e,f\n")
    assert "--header-line 2" in said(cli("ingest", "a.csv", "a.tdb", status=2))


def test_an_empty_line_of_one_column_is_not_dropped(cli):
    Path("a.csv").write_text("v\n1\n\n3\n")
    assert "line 3 is empty" in said(cli("ingest", "a.csv", "a.tdb", status=2))
    Path("a.csv").write_text('v\n1\n""\n3\n\n')
    cli("ingest", "a.csv", "a.tdb")
    assert ndslab.query("a.tdb", order="row").read_all()["v"].to_pylist() == [1, None, 3]
