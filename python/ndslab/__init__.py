"""Read, write, convert and query large arrays in HDF5, TileDB and Zarr, on every core.

>>> import ndslab
>>> ndslab.save("scan.h5/entry/data", [[1, 2], [3, 4]])
>>> ndslab.open("scan.h5/entry/data")[1]
array([3, 4])
"""

from __future__ import annotations

import importlib
from typing import Any

from . import errors
from ._array import Array
from ._attrs import Attributes
from ._concat import append_concat, concat, virtual_concat
from ._group import Group, Link, NamedType
from ._library import get_include, get_library
from ._object import Object
from ._open import open
from ._sparse import SparseArray, delete
from ._stack import Stack, stack
from ._tools import Damage, Difference, consolidate, copy, diff, vacuum, verify
from ._transaction import Transaction, transaction
from ._write import Writer, create, edit, move, remove, remove_attrs, save, set_attrs
from .errors import Error

__version__ = "0.1.0"

__all__ = [
    "Array",
    "Attributes",
    "Damage",
    "Difference",
    "Error",
    "Group",
    "Link",
    "NamedType",
    "Object",
    "SparseArray",
    "Stack",
    "Transaction",
    "Writer",
    "append_concat",
    "concat",
    "consolidate",
    "copy",
    "create",
    "delete",
    "diff",
    "edit",
    "errors",
    "get_include",
    "get_library",
    "move",
    "open",
    "remove",
    "remove_attrs",
    "save",
    "set_attrs",
    "stack",
    "transaction",
    "vacuum",
    "verify",
    "virtual_concat",
]

# Names whose modules need more than NumPy, and so are imported at first use.
_LAZY = {
    "aggregate": "_arrow",
    "collective": "_collective",
    "dask": "dask",
    "ingest": "_arrow",
    "matrix": "_matrix",
    "query": "_arrow",
    "scan_arrow": "_scan_arrow",
    "scan_polars": "_scan_polars",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'ndslab' has no attribute {name!r}")
    module = importlib.import_module(f".{_LAZY[name]}", __name__)
    return module if _LAZY[name] == name else getattr(module, name)
