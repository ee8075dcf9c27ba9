"""`ndslab.concat`, and the writes of a join that are no copy."""

from __future__ import annotations

import operator
from ctypes import POINTER, c_char_p, c_size_t
from typing import Any, Unpack

from ._abi import Function, encode
from ._files import Files, Joined, expand, listed
from ._object import Opened, Source, wrap
from ._options import Location, Options, absolute, destination_bytes, encode_options

_WRITE = POINTER(c_char_p), c_size_t, c_char_p, c_char_p, c_char_p
_append = Function("ndslab_concat_append", *_WRITE)
_virtual = Function("ndslab_concat_virtual", *_WRITE)


def _options(along: str | int, options: Options) -> bytes | None:
    return encode_options(options, along=along if isinstance(along, str) else operator.index(along))


def concat(files: Files, along: str | int, path: str = "", **options: Unpack[Options]) -> Any:
    """Joins the object at `path` of many files along an axis that they have, as a lazy `Array` or `Group`.

    Along a named dimension, the files are ordered by its coordinate, each array that
    has the dimension is joined, and the others must agree. Along an axis's number, one
    array is joined in the order given. Packing and time units that differ are reconciled.
    """
    encoded = _options(along, options)
    joined = Joined.of(map(absolute, expand(files)))
    source = Source(encode(path), encoded, joined=joined)
    return wrap(source, Opened(joined.open, source.location, encoded))


def append_concat(files: Files, dst: Location, along: str | int, path: str = "", **options: Unpack[Options]) -> None:
    """Adds files to the end of an earlier copy of a `concat`. It refuses what that holds already."""
    _append(*listed(expand(files)), encode(path), destination_bytes(dst), _options(along, options))


def virtual_concat(files: Files, dst: Location, along: str | int, path: str = "", **options: Unpack[Options]) -> None:
    """Writes a `concat` of HDF5 or netCDF-4 files as virtual datasets, which take their cells from the files."""
    _virtual(*listed(expand(files)), encode(path), destination_bytes(dst), _options(along, options))
