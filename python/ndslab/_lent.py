"""File objects and fsspec mappers, which the library reads by calling back, as host://TOKEN/NAME."""

from __future__ import annotations

import ctypes
import functools
import re
import uuid
import weakref
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any

from . import _library
from ._abi import Function, decode, encode, to_json
from ._lenders import Lender, lender_of
from .errors import BY_STATUS, ChangedError, DeniedError, InvalidError, NoFileError, UnsupportedError

_STAT, _OPEN, _LIST, _READ = range(1, 5)  # ndslab_host_op
_STATUS = {kind: status for status, kind in BY_STATUS.items()}
_KINDS = (
    (ChangedError, ChangedError),
    (FileNotFoundError | NotADirectoryError, NoFileError),
    (PermissionError, DeniedError),
    (NotImplementedError, UnsupportedError),
)


class _Request(ctypes.Structure):
    _fields_ = (
        ("op", c_int),
        ("name", c_char_p),
        ("into", c_void_p),
        ("offset", c_int64),
        ("length", c_int64),
        ("size", c_int64),
        ("answer", c_void_p),
    )


_Host = ctypes.CFUNCTYPE(c_int, POINTER(_Request))
_set_host = Function("ndslab_set_host", _Host)
_lenders: weakref.WeakValueDictionary[bytes, Lender] = weakref.WeakValueDictionary()


class Lent(bytes):
    """The location of a lent object, which it keeps alive, and takes along when it is pickled."""

    lender: Lender
    token: bytes

    def __new__(cls, source: object, token: bytes | None = None) -> Lent:
        token = token or uuid.uuid4().hex.encode()
        lender = _lenders.get(token) or _lenders.setdefault(token, lender_of(source))
        self = super().__new__(cls, b"host://%s/%s" % (token, encode(lender.name)))
        self.lender, self.token = lender, token
        _register(_library.generation)
        return self

    def __reduce__(self) -> tuple[type[Lent], tuple[object, bytes]]:
        return Lent, (self.lender.source, self.token)


def revive() -> None:
    """Has a forked child's own library serve what was lent before the fork."""
    if _lenders:
        _register(_library.generation)


@functools.cache
def _register(_generation: int) -> None:
    _set_host(_host)


def _answer(request: _Request) -> Any:
    _, token, first, key, *_ = [*decode(request.name).split("/", 3), "", ""]
    lender = _lenders.get(encode(token))
    if lender is None and re.fullmatch("[0-9a-f]{32}", token):
        raise InvalidError("the file object or mapper is gone: give it again, not its location")
    if lender is None or first != lender.name:
        raise FileNotFoundError
    if request.op == _LIST:
        return lender.entries(key)
    if request.op != _READ:
        return lender.describe(key, folders=request.op == _STAT)
    data = lender.read(key, request.offset, request.length, whole=request.length == request.size)
    if len(data) != request.length:
        raise ChangedError
    ctypes.memmove(request.into, bytes(data), request.length)
    return None


def _serve(request: ctypes._Pointer[_Request]) -> int:
    try:
        status, text = 0, to_json(_answer(request.contents))
    except BaseException as error:  # ctypes would print it, and report success
        status = next((_STATUS[ours] for theirs, ours in _KINDS if isinstance(error, theirs)), 1)
        text = _message(error)
    return int(_library.library().ndslab_host_answer(request, text)) or status


_host = _Host(_serve)


def _message(error: BaseException) -> bytes:
    """Leaves out the user and the query of any URL, which may be secrets."""
    text = re.sub(r"(\w://)(?:[^\s/]*@)?([^\s?]*)(?:\?\S*)?", r"\1\2", f"{type(error).__name__}: {error}")
    return text.encode("utf-8", "backslashreplace")
