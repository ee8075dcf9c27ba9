"""`ndslab.stack`."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import time
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Literal, TypeAlias, Unpack, overload

from numpy.typing import DTypeLike

from ._abi import Bytes, Function, Handle, ask, decode, encode, release, reporting
from ._attrs import Attr, Attributes, _value
from ._data import allocate
from ._files import Files, expand, listed
from ._infer import type_of_dtype
from ._object import Opened
from ._options import Options, encode_options, lengths
from ._progress import Progress
from ._tools import _index_text
from ._types import Cells

ImageShape: TypeAlias = Sequence[int] | Literal["first", "max"] | None


class _BadFile(ctypes.Structure):
    _fields_ = (("index", c_size_t), ("reason", c_char_p))


class _Report(ctypes.Structure):
    _fields_ = (("bytes", c_int64), ("seconds", c_double), ("bad", POINTER(_BadFile)), ("bad_count", c_size_t))


class _Part(ctypes.Structure):
    _fields_ = (
        ("stack", c_uint64),
        ("cells", c_void_p),
        ("size", c_size_t),
        ("heap", POINTER(Bytes)),
        ("report", POINTER(_Report)),
    )


_stack_open = Function("ndslab_stack_open", POINTER(c_char_p), c_size_t, c_char_p, c_char_p, POINTER(Handle), c_void_p)
_stack_read_all = Function("ndslab_stack_read_all", POINTER(_Part), c_size_t)
_stack_attrs = Function("ndslab_stack_attrs", c_uint64, POINTER(POINTER(Attr)), POINTER(c_size_t))
_stack_describe = Function("ndslab_stack_describe", c_uint64, POINTER(Bytes))


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Stack:
    """What `stack` read."""

    data: Cells
    """The arrays, one file after another along the first axis."""
    bad: dict[int, str]
    """Why each skipped file was skipped, by its index from 0. Its slot is zero, or the missing value."""
    nbytes: int
    """The bytes read."""
    seconds: float
    files: list[str]
    """The file of each slot."""
    dims: tuple[str, ...] | None
    """The names of the axes, if the files name theirs."""
    attrs: Attributes
    """Those that all files share, such as the packing of `data`."""

    def __repr__(self) -> str:
        return f"<ndslab.Stack shape={self.data.shape} dtype={self.data.dtype} bad={list(self.bad)}>"


def stack_spec(
    shape: ImageShape, dtype: DTypeLike | None, index: object, centre: Sequence[int] | None
) -> dict[str, object]:
    """What to take of each file, in the form of the library's options."""
    return {
        "index": ",".join(map(_index_text, index if isinstance(index, tuple) else (index,))),
        "shape": shape if shape is None or isinstance(shape, str) else lengths(shape),
        "centre": None if centre is None else lengths(centre),
        "type": None if dtype is None else type_of_dtype(dtype).wire,
    }


def plan_stack(names: Sequence[bytes], path: str, options: bytes | None) -> Opened:
    """Finds the shape and type of a stack, without reading its cells."""
    return Opened(lambda handle: _stack_open(*listed(names), encode(path), options, handle, None))


def describe(plan: Opened) -> dict[str, Any]:
    found: dict[str, Any] = ask(_stack_describe, plan.handle)
    return found


def _attrs(plan: Opened) -> Attributes:
    attrs, count = POINTER(Attr)(), c_size_t()
    _stack_attrs(plan.handle, attrs, count)
    try:
        return Attributes({decode(attr.name): _value(attr) for attr in attrs[: count.value]})
    finally:
        release("ndslab_free_attrs", attrs, count)


class _Reading:
    """The memory that one plan is read into."""

    def __init__(self, plan: Opened, cleanup: contextlib.ExitStack) -> None:
        self._plan, self._raw, self._heap, self._report = plan, allocate(plan.shape, plan.type), Bytes(), _Report()
        cleanup.callback(plan.handle.close)
        cleanup.callback(release, "ndslab_free_stack_report", ctypes.byref(self._report))
        self.part = _Part(
            plan.handle.value, self._raw.ctypes.data, self._raw.nbytes, None, ctypes.pointer(self._report)
        )
        if not plan.type.plain:
            self.part.heap = ctypes.pointer(self._heap)

    def result(self, start: float) -> Stack:
        data, report, found = self._raw, self._report, describe(self._plan)
        if not self._plan.type.plain:
            with self._heap as heap:
                data = self._plan.type.values(data, heap)
        bad = {f.index: f.reason.decode("utf-8", "backslashreplace") for f in report.bad[: report.bad_count]}
        dims = tuple(found["dims"]) if found["dims"] else None
        return Stack(data, bad, report.bytes, time.perf_counter() - start, found["files"], dims, _attrs(self._plan))


def read_stacks(plans: Sequence[Opened], start: float) -> list[Stack]:
    """Reads and closes plans of the same files, which were begun at a time of `time.perf_counter`."""
    with contextlib.ExitStack() as cleanup:
        readings = [_Reading(plan, cleanup) for plan in plans]
        _stack_read_all((_Part * len(plans))(*(reading.part for reading in readings)), len(plans))
        return [reading.result(start) for reading in readings]


@overload
def stack(
    files: Files,
    path: str,
    shape: ImageShape = None,
    dtype: DTypeLike | None = None,
    skip_bad: bool = False,
    *,
    index: object = (),
    centre: Sequence[int] | None = None,
    progress: Progress = None,
    **options: Unpack[Options],
) -> Stack: ...


@overload
def stack(
    files: Files,
    path: list[str] | tuple[str, ...],
    shape: ImageShape = None,
    dtype: DTypeLike | None = None,
    skip_bad: bool = False,
    *,
    index: object = (),
    centre: Sequence[int] | None = None,
    progress: Progress = None,
    **options: Unpack[Options],
) -> dict[str, Stack]: ...


def stack(
    files: Files,
    path: str | Sequence[str],
    shape: ImageShape = None,
    dtype: DTypeLike | None = None,
    skip_bad: bool = False,
    *,
    index: object = (),
    centre: Sequence[int] | None = None,
    progress: Progress = None,
    **options: Unpack[Options],
) -> Stack | dict[str, Stack]:
    """Reads the array at `path` of each file, or its cells at `index`, into one array, on every core.

    Each image is cropped or padded about its `centre` to `shape`: (rows, cols),
    "first" for the first readable file's, or "max" for the largest. With
    `skip_bad`, a file that cannot be read leaves padding and is listed in `bad`.
    `decode` unpacks the cells into floats, with NaN for those that are missing.

    A list of paths gives a stack for each, in one pass over the files. Then
    `index`, `shape`, `centre` and `dtype` are for the first.
    """
    start, paths = time.perf_counter(), [path] if isinstance(path, str) else list(path)
    if not paths:
        raise ValueError("there are no paths to stack")
    with reporting(progress):
        names, shared = expand(files), {"skip_bad": bool(skip_bad)}
        first = encode_options(options, **stack_spec(shape, dtype, index, centre), **shared)
        plans = [plan_stack(names, paths[0], first)]
        plans += [plan_stack(names, other, encode_options(options, **shared)) for other in paths[1:]]
        stacks = read_stacks(plans, start)
    return stacks[0] if isinstance(path, str) else dict(zip(paths, stacks, strict=True))
