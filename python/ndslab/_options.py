"""Locations and keyword options, as the library takes them."""

from __future__ import annotations

import datetime
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from ._abi import decode, to_json
from ._lenders import Mapper, Readable
from ._lent import Lent
from .errors import InvalidError, UnsupportedError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Location: TypeAlias = Path | Readable | Mapper


class Options(TypedDict, total=False):
    """The keywords of every call that takes a location. docs/python.md describes them."""

    memory: int | str | None
    workers: int | None
    key: str | bytes | None
    at: int | str | datetime.datetime | np.datetime64 | None
    storage_options: Mapping[str, object] | None
    fill_missing: bool
    decode: bool
    external_dirs: Sequence[Path] | None


class WriteOptions(Options, total=False):
    """The keywords of every call that writes."""

    overwrite: bool
    format: str | None


def location_bytes(location: Location) -> bytes:
    if isinstance(location, Lent):
        return location
    return path_bytes(location) if isinstance(location, str | bytes | os.PathLike) else Lent(location)


def destination_bytes(location: Location) -> bytes:
    """The location of a write. The library would call an empty file object one of no known format."""
    spelled = location_bytes(location)
    if isinstance(spelled, Lent):
        raise UnsupportedError("a file object or a mapper can only be read; to write, give a path or a URL")
    return spelled


def path_bytes(location: Path) -> bytes:
    path = os.fsencode(location)
    if not path or b"\0" in path:
        raise InvalidError("a location cannot be empty or hold a NUL character")
    return os.path.expanduser(path)


def absolute(location: bytes) -> bytes:
    """The same location from any working directory. `..` stays, as it may follow a symbolic link."""
    if b"://" in location or os.path.isabs(location):
        return location
    return os.path.join(os.getcwdb(), location)


def words(settings: Mapping[str, object]) -> dict[str, str]:
    """Settings as text, with TileDB's spelling of true and false."""
    return {
        name: str(value).lower() if isinstance(value, bool | np.bool_) else _word(value)
        for name, value in settings.items()
        if value is not None
    }


def _word(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return decode(bytes(value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _key(key: str | bytes) -> str:
    if isinstance(key, str):
        return key.encode("utf-8", "surrogateescape").hex()
    return memoryview(key).hex()


def _instant(at: int | str | datetime.datetime | np.datetime64) -> int | str:
    if isinstance(at, str):
        return at
    if isinstance(at, datetime.datetime):
        epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)
        return (at.astimezone() - epoch) // datetime.timedelta(milliseconds=1)
    if isinstance(at, np.datetime64):
        return int(at.astype("datetime64[ms]").astype(np.int64))
    return operator.index(at)


def _folders(folders: Sequence[Path]) -> list[str]:
    if isinstance(folders, str | bytes | os.PathLike):
        folders = [folders]
    return [os.fsdecode(absolute(path_bytes(folder))) for folder in folders]


def _flag(value: object) -> bool:
    if isinstance(value, str):  # "no" would count as true
        raise TypeError(f"overwrite must be True or False, not {value!r}")
    return bool(value)


_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "memory": lambda memory: memory if isinstance(memory, str) else int(memory),
    "workers": operator.index,
    "key": _key,
    "at": _instant,
    "storage_options": words,
    "fill_missing": bool,
    "decode": bool,
    "external_dirs": _folders,
    "overwrite": _flag,
    "format": str,
}


def encode_options(options: Mapping[str, object], **more: object) -> bytes | None:
    """A caller's `options`, and `more` that are ready for JSON. None is left out."""
    ready = {name: value for name, value in more.items() if value is not None}
    for name, value in options.items():
        if name not in _CONVERTERS:
            raise TypeError(f"unexpected keyword argument {name!r}; the common ones are {', '.join(_CONVERTERS)}")
        if value is not None:
            ready["key_hex" if name == "key" else name] = _CONVERTERS[name](value)
    return to_json(ready) if ready else None


def lengths(shape: int | Sequence[int]) -> list[int]:
    if isinstance(shape, Sequence) or np.ndim(shape):
        return [operator.index(length) for length in shape]  # type: ignore[union-attr]
    return [operator.index(shape)]
