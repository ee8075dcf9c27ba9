"""Small objects, small writes and text in HDF5, against h5py."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import ndslab

from . import data
from .hdf5 import h5py_read
from .race import Race, same_cells, size_remark, workload

OBJECTS = {f"scan{i // 50}/signal{i % 50}": np.arange(i % 90 + 10.0) for i in range(3000)}
ATTRS: dict[str, Any] = {"units": "mm", "gain": 1.5, "channel": 7}
ROWS = np.random.default_rng(31).random((20_000, 100))


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def write_race(work: Path, ours: Callable[[Path], object], theirs: Callable[[Path], object], load: Any) -> Race:
    mine, other = work / "ours.h5", work / "theirs.h5"

    def check(*_: None) -> str:
        np.testing.assert_equal(load(mine), load(other))
        return size_remark(mine, other)

    return Race(lambda: ours(mine), {"h5py": lambda: theirs(other)}, check, (mine, other))


def h5py_objects(path: Path) -> None:
    with h5py.File(path, "w") as file:
        for name, cells in OBJECTS.items():
            file.create_dataset(name, data=cells).attrs.update(ATTRS)


def read_objects(root: Any) -> list[Any]:
    with root:
        return [(array[...], dict(array.attrs)) for array in map(root.__getitem__, OBJECTS)]


@workload("objects-write", "Write 3,000 small arrays with three attributes each, uncompressed")
def objects_write(work: Path) -> Race:
    def ours(path: Path) -> None:
        with ndslab.transaction(path) as t:
            for name, cells in OBJECTS.items():
                t.save(name, cells, attrs=ATTRS, codec="none")

    return write_race(work, ours, h5py_objects, lambda path: read_objects(h5py.File(path)))


@workload("objects-read", "Read those arrays and their attributes")
def objects_read(work: Path) -> Race:
    path = data.kept(work / "objects.h5", h5py_objects)

    def check(ours: Any, theirs: Any) -> str:
        np.testing.assert_equal(ours, theirs)
        return ""

    return Race(lambda: read_objects(ndslab.open(path)), {"h5py": lambda: read_objects(h5py.File(path))}, check)


@workload("rows-write", "Write 20,000 rows of 800 bytes, one at a time, uncompressed")
def rows_write(work: Path) -> Race:
    def fill(array: Any) -> None:
        for i, row in enumerate(ROWS):
            array[i] = row

    def ours(path: Path) -> None:
        with ndslab.create(path / "data", ROWS.shape, ROWS.dtype, chunks=(500, 100), codec="none") as writer:
            fill(writer)

    def theirs(path: Path) -> None:
        with h5py.File(path, "w") as file:
            fill(file.create_dataset("data", ROWS.shape, ROWS.dtype, chunks=(500, 100)))

    return write_race(work, ours, theirs, h5py_read)


@workload("rows-listed", "Write 10,000 of those rows to scattered places, in one call, uncompressed")
def rows_listed(work: Path) -> Race:
    shape, places = (50_000, 100), np.sort(np.random.default_rng(32).choice(50_000, 10_000, replace=False))

    def ours(path: Path) -> None:
        with ndslab.create(path / "data", shape, ROWS.dtype, chunks=(500, 100), codec="none") as writer:
            writer[places] = ROWS[:10_000]

    def theirs(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("data", shape, ROWS.dtype, chunks=(500, 100))[places] = ROWS[:10_000]
        sync(path)

    return write_race(work, ours, theirs, h5py_read)


@workload("rows-commit", "Append 200 such rows, and close and sync the file after each")
def rows_commit(work: Path) -> Race:
    mine, other = work / "ours.h5", work / "theirs.h5"

    def ours() -> None:
        ndslab.save(mine / "data", ROWS[:1], chunks=(8, 100), codec="none")
        for row in ROWS[1:200]:
            with ndslab.edit(mine / "data") as writer:
                writer.append(row)

    def theirs() -> None:
        data.write_hdf5(other, ROWS[:1], chunks=(8, 100), maxshape=(None, 100))
        for i in range(1, 200):
            with h5py.File(other, "r+") as file:
                file["data"].resize(i + 1, 0)
                file["data"][i] = ROWS[i]
            sync(other)

    def check(*_: None) -> str:
        return same_cells(h5py_read(mine), ROWS[:200]) + f"size {mine.stat().st_size / other.stat().st_size - 1:+.1%}"

    return Race(ours, {"h5py": theirs}, check, (mine, other))


@workload("text-write", "Write 1M variable-length strings, uncompressed")
def text_write(work: Path) -> Race:
    words = np.array([f"cell-{i:x}-{'ACGT'[i % 4] * (i % 13)}" for i in range(1_000_000)], object)
    return write_race(
        work,
        lambda path: ndslab.save(path / "data", words, codec="none"),
        lambda path: data.write_hdf5(path, words, dtype=h5py.string_dtype()),
        h5py_read,
    )


@workload("plain-write", "Write *field*, uncompressed, and sync it")
def plain_write(work: Path) -> Race:
    cells = data.field(work)

    def theirs(path: Path) -> None:
        data.write_hdf5(path, cells)
        sync(path)

    return write_race(work, lambda path: ndslab.save(path / "data", cells, codec="none"), theirs, h5py_read)
