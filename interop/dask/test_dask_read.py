"""Lazy reads of what other libraries wrote, and lazy stacks."""

import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from dask_peers import assert_same

import ndslab
from ndslab.dask import read, stack

VALUES = np.arange(1, 61).reshape(6, 10)


def write_hdf5(folder, index, values):
    with h5py.File(folder / "a.h5", "a") as f:
        f.require_dataset("x", VALUES.shape, "i8", chunks=(2, 5))[index] = values
    return folder / "a.h5/x"


def write_zarr(folder, index, values):
    zarr.open_array(folder / "a.zarr", mode="a", shape=VALUES.shape, dtype="i8", chunks=(2, 5))[index] = values
    return folder / "a.zarr"


@pytest.mark.parametrize("write", [write_hdf5, write_zarr])
@pytest.mark.parametrize("change", [7, 0])  # zarr-python removes a chunk of zeros
def test_a_change_is_an_error(scheduler, tmp_path, write, change):
    loc = write(tmp_path, ..., VALUES)
    lazy = read(loc)
    assert (lazy.chunksize, lazy.name) == ((2, 5), read(loc).name)
    assert_same(lazy[::-2, [7, 1]].compute(), VALUES[::-2, [7, 1]])
    write(tmp_path, np.s_[4:, 5:], change)
    with pytest.raises(ndslab.errors.ChangedError, match="open it again"):
        (lazy + 1).compute()
    assert read(loc).name != lazy.name
    assert read(loc)[5, 9].compute() == change


def test_fields_and_subarrays(scheduler, tmp_path):
    records = np.zeros(5, [("n", "i2"), ("v", "f4", (3,))])
    records["n"], records["v"] = range(5), np.arange(15).reshape(5, 3)
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["x"] = records
    assert_same(read(tmp_path / "a.h5/x", 2, field="n").compute(), records["n"])
    assert_same(read(tmp_path / "a.h5/x", 2, field="v")[1:, 1:].compute(), records["v"][1:, 1:])
    with pytest.raises(ValueError, match="Group"):
        read(tmp_path / "a.h5")


def test_too_many_chunks_for_a_task_each(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", (2**40,), "i1", chunks=(16,))
    with pytest.raises(ValueError, match="larger `chunks`"):
        read(tmp_path / "a.h5/x")
    assert read(tmp_path / "a.h5/x", "auto")[5].compute() == 0


@pytest.fixture
def scans(tmp_path):
    for i, shape in enumerate([(4, 6), (4, 6), (6, 4), (4, 6), (2, 8)]):
        with h5py.File(tmp_path / f"{i}.h5", "w") as f:
            f["image"] = np.arange(np.prod(shape), dtype="f8" if i == 3 else "f4").reshape(shape) + i
    return sorted(tmp_path.glob("*.h5"))


@pytest.mark.parametrize("shape", ["first", "max", (3, 3)])
def test_stack_is_the_eager_one(scheduler, scans, shape):
    lazy = stack(scans, "image", shape, "f8", chunks=2)
    assert isinstance(lazy, da.Array) and lazy.chunks[0] == (2, 2, 1)
    assert_same(lazy.compute(), ndslab.stack(scans, "image", shape, "f8").data)


def test_every_block_of_a_stack_follows_the_first_file(scans):
    with pytest.raises(ndslab.Error, match=r"2\.h5"):
        stack(scans, "image", chunks=1)[2].compute()
    with pytest.raises(ndslab.Error, match="precision"):
        stack(scans, "image", chunks=1)[3].compute()
    eager = ndslab.stack(scans, "image", skip_bad=True)
    with pytest.warns(RuntimeWarning) as skipped:
        assert_same(stack(scans, "image", skip_bad=True, chunks=1).compute(), eager.data)
    assert len(skipped) == len(eager.bad) == 3
