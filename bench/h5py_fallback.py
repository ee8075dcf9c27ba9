"""Times what a call that ndslab.h5py leaves to h5py costs: python -m bench.h5py_fallback"""

import contextlib
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import ndslab.h5py

WAYS: dict[str, Callable[[], Any]] = {"plain": contextlib.nullcontext, "ours": ndslab.h5py.accelerate}


def fallback_rows(folder: Path) -> None:
    with h5py.File(folder / "small.h5", "w") as f:
        f["x"] = np.zeros((10_000, 100))
        f["tiny"] = np.zeros(10)
    with h5py.File(folder / "small.h5") as f, h5py.File(folder / "out.h5", "w") as out:
        names = {"f": f, "x": f["x"], "w": out.create_dataset("w", (100, 100), "f8"), "row": np.zeros(100)}
        for call in "x[5]", "x[5:9, 3:7]", "x[:400]", "f['tiny'][...]", "f['x'][5]", "w[5]", "w[5] = row":
            best = dict.fromkeys(WAYS, float("inf"))
            for way in [*WAYS] * 15:
                with WAYS[way]():
                    best[way] = min(best[way], timeit.timeit(call, number=200, globals=names) / 200 * 1e6)
            print(f"{call}: {best['plain']:.1f} µs, and {best['ours'] - best['plain']:.1f} µs more")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fallback_rows(Path(scratch))
