"""Small and ordered reads of a sparse array, and CSV, against libtiledb."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
import tiledb

import native
import ndslab

from . import data
from .race import Race, same_cells, size_remark, workload
from .sparse_arrays import SIDE, create, peer_query, points, same_points, stored_points, write


def one_fragment(work: Path) -> Path:
    def make(path: Path) -> None:
        create(path)
        write(path, points(2_000_000))

    return data.kept(work / "points-2m.tdb", make)


@workload("sparse-small", "300 boxes of about 30 cells, from an open array of 2M *points*")
def small_boxes(work: Path) -> Race:
    path, corners = one_fragment(work), np.random.default_rng(51).integers(SIDE - 4000, size=(300, 2)).tolist()

    def ours() -> Any:
        with ndslab.open(path) as array:
            found = [array.query({"x": (x, x + 4000), "y": (y, y + 4000)}).read_all() for x, y in corners]
        return pyarrow.concat_tables(found)

    def theirs() -> Any:
        with tiledb.open(str(path)) as array:
            found = [array.multi_index[x : x + 4000, y : y + 4000] for x, y in corners]
        return {name: np.concatenate([cells[name] for cells in found]) for name in found[0]}

    return Race(ours, {"libtiledb": theirs}, same_points)


@workload("sparse-listed", "The cells at 20,000 listed values of `x` in that array")
def listed(work: Path) -> Race:
    path, ids = one_fragment(work), np.sort(np.random.default_rng(52).choice(SIDE, 20_000, replace=False))

    def theirs() -> Any:
        with tiledb.open(str(path)) as array:
            return array.multi_index[ids, :]

    return Race(lambda: ndslab.query(path, {"x": ids.tolist()}).read_all(), {"libtiledb": theirs}, same_points)


@workload("sparse-ordered", "All *points*, in global order")
def ordered(work: Path) -> Race:
    path = stored_points(work, False)

    def theirs() -> Any:
        with tiledb.open(str(path)) as array:
            return array.query(order="G")[:]["t"]

    return Race(lambda: ndslab.query(path, order="global").read_all()["t"].to_numpy(), {"libtiledb": theirs})


@workload("sparse-count", "Count *points*")
def count(work: Path) -> Race:
    path = stored_points(work, False)

    def theirs() -> int:
        with tiledb.open(str(path)) as array:
            return int(array.query().agg({"t": "count"})[:])

    return Race(lambda: ndslab.aggregate(path, {"*": "count"})["count"][0].as_py(), {"libtiledb": theirs})


@workload("csv-in", "The command adds 2M *points* from CSV to an array")
def csv_in(work: Path) -> Race:
    cells, ours, theirs = points(2_000_000), work / "ours.tdb", work / "theirs.tdb"
    source = data.kept(work / "points.csv", lambda path: pyarrow.csv.write_csv(pyarrow.table(cells), path))
    types = pyarrow.csv.ConvertOptions(column_types=pyarrow.table(cells).schema)

    def prepare() -> None:
        for path in (ours, theirs):
            if not path.exists():
                create(path)

    def peer() -> None:
        table = pyarrow.csv.read_csv(source, convert_options=types)
        write(theirs, {name: table[name].to_numpy() for name in cells})

    return Race(
        lambda: subprocess.run([native.COMMAND, "ingest", source, ours, "--append"], check=True, capture_output=True),
        {"pyarrow and libtiledb": peer},
        lambda *_: same_points(peer_query(ours), cells) + ", " + size_remark(ours, theirs),
        (ours, theirs),
        prepare,
    )


@workload("csv-out", "The command writes those as CSV")
def csv_out(work: Path) -> Race:
    path, ours, theirs = one_fragment(work), work / "ours.csv", work / "theirs.csv"

    def check(*_: None) -> str:
        mine, other = (pyarrow.csv.read_csv(file).sort_by("t") for file in (ours, theirs))
        return "".join(same_cells(mine[name].to_numpy(), other[name].to_numpy()) for name in "xytvk")

    return Race(
        lambda: subprocess.run([native.COMMAND, "query", path, "-o", ours], check=True, capture_output=True),
        {"libtiledb and pyarrow": lambda: pyarrow.csv.write_csv(pyarrow.table(dict(peer_query(path))), theirs)},
        check,
        (ours, theirs),
    )
