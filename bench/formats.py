"""Dense TileDB, against libtiledb and Dask."""

import subprocess
from pathlib import Path

import dask.array
import h5py
import tiledb

import native
import ndslab

from . import data
from .data import Cells
from .floor import Traffic, sizes
from .hdf5 import read
from .race import Race, same_cells, size_remark, workload


def create_tiledb(path: Path, shape: tuple[int, ...], tiles: tuple[int, ...], dtype: str = "f4") -> None:
    dims = [tiledb.Dim(f"__dim_{i}", (0, n - 1), tiles[i], dtype="u8") for i, n in enumerate(shape)]
    filters = tiledb.FilterList([tiledb.ByteShuffleFilter(), tiledb.ZstdFilter(3)])
    attrs = [tiledb.Attr(dtype=dtype, filters=filters)]
    tiledb.Array.create(str(path), tiledb.ArraySchema(tiledb.Domain(*dims), attrs))


def write_tiledb(path: Path, cells: Cells, tiles: tuple[int, ...] = data.FIELD_CHUNKS) -> None:
    create_tiledb(path, cells.shape, tiles)
    with tiledb.open(str(path), "w") as array:
        array[:] = cells


def read_tiledb(path: Path) -> Cells:
    with tiledb.open(str(path)) as array:
        cells: Cells = array[:]
        return cells


@workload("tiledb-read", "Read *field*, `shuffle,zstd:3`")
def tiledb_read(work: Path) -> Race:
    path = data.kept(work / "field.tdb", lambda path: write_tiledb(path, data.field(work)))
    return Race(
        lambda: read(path), {"libtiledb": lambda: read_tiledb(path)}, traffic=Traffic(sizes(path), data.FIELD_BYTES)
    )


@workload("tiledb-write", "Write *field*, `shuffle,zstd:3`")
def tiledb_write(work: Path) -> Race:
    cells, ours, theirs = data.field(work), work / "ours.tdb", work / "theirs.tdb"
    return Race(
        lambda: ndslab.save(ours, cells, chunks=data.FIELD_CHUNKS, codec="shuffle,zstd:3"),
        {"libtiledb": lambda: write_tiledb(theirs, cells)},
        check=lambda *_: same_cells(read_tiledb(ours), cells) + size_remark(ours, theirs),
        outputs=(ours, theirs),
        traffic=Traffic(),
    )


@workload("convert", "The command copies *field* from HDF5 (gzip) to TileDB (zstd)")
def convert(work: Path) -> Race:
    source, ours, theirs = data.field_gzip(work), work / "ours.tdb", work / "theirs.tdb"
    command = [str(native.COMMAND), "copy", f"{source}/data", str(ours), "--codec", "shuffle,zstd:3"]

    def with_dask() -> None:
        create_tiledb(theirs, data.FIELD_SHAPE, data.FIELD_CHUNKS)
        with h5py.File(source) as file, tiledb.open(str(theirs), "w") as array:
            dask.array.from_array(file["data"], chunks=(32, 512, 512)).to_tiledb(array)

    return Race(
        lambda: subprocess.run(command, check=True),
        {"Dask": with_dask},
        check=lambda *_: same_cells(read_tiledb(ours), data.field(work)) + size_remark(ours, theirs),
        outputs=(ours, theirs),
        traffic=Traffic(sizes(source)),
    )
