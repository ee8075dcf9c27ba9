"""Jobs of other shapes, which show whether the speed is general."""

import contextlib
import os
import subprocess
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tiledb

import native
import ndslab

from . import data
from .formats import create_tiledb, read_tiledb, write_tiledb
from .hdf5 import h5py_read, read, read_race
from .race import Race, same_cells, size_remark, workload


def corners(count: int, sides: tuple[int, ...]) -> list[tuple[slice, ...]]:
    random = np.random.default_rng(5)
    starts = random.integers(0, np.subtract(data.FIELD_SHAPE, sides), (count, len(sides))).tolist()
    return [tuple(slice(at, at + side) for at, side in zip(start, sides, strict=True)) for start in starts]


@workload("small-slices", "10,000 random 1×16×16 slices of *field*, `shuffle,gzip:4`")
def small_slices(work: Path) -> Race:
    path, boxes = data.field_gzip(work), corners(10_000, (1, 16, 16))

    def ours() -> Any:
        with ndslab.open(path / "data") as array:
            return np.array([array[box] for box in boxes])

    def theirs() -> Any:
        with h5py.File(path, rdcc_nbytes=256 << 20, rdcc_nslots=10_007) as file:
            array = file["data"]
            return np.array([array[box] for box in boxes])

    return Race(ours, {"h5py, 256 MiB cache": theirs})


@workload("tiledb-cell", "Open *field* in 4 MiB TileDB tiles, and read one cell")
def tiledb_cell(work: Path) -> Race:
    path = data.kept(work / "field-large.tdb", lambda path: write_tiledb(path, data.field(work), (4, 512, 512)))

    def theirs() -> Any:
        with tiledb.open(str(path)) as array:
            return np.ravel(array[101, 202, 303])

    return Race(lambda: np.ravel(ndslab.open(path)[101, 202, 303]), {"libtiledb": theirs})


@workload("open-small", "Open a file and read one small dataset, 1,000 times")
def open_small(work: Path) -> Race:
    path = data.kept(work / "small.h5", lambda path: data.write_hdf5(path, np.arange(100.0)))
    location = str(path / "data")
    return Race(lambda: [read(location) for _ in range(1000)], {"h5py": lambda: [h5py_read(path) for _ in range(1000)]})


@workload("list-many", "List 100,000 datasets with their shapes")
def list_many(work: Path) -> Race:
    def make(path: Path) -> None:
        with h5py.File(path, "w") as file:
            for i in range(100_000):
                file.create_dataset(f"d{i:06}", (i % 7,), "f4")

    def shapes(group: Any) -> Any:
        with group:
            return np.array([member.shape for member in group.values()])

    path = data.kept(work / "many.h5", make)
    return Race(lambda: shapes(ndslab.open(path)), {"h5py": lambda: shapes(h5py.File(path))})


@workload("many-chunks", "Read a dataset of a million chunks")
def many_chunks(work: Path) -> Race:
    def make(path: Path) -> None:
        with h5py.File(path, "w") as file:
            array = file.create_dataset("data", (4000, 4000), "f4", chunks=(4, 4))
            for row in range(0, 4000, 40):
                array[row : row + 40] = np.arange(row, row + 160_000, dtype="f4").reshape(40, 4000)

    return read_race(data.kept(work / "chunks.h5", make))


@workload("strings", "Read 5M variable-length strings as `str`")
def strings(work: Path) -> Race:
    def make(path: Path) -> None:
        texts = np.array([f"cell-{i * 7919 % 10**9}" for i in range(5_000_000)], object)
        data.write_hdf5(path, texts, dtype=h5py.string_dtype())

    def theirs() -> Any:
        with h5py.File(path) as file:
            return file["data"].asstr()[...]

    path = data.kept(work / "strings.h5", make)
    return Race(lambda: read(path / "data"), {"h5py": theirs})


@workload("many-fragments", "Open and read a TileDB array of 10,000 fragments")
def many_fragments(work: Path) -> Race:
    def make(path: Path) -> None:
        create_tiledb(path, (100_000,), (10,))
        with tiledb.open(str(path), "w") as array:
            for i in range(10_000):
                array[10 * i : 10 * i + 10] = np.full(10, i, "f4")

    path = data.kept(work / "fragments.tdb", make)
    return Race(lambda: read(path), {"libtiledb": lambda: read_tiledb(path)})


@workload("corpus", "Read each numeric dataset of the public HDF5 files")
def corpus(_work: Path) -> Race:
    folder = Path(os.environ.get("NDSLAB_CORPUS", native.ROOT.parent / "shared" / "corpus")) / "hdf5"
    wanted: dict[Path, list[str]] = {}
    for path in sorted(folder.glob("*/*")):
        with contextlib.suppress(OSError, RuntimeError, KeyError), h5py.File(path) as file:
            names: list[str] = []
            file.visit(names.append)
            wanted[path] = [name for name in names if both_read(file, path, name)]

    def read_all(open_file: Any) -> Any:
        values = []
        for path, names in wanted.items():
            if names:
                with open_file(path) as file:
                    values += [file[name][...] for name in names]
        return values

    def check(ours: Any, theirs: Any) -> str:
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other)
        return f"{len(ours):,} datasets"

    return Race(lambda: read_all(ndslab.open), {"h5py": lambda: read_all(h5py.File)}, check)


def both_read(file: Any, path: Path, name: str) -> bool:
    with contextlib.suppress(OSError, TypeError, ValueError, KeyError, AttributeError, ndslab.Error):
        dataset = file[name]
        if dataset.dtype.kind in "iuf" and 0 < dataset.size < 1 << 26:
            return bool(dataset[...].shape == ndslab.open(path)[name][...].shape)
    return False


@workload("cold-read", "As hdf5-gzip, with the file out of the page cache")
def cold_read(work: Path) -> Race:
    path = data.field_gzip(work)

    def evict() -> None:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    race = read_race(path)
    race.prepare = evict
    return race


def repack_race(work: Path, our_flags: list[str], their_flags: list[str]) -> Race:
    source, ours, theirs = data.field_gzip(work), work / "ours.h5", work / "theirs.h5"
    return Race(
        lambda: subprocess.run([native.COMMAND, "copy", source, ours, *our_flags], check=True),
        {"h5repack": lambda: subprocess.run(["h5repack", *their_flags, source, theirs], check=True)},
        check=lambda *_: same_cells(h5py_read(ours), data.field(work)) + size_remark(ours, theirs),
        outputs=(ours, theirs),
    )


@workload("recompress", "The command recompresses *field* to `shuffle,gzip:1`")
def recompress(work: Path) -> Race:
    return repack_race(work, ["--codec", "shuffle,gzip:1"], ["-f", "SHUF", "-f", "GZIP=1"])


@workload("rechunk", "The command rechunks *field* to 256×32×32")
def rechunk(work: Path) -> Race:
    return repack_race(work, ["--chunks", "256,32,32"], ["-l", "CHUNK=256x32x32"])


@workload("start", "The command lists a small file")
def start(_work: Path) -> Race:
    path = native.ROOT / "examples" / "stack" / "scans" / "scan0.h5"

    def lister(*command: str | Path) -> Any:
        return lambda: b"object" in subprocess.run([*command, path], check=True, capture_output=True).stdout

    return Race(lister(native.COMMAND, "ls"), {"h5ls": lister("h5ls", "-r")})
