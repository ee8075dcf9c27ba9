"""Lists of files, to stack or to join."""

from __future__ import annotations

import functools
import os
import threading
import uuid
from collections.abc import Iterable, Sequence
from ctypes import POINTER, c_char_p, c_size_t, c_uint64
from typing import NamedTuple, TypeAlias, cast

from . import _library
from ._abi import Bytes, Function, Handle, ask, encode
from ._options import Location, location_bytes

Files: TypeAlias = Location | Iterable[Location]

_expand = Function("ndslab_expand", POINTER(c_char_p), c_size_t, POINTER(Bytes))
_concat = Function("ndslab_concat", POINTER(c_char_p), c_size_t, c_char_p, c_char_p, POINTER(Handle))
_duplicate = Function("ndslab_duplicate", c_uint64, POINTER(Handle))


def listed(names: Sequence[bytes]) -> tuple[object, int]:
    """Names as the library takes them."""
    return (c_char_p * len(names))(*names), len(names)


def expand(files: Files) -> list[bytes]:
    """The names of files, with each pattern's matches in its place."""
    one = isinstance(files, str | bytes | os.PathLike) or hasattr(files, "read") or hasattr(files, "fs")
    names = [location_bytes(file) for file in cast(Iterable[Location], [files] if one else files)]
    given = {name: name for name in names}  # that of a file object keeps it alive
    return [given.get(name, name) for name in map(encode, ask(_expand, *listed(names)))]


class Joined(NamedTuple):
    """The files of one `concat`, and a name that no other has."""

    files: tuple[bytes, ...]
    name: str

    @classmethod
    def of(cls, files: Iterable[bytes]) -> Joined:
        return cls(tuple(files), uuid.uuid4().hex)

    def open(self, path: bytes, options: bytes | None, handle: Handle) -> None:
        _concat(*listed(self.files), path, options, handle)

    def reopen(self, path: bytes, options: bytes | None, handle: Handle) -> None:
        """Surveys the files once in each process, however many tasks unpickle their arrays."""
        with _lock(_library.generation):
            _duplicate(_surveyed(self, path, options, _library.generation), handle)


@functools.cache
def _lock(_generation: int) -> threading.Lock:
    """A child has its own, since a thread that a fork left behind may hold its parent's."""
    return threading.Lock()


@functools.lru_cache(maxsize=4)
def _surveyed(joined: Joined, path: bytes, options: bytes | None, _generation: int) -> Handle:
    handle = Handle()
    joined.open(path, options, handle)
    return handle
