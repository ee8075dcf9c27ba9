"""Zarr 3, against zarr-python, zarrs and TensorStore."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import scipy.spatial
import tensorstore
import zarr
import zarr.codecs

import ndslab

from . import data
from .data import Cells
from .floor import Traffic, sizes
from .hdf5 import read
from .kinds import decimals, noisy
from .race import Race, same_cells, size_remark, workload

Shape = tuple[int, ...]
ZARRS = {"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"}


def tensorstore_open(path: Path, metadata: dict[str, Any] | None = None) -> Any:
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}, "metadata": metadata or {}}
    return tensorstore.open(spec, create=metadata is not None).result()


def zarr_read(path: Path) -> Any:
    return zarr.open_array(path, mode="r")[...]


def read_race(path: Path) -> Race:
    def zarrs() -> Any:
        with zarr.config.set(ZARRS):
            return zarr_read(path)

    peers = {
        "zarr-python": lambda: zarr_read(path),
        "zarrs": zarrs,
        "TensorStore": lambda: tensorstore_open(path).read().result(),
    }
    return Race(lambda: read(path), peers, traffic=Traffic(sizes(path), zarr.open_array(path, mode="r").nbytes))


def zarr_write(path: Path, cells: Cells, chunks: Shape, level: int = 3, shards: Shape | None = None) -> None:
    zarr.create_array(path, data=cells, chunks=chunks, shards=shards, compressors=zarr.codecs.ZstdCodec(level=level))


@workload("zarr-read", "Read *field*, shards 32×512×512, Blosc with shuffle and zstd 3")
def blosc_shards(work: Path) -> Race:
    def make(path: Path) -> None:
        blosc = zarr.codecs.BloscCodec(cname="zstd", clevel=3, shuffle="shuffle")
        zarr.create_array(
            path, data=data.field(work), chunks=data.FIELD_CHUNKS, shards=(32, 512, 512), compressors=blosc
        )

    return read_race(data.kept(work / "field.zarr", make))


def small() -> Cells:
    return decimals()[:8]


def floats() -> Cells:
    return np.random.default_rng(42).normal(size=(64, 512, 512)).astype("f4")


def dark() -> Cells:
    return np.random.default_rng(43).normal(300, 3, (64, 512, 1024)).astype("i2")


def labels() -> Cells:
    """A volume that is cut into 1,600 regions, each around its own point."""
    shape = (64, 512, 512)
    centres = np.random.default_rng(44).random((1600, 3)) * shape
    nearest: Cells = scipy.spatial.KDTree(centres).query(np.indices(shape).reshape(3, -1).T, workers=-1)[1]
    return nearest.reshape(shape).astype("u4")


# For each: the words, the cells, the chunks and the shards.
LAYOUTS: dict[str, tuple[str, Any, Shape, Shape | None]] = {
    "noisy": ("*noisy*", noisy, (1, 512, 1024), None),
    "small": ("a quarter of *decimals* in chunks of 7 KiB", small, (2, 30, 30), None),
    "large": ("*decimals* in chunks of 32 MiB", decimals, (16, 720, 720), None),
    "shards": ("*decimals* in shards", decimals, (1, 90, 90), (8, 360, 360)),
    "floats": ("64 MiB of normally distributed float32", floats, (1, 512, 512), None),
    "dark": ("64 MiB of int16 with about 20 values", dark, (1, 512, 1024), None),
    "labels": ("64 MiB of uint32 labels of regions", labels, (16, 128, 128), None),
}


def stored(layout: str, work: Path) -> Path:
    _, make, chunks, shards = LAYOUTS[layout]
    return data.kept(work / f"{layout}.zarr", lambda path: zarr_write(path, make(), chunks, shards=shards))


def read_zstd(layout: str, work: Path) -> Race:
    return read_race(stored(layout, work))


def write_zstd(layout: str, level: int, work: Path) -> Race:
    _, make, chunks, _ = LAYOUTS[layout]
    cells = make()
    ours, usual, rust, expert = (work / f"{name}.zarr" for name in ("ours", "usual", "zarrs", "expert"))
    metadata = {
        "shape": cells.shape,
        "data_type": cells.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "codecs": [{"name": "zstd", "configuration": {"level": level}}],
    }

    def zarrs() -> None:
        with zarr.config.set(ZARRS):
            zarr_write(rust, cells, chunks, level)

    peers = {
        "zarr-python": lambda: zarr_write(usual, cells, chunks, level),
        "zarrs": zarrs,
        "TensorStore": lambda: tensorstore_open(expert, metadata).write(cells).result(),
    }
    return Race(
        lambda: ndslab.save(ours, cells, chunks=chunks, codec=f"zstd:{level}"),
        peers,
        lambda *_: same_cells(zarr_read(ours), cells) + size_remark(ours, usual),
        (ours, usual, rust, expert),
        traffic=Traffic(),
    )


for layout, (words, *_) in LAYOUTS.items():
    workload(f"zarr-{layout}", f"Read {words}, `zstd:3`")(functools.partial(read_zstd, layout))
for layout, level in *((layout, 3) for layout in LAYOUTS if layout != "shards"), ("noisy", 9):
    enrol = workload(f"zarr{level}-write-{layout}", f"Write {LAYOUTS[layout][0]}, `zstd:{level}`")
    enrol(functools.partial(write_zstd, layout, level))


@workload("zarr-series", "Read the time series at 40 points of *decimals* in shards")
def series(work: Path) -> Race:
    path = stored("shards", work)
    index = (slice(None), *np.random.default_rng(41).integers(720, size=(2, 40)))
    peers = {"TensorStore": lambda: tensorstore_open(path)[index].read().result()}
    return Race(lambda: ndslab.open(path)[index], peers)
