"""HDF5's filters on several kinds of data, against h5py and the experts' tools."""

import functools
from pathlib import Path
from typing import Any

import hdf5plugin
import numpy as np

import ndslab

from . import data, experts
from .hdf5 import gzip_read_race, gzip_write_race, h5py_read, read_race, write_race
from .kinds import KINDS
from .race import Race, workload


def stored(work: Path, name: str, kind: str, **options: Any) -> Path:
    make, chunks, _ = KINDS[kind]
    return data.kept(work / f"{name}.h5", lambda path: data.write_hdf5(path, make(), **{"chunks": chunks} | options))


def read_gzip(kind: str, work: Path) -> Race:
    return gzip_read_race(stored(work, f"{kind}-gzip", kind, shuffle=KINDS[kind].shuffle, compression=4))


def write_gzip(kind: str, level: int, work: Path) -> Race:
    make, chunks, shuffle = KINDS[kind]
    return gzip_write_race(work, make(), chunks, shuffle, level)


def read_filtered(name: str, kind: str, options: dict[str, Any], work: Path) -> Race:
    return read_race(stored(work, name, kind, **options))


for kind in "indexes", "packed", "decimals":
    chain = "shuffle,gzip" if KINDS[kind].shuffle else "gzip"
    workload(f"gzip-{kind}", f"Read *{kind}*, `{chain}:4`")(functools.partial(read_gzip, kind))
    for level in 4, 6:
        enrol = workload(f"gzip{level}-write-{kind}", f"Write *{kind}*, `{chain}:{level}`")
        enrol(functools.partial(write_gzip, kind, level))


@workload("gzip6-write-doubles", "Write 64 MiB of float64 with three decimals, `gzip:6`")
def write_doubles(work: Path) -> Race:
    walks = np.random.default_rng(16).normal(0, 0.1, (4096, 2048)).cumsum(1)
    return gzip_write_race(work, np.round(50 + walks, 3), (128, 512), False, 6)


FILTERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "szip": ("szip", "noisy", {"compression": "szip"}),
    "blosc": ("Blosc with shuffle and LZ4", "packed", dict(hdf5plugin.Blosc("lz4"))),
    "lzf": ("`shuffle,lzf`", "packed", {"compression": "lzf", "shuffle": True}),
    "scaleoffset": ("scale-offset", "noisy", {"scaleoffset": 0}),
}
for name, (words, kind, options) in FILTERS.items():
    workload(f"hdf5-{name}", f"Read *{kind}*, {words}")(functools.partial(read_filtered, name, kind, options))


@workload("lzf-write", "Write *packed*, `shuffle,lzf`")
def write_lzf(work: Path) -> Race:
    make, chunks, _ = KINDS["packed"]
    return write_race(work, make(), chunks, "shuffle,lzf", shuffle=True, compression="lzf")


@workload("gzip-one-chunk", "Read *noisy* as one chunk of 128 MiB, `shuffle,gzip:4`")
def one_chunk(work: Path) -> Race:
    return gzip_read_race(stored(work, "one-chunk", "noisy", chunks=(64, 1024, 1024), **data.GZIP))


def reduce_race(path: Path, op: str, in_numpy: Any) -> Race:
    def close(ours: data.Cells, theirs: data.Cells) -> str:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, strict=True)
        return ""

    peers = {
        "h5py, then NumPy": lambda: in_numpy(h5py_read(path), 0, "f8"),
        "hidefix, then NumPy": lambda: in_numpy(experts.hidefix_read(path), 0, "f8"),
    }
    return Race(lambda: ndslab.open(path / "data").reduce(op, 0), peers, close)


@workload("reduce-mean", "The mean over the first axis of *field*, `shuffle,gzip:4`")
def reduce_mean(work: Path) -> Race:
    return reduce_race(data.field_gzip(work), "mean", np.mean)


@workload("reduce-std", "The standard deviation over that axis")
def reduce_std(work: Path) -> Race:
    return reduce_race(data.field_gzip(work), "std", np.std)


@workload("reduce-gaps", "The mean over that axis, with a random fifth of the cells NaN")
def reduce_gaps(work: Path) -> Race:
    def make(path: Path) -> None:
        gaps = np.random.default_rng(15).random(data.FIELD_SHAPE, "f4") < 0.2
        data.write_hdf5(path, np.where(gaps, np.nan, data.field(work)), chunks=data.FIELD_CHUNKS, **data.GZIP)

    return reduce_race(data.kept(work / "field-gaps.h5", make), "mean", np.nanmean)
