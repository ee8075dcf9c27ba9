"""`ndslab.open`."""

from __future__ import annotations

from typing import Any, Unpack

from ._array import Array
from ._object import Source, wrap
from ._options import Location, Options, absolute, encode_options, location_bytes
from .errors import InvalidError


def open(loc: Location, field: str | None = None, **options: Unpack[Options]) -> Any:
    """Opens an `Array`, `Group`, `SparseArray` or `NamedType` for reading.

    `loc` is a path or URL that may go on inside the container, such as
    "scan.h5/entry/data". `field` picks one member of a record, or one TileDB attribute.
    """
    source = Source(absolute(location_bytes(loc)), encode_options(options))
    found = wrap(source, source.open())
    if field is None:
        return found
    with found:
        if not isinstance(found, Array):
            raise InvalidError(f"{found.location} is not a dense array, so it has no field {field!r}")
        return found.field(field)
