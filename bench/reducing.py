"""Reductions and lists of indexes, against h5py and NumPy."""

from pathlib import Path

import h5py
import numpy as np

import ndslab

from . import data
from .data import Cells
from .hdf5 import h5py_read, read
from .race import Race, workload


@workload("reduce-mean", "The mean over the first axis of *field*, `shuffle,gzip:4`", 2, 3)
def reduce_mean(work: Path) -> Race:
    path = data.field_gzip(work)

    def close(ours: Cells, theirs: Cells) -> str:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, strict=True)
        return ""

    peers = {
        "h5py, then NumPy": lambda: h5py_read(path).mean(0, "f8"),
        "ndslab's read, then NumPy": lambda: read(path / "data").mean(0, "f8"),
    }
    return Race(lambda: ndslab.open(path / "data").reduce("mean", 0), peers, close)


@workload("points", "Read 200 scattered points of *field*, `shuffle,gzip:4`")
def points(work: Path) -> Race:
    path = data.field_gzip(work)
    lists = tuple(np.random.default_rng(5).integers(n, size=200) for n in data.FIELD_SHAPE)

    def one_by_one() -> Cells:
        with h5py.File(path) as file:
            cells = file["data"]
            return np.array([cells[point] for point in zip(*lists, strict=True)])

    return Race(lambda: ndslab.open(path / "data")[lists], {"h5py": one_by_one})
