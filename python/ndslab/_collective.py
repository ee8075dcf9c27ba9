"""Many MPI ranks writing one HDF5 file."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import DTypeLike

from ._abi import Function, Handle, encode, to_json
from ._attrs import Attr, AttrList
from ._options import Location, Path, WriteOptions, destination_bytes, encode_options, lengths, path_bytes
from ._spec import Layout, Lengths
from ._write import SAVE, Change, name_args, save_args, shape_args
from .errors import Error, InvalidError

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

        if comm.Is_inter():
            raise InvalidError("an intercommunicator is two groups, and cannot write one file: merge it first")
        size = comm.Get_size()
        super().__init__(comm.Get_rank(), size, _Exchange(exchange), None)


_open = Function("ndslab_collective_open", c_char_p, POINTER(_Comm), c_char_p, POINTER(Handle))
_write = Function("ndslab_collective_write", c_uint64, c_char_p, c_int, *SAVE)
_write_block = Function(
    "ndslab_collective_write_block", c_uint64, c_char_p, c_int, POINTER(c_int64), POINTER(c_int64), *SAVE
)
_append = Function("ndslab_collective_append", c_uint64, c_char_p, *SAVE)
_link = Function("ndslab_collective_link", c_uint64, c_char_p, c_char_p, c_char_p, c_char_p)
_remove = Function("ndslab_collective_remove", c_uint64, c_char_p)
_move = Function("ndslab_collective_move", c_uint64, c_char_p, c_char_p, c_char_p)
_remove_attrs = Function("ndslab_collective_remove_attrs", c_uint64, c_char_p, POINTER(c_char_p), c_size_t)
_flush = Function("ndslab_collective_flush", c_uint64)
_set_attrs = Function("ndslab_collective_set_attrs", c_uint64, c_char_p, POINTER(Attr), c_size_t)
_group = Function("ndslab_collective_group", c_uint64, c_char_p)
_commit = Function("ndslab_collective_commit", c_uint64)
_abort = Function("ndslab_collective_abort", c_uint64, c_char_p)


class _Step(Layout, total=False):
    overwrite: bool


def _is_nothing(data: object) -> bool:
    return data is None or (isinstance(data, list | tuple) and not data)


def _part_args(
    data: object,
    absent: bool,
    chunks: Lengths | None,
    codec: str | None,
    attrs: Mapping[str, object] | None,
    dtype: DTypeLike | None,
    fill: object,
    layout: Mapping[str, object],
    rank: int = 1,
) -> tuple[object, ...]:
    """The arguments for `SAVE` of a rank whose cells may be absent."""
    data = np.empty((0,) * rank, dtype) if absent else data
    cells, *rest = save_args(data, chunks, codec, attrs, dtype, fill, dict(layout))
    return None if absent else cells, *rest


class Collective(Change):
    """One file that all ranks write. Every rank makes every call, in the same order."""

    _failure: BaseException | None = None
    _flushed = False

    def __init__(self, loc: Location, comm: Any, append: bool, options: WriteOptions) -> None:
        self._comm = _Comm(comm)
        try:
            arguments = destination_bytes(loc), self._comm, encode_options(options, append=bool(append))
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
        **layout: Unpack[_Step],
    ) -> None:
        """Makes an array of all ranks' rows, joined along the first axis in rank order.

        A rank with no rows may pass None or []. With `root`, that rank's data is the
        whole array, and the others' is not looked at. `attrs`, `fill` and `dims` are
        those of `root`, or else of rank 0.
        """
        with self._together() as handle:
            if root is not None and not 0 <= root < self._comm.size:
                raise ValueError(f"root is {root}, and there are {self._comm.size} ranks")
            absent = _is_nothing(data) if root is None else root != self._comm.rank or data is None
            args = _part_args(data, absent, chunks, codec, attrs, dtype, fill, layout)
            _write(handle, encode(path), -1 if root is None else root, *args)

    def write_block(
        self,
        path: str,
        block: object,
        shape: Lengths,
        start: int | Sequence[int] | None,
        chunks: Lengths | None = None,
        codec: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        attrs: Mapping[str, object] | None = None,
        fill: object = None,
        **layout: Unpack[_Step],
    ) -> None:
        """Makes an array of `shape`, of which each rank gives the block that begins at its `start`.

        Blocks need not match chunks, but must not overlap. Cells that no rank gives have
        the fill value. A rank with no block passes None for it and for `start`.
        """
        with self._together() as handle:
            rank, axes = shape_args(shape)
            first = None if start is None else lengths(start)
            if first is not None and (len(first) != rank or not all(0 <= index < 2**63 for index in first)):
                raise InvalidError(f"{path}: start {tuple(first)} is not an index of shape {tuple(lengths(shape))}")
            args = _part_args(block, _is_nothing(block), chunks, codec, attrs, dtype, fill, layout, rank)
            _write_block(handle, encode(path), rank, axes, None if first is None else shape_args(first)[1], *args)

    def append(
        self,
        path: str,
        rows: object,
        chunks: Lengths | None = None,
        codec: str | None = None,
        dtype: DTypeLike | None = None,
        *,
        attrs: Mapping[str, object] | None = None,
        fill: object = None,
        **layout: Unpack[Layout],
    ) -> None:
        """Adds all ranks' rows to the end of an array, in rank order. If there is none, it is `write`."""
        with self._together() as handle:
            args = _part_args(rows, _is_nothing(rows), chunks, codec, attrs, dtype, fill, layout)
            _append(handle, encode(path), *args)

    def set_attrs(self, path: str, attrs: Mapping[str, object] | None) -> None:
        """Gives an object the attributes of the lowest rank that has any, which is usually rank 0."""
        with self._together() as handle:
            listed = AttrList(attrs)
            _set_attrs(handle, encode(path), listed.array, listed.count)

    def group(self, path: str, attrs: Mapping[str, object] | None = None) -> None:
        """Makes a group, unless one is there. The groups above any new object are made unasked."""
        with self._together() as handle:
            _group(handle, encode(path))
        self.set_attrs(path, attrs)

    def link(
        self,
        path: str,
        target: str,
        kind: Literal["hard", "soft", "external"] | None = None,
        file: Path | None = None,
    ) -> None:
        """Links `path` to `target`: softly, unless `kind` says otherwise or the target is in another `file`."""
        with self._together() as handle:
            kind = kind or ("soft" if file is None else "external")
            _link(handle, encode(path), encode(kind), encode(target), None if file is None else path_bytes(file))

    def remove(self, path: str) -> None:
        """Removes an object with all beneath it, or a link."""
        with self._together() as handle:
            _remove(handle, encode(path))

    def move(self, src: str, dst: str, *, overwrite: bool = False) -> None:
        """Gives an object, or a link, another path."""
        with self._together() as handle:
            _move(handle, encode(src), encode(dst), encode_options({"overwrite": overwrite}))

    def remove_attrs(self, path: str, names: str | Iterable[str]) -> None:
        """Removes attributes, each of which must be there."""
        with self._together() as handle:
            _remove_attrs(handle, encode(path), *name_args(names))

    def flush(self) -> None:
        """Commits all so far, and goes on. A later error or crash does not undo it."""
        with self._together() as handle:
            _flush(handle)
        self._flushed = True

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
            since = " since the last flush" if self._flushed else ""
            raise Error(f"nothing was written{since}, because a call failed: {self._failure}") from self._failure
        else:
            super().__exit__(error)


def collective(loc: Location, comm: Any, append: bool = False, **options: Unpack[WriteOptions]) -> Collective:
    """Starts one HDF5 file that all ranks of an mpi4py communicator write together.

    Use it in `with`, which commits on a clean exit. An error on one rank is raised on
    all, and leaves the old state. `append` adds to the file if it is there.
    """
    return Collective(loc, comm, append, options)
