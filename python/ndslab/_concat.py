"""`ndslab.concat`."""

from __future__ import annotations

import operator
from typing import Any, Unpack

from ._abi import encode
from ._files import Files, Joined, expand
from ._object import Opened, Source, wrap
from ._options import Options, absolute, encode_options


def concat(files: Files, along: str | int, path: str = "", **options: Unpack[Options]) -> Any:
    """Joins the object at `path` of many files along an axis that they have, as a lazy `Array` or `Group`.

    Along a named dimension, the files are ordered by its coordinate, each array that
    has the dimension is joined, and the others must agree. Along an axis's number, one
    array is joined in the order given. Packing and time units that differ are reconciled.
    """
    encoded = encode_options(options, along=along if isinstance(along, str) else operator.index(along))
    joined = Joined.of(map(absolute, expand(files)))
    source = Source(encode(path), encoded, joined=joined)
    return wrap(source, Opened(joined.open, source.location, encoded))
