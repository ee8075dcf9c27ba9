"""Arrays that many processes write in parts."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int64, c_size_t, c_uint64

from . import _library
from ._abi import Bytes, Function, Handle, ask, encode
from ._attrs import Attr, AttrList
from ._data import Data
from ._files import listed
from ._object import Opened, Source
from ._spec import data_for
from ._types import Type
from ._write import CREATE
from .errors import Error

_TEXTS = (POINTER(c_char_p), c_size_t)

_create = Function("ndslab_parts_create", c_char_p, *CREATE)
_edit = Function("ndslab_parts_edit", c_char_p, c_char_p, POINTER(Handle))
_describe = Function("ndslab_parts_describe", c_uint64, POINTER(Bytes))
_join = Function("ndslab_parts_join", c_char_p, c_char_p, c_char_p, POINTER(Handle))
_write = Function("ndslab_parts_write", c_uint64, POINTER(c_int64), POINTER(Data), POINTER(Bytes))
_commit = Function("ndslab_parts_commit_group", c_char_p, *_TEXTS, *_TEXTS, POINTER(Attr), c_size_t, c_char_p)
_abort = Function("ndslab_parts_abort", c_uint64)


class Parts:
    """A write that has been started. It holds no file open, and so pickles."""

    def __init__(self, where: Source, create_args: Sequence[object] | None, edit_options: bytes | None = None) -> None:
        """Starts a new array, or with no `create_args`, the filling of the one that is there."""
        self.edit_options = edit_options or where.options
        if create_args is None:
            opened = Opened(_edit, where.location, self.edit_options)
        else:
            opened = Opened(_create, where.location, *create_args)
        found = ask(_describe, opened.handle)
        self.where, self.shape, self.is_new = where, opened.shape, create_args is not None
        self.chunks: list[int] | None = found["chunks"]
        self._ticket, self._aborted = encode(found["ticket"]), False
        self._joined: Opened | None = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_joined": None}

    def _join(self) -> Opened:
        opened = self._joined
        if opened is None or opened.handle.generation != _library.generation:
            opened = self._joined = Opened(_join, self.where.location, self._ticket, self.where.options)
        return opened

    @property
    def type(self) -> Type:
        return self._join().type

    def write(self, corner: Sequence[int], values: object) -> bytes:
        """Stores one part, and gives its receipt."""
        opened, receipt = self._join(), Bytes()
        try:
            _write(opened.handle, (c_int64 * len(corner))(*corner), data_for(values, opened.type), receipt)
        finally:
            if self._aborted:  # by another thread, meanwhile
                self.abort()
        with receipt as text:
            return bytes(text)

    def abort(self) -> None:
        """Removes the parts if it can. What stays is for `vacuum`."""
        self._aborted, opened = True, self._join()
        with contextlib.suppress(Error):
            _abort(opened.handle)


def commit(writes: Sequence[Parts], receipts: list[bytes], attrs: Mapping[str, object] | None) -> None:
    """Commits one array, or members of one group together. `attrs` are those of the group, if it is new."""
    where, given = writes[0].where, AttrList(attrs)
    tickets = [parts._ticket for parts in writes]
    _commit(where.location, *listed(tickets), *listed(receipts), given.array, given.count, where.options)
