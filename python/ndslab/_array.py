"""Dense arrays."""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._abi import Bytes, Function, encode, reporting
from ._data import receive
from ._infer import type_of_dtype
from ._object import Object, Opened
from ._progress import Progress
from ._reduce import Op, Valid, reduce
from ._rows import Rows
from ._select import select
from ._types import Cells, from_wire, has_mask
from .errors import ConvertError, InvalidError

_read_fill = Function("ndslab_read_fill", c_uint64, c_void_p, c_size_t, POINTER(Bytes))

# Iterating reads about this much at a time, and whole chunks if they are no more than 16 times that.
_ITERATION_BYTES = 16 << 20


class Array(Object, kind=1):
    """A dense array in a file. Indexing it reads the selected cells into a NumPy array.

    An index is any that NumPy takes: integers, slices, `...`, None, integer lists and
    boolean masks. A name selects one field. Threads may share an Array.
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
        opened = self._live()
        if type(index) is int or type(index) is np.int64:
            cells = (opened.answers.get("rows") or self._new_rows(opened)).one(int(index))
        elif isinstance(index, str):
            with self.field(index) as field:
                return field[()]
        elif index is Ellipsis:
            cells = None
        else:
            cells = (opened.answers.get("rows") or self._new_rows(opened)).read(index)
        return select(opened, index) if cells is None else cells

    def _new_rows(self, opened: Opened) -> Rows:
        rows: Rows = opened.answers.setdefault("rows", Rows(opened, self._source.committed))
        return rows

    @property
    def oindex(self) -> OuterIndex:
        """Indexing in which each list or mask chooses along its own axes: `a.oindex[rows, cols]` is a table."""
        return OuterIndex(self)

    def read(
        self,
        index: object = ...,
        dtype: DTypeLike | None = None,
        *,
        out: Cells | None = None,
        progress: Progress = None,
    ) -> Any:
        """As `array[index]`, converting to `dtype` on the way. A value that does not fit is an error.

        With `out`, an array of the selection's shape, the values go there, converted to its dtype.
        """
        opened = self._live()
        type = opened.type if dtype is None else type_of_dtype(dtype, opened.type.nullable)
        if out is not None:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out must be a NumPy array, not {out.__class__.__name__}")
            masks = type.nullable and has_mask(out)
            if dtype is not None and out.dtype != type.dtype.base:
                raise InvalidError(f"out has dtype {out.dtype}, not the {type.dtype} that was asked for")
            if out.dtype != type.dtype.base or masks != type.nullable:
                type = type_of_dtype((out.dtype, type.dtype.shape) if type.dtype.shape else out.dtype, masks)
        with reporting(progress):
            return select(opened, index, None if type is opened.type else type, out)

    def reduce(
        self,
        op: Op,
        axis: int | Sequence[int] | None = None,
        *,
        index: object = ...,
        bin: Sequence[int] | None = None,
        valid: Valid | None = None,
        progress: Progress = None,
    ) -> Any:
        """The "sum", "mean", "std", "min", "max" or "count" of `array[index]`, which is never held whole.

        `axis` says which axes to reduce, and `bin` how many neighbours on each axis become one
        cell; with neither, all cells do. NaNs, nulls and values outside `valid`, a range that
        includes both its ends, are left out. Sums of integers are exact, or an error.
        """
        with reporting(progress):
            return reduce(self._live(), op, axis, index, bin, valid)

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


class OuterIndex:
    """An array's `oindex`."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, index: object) -> Any:
        return select(self._array._live(), index, outer=True)
