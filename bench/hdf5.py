"""Reading, stacking and writing HDF5, against h5py."""

import mmap
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np

import ndslab

from . import data, experts
from .data import Cells
from .floor import CORES, Traffic, sizes
from .race import Race, same_cells, size_remark, workload


def forked(shape: tuple[int, ...], dtype: str, fill: Callable[[Cells, int, int], None]) -> Cells:
    """The usual way round libhdf5's lock: a process for each core fills its rows of shared memory."""
    cells = np.frombuffer(mmap.mmap(-1, int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape)
    children = []
    for core in range(CORES):
        if (pid := os.fork()) == 0:
            try:
                fill(cells, shape[0] * core // CORES, shape[0] * (core + 1) // CORES)
            finally:
                os._exit(0)
        children.append(pid)
    for pid in children:
        os.waitpid(pid, 0)
    return cells


def h5py_read(path: Path) -> Cells:
    with h5py.File(path) as file:
        cells: Cells = file["data"][...]
        return cells


def read(location: Path | str) -> Cells:
    return np.asarray(ndslab.open(location))


def read_race(path: Path) -> Race:
    with h5py.File(path) as file:
        shape, dtype, size = file["data"].shape, file["data"].dtype, file["data"].nbytes

    def fill(cells: Cells, start: int, stop: int) -> None:
        with h5py.File(path) as file:
            file["data"].read_direct(cells, np.s_[start:stop], np.s_[start:stop])

    peers = {"h5py": lambda: h5py_read(path), "h5py forked": lambda: forked(shape, dtype, fill)}
    return Race(lambda: read(path / "data"), peers, traffic=Traffic(sizes(path), size))


def gzip_read_race(path: Path) -> Race:
    race = read_race(path)
    race.peers["hidefix"] = lambda: experts.hidefix_read(path)
    race.peers["libdeflate on threads"] = lambda: experts.libdeflate_read(path)
    return race


@workload("hdf5-gzip", "Read *field*, `shuffle,gzip:4`")
def hdf5_gzip(work: Path) -> Race:
    return gzip_read_race(data.field_gzip(work))


@workload("hdf5-bitshuffle", "Read *counts*, a frame a chunk, `bitshuffle,lz4`")
def hdf5_bitshuffle(work: Path) -> Race:
    options = {"chunks": (1, 512, 1024), **hdf5plugin.Bitshuffle()}
    return read_race(data.kept(work / "counts.h5", lambda path: data.write_hdf5(path, data.counts(), **options)))


@workload("hdf5-plain", "Read *field*, contiguous")
def hdf5_plain(work: Path) -> Race:
    return read_race(data.kept(work / "field-plain.h5", lambda path: data.write_hdf5(path, data.field(work))))


def stack_race(files: list[Path]) -> Race:
    shape = (len(files), 512, 512)

    def fill(cells: Cells, start: int, stop: int) -> None:
        for i in range(start, stop):
            with h5py.File(files[i]) as file:
                image = file[data.SCAN_PATH]
                top, left = ((n - 512) // 2 for n in image.shape)
                cells[i] = image[top : top + 512, left : left + 512]

    def alone() -> Cells:
        cells = np.empty(shape, "c8")
        fill(cells, 0, len(files))
        return cells

    def needed(path: Path) -> int:
        with h5py.File(path) as file:
            image = file[data.SCAN_PATH]
            return int(image.id.get_storage_size() if image.chunks else 512 * 512 * image.dtype.itemsize)

    peers = {"h5py": alone, "h5py forked": lambda: forked(shape, "c8", fill)}
    traffic = Traffic({path: needed(path) for path in files}, 8 * int(np.prod(shape)))
    return Race(lambda: ndslab.stack(files, data.SCAN_PATH, (512, 512), "c8").data, peers, traffic=traffic)


@workload("stack-plain", "Stack 128 complex128 *scans*, contiguous, to 512×512 complex64")
def stack_plain(work: Path) -> Race:
    return stack_race(data.scans(work, "scans-plain", 128, "c16", compressed=False))


@workload("stack-gzip", "Stack 64 complex64 *scans*, `shuffle,gzip:4`, to 512×512")
def stack_gzip(work: Path) -> Race:
    return stack_race(data.scans(work, "scans-gzip", 64, "c8", compressed=True))


def write_race(work: Path, cells: Cells, chunks: tuple[int, ...], codec: str, **options: Any) -> Race:
    """The options are h5py's for the same codec."""
    ours, usual = work / "ours.h5", work / "usual.h5"
    return Race(
        lambda: ndslab.save(ours / "data", cells, chunks=chunks, codec=codec),
        {"h5py": lambda: data.write_hdf5(usual, cells, chunks=chunks, **options)},
        check=lambda *_: same_cells(h5py_read(ours), cells) + size_remark(ours, usual),
        outputs=(ours, usual),
        traffic=Traffic(),
    )


def gzip_write_race(work: Path, cells: Cells, chunks: tuple[int, ...], shuffle: bool, level: int) -> Race:
    race = write_race(work, cells, chunks, f"{'shuffle,' * shuffle}gzip:{level}", shuffle=shuffle, compression=level)
    expert, lowest = work / "expert.h5", experts.lowest_level(cells, chunks, shuffle, level)
    race.peers[f"libdeflate {lowest} on threads"] = lambda: experts.libdeflate_write(
        expert, cells, chunks, shuffle, lowest
    )
    race.outputs += (expert,)
    return race


@workload("hdf5-write", "Write *field*, `shuffle,gzip:4`")
def hdf5_write(work: Path) -> Race:
    return gzip_write_race(work, data.field(work), data.FIELD_CHUNKS, shuffle=True, level=4)
