"""Groups, metadata, and what TileDB has no form of its own for."""

import datetime
import json
import os

import dense_peer as peer
import h5py
import numpy as np
import pytest
import tiledb

import ndslab


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "g.tdb")


def members(path, key=None):
    with tiledb.Group(path, ctx=peer.context(key)) as group:
        return {m.name: m.uri for m in group}


NATIVE = {
    "int": 3,
    "float": 0.5,
    "text": "größe",
    "empty": "",
    "small": np.uint8(3),
    "flag": np.array(True),
    "row": np.arange(3.0),
    "one": np.array([1]),
    "grid": np.arange(6, dtype="i2").reshape(2, 3),
    "none": np.zeros((0, 2)),
    "flags": np.array([True, False]),
    "bytes": np.bytes_(b"abc"),
}


def test_metadata_is_as_tiledb_pys_own(path, tmp_path):
    ndslab.save(path, np.zeros(1), attrs=NATIVE)
    own = str(tmp_path / "own.tdb")
    with tiledb.from_numpy(own, np.zeros(1)), tiledb.open(own, "w") as array:
        array.meta.update(NATIVE)
    with tiledb.open(path) as ours, tiledb.open(own) as theirs:
        assert repr(dict(ours.meta)) == repr(dict(theirs.meta))
        peer.assert_same_attrs(ndslab.open(own).attrs, theirs.meta)


def test_metadata_history(path, tmp_path):
    ndslab.save(path, np.zeros(1), attrs={"a": np.ones((2, 2)), "b": 1, "gone": 0})
    with tiledb.open(path, "w") as array:
        array.meta.update({"b": np.arange(2), "tuple": (1, 2), "blob": b"a\0"})
        del array.meta["gone"]
    peer.maintain(tiledb.consolidate, path, "array_meta")
    for value in range(20):
        ndslab.set_attrs(path, {"a": value})
    assert len(ndslab.vacuum(path)) == 2
    ndslab.copy(path, tmp_path / "copy.tdb")
    with tiledb.open(path) as array, tiledb.open(str(tmp_path / "copy.tdb")) as copy:
        assert sorted(array.meta) == ["a", "b", "blob", "tuple"] and array.meta["a"] == 19
        assert repr(dict(copy.meta)) == repr(dict(array.meta))
        peer.assert_same_attrs(ndslab.open(path).attrs, array.meta)


def test_other_attributes_come_back(path):
    attrs = {
        "nested": {"a": [1, None]},
        "words": ["a", "bc"],
        "z": 1j,
        "day": np.datetime64("2020-01-01"),
        "__np_flat_x": 1,
        "__ndslab": "mine",
        "": 2,
        "trap": '{"__ndslab":1}',
    }
    ndslab.save(path, np.zeros(1, "f2"), attrs=attrs)
    assert {name: np.asarray(value).tolist() for name, value in ndslab.open(path).attrs.items()} == attrs | {
        "day": datetime.date(2020, 1, 1)
    }
    with tiledb.open(path) as array:
        assert json.loads(dict(array.meta)["words"])["text"] == ["a", "bc"]


def test_an_hdf5_tree_comes_back(path, tmp_path):
    record = np.dtype(
        [("__id", ">i4"), ("pos", [("x", "f4"), ("y", "f8")]), ("v", "i2", (2, 2)), ("s", h5py.string_dtype())]
    )
    arrays = {
        "complex": np.array([1 + 2j], "c8"),
        "half": np.array([1.5, np.nan], "f2"),
        "scalar": np.float64(3),
        "empty": np.zeros((0, 3)),
        "flat": np.zeros((2, 0), "i1"),
        "fixed": np.array([b"ab", b""], "S4"),
        "opaque": np.array([b"\0\1"], "V2"),
        "long": np.array([1], np.longdouble),
        "big": np.arange(3, dtype=">u2"),
        "bool": np.array([True]),
        "enum": np.array([7, 0], h5py.enum_dtype({"off": 0, "on": 7}, "i1")),
        "single": np.zeros(2, [("only", "i4")]),
        "record": np.array([(1, (2, 3), [[1, 2], [3, 4]], "größe")], record),
        "text": np.array(["", "a"], h5py.string_dtype()),
    }
    with h5py.File(tmp_path / "in.h5", "w") as f:
        for name, data in arrays.items():
            f[f"a/{name}"] = data
            f.attrs[name] = data
        for name in ["__meta", "__group", "A", "a.", ".hidden", "c:\\d?", "x" * 300, "%41"]:
            f[name] = [len(name)]
        f.create_dataset("ragged", (3,), h5py.vlen_dtype("i4"))[1] = [1, 2]
        f.create_dataset("filled", (5,), "i2", chunks=(2,), fillvalue=-3)[0] = 1
        f.create_dataset("null", data=h5py.Empty("f4")).attrs["null"] = h5py.Empty("i4")
        f["type"] = record
        f["a"].attrs["ref"] = f["filled"].ref
        f["filled"].dims[0].label = "__scalar"
    ndslab.copy(tmp_path / "in.h5", path)
    ndslab.copy(path, tmp_path / "again.tdb")
    ndslab.copy(tmp_path / "again.tdb", tmp_path / "out.h5")
    assert ndslab.diff(tmp_path / "in.h5", path) == ndslab.diff(tmp_path / "in.h5", tmp_path / "out.h5") == []
    with h5py.File(tmp_path / "out.h5") as f:
        for name, data in arrays.items():
            assert (f["a"][name].shape, f["a"][name].dtype) == (data.shape, data.dtype.newbyteorder("=")), name
        assert h5py.check_enum_dtype(f["a/enum"].dtype) == {"off": 0, "on": 7}
        assert f["null"].shape is None and f["filled"].fillvalue == -3 and isinstance(f["type"], h5py.Datatype)
    assert sorted(os.listdir(tmp_path)) == ["again.tdb", "g.tdb", "in.h5", "out.h5"]
    for name, uri in members(path).items():
        if tiledb.object_type(uri) == "array":
            assert tiledb.open(uri)[:].size == max(ndslab.open(path)[name].size, 1)
    seen = {name: tiledb.open(uri) for name, uri in members(members(path)["a"]).items()}
    assert (seen["complex"][:][0], seen["half"][:][0], seen["scalar"][:][0], seen["record"][:]["pos.y"][0]) == (
        1 + 2j,
        1.5,
        3,
        3,
    )


def test_what_cannot_be_held_is_refused_by_name(path, tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as f:
        f["fine"] = [1]
        f.create_dataset("names", (1,), np.dtype((h5py.string_dtype(), (2,))))
    with pytest.raises(ndslab.Error, match=r"names: TileDB cannot hold cells of str\[2\]"):
        ndslab.copy(tmp_path / "in.h5", path)
    with pytest.raises(ndslab.Error, match="one NUL"):
        ndslab.save(path, np.array(["\0"], object))
    assert os.listdir(tmp_path) == ["in.h5"]


def test_unwritten_cells(path):
    with (
        ndslab.create(path + "/zeros", (3,), "f4"),
        ndslab.create(path + "/lists", (3,), h5py.vlen_dtype("i2")) as lists,
    ):
        lists[:1] = np.array([np.ones(2, "i2"), None], object)[:1]
    with ndslab.edit(path + "/lists") as lists:
        lists[2:] = np.array([np.ones(1, "i2"), None], object)[:1]
    ndslab.consolidate(path)
    assert [cell.tolist() for cell in ndslab.open(path + "/lists")[:]] == [[1, 1], [], [1]]
    assert tiledb.open(members(path)["zeros"])[:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("key", [None, peer.KEY])
def test_groups_both_ways(path, key):
    ndslab.save(path + "/x/a", np.arange(3), key=key)
    ndslab.save(path + "/b", np.arange(2), key=key)
    ndslab.set_attrs(path, {"title": "t"}, key=key)
    ndslab.save(path + "/b", np.arange(4), key=key, overwrite=True)
    with pytest.raises(FileExistsError):
        ndslab.save(path + "/x", np.arange(2), key=key)
    assert sorted(members(path, key)) == ["b", "x"]
    assert tiledb.open(members(path, key)["b"], ctx=peer.context(key))[:].tolist() == [0, 1, 2, 3]
    with tiledb.Group(path, ctx=peer.context(key)) as group:
        assert group.meta["title"] == "t"
    with tiledb.Group(path, "w", ctx=peer.context(key)) as group:
        group.add(path + "/x/a", name="absolute")
        group.remove("b")
    assert list(ndslab.open(path, key=key)) == ["absolute", "x"]
    assert ndslab.open(path + "/absolute", key=key)[:].tolist() == [0, 1, 2]


def test_a_plain_group_holds_encrypted_arrays(path):
    tiledb.group_create(path)
    ndslab.save(path + "/a", np.arange(3), key=peer.KEY)
    assert list(members(path)) == list(ndslab.open(path)) == ["a"]
    assert ndslab.open(path + "/a", key=peer.KEY)[:].tolist() == [0, 1, 2]


def test_members_never_lead_outside(path, tmp_path):
    outside = str(tmp_path / "outside.tdb")
    ndslab.save(outside, np.arange(3))
    tiledb.group_create(path)
    tiledb.from_numpy(path + "/unlisted", np.arange(2)).close()
    with tiledb.Group(path, "w") as group:
        group.add(outside, name="absolute")
        group.add("../outside.tdb", name="relative", relative=True)
        group.add("unlisted", name="../up", relative=True)
    ours = ndslab.open(path)
    assert {name: link.kind for name, link in ours.links.items()} == {
        "absolute": "external",
        "relative": "external",
        "..%2Fup": "hard",
    }
    for name in ("absolute", "relative"):
        with pytest.raises(ndslab.Error, match="outside the group"):
            ours[name]
        ndslab.save(f"{path}/{name}", np.zeros(1), overwrite=True)
    assert ndslab.open(outside)[:].tolist() == [0, 1, 2]


def test_overwrite_spares_a_folder_of_other_files(path):
    os.mkdir(path)
    ndslab.save(path, np.arange(2))
    os.makedirs(path + "2.tdb/photos")
    with pytest.raises(ndslab.Error, match="holds other files"):
        ndslab.save(path + "2.tdb", np.arange(2), overwrite=True)
    assert os.listdir(path + "2.tdb") == ["photos"]
