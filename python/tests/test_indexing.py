"""Indexing agrees with NumPy, for reading and for writing."""

import dask.array as da
import h5py
import numpy as np
import pytest

import ndslab


def random_index(rng, shape):
    listed = rng.integers(len(shape)) if shape and rng.random() < 0.4 else None
    parts = [random_list(rng, n) if axis == listed else random_part(rng, n) for axis, n in enumerate(shape)]
    start, stop = sorted(rng.integers(len(parts) + 1, size=2))
    parts = [parts, parts[:start], [*parts[:start], ..., *parts[stop:]]][rng.integers(3)]
    for _ in range(rng.integers(3)):
        parts.insert(rng.integers(len(parts) + 1), None)
    return parts[0] if len(parts) == 1 and rng.random() < 0.5 else tuple(parts)


def random_part(rng, n):
    if n and rng.random() < 0.35:
        return [int, np.int32, np.array][rng.integers(3)](rng.integers(-n, n))
    start, stop = (None if rng.random() < 0.5 else int(rng.integers(-n - 2, n + 3)) for _ in range(2))
    return slice(start, stop, [None, 1, 1, 2, 3, -1, -2, -5, 2**70][rng.integers(9)])


def random_list(rng, n):
    if not n or rng.random() < 0.3:
        return rng.random(n) < 0.5
    picks = rng.integers(-n, n, size=[(0,), (1,), (3,), (9,), (2, 3)][rng.integers(5)])
    return picks.tolist() if rng.random() < 0.5 else picks


CASES = [((), None), ((17,), (4,)), ((9, 11), None), ((9, 11), (4, 3)), ((5, 0, 3), None), ((4, 5, 6, 3), (3, 2, 4, 2))]


@pytest.mark.parametrize(("shape", "chunks"), CASES)
def test_random_reads(tmp_path, shape, chunks):
    rng = np.random.default_rng(len(shape))
    model = rng.integers(1 << 30, size=shape, dtype="i4")
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=model.astype(">i4"), chunks=chunks, compression=chunks and "gzip")
    array = ndslab.open(tmp_path / "a.h5/x")
    for _ in range(1500):
        index = random_index(rng, shape)
        got, want = array[index], model[index]
        assert type(got) is type(want), index
        np.testing.assert_array_equal(got, want, str(index), strict=True)
        assert got.flags.c_contiguous


@pytest.mark.parametrize(("shape", "chunks"), CASES)
def test_random_writes(tmp_path, shape, chunks):
    rng = np.random.default_rng(len(shape))
    model = np.zeros(shape, "i4")
    with ndslab.create(tmp_path / "a.h5/x", shape, "i4", chunks) as writer:
        for _ in range(150):
            index = random_index(rng, shape)
            selected = np.shape(model[index])
            values = rng.integers(1 << 30, size=selected[rng.integers(len(selected) + 1) :])
            model[index] = writer[index] = values
    with h5py.File(tmp_path / "a.h5") as f:
        np.testing.assert_array_equal(f["x"][()], model, strict=True)


@pytest.fixture
def grid(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=np.arange(12).reshape(3, 4), chunks=(2, 2))
    return ndslab.open(tmp_path / "a.h5/x")


@pytest.mark.parametrize(
    "index",
    [3, -4, 2**70, (0, 0, 0), (..., ...), [3], [-4], np.array([2**64 - 1]), [True], 1.0, [1.5]],
    ids=repr,
)
def test_bad_index(grid, index):
    with pytest.raises(IndexError) as caught:
        grid[index]
    assert isinstance(caught.value, ndslab.Error)


def test_acts_as_an_array(grid):
    want = np.arange(12).reshape(3, 4)
    assert (len(grid), grid.ndim, grid.size, grid.nbytes, grid.origin) == (3, 2, 12, 96, (0, 0))
    np.testing.assert_array_equal(np.asarray(grid), want, strict=True)
    np.testing.assert_array_equal(np.asarray(grid, "f4"), want.astype("f4"), strict=True)
    np.testing.assert_array_equal(list(grid), want)
    np.testing.assert_array_equal(da.from_array(grid, chunks=2).sum(0).compute(), want.sum(0))


def test_the_callers_index_is_unchanged(grid):
    picks = np.array([-1, 0])
    grid[picks]
    assert picks.tolist() == [-1, 0]


@pytest.mark.parametrize("shape", [(5,), (5, 3), (5, 0), (5, 2, 3)])
def test_whole_rows_and_the_indexes_that_resemble_them(tmp_path, shape):
    cells = np.arange(np.prod(shape), dtype=">i2").reshape(shape)
    ndslab.save(tmp_path / "a.npy", cells)
    array = ndslab.open(tmp_path / "a.npy")
    firsts = [0, np.int64(4), -1, 5, None, ..., *np.s_[1:3, 3:1, 2:9, -2:5, 0:-1, 0:4:2, 2:2]]
    rests = [(), (...,), (None,), *((slice(None),) * n for n in (1, 2, 3)), (slice(1),)]
    for index in firsts + [(first, *rest) for first in firsts for rest in rests]:
        try:
            want = cells.astype("i2")[index]
        except IndexError:
            with pytest.raises(IndexError):
                array[index]
        else:
            assert type(array[index]) is type(want)
            np.testing.assert_array_equal(array[index], want, strict=True)
