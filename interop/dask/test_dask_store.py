"""Stores to every format, read back by its own library."""

import contextlib
import os
import signal

import dask
import dask.array as da
import distributed
import h5py
import numpy as np
import pytest
import zarr
from dask_peers import LOCATIONS, assert_same, leftovers, peer_read

import ndslab
from ndslab import _dask_tasks
from ndslab.dask import read, store, to_tiledb

HUNDRED = np.arange(1, 101).reshape(10, 10)
everywhere = pytest.mark.parametrize("name", LOCATIONS)


@everywhere
def test_blocks_smaller_than_chunks(scheduler, tmp_path, name):
    store(da.from_array(HUNDRED, 2), tmp_path / name, chunks=(4, 4), attrs={"units": "K"})
    assert_same(peer_read(tmp_path / name), HUNDRED)
    stored = ndslab.open(tmp_path / name)
    assert (stored.chunks, dict(stored.attrs), leftovers(tmp_path)) == ((4, 4), {"units": "K"}, [])


def test_blocks_that_share_a_shard(scheduler, tmp_path):
    store(da.from_array(HUNDRED, 2), tmp_path / "a.zarr", chunks=(2, 2), shards=(6, 10))
    assert_same(peer_read(tmp_path / "a.zarr"), HUNDRED)
    assert zarr.open_array(tmp_path / "a.zarr").shards == (6, 10)


@pytest.mark.parametrize("name", [*LOCATIONS, "a.npy"])
def test_irregular_big_endian_blocks(scheduler, tmp_path, name):
    x = da.from_array(HUNDRED.astype(">i4"), ((3, 0, 4, 3), (5, 5)))[1:]
    stored = store(x, tmp_path / name, return_stored=True)
    assert peer_read(tmp_path / name).tolist() == stored.compute().tolist() == HUNDRED[1:].tolist()


def test_workers_write_one_compressed_hdf5_file(cluster, tmp_path):
    def made_by(block):
        return np.full_like(block, os.getpid())

    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["old"] = [1, 2, 3]
    with dask.config.set(scheduler=cluster), distributed.get_task_stream(cluster) as stream:
        store(da.zeros((2000, 1001), chunks=(100, 500), dtype="i8").map_blocks(made_by), tmp_path / "a.h5/pids")
    with h5py.File(tmp_path / "a.h5") as f:
        assert (f["pids"].compression, f["pids"].shuffle, f["pids"].chunks) == ("gzip", True, (100, 500))
        assert set(np.unique(f["pids"][()])) <= set(cluster.run(os.getpid).values())
        assert f["old"][()].tolist() == [1, 2, 3]
    results = [task["nbytes"] for task in stream.data if "ndslab" in str(task["key"])]
    assert len(results) > 60 and max(results) < 50_000


@everywhere
def test_a_failed_store_changes_nothing(scheduler, tmp_path, name):
    def fail_last(block, block_id):
        if block_id == (1, 1):
            raise ZeroDivisionError
        return -block

    bad = da.from_array(HUNDRED, 5).map_blocks(fail_last, meta=HUNDRED[:0, :0])
    with pytest.raises(ZeroDivisionError):
        store(bad, tmp_path / name)
    assert not (tmp_path / name.split("/")[0]).exists()
    store(da.from_array(HUNDRED, 5), tmp_path / name)
    with pytest.raises(FileExistsError):
        store(bad, tmp_path / name)
    with pytest.raises(ZeroDivisionError):
        store(bad, tmp_path / name, overwrite=True)
    if name == "a.tdb":
        with pytest.raises(ZeroDivisionError):
            to_tiledb(bad, tmp_path / name)
    assert_same(peer_read(tmp_path / name), HUNDRED)
    store(read(tmp_path / name) * 2, tmp_path / name, overwrite=True)
    assert_same(peer_read(tmp_path / name), 2 * HUNDRED)


def test_workers_are_killed(cluster, tmp_path):
    """One dies with its part written but unreported, and one with the commit made but unreported."""

    def die_after(function, mark):
        def run(*args):
            result = function(*args)
            if result is None or args[-1] == (1, 1):
                with contextlib.suppress(FileExistsError):
                    mark.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
            return result

        return run

    for name, compute in zip(LOCATIONS, [True, True, False], strict=True):
        marks = [tmp_path / f"{name[2]}-{step}" for step in ("write", "commit")]
        # By name, because a nanny pickles the settings for the worker that it starts.
        with pytest.MonkeyPatch.context() as patch, cluster.as_current(), dask.config.set(scheduler="distributed"):
            if name == LOCATIONS[0]:
                patch.setattr(_dask_tasks, "_write", die_after(lambda *args: _dask_tasks._write(*args), marks[0]))
            patch.setattr(_dask_tasks, "_commit", die_after(lambda *args: _dask_tasks._commit(*args), marks[1]))
            dask.compute(store(da.from_array(HUNDRED, 4), tmp_path / name, compute=compute))
        assert marks[1].exists() and marks[0].exists() == (name == LOCATIONS[0])
        assert_same(peer_read(tmp_path / name), HUNDRED)
    assert leftovers(tmp_path) == []
    cluster.wait_for_workers(2)


@pytest.mark.parametrize("container", ["a.h5", "a.zarr", "a.tdb"])
def test_several_stores_to_one_container(scheduler, tmp_path, container):
    x = da.from_array(HUNDRED, 5)
    dask.compute([store(x * i, tmp_path / container / f"g/x{i}", compute=False) for i in range(4)])
    assert sorted(ndslab.open(tmp_path / container / "g")) == ["x0", "x1", "x2", "x3"]
    for i in range(4):
        assert_same(peer_read(tmp_path / container / f"g/x{i}"), HUNDRED * i)


@everywhere
@pytest.mark.parametrize(
    "values",
    [
        np.array(3.5),
        np.zeros((0, 3), "f4"),
        np.array(["a", "", "çd", "e", "f"], object),
        np.array([(1, 2.5), (3, 4.5), (5, 6)], [("n", "i2"), ("v", "f8")]),
        np.arange(5).astype("M8[s]"),
        np.arange(5) * 1j,
        np.arange(5) > 2,
        np.ma.masked_equal(np.arange(5), 3),
    ],
    ids=lambda values: f"{type(values).__name__}-{values.dtype.kind}{values.shape}",
)
def test_types_and_shapes_twice_over(tmp_path, name, values):
    lazy = store(da.from_array(values, 2), tmp_path / name, compute=False)
    lazy.compute()
    lazy.compute()
    for chunks in (None, "auto"):
        back = read(tmp_path / name, chunks).compute()
        assert (back.tolist(), back.dtype, back.shape) == (values.tolist(), values.dtype, values.shape)
    assert leftovers(tmp_path) == []


@everywhere
def test_large_blocks_are_divided_into_chunks(tmp_path, name):
    store(da.ones((3000, 1500), chunks=1500), tmp_path / name, dims=["y", "x"], dtype="f4", fill=2)
    stored = ndslab.open(tmp_path / name)
    assert 1 << 18 <= np.prod(stored.chunks) <= 1 << 21 and 1500 % stored.chunks[0] == 1500 % stored.chunks[1] == 0
    assert (stored.dims, stored.dtype, stored.fill) == (("y", "x"), "f4", 2)
    assert (peer_read(tmp_path / name) == 1).all()


@pytest.mark.parametrize("keywords", [{"codec": "none"}, {"settings": {"layout": "contiguous"}}])
def test_contiguous_hdf5(tmp_path, keywords):
    store(da.from_array(HUNDRED, 3), tmp_path / "a.h5/x", **keywords)
    with h5py.File(tmp_path / "a.h5") as f:
        assert f["x"].chunks is None
        assert_same(f["x"][()], HUNDRED)


def test_mistakes_are_refused(tmp_path):
    x, loc = da.from_array(HUNDRED, 5), tmp_path / "a.h5/x"
    for call, error, message in [
        (lambda: store(x[x > 3], loc), ValueError, "compute_chunk_sizes"),
        (lambda: store(HUNDRED, loc), TypeError, "Dask array"),
        (lambda: store(x, loc, codec="nothing"), ndslab.Error, "nothing"),
        (lambda: store(x, loc, key="k" * 32), NotImplementedError, "encrypted"),
        (lambda: store(x, loc, compression="gzip"), TypeError, "compression"),
        (lambda: store(x, tmp_path / "a.h5"), ndslab.Error, "name"),
        (lambda: store(x, tmp_path / "a.npy", attrs={"a": 1}, compute=False), ndslab.Error, "attribute"),
        (lambda: store(x * 9, loc, dtype="i1"), ValueError, "int8"),
        (lambda: store(x.map_blocks(lambda block: block[:1]), loc), ValueError, "has shape"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert not (tmp_path / "a.h5").exists()


def test_fractions_in_an_array_declared_whole(tmp_path):
    x = da.from_array(HUNDRED, 5)
    halves, whole = x.map_blocks(lambda block: block / 2, dtype="i8"), x.map_blocks(np.float64, dtype="i8")
    with pytest.raises(ValueError, match="dtype says int64"):
        store(halves, tmp_path / "a.zarr")
    with (
        pytest.raises(ValueError, match="dtype says int64"),
        ndslab.create(tmp_path / "a.tdb", x.shape, "i8") as writer,
    ):
        to_tiledb(halves, writer)
    store(whole, tmp_path / "a.zarr")
    assert_same(peer_read(tmp_path / "a.zarr"), HUNDRED)


@everywhere
def test_a_second_run_with_other_cells_is_no_success(tmp_path, name):
    source = HUNDRED.copy()
    x = da.from_delayed(dask.delayed(lambda: source.copy())(), source.shape, source.dtype)
    lazy = store(x, tmp_path / name, compute=False)
    lazy.compute()
    source += 1
    with pytest.raises((FileExistsError, ndslab.errors.ChangedError)):
        lazy.compute()
    assert_same(peer_read(tmp_path / name), HUNDRED)


@pytest.mark.parametrize(
    ("name", "axes"), [*((name, {"dims": ["y", "x"]}) for name in LOCATIONS), ("a.tdb", {"origin": [0, 3]})]
)
def test_the_same_cells_on_other_axes_are_another_array(tmp_path, name, axes):
    x = da.from_array(HUNDRED, 5)
    lazy = store(x, tmp_path / name, compute=False, **axes)
    store(x, tmp_path / name)
    with pytest.raises(FileExistsError):
        lazy.compute()
    lazy = store(x, tmp_path / "own" / name, compute=False, **axes)
    lazy.compute()
    lazy.compute()
