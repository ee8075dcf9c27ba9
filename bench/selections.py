"""Parts of HDF5 arrays, and cells that need converting, against h5py."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import ndslab

from . import data, experts
from .data import Cells
from .hdf5 import h5py_read
from .race import Race, same_cells, workload


def plain(work: Path, name: str, make: Callable[[], Cells]) -> Path:
    return data.kept(work / f"{name}.h5", lambda path: data.write_hdf5(path, make()))


def field(work: Path) -> Path:
    return plain(work, "field-plain", lambda: data.field(work))


def table_cells() -> Cells:
    return np.random.default_rng(21).random((250_000, 64))


def table(work: Path) -> Path:
    return plain(work, "table", table_cells)


def records(work: Path) -> Path:
    def make() -> Cells:
        cells = np.empty(4_000_000, [("id", "i8"), ("place", "f4", 3), ("mass", "f8"), ("kind", "u1")])
        for name in cells.dtype.names or ():
            cells[name] = 200 * np.random.default_rng(22).random(cells[name].shape)
        return cells

    return plain(work, "records", make)


def reads(path: Path, *indexes: Any) -> Race:
    """Opens an array, and reads each index. Only the last result is kept, as in a loop that works on each."""

    def each(array: Any) -> Any:
        for index in indexes:
            cells = array[index]
        return cells

    def ours() -> Any:
        with ndslab.open(path / "data") as array:
            return each(array)

    def theirs() -> Any:
        with h5py.File(path) as file:
            return each(file["data"])

    return Race(ours, {"h5py": theirs}, lambda mine, other: same_cells(mine, other.astype(mine.dtype)))


@workload("plain-strided", "Read every second cell on each axis of *field*, contiguous")
def strided(work: Path) -> Race:
    return reads(field(work), np.s_[::2, ::2, ::2])


@workload("plain-swapped", "Read *field*, contiguous and big-endian")
def swapped(work: Path) -> Race:
    return reads(plain(work, "field-swapped", lambda: data.field(work).astype(">f4")), ...)


@workload("plain-records", "Read 4M records of 29 bytes")
def whole_records(work: Path) -> Race:
    return reads(records(work), ...)


@workload("plain-member", "Read one member of those records")
def member(work: Path) -> Race:
    path = records(work)
    return Race(lambda: ndslab.open(path / "data").field("mass")[...], reads(path, "mass").peers)


@workload("plain-column", "Read one column of a 250,000×64 table of float64")
def column(work: Path) -> Race:
    return reads(table(work), np.s_[:, 17])


@workload("small-rows", "Read 20,000 random rows of that table, one at a time")
def rows(work: Path) -> Race:
    return reads(table(work), *np.random.default_rng(23).integers(250_000, size=20_000).tolist())


@workload("small-in-order", "Read its first 20,000 rows, one at a time")
def rows_in_order(work: Path) -> Race:
    return reads(table(work), *range(20_000))


@workload("small-chunked", "Read 5,000 random rows of that table in chunks of 8 rows, one at a time")
def chunked_rows(work: Path) -> Race:
    path = data.kept(work / "table-chunked.h5", lambda path: data.write_hdf5(path, table_cells(), chunks=(8, 64)))
    return reads(path, *np.random.default_rng(26).integers(250_000, size=5000).tolist())


@workload("small-cells", "Read 20,000 random cells of that table, one at a time")
def single_cells(work: Path) -> Race:
    places = np.random.default_rng(27).integers((250_000, 64), size=(20_000, 2)).tolist()
    return reads(table(work), *map(tuple, places))


@workload("small-boxes", "Read 10,000 random 8×8 boxes of *field*, contiguous, one at a time")
def boxes(work: Path) -> Race:
    corners = np.random.default_rng(28).integers((256, 504, 504), size=(10_000, 3)).tolist()
    return reads(field(work), *(np.s_[t, y : y + 8, x : x + 8] for t, y, x in corners))


@workload("small-frames", "Read each frame of *field*, contiguous, one at a time")
def frames(work: Path) -> Race:
    return reads(field(work), *np.random.default_rng(24).permutation(256).tolist())


@workload("small-lists", "Read 100 lists of 256 rows of that table")
def lists(work: Path) -> Race:
    random = np.random.default_rng(25)
    return reads(table(work), *(np.sort(random.choice(250_000, 256, replace=False)) for _ in range(100)))


@workload("small-lists-wide", "Read 100 lists of 256 rows of a 20,000×1,000 table of float32")
def wide_lists(work: Path) -> Race:
    random = np.random.default_rng(29)
    path = plain(work, "wide-table", lambda: np.random.default_rng(30).random((20_000, 1000), "f4"))
    return reads(path, *(np.sort(random.choice(20_000, 256, replace=False)) for _ in range(100)))


@workload("points", "Read 200 scattered points of *field*, `shuffle,gzip:4`")
def points(work: Path) -> Race:
    path = data.field_gzip(work)
    lists = tuple(np.random.default_rng(5).integers(n, size=200) for n in data.FIELD_SHAPE)

    def one_by_one() -> Cells:
        with h5py.File(path) as file:
            cells = file["data"]
            return np.array([cells[point] for point in zip(*lists, strict=True)])

    return Race(lambda: ndslab.open(path / "data")[lists], {"h5py": one_by_one})


@workload("mask", "Read the tenth of *field* that a random mask chooses, `shuffle,gzip:4`")
def mask(work: Path) -> Race:
    path, chosen = data.field_gzip(work), np.random.default_rng(29).random(data.FIELD_SHAPE, "f4") < 0.1
    peers = {
        "h5py, then NumPy": lambda: h5py_read(path)[chosen],
        "hidefix, then NumPy": lambda: experts.hidefix_read(path)[chosen],
    }
    return Race(lambda: ndslab.open(path / "data")[chosen], peers)
