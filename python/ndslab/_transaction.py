"""Several objects of one container, written with one commit."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_size_t, c_uint64
from typing import Literal, Unpack

from numpy.typing import DTypeLike

from ._abi import Function, Handle, encode, reporting
from ._attrs import Attr, AttrList
from ._infer import type_of_dtype
from ._options import Location, WriteOptions, encode_options, location_bytes
from ._progress import Progress
from ._spec import Layout, Lengths
from ._write import CREATE, SAVE, Change, Writer, create_args, save_args
from .errors import InvalidError

_begin = Function("ndslab_begin", c_char_p, c_char_p, POINTER(Handle))
_group = Function("ndslab_tx_group", c_uint64, c_char_p)
_save = Function("ndslab_tx_save", c_uint64, c_char_p, *SAVE)
_create = Function("ndslab_tx_create", c_uint64, c_char_p, *CREATE)
_link = Function("ndslab_tx_link", c_uint64, c_char_p, c_char_p, c_char_p, c_char_p)
_set_attrs = Function("ndslab_tx_set_attrs", c_uint64, c_char_p, POINTER(Attr), c_size_t)


class Transaction(Change):
    """Groups, arrays, links and attributes on their way into one container."""

    _spoiled = False

    def commit(self) -> None:
        if self._spoiled:
            self.abort()
            raise InvalidError("one of the transaction's arrays was aborted, so nothing was written")
        super().commit()

    def group(self, path: str, attrs: Mapping[str, object] | None = None) -> None:
        """Makes a group, and those above it."""
        _group(self._live(), encode(path))
        if attrs:
            self.set_attrs(path, attrs)

    def save(
        self,
        path: str,
        data: object,
        chunks: Lengths | None = None,
        codec: str | None = None,
        attrs: Mapping[str, object] | None = None,
        *,
        dtype: DTypeLike | None = None,
        fill: object = None,
        progress: Progress = None,
        **layout: Unpack[Layout],
    ) -> None:
        """As `ndslab.save`."""
        with reporting(progress):
            _save(self._live(), encode(path), *save_args(data, chunks, codec, attrs, dtype, fill, dict(layout)))

    def create(
        self,
        path: str,
        shape: Lengths,
        dtype: DTypeLike,
        chunks: Lengths | None = None,
        codec: str | None = None,
        *,
        attrs: Mapping[str, object] | None = None,
        fill: object = None,
        nullable: bool = False,
        **layout: Unpack[Layout],
    ) -> Writer:
        """As `ndslab.create`. The array appears when the transaction commits."""
        args = create_args(shape, type_of_dtype(dtype, nullable), chunks, codec, attrs, fill, dict(layout))
        return _Part(self, _create, self._live(), encode(path), *args)

    def link(
        self,
        path: str,
        target: str,
        kind: Literal["hard", "soft", "external"] | None = None,
        file: Location | None = None,
    ) -> None:
        """Links `path` to `target`: softly, unless `kind` says otherwise or the target is in another `file`."""
        kind = kind or ("soft" if file is None else "external")
        other = None if file is None else location_bytes(file)
        _link(self._live(), encode(path), encode(kind), encode(target), other)

    def set_attrs(self, path: str, attrs: Mapping[str, object]) -> None:
        """Adds attributes to a new or existing object, replacing those of the same names."""
        listed = AttrList(attrs)
        _set_attrs(self._live(), encode(path), listed.array, listed.count)


class _Part(Writer):
    """An array of a transaction. Once it is aborted, the whole cannot commit."""

    def __init__(self, whole: Transaction, function: Function, *args: object) -> None:
        super().__init__(function, *args)
        self._whole = whole

    def abort(self) -> None:
        if self._handle.value:
            self._whole._spoiled = True
        super().abort()


def transaction(loc: Location, **options: Unpack[WriteOptions]) -> Transaction:
    """Starts a change to several objects of a new or existing container.

    Use it in `with`, which commits on a clean exit.
    """
    return Transaction(_begin, location_bytes(loc), encode_options(options))
