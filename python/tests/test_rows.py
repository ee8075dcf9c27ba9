"""Rows that are read near each other come from a buffer, which must never show."""

import time

import h5py
import numpy as np
import pytest

import ndslab


@pytest.mark.parametrize("shape", [(3000,), (3000, 40), (300, 5, 7)])
@pytest.mark.parametrize("chunked", [False, True])
def test_runs_and_jumps(tmp_path, shape, chunked):
    rng = np.random.default_rng(len(shape))
    cells = rng.random(shape)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=cells, chunks=(37, *shape[1:]) if chunked else None)
    array = ndslab.open(tmp_path / "a.h5/x")
    for _ in range(20):
        start, stop = rng.integers(shape[0], size=2).tolist()
        step, count = rng.integers(1, 5, size=2).tolist()
        for i in range(start, stop, step if start < stop else -step):
            index = slice(i, i + count) if count > 2 else [i, np.int64(i), (i, ...)][rng.integers(3)]
            got = array[index]
            assert type(got) is type(cells[index])
            assert np.array_equal(got, cells[index])


def test_small_boxes(tmp_path):
    rng = np.random.default_rng(3)
    cells = rng.random((6, 7, 2000))
    ndslab.save(tmp_path / "a.h5/x", cells, chunks=(2, 3, 500))
    array = ndslab.open(tmp_path / "a.h5/x")

    def part(length):
        i, j = rng.integers(-length, length, 2).tolist()
        return [i, np.int64(i), slice(i, i + 2), slice(i, j), slice(None), slice(i, None, 2)][rng.integers(6)]

    indexes = [tuple(map(part, cells.shape[: rng.integers(1, 4)])) for _ in range(1000)]
    for index, got in zip(indexes, [array[index] for index in indexes], strict=True):
        assert type(got) is type(cells[index])
        assert np.array_equal(got, cells[index])
    for index in (6, 0), (0, -8), (0, 0, 2**64), (0, 0, 0, 0):
        with pytest.raises(IndexError):
            array[index]
    assert np.array_equal(array[0, True], cells[0, True])


def test_a_row_is_the_callers_own(tmp_path):
    ndslab.save(tmp_path / "a.h5/x", np.ones((200, 3)))
    array = ndslab.open(tmp_path / "a.h5/x")
    for i in range(100):
        array[i][:] = 0
    assert array[99].tolist() == [1, 1, 1]


def test_damage_fails_only_the_rows_that_it_touches(tmp_path):
    path, cells = tmp_path / "a.h5", np.arange(600).reshape(200, 3)
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=cells, chunks=(10, 3), compression="gzip").id.write_direct_chunk((100, 0), b"bad")
    array = ndslab.open(path / "x")
    assert np.array_equal([array[i] for i in range(100)], cells[:100])
    with pytest.raises(ndslab.errors.CorruptError):
        array[100]


def test_a_loop_learns_of_a_rewrite(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(9000))
    array = ndslab.open(tmp_path / "a.npy")
    assert sum(array[i] for i in range(100)) == 100
    np.save(tmp_path / "a.npy", np.zeros(9001))
    time.sleep(0.001)
    with pytest.raises(ndslab.errors.ChangedError):
        array[100]


@pytest.mark.parametrize("name", ["a.h5", "a.zarr", "a.tdb"])
def test_later_writes_show(tmp_path, name):
    ndslab.save(tmp_path / name / "g/x", np.zeros((200, 3)))
    outside = ndslab.open(tmp_path / name / "g/x")
    with ndslab.transaction(tmp_path / name) as t:
        writer = t.edit("g/x")
        inside = [t["g/x"], t["g"]["x"]]
        for i in range(100):
            assert not outside[i].any()
            writer[i] = i
            assert [array[i][0] for array in inside] == [i, i]
    assert outside.refresh()[99][0] == 99
