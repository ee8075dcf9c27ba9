"""Dask arrays to and from HDF5, TileDB and Zarr, on threads or on a cluster. docs/dask.md is the manual."""

from ._dask_query import query
from ._dask_read import read, stack
from ._dask_store import store
from ._dask_tiledb import from_tiledb, to_tiledb

__all__ = ["from_tiledb", "query", "read", "stack", "store", "to_tiledb"]
