"""Keeps files as small as h5py's, by letting libhdf5 encode a chunk of each dataset now and then."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from h5py import h5d

from ._dataset import Declined, Stored

# A trial holds for so many chunks, among which one that libhdf5 encodes costs little.
_TRUSTED = 64
# Past this ratio, a few matches that our quicker search misses can be a large share of a chunk.
_TINY = 16
# The first cells need no trial, since a few percent of so many bytes is less than a dataset's metadata.
_UNTRIED = 16 << 10
_MOST_DATASETS = 4096


@dataclasses.dataclass
class _Verdict:
    small: bool
    left: int  # the bytes of cells for which it still holds


# By the datasets' hashes, since programs often open one anew for each write. h5py's lock guards it.
_verdicts: dict[int, _Verdict] = {}


def _chunk_bytes(stored: Stored) -> int:
    return math.prod(stored.chunks) * stored.dtype.itemsize


def is_due(dataset: h5d.DatasetID, size: int, *, new: bool) -> bool:
    """Whether a write of so many bytes needs a trial. It declines if one that failed still holds."""
    key = hash(dataset)
    if new or key not in _verdicts:
        if len(_verdicts) >= _MOST_DATASETS:
            _verdicts.clear()
        _verdicts[key] = _Verdict(True, _UNTRIED)
    verdict = _verdicts[key]
    if verdict.left <= size:
        return True
    verdict.left -= size
    if not verdict.small:
        raise Declined("size")
    return False


def is_tiny(stored: Stored, sizes: list[int]) -> bool:
    """Whether chunks have shrunk so much that they need a trial of their own."""
    return sum(sizes) * _TINY < len(sizes) * _chunk_bytes(stored)


def typical(sizes: list[int]) -> int:
    """The chunk to try: half of all bytes are in smaller ones. The largest may be just where the encoder saved time."""
    order = np.argsort(sizes, kind="stable")
    below = np.cumsum(np.take(sizes, order))
    return int(order[np.searchsorted(below, below[-1] / 2)])


def judge(dataset: h5d.DatasetID, stored: Stored, ours: int, theirs: int) -> None:
    """Notes the sizes of one chunk, and declines if libhdf5 did much better."""
    small = ours <= 1.05 * theirs
    _verdicts[hash(dataset)] = _Verdict(small, _TRUSTED * _chunk_bytes(stored))
    if not small:
        raise Declined("size")
