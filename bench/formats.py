"""Dense TileDB and Zarr, against libtiledb, Dask, TensorStore and zarr-python."""

import subprocess
from pathlib import Path

import dask.array
import h5py
import tensorstore
import tiledb
import zarr
import zarr.codecs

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


@workload("tiledb-read", "Read *field*, `shuffle,zstd:3`", 1.5, 4)
def tiledb_read(work: Path) -> Race:
    path = data.kept(work / "field.tdb", lambda path: write_tiledb(path, data.field(work)))
    return Race(
        lambda: read(path), {"libtiledb": lambda: read_tiledb(path)}, traffic=Traffic(sizes(path), data.FIELD_BYTES)
    )


@workload("tiledb-write", "Write *field*, `shuffle,zstd:3`", 1.5, 3)
def tiledb_write(work: Path) -> Race:
    cells, ours, theirs = data.field(work), work / "ours.tdb", work / "theirs.tdb"
    return Race(
        lambda: ndslab.save(ours, cells, chunks=data.FIELD_CHUNKS, codec="shuffle,zstd:3"),
        {"libtiledb": lambda: write_tiledb(theirs, cells)},
        check=lambda *_: same_cells(read_tiledb(ours), cells) + size_remark(ours, theirs),
        outputs=(ours, theirs),
        traffic=Traffic(),
    )


@workload("zarr-read", "Read *field*, Zarr 3, shards 32×512×512, Blosc with shuffle and zstd 3", 1, 1.5)
def zarr_read(work: Path) -> Race:
    def make(path: Path) -> None:
        blosc = zarr.codecs.BloscCodec(cname="zstd", clevel=3, shuffle="shuffle")
        zarr.create_array(
            path, data=data.field(work), chunks=data.FIELD_CHUNKS, shards=(32, 512, 512), compressors=blosc
        )

    path = data.kept(work / "field.zarr", make)
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    peers = {
        "TensorStore": lambda: tensorstore.open(spec).result().read().result(),
        "zarr-python": lambda: zarr.open_array(path, mode="r")[...],
    }
    return Race(lambda: read(path), peers, traffic=Traffic(sizes(path), data.FIELD_BYTES))


@workload("convert", "The command copies *field* from HDF5 (gzip) to TileDB (zstd)", 3, 5)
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
