"""Data that every later ndslab must still read, and the script that stores it.

To add a release, install it and run `python released_data.py NAME.tar.gz`. The data uses each
convention that is ndslab's own, which no other library can check for us. Add to it, but change nothing.
"""

from __future__ import annotations

import contextlib
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import ndslab

KEY = "a key of thirty-two characters.."
STORES: dict[str, dict[str, Any]] = {
    "data.h5": {},
    "three.zarr": {},
    "two.zarr": {"settings": {"version": "2"}},
    "data.tdb": {},
}
ATTRS: dict[str, object] = {
    "unit": "Å",
    "gain": np.int16(-7),
    "impedance": 0.5 - 4j,
    "setup": {"slits": [2, None]},
    "day": np.datetime64("1999-12-31"),
}
EVENT = np.dtype([("id", "i4"), ("peak", [("height", "f8"), ("channel", "u1")]), ("pixel", "i2", 2)])
ARRAYS: dict[str, Any] = {
    "image": np.linspace(-1, 1, 35).reshape(5, 7),
    "waves": np.array([2 - 1j, 0, 1j], "c8"),
    "halves": np.array([-0.25, 1024], "f2"),
    "flags": np.array([False, True, True]),
    "stamps": np.array(["NaT", "2011-11-11T11:11:11.111"], "M8[ms]"),
    "codes": np.array([b"", b"wxyz", b"q"], "S4"),
    "names": np.array(["", "Zoë", "水"], object),
    "shutter": np.array([2, 0], np.dtype("u1", metadata={"enum": {"shut": 0, "open": 2}})),
    "events": np.array([(9, (0.125, 200), [-1, 6])], EVENT),
    "gaps": np.ma.array([10, 20, 30], mask=[True, False, False]),
    "energy": np.array(12.4),
    "nothing": np.zeros((0, 2)),
}


def store() -> None:
    """Writes everything into the working folder."""
    for name, options in STORES.items():
        for member, values in ARRAYS.items():
            ndslab.save(f"{name}/{member}", values, attrs=ATTRS, **options)
        ndslab.save(f"{name}/series", [[0, 1, 2]], chunks=(2, 3), dims=["step", "probe"], origin=(-3, 10), **options)
        for first in 3, 6:
            with ndslab.edit(f"{name}/series") as series:
                series.append([[first, first + 1, first + 2]])
    ndslab.save("locked.tdb", ARRAYS["image"], key=KEY)
    ndslab.ingest({"id": [10, 20, 30], "mass": [None, 9.5, 0.5], "tag": ["p", "q", "r"]}, "table.tdb", dims=["id"])
    ndslab.delete("table.tdb", "mass > 5")
    ndslab.ingest({"id": [40], "mass": [7.0], "tag": ["s"]}, "table.tdb", append=True)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tarfile.open(Path(sys.argv[1]), "w:gz") as tar, tempfile.TemporaryDirectory() as dir, contextlib.chdir(dir):
        store()
        tar.add(".", filter=_anonymous)
