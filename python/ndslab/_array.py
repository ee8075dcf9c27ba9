"""Dense arrays."""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._abi import Bytes, Function, encode, reporting
from ._data import receive
from ._index import Selection
from ._infer import type_of_dtype
from ._object import Object, Opened
from ._progress import Progress
from ._types import Cells, Type, from_wire
from .errors import ConvertError

_RESULT = (c_void_p, c_size_t, POINTER(Bytes))
_read = Function("ndslab_read", c_uint64, c_char_p, c_char_p, *_RESULT)
_take = Function("ndslab_take", c_uint64, c_char_p, c_int, c_void_p, c_size_t, c_char_p, *_RESULT)
_read_fill = Function("ndslab_read_fill", c_uint64, *_RESULT)

# Iterating reads about this much at a time, and whole chunks if they are no more than 16 times that.
_ITERATION_BYTES = 16 << 20


class Array(Object, kind=1):
    """A dense array in a file. Indexing it reads the selected cells into a NumPy array.

    An index has integers, slices with any step, `...`, None, and on one axis an
    integer list or a boolean mask. A name selects one field. Threads may share an Array.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        return self._live().shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the values, in native byte order."""
        return self._live().type.dtype

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        """The type in the byte order of the file."""
        return from_wire(self._ask("layout")["stored_type"]).dtype

    @property
    def nullable(self) -> bool:
        """Whether cells may be null. Reads then give masked arrays."""
        return self._live().type.nullable

    @property
    def null(self) -> bool:
        """Whether this is an HDF5 dataset with a type but no cells at all. Its shape is (0,)."""
        return bool(self._ask("layout")["null"])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the whole array in memory."""
        return self.size * self.dtype.itemsize

    @property
    def stored_size(self) -> int | None:
        """The bytes that the cells take in storage, if the format can tell."""
        size: int = self._ask("stored_size")
        return size if size >= 0 else None

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """The unit of compression, or None if the cells lie in one run."""
        return self._axes("chunks")

    @property
    def shards(self) -> tuple[int, ...] | None:
        """The unit of storage, if several chunks share one."""
        return self._axes("shards")

    @property
    def origin(self) -> tuple[int, ...]:
        """The coordinates of index 0: the low corner of a TileDB domain, or zeros."""
        return self._axes("origin") or (0,) * self.ndim

    @property
    def maxshape(self) -> tuple[int | None, ...]:
        """The shape that the array may grow to, with None for an axis that has no bound."""
        return tuple(None if most < 0 else most for most in self._axes("maxshape") or ())

    @property
    def dims(self) -> tuple[str, ...] | None:
        """The names of the axes, if it has them."""
        return self._axes("dims")

    def _axes(self, name: str) -> tuple[Any, ...] | None:
        return tuple(self._ask("layout")[name] or ()) or None

    @property
    def codec(self) -> str:
        """The codec chain in writing order, such as "shuffle,gzip:4"."""
        return str(self._ask("layout")["codec"])

    @property
    def fill(self) -> Any:
        """The value of cells that were never written."""
        opened = self._live()
        return receive(_read_fill, (opened.handle,), (), opened.type)[()]

    @property
    def version(self) -> str:
        """Text that differs whenever the cells may. It is empty if the format cannot tell."""
        return str(self._ask("version"))

    def field(self, name: str) -> Array:
        """One member of a record, or one TileDB attribute, as an array. It reads nothing."""
        field: Array = self._step("field", encode(name))
        return field

    def __getitem__(self, index: object) -> Any:
        if isinstance(index, str):
            with self.field(index) as field:
                return field[()]
        opened = self._live()
        return _select(opened, index, opened.type, None)

    def read(self, index: object = ..., dtype: DTypeLike | None = None, *, progress: Progress = None) -> Any:
        """As `array[index]`, converting to `dtype` on the way. A value that does not fit is an error."""
        opened = self._live()
        type = opened.type if dtype is None else type_of_dtype(dtype, opened.type.nullable)
        with reporting(progress):
            return _select(opened, index, type, None if dtype is None else type.text)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Cells:
        if copy is False:
            raise ValueError("an ndslab.Array cannot become a NumPy array without a copy")
        numeric = dtype is not None and {self.dtype.kind, np.dtype(dtype).kind} <= set("iuf")
        values = self.read(dtype=dtype if numeric and np.can_cast(self.dtype, dtype, "same_kind") else None)  # type: ignore[arg-type]
        if self.nullable and np.ma.flatten_mask(np.ma.getmaskarray(values)).any():
            raise ConvertError(f"{self.location} has nulls, which np.asarray would drop: use array[...] for the mask")
        return np.asarray(values, dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar array has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return not self._closed

    def __iter__(self) -> Iterator[Any]:
        length = len(self)
        rows = max(_ITERATION_BYTES * length // max(self.nbytes, 1), 1)
        chunk = (self.chunks or (1,))[0]
        if chunk <= 16 * rows:
            rows += -rows % chunk
        for start in range(0, length, rows):
            yield from self[start : start + rows]

    def __dask_tokenize__(self) -> str:
        return self._token(self.version or uuid.uuid4().hex)

    def _summary(self) -> str:
        chunks = f" chunks={self.chunks}" if self.chunks else ""
        return f" shape={self.shape} dtype={self.dtype}{chunks} codec={self.codec!r}"


def _select(opened: Opened, index: object, type: Type, type_text: bytes | None) -> Any:
    selection = Selection(index, opened.shape)
    picks = selection.picks
    if picks is None:
        values = receive(_read, (opened.handle, selection.packed(), type_text), selection.shape, type)
        return values[()] if selection.scalar else values
    args = (opened.handle, selection.packed(), selection.axis, picks.ctypes.data, picks.size, type_text)
    return selection.to_numpy_order(receive(_take, args, selection.shape, type))
