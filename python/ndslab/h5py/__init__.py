"""Makes h5py itself fast, for every package that calls it. docs/h5py.md describes it.

>>> import ndslab.h5py
>>> ndslab.h5py.accelerate()
"""

from __future__ import annotations

import operator
from typing import TypedDict

from ..errors import InvalidError
from . import _cells, _seams
from ._dataset import Settings

__all__ = ["Acceleration", "Counts", "accelerate", "counts"]

_MIN_BYTES = 256 << 10


class Counts(TypedDict):
    """How many calls ndslab took, and how many it left to h5py for each reason."""

    reads: int
    writes: int
    fallbacks: dict[str, int]


class Acceleration:
    """One call of `accelerate`. It lasts until `undo`, or the end of its `with` block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        _seams.add(settings)

    def undo(self) -> None:
        """Goes back to the latest call that still stands, or else to plain h5py."""
        _seams.remove(self._settings)

    def __enter__(self) -> Acceleration:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


def accelerate(
    min_bytes: int | None = None, *, memory: int | str | None = None, workers: int | None = None
) -> Acceleration:
    """Decodes and encodes h5py's reads and writes of `min_bytes` or more on all cores, in every thread."""
    least = _MIN_BYTES if min_bytes is None else operator.index(min_bytes)
    if least < 0:
        raise InvalidError(f"min_bytes cannot be negative, and is {least}")
    settings = Settings(least, {"memory": memory, "workers": workers})
    if memory is not None or workers is not None:
        _cells.check(settings)  # a mistake should fail here, not make each call fall back
    return Acceleration(settings)


def counts() -> Counts:
    """The totals of this process, since it began."""
    fallbacks = dict(_seams.tally)
    return {"reads": fallbacks.pop("reads", 0), "writes": fallbacks.pop("writes", 0), "fallbacks": fallbacks}
