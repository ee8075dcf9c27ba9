"""Data of kinds that compress in different ways, each with chunks as its users would have them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .data import Cells


class Kind(NamedTuple):
    make: Callable[[], Cells]
    chunks: tuple[int, ...]
    shuffle: bool


def indexes() -> Cells:
    """The columns of a CSR matrix of gene counts: rising runs, in which some genes are common."""
    random = np.random.default_rng(11)
    chance = np.minimum(random.lognormal(-3.6, 1.7, 25_000), 0.97).astype("f4")
    rows = [np.nonzero(random.random((500, len(chance)), "f4") < chance)[1] for _ in range(16)]
    return np.concatenate(rows).astype("i4")


def waves(random: np.random.Generator, shape: tuple[int, int, int], noise: float) -> Cells:
    t, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    cells: Cells = 9 * np.cos(y / 83) * np.sin(x / 59 + t / 13) + random.normal(0, noise, shape)
    return cells


def packed() -> Cells:
    """A sea's temperature in hundredths of a degree, with a third of it land."""
    cells: Cells = (1500 + 100 * waves(np.random.default_rng(12), (48, 720, 960), 0.03)).astype("i2")
    y, x = np.ogrid[:720, :960]
    cells[:, np.sin(x / 70) + np.cos(y / 45 + x / 200) > 0.5] = -32768
    return cells


def decimals() -> Cells:
    return np.round(15 + waves(np.random.default_rng(13), (32, 720, 720), 0.2), 2).astype("f4")


def noisy() -> Cells:
    """A camera's frames, whose low bits are noise."""
    cells: Cells = (2000 + 60 * waves(np.random.default_rng(14), (64, 1024, 1024), 0.4)).astype("i2")
    return cells


KINDS = {
    "indexes": Kind(indexes, (60_000,), shuffle=False),
    "packed": Kind(packed, (1, 360, 480), shuffle=True),
    "decimals": Kind(decimals, (2, 360, 360), shuffle=False),
    "noisy": Kind(noisy, (1, 512, 1024), shuffle=True),
}
