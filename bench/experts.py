"""The quickest ways to read and write deflated HDF5 that an expert can assemble from PyPI."""

import itertools
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import deflate
import h5py
import hidefix
import numpy as np

from .data import Cells
from .floor import CORES

Shape = tuple[int, ...]


def hidefix_read(path: Path) -> Cells:
    dataset = hidefix.Index(str(path)).dataset("data")
    cells: Cells = dataset[tuple(slice(0, int(n)) for n in dataset.shape())]
    return cells


def box_at(corner: Shape, chunks: Shape) -> tuple[slice, ...]:
    return tuple(slice(at, at + n) for at, n in zip(corner, chunks, strict=True))


def libdeflate_read(path: Path) -> Cells:
    """libhdf5 lists the chunks, and a thread for each core inflates them."""
    with h5py.File(path) as file:
        dataset, stored = file["data"], list[Any]()
        dataset.id.chunk_iter(stored.append)
        cells, chunks, shuffled = np.empty(dataset.shape, dataset.dtype), dataset.chunks, dataset.shuffle

    def place(share: list[Any]) -> None:
        for chunk in share:
            raw = os.pread(source.fileno(), chunk.size, chunk.byte_offset)
            plain = np.frombuffer(deflate.zlib_decompress(raw, int(np.prod(chunks)) * cells.itemsize), "u1")
            if shuffled:
                plain = np.stack(plain.reshape(cells.itemsize, -1), 1)  # type: ignore[call-overload]
            room = cells[box_at(chunk.chunk_offset, chunks)]
            room[...] = plain.view(cells.dtype).reshape(chunks)[tuple(map(slice, room.shape))]

    with path.open("rb") as source, ThreadPoolExecutor(CORES) as pool:
        list(pool.map(place, (stored[core::CORES] for core in range(CORES))))
    return cells


def corners(shape: Shape, chunks: Shape) -> list[Shape]:
    return list(itertools.product(*(range(0, n, step) for n, step in zip(shape, chunks, strict=True))))


def chunk_bytes(cells: Cells, corner: Shape, chunks: Shape, shuffle: bool) -> bytes:
    part = cells[box_at(corner, chunks)]
    if part.shape != chunks:
        part = np.pad(part, [(0, n - have) for n, have in zip(chunks, part.shape, strict=True)])
    planes = np.ascontiguousarray(part).view("u1").reshape(-1, cells.itemsize)
    return (planes.T if shuffle else planes).tobytes()


def lowest_level(cells: Cells, chunks: Shape, shuffle: bool, level: int) -> int:
    """The quickest level of libdeflate whose output is within 5% of zlib's at `level`."""
    every = corners(cells.shape, chunks)
    sample = [chunk_bytes(cells, corner, chunks, shuffle) for corner in every[:: max(len(every) // 8, 1)]]
    limit = 1.05 * sum(len(zlib.compress(chunk, level)) for chunk in sample)
    return next(n for n in range(1, 13) if sum(len(deflate.zlib_compress(chunk, n)) for chunk in sample) <= limit)


def libdeflate_write(path: Path, cells: Cells, chunks: Shape, shuffle: bool, level: int) -> None:
    every = corners(cells.shape, chunks)

    def encode(corner: Shape) -> Any:
        return deflate.zlib_compress(chunk_bytes(cells, corner, chunks, shuffle), level)

    with h5py.File(path, "w") as file, ThreadPoolExecutor(CORES) as pool:
        dataset = file.create_dataset("data", cells.shape, cells.dtype, chunks=chunks, shuffle=shuffle, compression=4)
        for corner, encoded in zip(every, pool.map(encode, every), strict=True):
            dataset.id.write_direct_chunk(corner, encoded)
