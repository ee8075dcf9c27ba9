"""NumPy's indexing, as a range for each axis and at most one list of indexes."""

from __future__ import annotations

import operator
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import BadIndexError

_PACK = [struct.Struct(f"{3 * rank}q").pack for rank in range(65)]


class Selection:
    """What an index selects from a shape.

    `ranges` holds start, count and step for each axis. `shape` is that of the
    cells in the array's order of axes, with those of integers dropped and those
    of None added. `picks` lists the indexes on `axis`, if there is such a list.
    That is for writes: reads with lists go by a `Lookup`.
    """

    __slots__ = ("_moved", "axis", "picks", "ranges", "scalar", "shape")

    def __init__(self, index: object, shape: tuple[int, ...]) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        ranges: list[int] = []
        result: list[int] = []
        self.ranges, self.shape = ranges, result
        self.picks: NDArray[np.int64] | None = None
        axis, rank, ellipsis = 0, len(shape), False
        for place, part in enumerate(parts):
            if part is None:
                result.append(1)
            elif part is Ellipsis:
                if ellipsis:
                    raise BadIndexError("an index can only have a single ellipsis ('...')")
                ellipsis = True
                stop = rank
                for later in parts[place + 1 :]:
                    stop -= later is not None
                for length in shape[axis : max(stop, 0)]:
                    ranges += (0, length, 1)
                    result.append(length)
                    axis += 1
            elif axis == rank:
                raise BadIndexError(f"too many indices for an array of shape {shape}")
            else:
                length = shape[axis]
                if type(part) is slice:
                    start, stop, step = part.indices(length)
                    count = stop - start if step == 1 and stop >= start else len(range(start, stop, step))
                    ranges += (start, count, step) if count > 1 else (start if count else 0, count, 1)
                    result.append(count)
                elif type(part) is int or is_integer(part):
                    start = operator.index(part)
                    if not -length <= start < length:
                        raise _outside(start, axis, length)
                    ranges += (start % length, 1, 1)
                else:
                    self._pick(parts, place, axis, length)
                axis += 1
        for length in shape[axis:]:
            ranges += (0, length, 1)
            result.append(length)
        self.scalar = not (result or ellipsis)

    def _pick(self, parts: tuple[Any, ...], place: int, axis: int, length: int) -> None:
        if self.picks is not None:
            raise BadIndexError("in a write, only one axis may have a list or a mask")
        picks = _indexes(parts[place], axis, length)
        self.axis, self.picks = axis, picks.ravel()
        # NumPy puts the list's axes first if anything stands between it and an integer.
        fancy = [i for i, p in enumerate(parts) if not (p is None or p is Ellipsis or type(p) is slice)]
        at = len(self.shape)
        here = range(at, at + picks.ndim)
        self._moved = (here, range(picks.ndim) if fancy[-1] - fancy[0] >= len(fancy) else here)
        self.ranges += (0, length, 1)
        self.shape += picks.shape

    def packed(self) -> bytes:
        """The ranges as an array of ndslab_range."""
        return _PACK[len(self.ranges) // 3](*self.ranges)

    def numpy_shape(self) -> list[int]:
        source, destination = self._moved
        rest = self.shape[: source.start] + self.shape[source.stop :]
        return rest[: destination.start] + self.shape[source.start : source.stop] + rest[destination.start :]

    def from_numpy_order(self, cells: NDArray[Any]) -> NDArray[Any]:
        source, destination = self._moved
        return np.moveaxis(cells, destination, source)


def is_integer(part: object) -> bool:
    if isinstance(part, np.ndarray):
        return part.ndim == 0 and part.dtype.kind in "iu"
    return hasattr(part, "__index__") and not isinstance(part, bool | np.bool_) and not np.ndim(part)  # type: ignore[arg-type]


def _indexes(part: object, axis: int, length: int) -> NDArray[np.int64]:
    picks = np.asarray(part)
    if picks.dtype == bool:
        if picks.shape != (length,):
            raise BadIndexError(f"a mask for axis {axis} must have shape ({length},), not {picks.shape}")
        return np.flatnonzero(picks).astype(np.int64, copy=False)
    if picks.dtype.kind not in "iu" and (picks.size or isinstance(part, np.ndarray)):
        raise BadIndexError(
            f"an index is made of integers, slices, ..., None and one integer list or mask, not {type(part).__name__}"
        )
    return checked_indexes(picks, axis, length)


def checked_indexes(picks: NDArray[Any], axis: int, length: int) -> NDArray[np.int64]:
    """Some indexes, counted from the start of their axis. The result may be `picks` itself."""
    extremes = (int(picks.min()), int(picks.max())) if picks.size else ()
    for extreme in extremes:
        if not -length <= extreme < length:
            raise _outside(extreme, axis, length)
    picks = np.require(picks, np.int64, ["C", "A"]) if picks.ndim else picks.astype(np.int64)
    return np.where(picks < 0, picks + length, picks) if extremes and extremes[0] < 0 else picks


def _outside(index: int, axis: int, length: int) -> BadIndexError:
    return BadIndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
