"""`ndslab.stack`."""

from __future__ import annotations

import ctypes
import dataclasses
import os
import time
from collections.abc import Iterable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int64, c_size_t, c_uint64, c_void_p
from typing import Literal, TypeAlias, Unpack

from numpy.typing import DTypeLike

from ._abi import Bytes, Function, Handle, encode, release, reporting
from ._data import receive
from ._infer import type_of_dtype
from ._object import Opened
from ._options import Location, Options, encode_options, lengths, location_bytes
from ._progress import Progress
from ._types import Cells

ImageShape: TypeAlias = Sequence[int] | Literal["first", "max"] | None


class _BadFile(ctypes.Structure):
    _fields_ = (("index", c_size_t), ("reason", c_char_p))


class _Report(ctypes.Structure):
    _fields_ = (("bytes", c_int64), ("seconds", c_double), ("bad", POINTER(_BadFile)), ("bad_count", c_size_t))


_stack_open = Function("ndslab_stack_open", POINTER(c_char_p), c_size_t, c_char_p, c_char_p, POINTER(Handle), c_void_p)
_stack_read = Function("ndslab_stack_read", c_uint64, c_void_p, c_size_t, POINTER(Bytes), POINTER(_Report))


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Stack:
    """What `stack` read."""

    data: Cells
    """The arrays, one file after another along the first axis."""
    bad: dict[int, str]
    """Why each skipped file was skipped, by its index from 0. Its slot is zero."""
    nbytes: int
    """The bytes read."""
    seconds: float

    def __repr__(self) -> str:
        return f"<ndslab.Stack shape={self.data.shape} dtype={self.data.dtype} bad={list(self.bad)}>"


def file_names(files: Location | Iterable[Location]) -> list[bytes]:
    return [location_bytes(file) for file in ([files] if isinstance(files, str | bytes | os.PathLike) else files)]


def stack_spec(shape: ImageShape, dtype: DTypeLike | None, skip_bad: bool) -> dict[str, object]:
    """How to stack, in the form of the library's options."""
    return {
        "shape": shape if shape is None or isinstance(shape, str) else lengths(shape),
        "type": None if dtype is None else type_of_dtype(dtype).wire,
        "skip_bad": bool(skip_bad),
    }


def plan_stack(names: Sequence[bytes], path: str, options: bytes | None) -> Opened:
    """Finds the shape and type of a stack, without reading its cells."""
    listed = (c_char_p * len(names))(*names)
    return Opened(lambda handle: _stack_open(listed, len(names), encode(path), options, handle, None))


def read_stack(plan: Opened, start: float) -> Stack:
    """Reads and closes a plan, which was begun at a time of `time.perf_counter`."""
    report = _Report()
    try:
        data = receive(_stack_read, (plan.handle,), plan.shape, plan.type, report)
        bad = {f.index: f.reason.decode("utf-8", "backslashreplace") for f in report.bad[: report.bad_count]}
    finally:
        release("ndslab_free_stack_report", ctypes.byref(report))
        plan.handle.close()
    return Stack(data, bad, report.bytes, time.perf_counter() - start)


def stack(
    files: Location | Iterable[Location],
    path: str,
    shape: ImageShape = None,
    dtype: DTypeLike | None = None,
    skip_bad: bool = False,
    *,
    progress: Progress = None,
    **options: Unpack[Options],
) -> Stack:
    """Reads the array at `path` of each file into one array, on every core.

    Each image is cropped or padded about its centre to `shape`: (rows, cols),
    "first" for the first readable file's, or "max" for the largest. With
    `skip_bad`, a file that cannot be read leaves zeros and is listed in `bad`.
    """
    start = time.perf_counter()
    with reporting(progress):
        encoded = encode_options(options, **stack_spec(shape, dtype, skip_bad))
        return read_stack(plan_stack(file_names(files), path, encoded), start)
