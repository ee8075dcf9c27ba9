"""Sparse queries and writes, against libtiledb."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import tiledb

import ndslab

from . import data
from .data import Cells
from .floor import Traffic, sizes
from .race import Race, same_cells, size_remark, workload

SIDE = 1 << 20


def points(count: int) -> dict[str, Cells]:
    """Distinct uniform cells, in the order of writing."""
    random = np.random.default_rng(4)
    places = random.permutation(np.unique(random.integers(0, SIDE * SIDE, count + count // 100)))[:count]
    v, k = random.random(count, "f4"), random.integers(0, 100, count, "i4")
    return {"x": places // SIDE, "y": places % SIDE, "t": np.arange(count), "v": v, "k": k}


def create(path: Path, duplicates: bool = False) -> None:
    zstd = tiledb.FilterList([tiledb.ZstdFilter(3)])
    domain = tiledb.Domain([tiledb.Dim(name, (0, SIDE - 1), 1 << 14, dtype="i8", filters=zstd) for name in "xy"])
    attrs = [tiledb.Attr(name, dtype, filters=zstd) for name, dtype in {"t": "i8", "v": "f4", "k": "i4"}.items()]
    schema = tiledb.ArraySchema(domain, attrs, sparse=True, capacity=10_000, allows_duplicates=duplicates)
    tiledb.Array.create(str(path), schema)


def write(path: Path, cells: dict[str, Cells], rows: slice = slice(None), at: int | None = None) -> None:
    with tiledb.open(str(path), "w", timestamp=at) as array:
        array[cells["x"][rows], cells["y"][rows]] = {name: cells[name][rows] for name in "tvk"}


def stored_points(work: Path, duplicates: bool) -> Path:
    def make(path: Path) -> None:
        create(path, duplicates)
        cells = points(8_000_000)
        for i in range(8):
            write(path, cells, slice(i * 1_000_000, (i + 1) * 1_000_000), at=i + 1)

    return data.kept(work / f"points{'-dups' * duplicates}.tdb", make)


def peer_query(path: Path, where: str | None = None, box: slice = slice(None)) -> Any:
    with tiledb.open(str(path)) as array:
        return array.query(cond=where, order="U").multi_index[box, box]


def same_points(ours: Any, theirs: Any) -> str:
    order = [np.argsort(np.asarray(side["t"])) for side in (ours, theirs)]
    for name in "xytvk":
        same_cells(np.asarray(ours[name])[order[0]], theirs[name][order[1]])
    return f"{len(order[0]):,} cells"


def query_race(path: Path, where: str | None = None, box: tuple[int, int] | None = None) -> Race:
    ranges = {"x": box, "y": box} if box else None
    stats: dict[str, int] = {}
    result, files = ndslab.query(path, ranges, where, stats=stats.update).read_all(), sizes(path)
    needed = {file: size * stats["bytes_read"] // sum(files.values()) for file, size in files.items()}
    return Race(
        lambda: ndslab.query(path, ranges, where).read_all(),
        {"libtiledb": lambda: peer_query(path, where, slice(*box) if box else slice(None))},
        same_points,
        traffic=Traffic(needed, result.nbytes),
    )


@workload("sparse-box", "*points* in a box that holds a tenth")
def sparse_box(work: Path) -> Race:
    return query_race(stored_points(work, False), box=(300_000, 300_000 + int(SIDE / 10**0.5)))


@workload("sparse-where", "*points* where `v > 0.99`")
def sparse_where(work: Path) -> Race:
    return query_race(stored_points(work, False), "v > 0.99")


@workload("sparse-recent", "*points* where `t >= 7900000`")
def sparse_recent(work: Path) -> Race:
    return query_race(stored_points(work, False), "t >= 7900000")


@workload("sparse-dups", "As sparse-where, with duplicates allowed")
def sparse_dups(work: Path) -> Race:
    return query_race(stored_points(work, True), "v > 0.99")


@workload("sparse-write", "Write 2M *points*, unordered")
def sparse_write(work: Path) -> Race:
    cells, ours, theirs = points(2_000_000), work / "ours.tdb", work / "theirs.tdb"

    def prepare() -> None:
        for path in (ours, theirs):
            if not path.exists():
                create(path)

    return Race(
        lambda: ndslab.ingest(pyarrow.table(cells), ours, append=True),
        {"libtiledb": lambda: write(theirs, cells)},
        check=lambda *_: same_points(peer_query(ours), cells) + ", " + size_remark(ours, theirs),
        outputs=(ours, theirs),
        prepare=prepare,
        traffic=Traffic(),
    )
