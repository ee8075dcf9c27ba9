"""The arrays that the workloads use, from fixed seeds, and the files that hold them."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Cells = NDArray[Any]

FIELD_SHAPE = (256, 512, 512)
FIELD_BYTES = 4 * math.prod(FIELD_SHAPE)
FIELD_CHUNKS = (4, 256, 256)
GZIP: dict[str, Any] = {"shuffle": True, "compression": "gzip", "compression_opts": 4}
SCAN_PATH = "/reconstruction/object"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    """Makes a file or folder, unless an earlier run finished making it."""
    done = path.with_name(path.name + ".done")
    if not done.exists():
        remove(path)
        make(path)
        done.touch()
    return path


def field(work: Path) -> Cells:
    """A smooth field with noise, rounded as an instrument would."""

    def make(path: Path) -> None:
        random, cells = np.random.default_rng(1), np.empty(FIELD_SHAPE, np.float32)
        y, x = np.ogrid[: FIELD_SHAPE[1], : FIELD_SHAPE[2]]
        for t, frame in enumerate(cells):
            exact = 280 + 10 * np.sin(x / 37 + t / 9) * np.cos(y / 53) + random.normal(0, 0.05, frame.shape)
            frame[...] = np.round(exact * 128) / 128
        np.save(path, cells)

    cells: Cells = np.load(kept(work / "field.npy", make))
    return cells


def write_hdf5(path: Path, cells: Cells, **options: Any) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=cells, **options)


def field_gzip(work: Path) -> Path:
    return kept(work / "field-gzip.h5", lambda path: write_hdf5(path, field(work), chunks=FIELD_CHUNKS, **GZIP))


def counts() -> Cells:
    """Detector frames whose mean count rises from 0.2 to 3."""
    random = np.random.default_rng(2)
    return np.stack([random.poisson(mean, (512, 1024)).astype(np.uint16) for mean in np.linspace(0.2, 3, 256)])


def scans(work: Path, name: str, count: int, dtype: str, compressed: bool) -> list[Path]:
    """Files of one complex image each, behind a soft link."""

    def make(folder: Path) -> None:
        folder.mkdir()
        random = np.random.default_rng(3)
        for i in range(count):
            rows, cols = random.integers(600, 701, 2)
            y, x = np.ogrid[:rows, :cols]
            phase = np.sin(x / 41 + i) * np.cos(y / 67) + random.normal(0, 0.05, (rows, cols))
            with h5py.File(folder / f"{i:04}.h5", "w") as file:
                options = {"chunks": phase.shape, **GZIP} if compressed else {}
                file.create_dataset("entry/object", data=np.exp(1j * phase).astype(dtype), **options)
                file[SCAN_PATH] = h5py.SoftLink("/entry/object")

    return sorted(kept(work / name, make).iterdir())
