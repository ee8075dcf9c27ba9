"""Several objects of one container, written with one commit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64
from typing import Any, Literal, NoReturn, Unpack

from numpy.typing import DTypeLike

from ._abi import Function, Handle, encode, reporting
from ._attrs import Attr, AttrList
from ._infer import type_of_dtype
from ._object import Opened, Source, wrap
from ._options import Location, Path, WriteOptions, destination_bytes, encode_options, path_bytes
from ._progress import Progress
from ._spec import Layout, Lengths
from ._write import CREATE, SAVE, Change, Writer, create_args, name_args, save_args
from .errors import InvalidError, NoObjectError

_begin = Function("ndslab_begin", c_char_p, c_char_p, POINTER(Handle))
_group = Function("ndslab_tx_group", c_uint64, c_char_p)
_save = Function("ndslab_tx_save", c_uint64, c_char_p, *SAVE)
_create = Function("ndslab_tx_create", c_uint64, c_char_p, *CREATE)
_link = Function("ndslab_tx_link", c_uint64, c_char_p, c_char_p, c_char_p, c_char_p)
_set_attrs = Function("ndslab_tx_set_attrs", c_uint64, c_char_p, POINTER(Attr), c_size_t)
_remove_attrs = Function("ndslab_tx_remove_attrs", c_uint64, c_char_p, POINTER(c_char_p), c_size_t)
_remove = Function("ndslab_tx_remove", c_uint64, c_char_p)
_move = Function("ndslab_tx_move", c_uint64, c_char_p, c_char_p, c_char_p)
_attach_scale = Function("ndslab_tx_attach_scale", c_uint64, c_char_p, c_int, c_char_p)
_edit = Function("ndslab_tx_edit", c_uint64, c_char_p, POINTER(Handle))
_open = Function("ndslab_tx_open", c_uint64, c_char_p, POINTER(Handle))


class _Step(Layout, total=False):
    overwrite: bool


class _Uncommitted(Source):
    @property
    def committed(self) -> bool:
        return False

    def open(self) -> NoReturn:
        raise InvalidError("an object of a transaction cannot go to another process: commit, and then open it")


class Transaction(Change):
    """Groups, arrays, links and attributes on their way into one container. A step that fails changes nothing."""

    _spoiled = False

    def _check(self) -> None:
        if self._spoiled:
            self.abort()
            raise InvalidError("one of the transaction's arrays was aborted, so nothing more was written")

    def flush(self) -> None:
        self._check()
        super().flush()

    def commit(self) -> None:
        self._check()
        super().commit()

    def __getitem__(self, path: str) -> Any:
        """An array or a group to read, as the transaction has left it so far."""
        return wrap(_Uncommitted(b"", None), Opened(_open, self._live(), encode(path)))

    def __contains__(self, path: str) -> bool:
        try:
            self[path].close()
        except (NoObjectError, FileNotFoundError):
            return False
        return True

    def edit(self, path: str) -> Writer:
        """As `ndslab.edit`. The change shows when the transaction commits."""
        return _Part(self, _edit, self._live(), encode(path))

    def remove(self, path: str) -> None:
        """Removes an object with all beneath it, or a link."""
        _remove(self._live(), encode(path))

    def move(self, src: str, dst: str, *, overwrite: bool = False) -> None:
        """Gives an object, or a link, another path."""
        _move(self._live(), encode(src), encode(dst), encode_options({"overwrite": overwrite}))

    def attach_scale(self, path: str, axis: int, scale: str) -> None:
        """Ties an axis of an HDF5 array to another, which holds its coordinates and so becomes a dimension scale."""
        _attach_scale(self._live(), encode(path), axis, encode(scale))

    def remove_attrs(self, path: str, names: str | Iterable[str]) -> None:
        """Removes attributes, each of which must be there."""
        _remove_attrs(self._live(), encode(path), *name_args(names))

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
        **layout: Unpack[_Step],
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
        **layout: Unpack[_Step],
    ) -> Writer:
        """As `ndslab.create`. The array appears when the transaction commits."""
        args = create_args(shape, type_of_dtype(dtype, nullable), chunks, codec, attrs, fill, dict(layout))
        return _Part(self, _create, self._live(), encode(path), *args)

    def link(
        self,
        path: str,
        target: str,
        kind: Literal["hard", "soft", "external"] | None = None,
        file: Path | None = None,
    ) -> None:
        """Links `path` to `target`: softly, unless `kind` says otherwise or the target is in another `file`."""
        kind = kind or ("soft" if file is None else "external")
        other = None if file is None else path_bytes(file)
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

    def flush(self) -> None:
        self._whole.flush()

    def abort(self) -> None:
        if self._handle.value:
            self._whole._spoiled = True
        super().abort()


def transaction(loc: Location, **options: Unpack[WriteOptions]) -> Transaction:
    """Starts a change to several objects of a new or existing container.

    Use it in `with`, which commits on a clean exit.
    """
    return Transaction(_begin, destination_bytes(loc), encode_options(options))
