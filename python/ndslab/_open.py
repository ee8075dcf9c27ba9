"""`ndslab.open`."""

from __future__ import annotations

from typing import Any, Unpack

from ._array import Array
from ._matlab import decoded
from ._object import Source, wrap
from ._options import Location, Options, absolute, encode_options, location_bytes
from .errors import Error, InvalidError

_MODES = ("r", "r+", "w", "w-", "x", "a")  # h5py's second argument


def open(loc: Location, field: str | None = None, **options: Unpack[Options]) -> Any:
    """Opens an `Array`, `Group`, `SparseArray` or `NamedType` for reading.

    `loc` is a path or URL that may go on inside the container, such as
    "scan.h5/entry/data", or else an open file or an fsspec mapper.
    `field` picks one member of a record, or one TileDB attribute.
    With `decode`, a variable of a MATLAB v7.3 file comes back as its value.
    """
    source = Source(absolute(location_bytes(loc)), encode_options(options))
    try:
        found = wrap(source, source.open())
    except FileNotFoundError as error:
        if field in _MODES:
            error.add_note(_no_mode(field))
        raise
    if field is None:
        return decoded(source, found)
    with found:
        if isinstance(found, Array):
            try:
                return found.field(field)
            except Error:
                if field not in _MODES or found.dtype.names:
                    raise
        if field in _MODES:
            raise InvalidError(_no_mode(field))
        raise InvalidError(f"{found.location} is not a dense array, so it has no field {field!r}")


def _no_mode(mode: str) -> str:
    return (
        f"ndslab.open takes no mode such as {mode!r}, since it only reads: call ndslab.open(path). "
        "To write, use ndslab.save, ndslab.edit or ndslab.transaction"
    )
