"""Every dense array and group of the public corpus reads as in TileDB-Py, and copies to what TileDB-Py reads alike."""

import dense_peer as peer
import pytest
import tiledb

import ndslab


def objects(folder):
    """The arrays and groups beneath a folder, at any depth."""
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.name.startswith("__"):
            if kind := tiledb.object_type(str(child)):
                yield child, kind
            if kind != "array":
                yield from objects(child)


def written(array):
    low = peer.low_corner(array)
    return tuple(slice(int(a) - o, int(b) - o + 1) for o, (a, b) in zip(low, array.nonempty_domain(), strict=True))


def assert_reads_alike(location, array, box):
    ours = ndslab.open(location)
    for name, want in peer.read(array, box).items():
        peer.assert_same(ours.field(name)[box], want, f"{location} {name}")
    peer.assert_same_attrs(ours.attrs, array.meta)


@pytest.fixture(scope="module")
def dense(corpus):
    return [
        p for p, kind in objects(corpus / "tiledb") if kind == "array" and not tiledb.ArraySchema.load(str(p)).sparse
    ]


def test_dense_arrays(dense, record_property):
    for path in dense:
        with tiledb.open(str(path)) as array:
            assert_reads_alike(path, array, written(array))
            assert ndslab.open(path).origin in (None, tuple(peer.low_corner(array)))
    record_property("arrays", len(dense))
    assert len(dense) >= 10


def test_copies_keep_the_schema(dense, tmp_path):
    for i, path in enumerate(dense):
        if ndslab.open(path).size > 1 << 24:  # nearly all of it was never written
            continue
        copy = tmp_path / f"{i}.tdb"
        ndslab.copy(path, copy)
        assert ndslab.diff(path, copy) == []
        with tiledb.open(str(path)) as old, tiledb.open(str(copy)) as new:
            assert_reads_alike(path, new, written(old))
            assert [(d.dtype, d.domain, d.tile) for d in new.domain] == [
                (d.dtype, d.domain, d.tile) for d in old.domain
            ]
            assert [(a.name, a.dtype, a.isnullable) for a in new.schema] == [
                (a.name, a.dtype, a.isnullable) for a in old.schema
            ]
            for ours, theirs in zip(new.schema, old.schema, strict=True):  # and perhaps more, for a checksum
                assert list(map(type, ours.filters))[: len(theirs.filters)] == list(map(type, theirs.filters))
        assert ndslab.verify(copy).unchecked == 0, path


def test_groups(corpus, record_property):
    groups = [p for p, kind in objects(corpus / "tiledb") if kind == "group"]
    for path in groups:
        ours = ndslab.open(path)
        with tiledb.Group(str(path)) as group:
            members = {m.name or m.uri.rstrip("/").rpartition("/")[2]: m for m in group}
            assert sorted(ours) == sorted(members), path
            peer.assert_same_attrs(ours.attrs, group.meta)
            for name, member in members.items():
                if ours.links[name].kind == "hard":
                    assert isinstance(ours[name], ndslab.Group) == (member.type is tiledb.Group)
    record_property("groups", len(groups))
    assert len(groups) >= 10
