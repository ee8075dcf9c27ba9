"""dask.array's two TileDB functions, with their signatures and their errors."""

from __future__ import annotations

import functools
import math
import os
import sys
import threading
from collections.abc import Mapping
from typing import Any

import dask.array as da
import numpy as np
from dask.array import core

from ._abi import decode
from ._array import Array
from ._dask_graph import as_graph
from ._dask_read import Chunks, read
from ._dask_store import create, destination
from ._dask_tasks import Write, as_declared, run
from ._object import Object
from ._open import open
from ._parts import Parts
from ._sparse import SparseArray
from ._write import Writer
from .errors import EncryptionKeyError, InvalidError, NoFileError, NoObjectError, UnsupportedError

_COMMON = ("timestamp", "ctx", "memory", "workers")
_SETTINGS = ("attr_name", "dim_dtype", "cell_order", "tile_order", "capacity")
_SCHEMA = (*_SETTINGS, "tile", "codec", "dtype", "fill", "origin", "dims", "attrs")

# A tile is encoded whole, and one of this size leaves room for that in the default budget.
_LARGEST_TILE = 128 << 20


def from_tiledb(
    uri: Any,
    attribute: str | None = None,
    chunks: Chunks = None,
    storage_options: Mapping[str, object] | None = None,
    **kwargs: Any,
) -> da.Array:
    """One attribute of a dense TileDB array, as it is now, as a Dask array.

    `uri` is a location, or an array that ndslab or TileDB-Py has open for reading.
    `chunks` defaults to the tiles. The keywords are `key`, `timestamp`, `ctx`, `memory` and `workers`.
    """
    _refuse_others("from_tiledb", kwargs, ("key", *_COMMON))
    if isinstance(uri, Writer) or (_is_peer(uri) and not (uri.isopen and uri.mode == "r")):
        raise InvalidError("TileDB array must be open for reading")
    if isinstance(uri, Object):
        _refuse_others("from_tiledb of an open ndslab array", {**kwargs, **(storage_options or {})}, ())
        array = uri
    elif _is_peer(uri):
        attribute = attribute or uri.view_attr
        array = open(os.fsdecode(uri.uri), **_options(uri, storage_options, kwargs))
    else:
        array = open(os.fsdecode(uri), **_options(None, storage_options, kwargs))
    if isinstance(array, SparseArray):
        raise InvalidError("Sparse TileDB arrays are not supported: use ndslab.dask.query")
    if not array._ask("layout")["history"]:
        raise InvalidError(f"{array.location} is {array.format}, not TileDB: use ndslab.dask.read")
    if not attribute and isinstance(array, Array) and array._ask("layout")["columnar"]:
        raise TypeError("keyword 'attribute' must be provided when loading a multi-attribute TileDB array")
    return read(array, chunks or None, field=attribute or None)


def to_tiledb(
    darray: da.Array,
    uri: Any,
    compute: bool = True,
    return_stored: bool = False,
    storage_options: Mapping[str, object] | None = None,
    key: str | bytes | None = None,
    **kwargs: Any,
) -> Any:
    """Stores a Dask array as a new TileDB array, or fills one of the same shape and type, in one commit.

    `uri` is a location, or an array that ndslab or TileDB-Py has open for writing.
    The tiles of a new array default to the blocks. docs/dask.md lists the keywords.
    """
    x = as_graph(darray)
    _refuse_others("to_tiledb", kwargs, (*_COMMON, *_SCHEMA, "overwrite"))
    peer = uri if _is_peer(uri) else None
    if isinstance(uri, Object) or (peer is not None and not (peer.isopen and peer.mode == "w")):
        raise InvalidError("Target TileDB array is not open and writable.")
    if isinstance(uri, Writer):
        given = {**kwargs, **(storage_options or {}), "key": key}
        return _to_writer(x, uri, compute and not return_stored, given)
    if peer is None and not isinstance(uri, str | bytes | os.PathLike):
        raise InvalidError(
            "'uri' must be string pointing to supported TileDB store location or an open, writable TileDB array."
        )
    loc, options = (
        os.fsdecode(uri if peer is None else peer.uri),
        _options(peer, storage_options, {**kwargs, "key": key}),
    )
    options["at"] = options["at"] or None  # to libtiledb, a write at time 0 is a write now
    exists = peer is not None or (not kwargs.get("overwrite") and _exists(loc, options))
    options |= {"format": "tiledb", "overwrite": kwargs.pop("overwrite", None)}
    if not exists:
        return run([_create(x, loc, kwargs, options)], compute, return_stored)
    _refuse_others("to_tiledb of an existing array", kwargs, _COMMON)
    parts = Parts(destination(loc, options), None)
    _check_fit(x, parts.shape, parts.type.dtype)
    return run([Write(x, parts)], compute, return_stored)


def _exists(loc: str, options: dict[str, Any]) -> bool:
    try:
        open(loc, **options).close()
    except (NoFileError, NoObjectError):
        return False
    except UnsupportedError:  # an empty folder, or something that creating will refuse by name
        return False
    return True


def _create(x: da.Array, loc: str, given: dict[str, Any], options: dict[str, Any]) -> Write:
    tile = given.get("tile")
    if tile is None and x.size and math.prod(x.chunksize) * x.dtype.itemsize <= _LARGEST_TILE:
        tile = x.chunksize
    settings = {name: given.get(name) for name in _SETTINGS}
    settings["attribute"], dim_type = settings.pop("attr_name"), settings.pop("dim_dtype")
    settings["dim_type"] = None if dim_type is None else np.dtype(dim_type).name
    for name in ("cell_order", "tile_order"):
        settings[name] = {"C": "row-major", "F": "col-major"}.get(str(settings[name]), settings[name])
    options = options | {"settings": settings, "origin": given.get("origin"), "dims": given.get("dims")}
    return create(x, loc, tile, given.get("codec"), given.get("attrs"), given.get("dtype"), given.get("fill"), options)


def _check_fit(x: da.Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    both_text = dtype.kind == "O" and x.dtype.kind in "OSUT"
    if x.shape != shape or not (both_text or np.can_cast(x.dtype, dtype, "equiv")):
        raise InvalidError(
            "Target TileDB array layout is not compatible with source array: "
            f"it is {dtype} of shape {shape}, and the source is {x.dtype} of shape {x.shape}"
        )


def _to_writer(x: da.Array, writer: Writer, now: bool, given: dict[str, object]) -> None:
    """A Writer's change belongs to this process, and ends with the Writer's own commit."""
    _refuse_others("to_tiledb of an ndslab.Writer", {n: v for n, v in given.items() if v is not None}, ())
    if not now:
        raise InvalidError("an ndslab.Writer cannot take compute=False or return_stored: give the array's location")
    _check_fit(x, writer.shape, writer.dtype)
    checked = core.map_blocks(as_declared, x, x.dtype, meta=x._meta)
    core.store(checked, writer, lock=threading.Lock(), scheduler="threads")  # type: ignore[arg-type]


def _refuse_others(call: str, given: Mapping[str, object], allowed: tuple[str, ...]) -> None:
    if others := [name for name in given if name not in allowed]:
        takes = f"; it takes {', '.join(allowed)}" if allowed else ""
        raise TypeError(f"{call} cannot take {', '.join(map(repr, others))}{takes}")


def _is_peer(uri: object) -> bool:
    """Whether this is TileDB-Py's array. If that has not been imported, it is not."""
    return isinstance(uri, getattr(sys.modules.get("tiledb"), "Array", ()))


def _options(peer: Any, storage_options: Mapping[str, object] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """ndslab's options for TileDB's. What is given overrides what TileDB-Py's array has, but for the key."""
    settings = _changed(storage_options) if hasattr(storage_options, "dict") else dict(storage_options or {})
    contexts = [ctx for ctx in (None if peer is None else peer.ctx, given.get("ctx")) if ctx is not None]
    keys = {_key(key) for key in (given.get("key"), getattr(peer, "key", None)) if key is not None}
    config = _ambient(use_context=not contexts and settings.keys() <= {"key"})
    if keys or "key" in settings:
        config = {name: value for name, value in config.items() if not name.startswith("sm.encryption_")}
    for ctx in contexts:
        config |= _changed(ctx.config())
    config |= settings
    if len(keys) > 1:
        raise EncryptionKeyError("two different keys were given")
    timestamp = given.get("timestamp")
    return {
        "storage_options": config,
        "key": next(iter(keys), None),
        "at": _time(peer.timestamp_range if timestamp is None and peer is not None else timestamp),
        "memory": given.get("memory"),
        "workers": given.get("workers"),
    }


def _ambient(use_context: bool) -> dict[str, object]:
    """What Dask's functions take unasked, and may hold a key or name a server: the environment and default context."""
    config: dict[str, object] = {}
    for prefix in ("sm.encryption_", "vfs.s3.", "vfs.gcs.", "vfs.azure."):
        start = "TILEDB_" + prefix.upper().replace(".", "_")
        config |= {prefix + name[len(start) :].lower(): v for name, v in os.environ.items() if name.startswith(start)}
    default_ctx = getattr(sys.modules.get("tiledb"), "default_ctx", None)
    return config | _changed(default_ctx().config()) if use_context and default_ctx else config


def _key(key: str | bytes) -> str:
    return key if isinstance(key, str) else decode(key)


def _changed(config: Any) -> dict[str, object]:
    """The settings of a tiledb.Config that are not libtiledb's defaults."""
    return {name: value for name, value in config.dict().items() if _defaults().get(name) != value}


@functools.cache
def _defaults() -> dict[str, str]:
    return dict(sys.modules["tiledb"].Config().dict())


def _time(timestamp: Any) -> Any:
    if isinstance(timestamp, tuple):
        start, timestamp = timestamp
        if start:
            raise UnsupportedError(f"a timestamp range must start at 0, not {start}: every write up to its end counts")
    return None if isinstance(timestamp, int) and timestamp == 2**64 - 1 else timestamp
