"""Sparse arrays."""

from __future__ import annotations

from ._object import Object


class SparseArray(Object, kind=4):
    """A sparse TileDB array. `details` describes its dimensions and attributes."""
