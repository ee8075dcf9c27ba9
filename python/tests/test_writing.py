"""Writers, transactions, jobs on whole arrays, and options."""

import datetime
import os
import pickle
import traceback

import dask.base
import h5py
import numpy as np
import pytest
import tiledb
import zarr

import ndslab

DATA = np.arange(24, dtype="i4").reshape(4, 6)
KEY = "0123456789abcdef0123456789ABCDEF"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def peer(loc):
    loc = os.path.abspath(loc)  # libtiledb remembers the first working directory
    if loc.endswith(".zarr"):
        return zarr.open(loc)[...]
    with tiledb.open(loc) if loc.endswith(".tdb") else h5py.File(loc.removesuffix("/x")) as found:
        return found[:] if loc.endswith(".tdb") else found["x"][...]


every_format = pytest.mark.parametrize("loc", ["a.h5/x", "a.zarr", "a.tdb"])


@every_format
@pytest.mark.parametrize("data", [DATA.T, DATA[::-1, ::2], DATA.astype(">i4"), np.broadcast_to(DATA[0], (3, 6))])
def test_data_may_lie_any_way_in_memory(loc, data):
    ndslab.save(loc, data, chunks=2)
    np.testing.assert_array_equal(peer(loc), data)
    assert ndslab.open(loc).chunks == (2, 2)


@pytest.mark.parametrize("chunks", [None, True, "auto"])
def test_default_chunks(chunks):
    ndslab.save("a.zarr", DATA, chunks)
    assert zarr.open("a.zarr").chunks == (170, 6)  # 4 KiB, in case it grows


@every_format
def test_lists_and_masks_write_as_in_numpy(loc):
    rng, model = np.random.default_rng(2), np.zeros((40, 9, 3000), "i4")
    ndslab.save(loc, model, chunks=(7, 4, 1100))
    scattered, long_runs = [31, 2, -1, 2, 9, 10], [*range(20, 40), *range(5, 25)]
    indexes = [scattered, long_runs, (slice(3, 9), [8, 0, 0], 7), (..., [[5, 2999], [1100, 4]]), (4, slice(2), [])]
    with ndslab.edit(loc) as w:
        for index in [*indexes, (rng.random(40) < 0.3, slice(None, None, -1), slice(1000, 1200))]:
            w[index] = model[index] = rng.integers(1, 99, model[index].shape)
        w[[0, 38], 1] = model[[0, 38], 1] = -1
        with pytest.raises(ValueError, match="does not fit"):
            w[[1, 30], 0, 0] = [5, 2**40]
    np.testing.assert_array_equal(peer(loc), model)


@every_format
def test_create_and_edit(loc):
    with ndslab.create(loc, (4, 6), "i4", fill=-1, attrs={"a": 1}) as w:
        w[1:] = DATA[1:]
        assert not os.path.exists(loc.removesuffix("/x"))
    with ndslab.edit(loc) as w:
        w[3, ::2] = 0
        w.set_attrs({"b": "two"})
    ndslab.set_attrs(loc, {"a": 3})
    assert peer(loc).tolist() == [[-1] * 6, *DATA[1:3].tolist(), [0, 19, 0, 21, 0, 23]]
    assert dict(ndslab.open(loc).attrs) == {"a": 3, "b": "two"}
    with pytest.raises(ValueError, match="already been committed"):
        w[0] = 1


@pytest.mark.parametrize("loc", ["a.h5/x", "a.zarr"])
def test_append(loc):
    ndslab.save(loc, DATA[:1])
    with ndslab.edit(loc) as w:
        w.append(DATA[1:3])
        w.append(DATA[3])
        assert w.shape == (4, 6)
    np.testing.assert_array_equal(peer(loc), DATA)


@every_format
def test_only_a_clean_exit_commits(loc):
    with pytest.raises(ZeroDivisionError), ndslab.create(loc, 3, "i4") as w:
        w[0] = 1 / 0
    ndslab.create(loc, 3, "i4")[0] = 1  # collected
    assert os.listdir() == []
    ndslab.save(loc, DATA)
    with pytest.raises(ValueError, match="does not fit"), ndslab.edit(loc) as w:
        w[0] = 9
        w[:, :1] = DATA[:, 0]
    with pytest.raises(FileExistsError):
        ndslab.save(loc, [1])
    np.testing.assert_array_equal(peer(loc), DATA)
    ndslab.save(loc, [1], overwrite=True)
    assert peer(loc).tolist() == [1]


def test_a_writer_stays_with_its_folder():
    os.mkdir("other")
    with ndslab.create("a.h5/x", 1, "i4") as w:
        os.chdir("other")
        w[0] = 1
    assert peer("../a.h5/x").tolist() == [1]


def test_transaction():
    with ndslab.transaction("a.h5") as t:
        t.group("g", {"a": 1})
        with t.create("g/x", 2, "i4") as w:
            w[:] = 5
        t.link("soft", "/g/x")
        t.link("hard", "/g/x", "hard")
        t.link("far", "/y", file="b.h5")
        assert not os.path.exists("a.h5")
    with h5py.File("a.h5") as f:
        assert (f["g"].attrs["a"], f["soft"][1], f["hard"].id) == (1, 5, f["g/x"].id)
        assert f.get("far", getlink=True).filename == "b.h5"


def test_a_transaction_with_an_aborted_array_cannot_commit():
    with pytest.raises(ValueError, match="nothing more was written"), ndslab.transaction("a.h5") as t:
        t.create("x", 2, "i4").abort()
    assert os.listdir() == []


def test_copy_and_diff():
    ndslab.save("a.zarr", DATA)
    assert ndslab.copy("a.zarr", "a.tdb", (1, 2), "zstd:1", "f4", index=np.s_[1::2, ..., :-2]) == []
    np.testing.assert_array_equal(peer("a.tdb"), DATA[1::2, :-2].astype("f4"), strict=True)
    ndslab.save("b.npy", DATA + 0.5)
    assert [found.path for found in ndslab.diff("a.zarr", "b.npy")] == ["/"]
    assert ndslab.diff("a.zarr", "b.npy", atol=0.5) == []


def test_verify_and_salvage():
    with h5py.File("a.h5", "w") as f:
        chunk = f.create_dataset("x", data=DATA, chunks=(2, 6), fletcher32=True).id.get_chunk_info(1)
    with open("a.h5", "r+b") as f:
        f.seek(chunk.byte_offset)
        f.write(b"\xff")
    (damage,) = ndslab.verify("a.h5")
    assert (damage.path, damage.cells) == ("/x", np.s_[2:4, 0:6])
    with pytest.raises(ndslab.errors.CorruptError):
        ndslab.copy("a.h5/x", "a.zarr")
    assert [lost.cells for lost in ndslab.copy("a.h5/x", "a.zarr", salvage=True)] == [damage.cells]
    assert peer("a.zarr").tolist() == [*DATA[:2].tolist(), [0] * 6, [0] * 6]


def test_time_travel_consolidate_and_vacuum():
    ndslab.save("a.tdb", [1, 1], at=1000)
    with ndslab.edit("a.tdb", at=2000) as w:
        w[0] = 2
    early = datetime.datetime(1970, 1, 1, 0, 0, 1, 999000, datetime.UTC)
    for at in 1999, early, early.isoformat(), np.datetime64(1999, "ms"):
        assert ndslab.open("a.tdb", at=at)[:].tolist() == [1, 1]
    ndslab.consolidate("a.tdb")
    assert ndslab.vacuum("a.tdb")
    assert (len(tiledb.array_fragments(os.path.abspath("a.tdb"))), peer("a.tdb").tolist()) == (1, [2, 1])


@pytest.mark.parametrize("options", [{"key": KEY}, {"key": KEY.encode()}, {"storage_options": {"key": KEY.encode()}}])
def test_keys_work_and_stay_secret(options):
    before = repr(options)
    ndslab.save("a.tdb", DATA, **options)
    ctx = tiledb.Ctx({"sm.encryption_type": "AES_256_GCM", "sm.encryption_key": KEY})
    with tiledb.open(os.path.abspath("a.tdb"), ctx=ctx) as found:
        np.testing.assert_array_equal(found[:], DATA)
    array = pickle.loads(pickle.dumps(ndslab.open("a.tdb", **options)))
    assert (array[1, 1], repr(options)) == (7, before)
    shown = [repr(array), repr(vars(array)), array._repr_html_(), dask.base.tokenize(array)]
    for call in (
        lambda: ndslab.open("a.tdb"),
        lambda: ndslab.open("a.tdb", key=KEY[::-1]),
        lambda: ndslab.open("a.tdb", key=KEY[:20]),
        lambda: ndslab.open("a.tdb", key=""),
        lambda: ndslab.open("a.tdb", memory="lots", **options),
        lambda: ndslab.save("b.h5/x", DATA, **options),
    ):
        with pytest.raises(ndslab.Error) as caught:
            call()
        shown += traceback.format_exception_only(caught.value)
    assert not [text for text in shown if KEY[:10] in text or KEY[:10].encode().hex() in text]


def test_a_key_of_any_bytes_is_one_key_however_it_is_given():
    key = bytes(range(224, 256))
    ndslab.save("a.tdb", DATA, storage_options={"sm.encryption_key": key})
    assert ndslab.open("a.tdb", key=key)[0, 1] == 1


def test_an_unsigned_origin():
    ndslab.save("a.tdb", [1, 2], origin=[-4])
    assert ndslab.open("a.tdb").origin == (-4,)
    domain = tiledb.Domain(tiledb.Dim("x", (2**63 + 1, 2**63 + 2), 1, dtype="u8"))
    tiledb.Array.create(os.path.abspath("b.tdb"), tiledb.ArraySchema(domain, [tiledb.Attr("a", "i4")]))
    assert ndslab.open("b.tdb").origin == (2**63 + 1,)


def test_a_transaction_says_that_a_folder_is_no_group(tmp_path):
    folder = tmp_path / "a.zarr"
    ndslab.save(folder / "x", [1, 2])
    (folder / "zarr.json").unlink()
    with ndslab.transaction(folder) as t, pytest.raises(FileNotFoundError, match="no metadata of its own"):
        t.edit("x")
    assert ndslab.open(folder / "x")[...].tolist() == [1, 2]
