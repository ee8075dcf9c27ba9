"""What a copy keeps beside the cells, judged by the peers."""

import h5py
import netCDF4
import numpy as np
import pytest
import tiledb

import ndslab


@pytest.fixture
def nc(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as f:
        f.createDimension("t", 2)
        f.createVariable("t", "i8", ["t"])[:] = [1_700_000_001, 1_700_000_002]
        v = f.createVariable("v", "f8", ["t"], fill_value=1e20)
        v[:], v.units = np.ma.array([1, 2], mask=[0, 1]), "K"
    return tmp_path / "a.nc"


def test_a_new_type_keeps_masks_and_leaves_integer_coordinates(nc, tmp_path):
    ndslab.copy(nc, tmp_path / "b.h5", dtype="f4")
    with netCDF4.Dataset(tmp_path / "b.h5") as f:
        assert (f["v"].dtype, f["v"][:].tolist()) == ("f4", [1, None])
        assert f["t"][:].tolist() == [1_700_000_001, 1_700_000_002]
    with pytest.raises(ndslab.Error, match="no array here"):
        ndslab.copy(nc, tmp_path / "c.h5", chunks=(1, 1, 1))


def test_one_variable_leaves_its_file_or_stays_beside_its_scale(nc, tmp_path):
    ndslab.copy(nc / "v", tmp_path / "b.h5/v")
    with h5py.File(tmp_path / "b.h5") as f:
        assert (f["v"].dims[0].label, f["v"].attrs["units"]) == ("t", b"K")
    assert ndslab.diff(nc / "v", tmp_path / "b.h5/v") == []
    ndslab.copy(nc / "v", nc / "w", chunks=(1,))
    with h5py.File(nc) as f:
        assert f["w"].dims[0][0] == f["t"]


@pytest.mark.parametrize("via", ["b.h5/x", "b.zarr"])
def test_tiledb_names_and_dates_come_back(tmp_path, via):
    days = np.arange("2020-01-01", "2020-01-05", dtype="M8[D]")
    source = str(tmp_path / "a.tdb")
    domain = tiledb.Domain(tiledb.Dim("day", (days[0], days[-1]), np.timedelta64(2, "D"), dtype=days.dtype))
    tiledb.Array.create(source, tiledb.ArraySchema(domain, [tiledb.Attr("temp", "f8")]))
    with tiledb.open(source, "w") as a:
        a[:] = np.arange(4.0)
    ndslab.copy(source, tmp_path / via)
    assert ndslab.diff(source, tmp_path / via) == []
    for name, start in {source: "direct.tdb", tmp_path / via: "back.tdb"}.items():
        ndslab.copy(name, tmp_path / start, index=np.s_[2:])
        with tiledb.open(str(tmp_path / start)) as a:
            assert (a.dim("day").domain, a[:]["temp"].tolist(), dict(a.meta)) == ((days[2], days[3]), [2, 3], {})


def test_external_links_are_neither_destroyed_nor_taken_for_their_data(tmp_path):
    ndslab.save(tmp_path / "data.h5/d", [1, 2])
    with h5py.File(tmp_path / "master.h5", "w") as f:
        f["a"] = h5py.ExternalLink("data.h5", "/d")
    with pytest.raises(ndslab.Error, match="would replace"):
        ndslab.copy(tmp_path / "master.h5", tmp_path / "data.h5", overwrite=True)
    ndslab.copy(tmp_path / "master.h5", tmp_path / "backup/master.h5")
    (difference,) = ndslab.diff(tmp_path / "master.h5", tmp_path / "backup/master.h5")
    assert "leads nowhere in the second" in difference.what


def test_a_list_of_masked_rows_keeps_its_masks(tmp_path):
    ndslab.save(tmp_path / "a.zarr", [np.ma.array([1, 2], mask=[0, 1]), np.array([3, 4])])
    assert ndslab.open(tmp_path / "a.zarr")[...].tolist() == [[1, None], [3, 4]]


def test_tiledb_py_reads_numpy_text_and_masks(tmp_path):
    ndslab.save(tmp_path / "u.tdb", np.array(["a", "bé"]))
    ndslab.save(tmp_path / "m.tdb", np.ma.array([1, 2], mask=[0, 1]))
    with tiledb.open(str(tmp_path / "u.tdb")) as text, tiledb.open(str(tmp_path / "m.tdb")) as masked:
        assert (text[:].tolist(), masked[:]["value"].tolist()) == (["a", "bé"], [1, None])
