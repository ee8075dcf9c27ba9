"""The peers read what simulated power cuts leave, and what real kills do."""

import collections
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tiledb
import zarr

import ndslab


def peer_cells(container, path):
    """An array's cells as its format's own library reads them, or None if there is no such array."""
    path = path.strip("/")
    if not container.exists():
        return None
    if container.suffix == ".npy":
        return np.load(container)
    if container.suffix == ".h5":
        with h5py.File(container) as f:
            return f[path][...] if path in f else None
    if container.suffix == ".zarr":
        return zarr.open(container / path, mode="r")[...] if (container / path).exists() else None
    uri = str(container / path)
    if tiledb.object_type(uri) is None and tiledb.object_type(str((container / path).parent)) == "group":
        with tiledb.Group(str((container / path).parent)) as group:  # a move first lists the old folder by its new name
            uri = group[Path(path).name].uri if Path(path).name in group else uri
    if tiledb.object_type(uri) != "array":
        return None
    with tiledb.open(uri) as a:
        list(a.meta)  # which fails if an unfinished file lies among the entries
        if not a.schema.sparse:
            return a[:]
        cells = a.query(attrs=["v"]).multi_index[:]
        return cells["v"][np.argsort(cells["x"])]


def test_peers_read_crashed_states(tmp_path):
    export = ["go", "test", "-count=1", "-run=TestExportCrashes", "."]
    subprocess.run(export, cwd=Path(__file__).parent, env=os.environ | {"NDSLAB_STATES": tmp_path}, check=True)
    counts = collections.Counter()
    for folder in sorted(tmp_path.iterdir()):
        state = json.loads((folder / "state.json").read_text())
        container = folder / state["container"]
        if folder.name.startswith(("append tiledb", "shrink tiledb")):  # until then, libtiledb may see the new shape
            ndslab.vacuum(container, older_than=0)
        try:
            cells = peer_cells(container, state["path"])
        except (OSError, KeyError, RuntimeError):  # a header that was torn, which the next write repairs
            assert b"ndundo" in container.read_bytes(), folder.name
            ndslab.set_attrs(container, {})
            cells = peer_cells(container, state["path"])
            counts["repaired"] += 1
        assert (None if cells is None else [str(cell) for cell in cells.ravel()]) == state["seen"], folder.name
        counts[container.suffix] += 1
        counts["old"] += state["seen"] == state["before"] != state["after"]
    print(dict(counts))
    assert all(counts[what] > 10 for what in (".h5", ".tdb", ".zarr", ".npy", "old"))


# It fills an array with 1, 2 and so on, by turns as a new array and as an edit, and tells of each that has returned.
WRITER = """
import itertools, sys
import numpy as np
import ndslab

location, first = sys.argv[1], int(sys.argv[2])
for n in itertools.count(first):
    cells = np.full((8, 4096), n)
    if n % 2 or location.endswith(".npy"):
        ndslab.save(location, cells, chunks=None if location.endswith(".npy") else (1, 4096), overwrite=True)
    else:
        with ndslab.edit(location) as w:
            w[:] = cells
    print(n, flush=True)
"""


@pytest.mark.parametrize(("name", "path"), [("c.h5", "/g/a"), ("c.tdb", "/g/a"), ("c.zarr", "/g/a"), ("c.npy", "")])
def test_kill(tmp_path, name, path, long):
    dice, container, first = random.Random(0), tmp_path / name, 1
    for _ in range(100 if long else 5):
        line = [sys.executable, "-c", WRITER, f"{container}{path}", str(first)]
        with subprocess.Popen(line, stdout=subprocess.PIPE) as writer:
            done = [writer.stdout.readline()]  # so what the last kill left has not stood in its way
            time.sleep(dice.uniform(0, 0.05))
            writer.kill()
            last = int((done + writer.stdout.readlines())[-1])
        cells = ndslab.open(f"{container}{path}")[...]
        assert np.array_equal(cells, peer_cells(container, path))
        edited_zarr = name == "c.zarr" and last % 2
        for unit in cells if edited_zarr else [cells]:
            assert np.unique(unit).tolist() in ([last], [last + 1])
        first = last + 2
    ndslab.vacuum(container, older_than=0)
    assert [p for p in tmp_path.rglob("*") if ".ndslab-" in p.name] == []
    assert ndslab.verify(container) == []
