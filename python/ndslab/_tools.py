"""Jobs on whole arrays and trees."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_uint64
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import DTypeLike

from ._abi import Bytes, Function, ask, reporting
from ._infer import type_of_dtype
from ._object import Object
from ._options import Location, Options, destination_bytes, encode_options, location_bytes
from ._progress import Progress
from ._spec import LayoutOptions, take_layout
from .errors import BadIndexError

_copy = Function("ndslab_copy", c_char_p, c_char_p, c_char_p, POINTER(Bytes))
_concat_copy = Function("ndslab_concat_copy", c_uint64, c_char_p, c_char_p, POINTER(Bytes))
_diff = Function("ndslab_diff", c_char_p, c_char_p, c_char_p, POINTER(Bytes))
_verify = Function("ndslab_verify", c_char_p, c_char_p, POINTER(Bytes))
_consolidate = Function("ndslab_consolidate", c_char_p, c_char_p)
_vacuum = Function("ndslab_vacuum", c_char_p, c_char_p, POINTER(Bytes))


class Damage(NamedTuple):
    """Something that cannot be read. `cells` indexes a damaged chunk, and is None for other damage."""

    path: str
    cells: tuple[slice, ...] | None
    reason: str


class Report(list[Damage]):
    """The damage that `verify` found.

    `unchecked` counts the chunks that have no checksum, so that damage to them need not show.
    `doubts` lists what may or may not be damage, such as a fragment whose write may still be running.
    """

    unchecked: int
    doubts: list[Damage]


class Difference(NamedTuple):
    """One way in which two objects differ. `path` starts at the locations compared."""

    path: str
    what: str


def _damage(report: list[dict[str, Any]]) -> list[Damage]:
    return [
        Damage(d["path"], None if d["start"] is None else tuple(map(slice, d["start"], d["stop"])), d["reason"])
        for d in report
    ]


def _index_text(part: Any) -> str:
    if isinstance(part, slice):
        return ":".join("" if end is None else _index_text(end) for end in (part.start, part.stop, part.step))
    if part is Ellipsis:
        return "..."
    if not isinstance(part, int | np.integer) or isinstance(part, bool):
        raise BadIndexError(f"a copy's index is made of integers, slices and ..., not {type(part).__name__}")
    return str(operator.index(part))


def _slice_text(index: object) -> str:
    if not isinstance(index, Mapping):
        return ",".join(map(_index_text, index if isinstance(index, tuple) else (index,)))
    if any("," in name or "=" in name or name != name.strip() for name in index):
        raise BadIndexError("a copy cannot slice a dimension whose name has a comma, an equals sign or an outer space")
    return ",".join(f"{name}={_index_text(part)}" for name, part in index.items())


def _patterns(given: str | Sequence[str] | None) -> list[str] | None:
    if given is None:
        return None
    return [given] if isinstance(given, str) else list(given)


def copy(
    src: Location | Object,
    dst: Location,
    chunks: Sequence[int] | Mapping[str, int] | None = None,
    codec: str | None = None,
    dtype: DTypeLike | None = None,
    *,
    index: object = (),
    field: str | None = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    no_attrs: bool = False,
    salvage: bool = False,
    decrypt: bool = False,
    progress: Progress = None,
    **options: Unpack[LayoutOptions],
) -> list[Damage]:
    """Copies an array, or a group and all beneath it, to any format, whole or not at all.

    `src` may be what `concat` gives.
    Chunks and codec stay as they are unless given. `index` and `field` choose part
    of one array, and `no_attrs` leaves out attributes. `include` and `exclude` choose
    part of a tree, by names, paths or patterns, each of which must match something.
    `salvage` fills or leaves out what is damaged, and returns it. With
    a `key` the copy is encrypted too, unless `decrypt` is set.
    `chunks` and `index` may go by dimension, for a whole tree: {"lat": slice(0, 90)}.
    """
    if include is not None and len(include) == 0:
        raise ValueError("include names nothing; leave it out to copy everything")
    keywords = dict(options)
    by_dimension = None
    if isinstance(chunks, Mapping):
        by_dimension, chunks = {name: operator.index(length) for name, length in chunks.items()}, None
    layout = take_layout(keywords, 1, chunks, codec)
    encoded = encode_options(
        keywords,
        **layout,
        type=None if dtype is None else type_of_dtype(dtype).wire,
        slice=_slice_text(index),
        dim_chunks=by_dimension,
        field=field,
        include=_patterns(include),
        exclude=_patterns(exclude),
        no_attrs=bool(no_attrs),
        salvage=bool(salvage),
        decrypt=bool(decrypt),
    )
    with reporting(progress):
        if isinstance(src, Object):
            return _damage(ask(_concat_copy, src._live().handle, destination_bytes(dst), encoded))
        return _damage(ask(_copy, location_bytes(src), destination_bytes(dst), encoded))


def diff(
    a: Location, b: Location, rtol: float = 0, atol: float = 0, *, progress: Progress = None, **options: Unpack[Options]
) -> list[Difference]:
    """Lists how two arrays or trees of any formats differ: in members, shapes, attributes and values.

    Numbers are equal if `abs(a - b) <= atol + rtol * abs(b)`, and NaN equals NaN.
    """
    encoded = encode_options(options, rtol=float(rtol), atol=float(atol))
    with reporting(progress):
        return [Difference(**found) for found in ask(_diff, location_bytes(a), location_bytes(b), encoded)]


def verify(loc: Location, *, progress: Progress = None, **options: Unpack[Options]) -> Report:
    """Decodes an object, all beneath it and all that its links lead to, and lists what is damaged.

    The list's `unchecked` counts the chunks that have no checksum.
    """
    with reporting(progress):
        found = ask(_verify, location_bytes(loc), encode_options(options, summary=True))
    report = Report(_damage(found["damage"]))
    report.unchecked, report.doubts = found["unchecked"], _damage(found["doubts"])
    return report


def consolidate(loc: Location, *, progress: Progress = None, **options: Unpack[Options]) -> None:
    """Merges a TileDB array's fragments. `vacuum` then removes the old ones."""
    with reporting(progress):
        _consolidate(destination_bytes(loc), encode_options(options))


def vacuum(
    loc: Location, older_than: datetime.timedelta | float = datetime.timedelta(days=7), **options: Unpack[Options]
) -> list[str]:
    """Removes merged fragments, and what unfinished writes left more than `older_than` (or seconds) ago.

    It returns the names of what it removed.
    """
    seconds = older_than.total_seconds() if isinstance(older_than, datetime.timedelta) else float(older_than)
    return list(ask(_vacuum, destination_bytes(loc), encode_options(options, older_than=seconds)))
