"""from_tiledb and to_tiledb against TileDB-Py, on threads and on worker processes."""

import copy
import inspect
import pickle
import sys

import dask
import dask.array as da
import numpy as np
import pytest
import tiledb
from dask_peers import assert_same, leftovers, peer_read

import ndslab
from ndslab._dask_store import destination
from ndslab._parts import Parts, commit
from ndslab.dask import from_tiledb, to_tiledb

KEY = "0123456789abcdeF0123456789abcdeF"
A = np.array([1, 2, 3, 4])


def make(path, origin=0, timestamp=None, key=None, **attrs):
    domain = tiledb.Domain(tiledb.Dim("i", (origin, origin + 3), 2, dtype="int64"))
    schema = tiledb.ArraySchema(domain, [tiledb.Attr(name, values.dtype) for name, values in attrs.items()])
    tiledb.Array.create(str(path), schema, key=key)
    write(path, timestamp, key, **attrs)
    return str(path)


def write(path, timestamp=None, key=None, **attrs):
    with tiledb.open(str(path), "w", timestamp=timestamp, key=key) as array:
        array[:] = attrs


@pytest.mark.parametrize("ours", [from_tiledb, to_tiledb])
def test_signatures_are_dasks(ours):
    def plain(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    assert plain(ours) == plain(getattr(da, ours.__name__))


def test_names_depend_on_field_time_and_content(scheduler, tmp_path):
    uri = make(tmp_path / "t", timestamp=10, a=A, b=10 * A)
    a, b = from_tiledb(uri, "a"), from_tiledb(uri, attribute="b")
    assert (b - a).compute().tolist() == [9, 18, 27, 36]
    assert from_tiledb(uri, "a").name == a.name
    write(uri, 20, a=2 * A, b=A)
    assert (from_tiledb(uri, "a") - a).compute().tolist() == [1, 2, 3, 4]
    assert (from_tiledb(uri, "a", timestamp=25) - from_tiledb(uri, "a", timestamp=(0, 15))).compute().tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_sees_the_state_at_which_it_was_opened(scheduler, tmp_path):
    uri = make(tmp_path / "t", a=A)
    opened = ndslab.open(uri)
    before = from_tiledb(uri)
    write(uri, a=-A)
    assert_same(before.compute(), A)
    assert_same(from_tiledb(opened).compute(), A)
    evolution = tiledb.ArraySchemaEvolution()
    evolution.add_attribute(tiledb.Attr("b", "int8", fill=7))
    evolution.array_evolve(uri)
    added = from_tiledb(uri, "b")
    write(uri, a=A, b=A.astype("i1"))
    assert added.compute().tolist() == [7] * 4
    assert_same(before.compute(), A)


def test_a_lazy_write_counts_from_when_it_is_computed(scheduler, tmp_path):
    uri = tmp_path / "a"
    to_tiledb(da.from_array(A, 2), uri)
    lazy = to_tiledb(da.from_array(A + 1, 2), uri, compute=False)
    for _ in range(2):
        to_tiledb(da.from_array(A + 2, 2), uri)
        lazy.compute()
        assert_same(peer_read(uri), A + 1)


@pytest.mark.parametrize("name", ["key", "sm.encryption_key"])
def test_one_dict_with_a_key_serves_two_writes(scheduler, tmp_path, name):
    options = {name: KEY}
    kept = copy.deepcopy(options)
    for uri in (tmp_path / "one", tmp_path / "two"):
        lazy = to_tiledb(da.from_array(A, 2), uri, storage_options=options, compute=False)
        lazy.compute()
        assert_same(peer_read(uri, key=KEY), A)
        with pytest.raises(tiledb.TileDBError):
            peer_read(uri)
        back = from_tiledb(uri, storage_options=options)
        assert_same(back.compute(), A)
        for graph in (lazy.dask, back.dask):
            shown = repr(dict(graph)) + repr(graph)
            assert KEY not in shown and KEY.encode().hex() not in shown
    assert options == kept
    assert back.name == from_tiledb(uri, key=KEY).name
    with pytest.raises(ndslab.errors.EncryptionKeyError):
        from_tiledb(uri)


@pytest.mark.parametrize("origin", [1, 100, -4])
def test_domains_that_do_not_start_at_zero(scheduler, tmp_path, origin):
    uri = make(tmp_path / "t", origin, a=A)
    assert from_tiledb(uri)[:2].compute().tolist() == [1, 2]
    to_tiledb(from_tiledb(uri, chunks=3) * 2, uri)
    assert_same(peer_read(uri)["a"], 2 * A)


def test_attributes_are_plain_arrays_of_their_types(scheduler, tmp_path):
    one, two = make(tmp_path / "one", a=A), make(tmp_path / "two", a=A, b=A.astype("f4") / 2)
    for lazy, want in [(from_tiledb(one), A), (from_tiledb(one, "a"), A), (from_tiledb(two, "b"), A.astype("f4") / 2)]:
        assert (lazy.dtype, lazy.chunks) == (want.dtype, ((2, 2),))
        assert_same(lazy.compute(), want)


@pytest.mark.parametrize(("chunks", "blocks"), [(2, (2, 2)), ("auto", (4,)), ((3,), (3, 1)), (-1, (4,))])
def test_chunks_and_paths(scheduler, tmp_path, chunks, blocks):
    make(tmp_path / "t", a=A)
    lazy = from_tiledb(tmp_path / "t", chunks=chunks)
    assert lazy.chunks == (blocks,)
    assert_same(lazy.compute(), A)


def test_irregular_big_endian_and_timed_writes(scheduler, tmp_path):
    values, uri = np.arange(35).reshape(7, 5), tmp_path / "t"
    to_tiledb(da.from_array(values.astype(">i8"), 2)[1:], uri, timestamp=10)
    to_tiledb(da.from_array(-values.astype(">i8"), 3)[1:], uri, timestamp=20)
    assert_same(peer_read(uri, timestamp=15), values[1:])
    assert_same(peer_read(uri), -values[1:])
    assert [dim.tile for dim in tiledb.ArraySchema.load(str(uri)).domain] == [2, 2]
    assert [path.suffix for path in (uri / "__commits").iterdir()] == [".con", ".con"]
    assert leftovers(tmp_path) == []


def test_masks_become_nulls(scheduler, tmp_path):
    values = np.ma.masked_equal(A, 2)
    to_tiledb(da.ma.masked_equal(da.from_array(A, 2), 2), tmp_path / "t", attr_name="a")
    assert peer_read(tmp_path / "t")["a"].tolist() == values.tolist()
    assert from_tiledb(tmp_path / "t").compute().tolist() == values.tolist()
    assert from_tiledb(tmp_path / "t").sum().compute() == 8


@pytest.mark.parametrize("compute", [True, False])
def test_return_stored(scheduler, tmp_path, compute):
    stored = to_tiledb(da.from_array(A, 2), tmp_path / "t", compute=compute, return_stored=True, key=KEY)
    assert (tmp_path / "t").exists() == compute
    assert_same((stored + 1).compute(), A + 1)
    assert_same(peer_read(tmp_path / "t", key=KEY), A)


def test_open_arrays_keep_their_time_key_and_view(scheduler, tmp_path):
    uri = make(tmp_path / "t", 0, 10, KEY, a=A, b=10 * A)
    write(uri, 20, KEY, a=0 * A, b=0 * A)
    with tiledb.open(uri, key=KEY, timestamp=15, attr="b") as theirs, ndslab.open(uri, "b", key=KEY, at=15) as ours:
        lazy = [from_tiledb(theirs), from_tiledb(ours)]
    assert [x.compute().tolist() for x in lazy] == [[10, 20, 30, 40]] * 2

    uri = make(tmp_path / "one", 0, 10, KEY, a=A)
    ctx = tiledb.Ctx({"sm.encryption_key": KEY, "sm.encryption_type": "AES_256_GCM"})
    with tiledb.open(uri, "w", ctx=ctx, timestamp=30) as target:
        to_tiledb(da.from_array(-A, 2), target)
    with tiledb.open(uri, "w", key=KEY) as target:
        to_tiledb(da.from_array(2 * A, 2), target)
    with ndslab.edit(uri, key=KEY) as writer:
        assert_same(peer_read(uri, key=KEY)["a"], 2 * A)
        to_tiledb(da.from_array(3 * A, 2), writer)
    assert [peer_read(uri, key=KEY, timestamp=at)["a"][0] for at in (29, 30, None)] == [1, -1, 3]


def test_a_peer_array_sees_no_later_write(tmp_path):
    uri = make(tmp_path / "t", a=A)
    with tiledb.open(uri) as theirs:
        write(uri, timestamp=theirs.timestamp_range[1] + 1, a=-A)
        assert_same(pickle.loads(pickle.dumps(from_tiledb(theirs))).compute(), theirs[:]["a"])


def test_schema_keywords(tmp_path):
    values = np.arange(24.0).reshape(4, 6)
    keywords = {"tile": (2, 3), "attr_name": "v", "dim_dtype": np.int32, "cell_order": "F", "tile_order": "col-major"}
    to_tiledb(da.from_array(values, 2), tmp_path / "t", **keywords, capacity=7, codec="gzip:2", attrs={"units": "K"})
    with tiledb.open(str(tmp_path / "t")) as array:
        s = array.schema
        assert (s.cell_order, s.tile_order, s.capacity, s.domain.dtype) == ("col-major", "col-major", 7, np.int32)
        assert ([dim.tile for dim in s.domain], array.meta["units"]) == ([2, 3], "K")
        assert_same(array[:]["v"], values)
    (tmp_path / "empty").mkdir()
    to_tiledb(da.from_array(values, 2), tmp_path / "empty")
    to_tiledb(da.from_array(A, 2), tmp_path / "t", overwrite=True)
    assert_same(peer_read(tmp_path / "empty"), values)
    assert_same(peer_read(tmp_path / "t"), A)


def test_raises_what_dask_raises(tmp_path):
    one, two, sparse = make(tmp_path / "one", a=A), make(tmp_path / "two", a=A, b=A), str(tmp_path / "sparse")
    domain = tiledb.Domain(tiledb.Dim("i", (0, 3), 2))
    tiledb.Array.create(sparse, tiledb.ArraySchema(domain, [tiledb.Attr("a")], sparse=True))
    x = da.from_array(A, 2)
    with tiledb.open(one) as reading, tiledb.open(one, "w") as writing:
        for name, args in [
            ("from_tiledb", [sparse]),
            ("from_tiledb", [two]),
            ("from_tiledb", [writing]),
            ("to_tiledb", [x, reading]),
            ("to_tiledb", [x.astype("f4"), writing]),
            ("to_tiledb", [x, 5]),
        ]:
            with pytest.raises((ValueError, TypeError)) as theirs:
                getattr(da, name)(*args)
            with pytest.raises(theirs.type) as ours:
                getattr(ndslab.dask, name)(*args)
            assert str(ours.value).replace(" ", "").startswith(str(theirs.value).replace(" ", ""))
    for call, error, message in [
        (lambda: to_tiledb(x[1:], one), ValueError, r"shape \(4,\)"),
        (lambda: to_tiledb(x, one, tile=1), TypeError, "'tile'"),
        (lambda: to_tiledb(x, ndslab.open(one)), ValueError, "writable"),
        (lambda: to_tiledb(x, tmp_path / "new", sparse=True), TypeError, "'sparse'"),
        (lambda: from_tiledb(one, mode="r"), TypeError, "'mode'"),
        (lambda: from_tiledb(one, timestamp=(5, 9)), NotImplementedError, "start at 0"),
        (lambda: from_tiledb(two, "c"), KeyError, "c"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert_same(peer_read(one)["a"], A)


def test_of_two_stores_with_one_time_one_fails(scheduler, tmp_path):
    """libtiledb would show some blocks of each."""
    uri, ones = tmp_path / "t", da.ones(24, chunks=2, dtype="i8")
    to_tiledb(0 * ones, uri, timestamp=1)
    with pytest.raises(ndslab.errors.ChangedError, match="same time"):
        dask.compute([to_tiledb(i * ones, uri, compute=False, timestamp=5) for i in (1, 2)])
    assert set(peer_read(uri)) in ({1}, {2})
    assert_same(from_tiledb(uri).compute(), peer_read(uri))
    stems = {name.rsplit("/__", 1)[1][:20] for name in tiledb.array_fragments(str(uri)).uri}
    assert len(stems) == 2  # the fragments of a write sort together


def test_a_time_is_claimed_once(tmp_path):
    uri = make(tmp_path / "t", timestamp=1, a=A)

    def start(at):
        parts = Parts(destination(uri, {"at": at}), None)
        return lambda values: commit([parts], [parts.write([0], values)], None)

    late = start(3)
    write(uri, 3, a=2 * A)
    with pytest.raises(ndslab.errors.ChangedError, match="same time"):
        late(3 * A)
    first, second = start(5), start(5)
    first(4 * A)
    with pytest.raises(ndslab.errors.ChangedError, match="same time"):
        second(5 * A)
    tiledb.Array.delete_fragments(uri, 5, 5)
    assert_same(peer_read(uri)["a"], 2 * A)
    start(5)(6 * A)
    assert_same(peer_read(uri)["a"], 6 * A)


def test_the_default_context_gives_its_key(tmp_path):
    with tiledb.scope_ctx({"sm.encryption_key": KEY, "sm.encryption_type": "AES_256_GCM"}):
        to_tiledb(da.from_array(A, 2), tmp_path / "t")
        lazy = from_tiledb(tmp_path / "t")
    with pytest.raises(tiledb.TileDBError, match="encrypted"):
        peer_read(tmp_path / "t")
    assert_same(peer_read(tmp_path / "t", key=KEY), A)
    assert_same(lazy.compute(), A)


def test_the_environment_gives_its_key(tmp_path):
    x, other = da.from_array(A, 2), KEY[::-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEDB_SM_ENCRYPTION_KEY", KEY)
        patch.setenv("TILEDB_SM_ENCRYPTION_TYPE", "AES_256_GCM")
        patch.delitem(sys.modules, "tiledb")
        to_tiledb(x, tmp_path / "t")
        to_tiledb(x, tmp_path / "own", key=other)
        assert_same(from_tiledb(tmp_path / "t").compute(), A)
    assert_same(peer_read(tmp_path / "t", key=KEY), A)
    assert_same(peer_read(tmp_path / "own", key=other), A)


@pytest.mark.parametrize("store", ["s3", "gcs", "azure"])
def test_the_environment_gives_each_store_its_settings(monkeypatch, store):
    from ndslab._dask_tiledb import _options

    monkeypatch.setenv(f"TILEDB_VFS_{store.upper()}_MAX_PARALLEL_OPS", "3")
    monkeypatch.delitem(sys.modules, "tiledb")
    assert _options(None, None, {})["storage_options"][f"vfs.{store}.max_parallel_ops"] == "3"


def test_a_lazy_write_refuses_an_array_of_another_type(tmp_path):
    uri = tmp_path / "t"
    to_tiledb(da.from_array(A / 2, 2), uri)
    lazy = to_tiledb(da.from_array(A / 4, 2), uri, compute=False)
    to_tiledb(da.from_array(A, 2), uri, overwrite=True)
    with pytest.raises(ndslab.errors.ChangedError):
        lazy.compute()
    assert_same(peer_read(uri), A)
