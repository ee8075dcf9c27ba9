"""Many MPI ranks writing one HDF5 file."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from collections.abc import Iterator, Mapping
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from ._abi import Function, Handle, encode, to_json
from ._attrs import Attr, AttrList
from ._options import Location, WriteOptions, encode_options, location_bytes
from ._spec import Layout, Lengths
from ._write import SAVE, Change, save_args
from .errors import Error

_Exchange = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(c_int64), c_void_p, POINTER(c_int64))


class _Comm(ctypes.Structure):
    """An ndslab_comm over an mpi4py communicator."""

    _fields_ = (("rank", c_int), ("size", c_int), ("exchange", _Exchange), ("user", c_void_p))

    def __init__(self, comm: Any) -> None:
        def message(address: int, sizes: list[int]) -> list[object]:
            starts = [0, *itertools.accumulate(sizes)]
            return [np.asarray((ctypes.c_uint8 * starts.pop()).from_address(address)), (sizes, starts)]

        def exchange(_user: int, send: int, sending: Any, receive: int, coming: Any) -> int:
            try:
                comm.Alltoallv(message(send, sending[:size]), message(receive, coming[:size]))
            except BaseException:  # it cannot pass through the library, which reports the failure
                return 1
            return 0

        size = comm.Get_size()
        super().__init__(comm.Get_rank(), size, _Exchange(exchange), None)


_open = Function("ndslab_collective_open", c_char_p, POINTER(_Comm), c_char_p, POINTER(Handle))
_write = Function("ndslab_collective_write", c_uint64, c_char_p, c_int, *SAVE)
_set_attrs = Function("ndslab_collective_set_attrs", c_uint64, c_char_p, POINTER(Attr), c_size_t)
_group = Function("ndslab_collective_group", c_uint64, c_char_p)
_commit = Function("ndslab_collective_commit", c_uint64)
_abort = Function("ndslab_collective_abort", c_uint64, c_char_p)


class Collective(Change):
    """One file that all ranks write. Every rank makes every call, in the same order."""

    _failure: BaseException | None = None

    def __init__(self, loc: Location, comm: Any, append: bool, options: WriteOptions) -> None:
        self._comm = _Comm(comm)
        try:
            arguments = location_bytes(loc), self._comm, encode_options(options, append=bool(append))
        except Exception as error:  # the library refuses an unknown option on every rank
            with contextlib.suppress(Error):
                _open(None, self._comm, to_json({repr(error): None}), Handle())
            raise
        super().__init__(_open, *arguments)

    @contextlib.contextmanager
    def _together(self) -> Iterator[Handle]:
        """Tells the other ranks of a failure that they would otherwise wait on."""
        handle = self._live()
        try:
            yield handle
        except BaseException as error:
            self._failure = error
            self.abort(error)
            raise

    def write(
        self,
        path: str,
        data: object,
        chunks: Lengths | None = None,
        codec: str | None = None,
        dtype: DTypeLike | None = None,
        root: int | None = None,
        *,
        attrs: Mapping[str, object] | None = None,
        fill: object = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Makes an array of all ranks' rows, joined along the first axis in rank order.

        A rank with no rows may pass None or []. With `root`, that rank's data is the
        whole array, and the others' is not looked at. `attrs`, `fill` and `dims` are
        those of `root`, or else of rank 0.
        """
        with self._together() as handle:
            if root is not None and not 0 <= root < self._comm.size:
                raise ValueError(f"root is {root}, and there are {self._comm.size} ranks")
            absent = root != self._comm.rank if root is not None else isinstance(data, list | tuple) and not data
            absent = absent or data is None
            cells, *rest = save_args(
                np.empty(0, dtype) if absent else data, chunks, codec, attrs, dtype, fill, dict(layout)
            )
            _write(handle, encode(path), -1 if root is None else root, None if absent else cells, *rest)

    def set_attrs(self, path: str, attrs: Mapping[str, object] | None) -> None:
        """Gives an object the attributes of the lowest rank that has any, which is usually rank 0."""
        with self._together() as handle:
            listed = AttrList(attrs)
            _set_attrs(handle, encode(path), listed.array, listed.count)

    def group(self, path: str) -> None:
        """Makes an empty group. The groups above any new object are made unasked."""
        with self._together() as handle:
            _group(handle, encode(path))

    def commit(self) -> None:
        with self._together() as handle:
            _commit(handle)
        handle.close()

    def abort(self, cause: BaseException | None = None) -> None:
        """Discards the change. The call that the other ranks are in, or make next, raises."""
        if self._handle.value:
            with contextlib.suppress(Error):
                _abort(self._handle, None if cause is None else repr(cause).encode("utf-8", "backslashreplace"))
        super().abort()

    def __exit__(self, error: object, *details: Any) -> None:
        if error is not None:
            self.abort(details[0])
        elif self._failure is not None:  # it was caught within the block
            raise Error(f"nothing was written, because a call failed: {self._failure}") from self._failure
        else:
            super().__exit__(error)


def collective(loc: Location, comm: Any, append: bool = False, **options: Unpack[WriteOptions]) -> Collective:
    """Starts one HDF5 file that all ranks of an mpi4py communicator write together.

    Use it in `with`, which commits on a clean exit. An error on one rank is raised on
    all, and leaves the old state. `append` adds objects to an existing file.
    """
    return Collective(loc, comm, append, options)
