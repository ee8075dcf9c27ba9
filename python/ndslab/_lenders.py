"""How to read a file object, and an fsspec mapper."""

from __future__ import annotations

import contextlib
import datetime
import io
import os
import posixpath
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NotRequired, Protocol, TypedDict

from . import _library


class Readable(Protocol):
    """A file that is open for reading bytes."""

    def read(self, size: int, /) -> bytes: ...
    def seek(self, offset: int, whence: int, /) -> object: ...
    def tell(self) -> int: ...


class Mapper(Protocol):
    """What `fsspec.get_mapper` returns."""

    fs: Any
    root: str


class Entry(TypedDict):
    dir: bool
    size: int
    version: str
    seconds: NotRequired[int]  # the time of its last change
    name: NotRequired[str]


def lender_of(source: Any) -> Lender:
    if hasattr(source, "fs") and hasattr(source, "root"):
        return _Mapper(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError("a file must be open for bytes, with the mode 'rb'")
    if not all(hasattr(source, method) for method in ("read", "seek", "tell")):
        raise TypeError(f"expected a path, a URL, an open file or an fsspec mapper, not {type(source).__name__}")
    plain = type(source) in (io.FileIO, io.BufferedReader, io.BufferedRandom)
    if plain and type(getattr(source, "raw", source)) is io.FileIO and hasattr(os, "pread"):
        return _Descriptor(source)
    return _File(source)


def _last_part(path: object) -> str:
    """Its extension may tell the format. A URL's user or query could be a secret."""
    name = posixpath.basename(path.partition("?")[0].rstrip("/")) if isinstance(path, str) else ""
    return "file" if name in ("", ".", "..") or "@" in name else name


class Lender:
    """Files by key. The key "" is the lent object itself."""

    def __init__(self, source: Any, path: object) -> None:
        self.source, self.name = source, _last_part(path)

    def describe(self, key: str, folders: bool) -> Entry:
        raise NotImplementedError

    def entries(self, key: str) -> list[Entry]:
        raise FileNotFoundError

    def read(self, key: str, offset: int, length: int, whole: bool) -> bytes:
        raise NotImplementedError


class _Turn:
    """A lock that can be referred to weakly."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


class _File(Lender):
    # A file has one position, however often it is lent. A forked child has its own locks.
    _turns: ClassVar[weakref.WeakValueDictionary[tuple[int, int], _Turn]] = weakref.WeakValueDictionary()

    def __init__(self, file: Any) -> None:
        super().__init__(file, getattr(file, "name", None) or getattr(file, "path", None))
        self._turn: tuple[int, _Turn] | None = None
        self._take_turns()
        self.describe("", folders=False)  # so that a closed or unseekable file raises its own error

    def _take_turns(self) -> _Turn:
        generation = _library.generation
        if self._turn is None or self._turn[0] != generation:
            self._turn = generation, self._turns.setdefault((generation, id(self.source)), _Turn())
        return self._turn[1]

    @contextlib.contextmanager
    def _at(self, offset: int, whence: int) -> Iterator[None]:
        with self._take_turns().lock:
            position = self.source.tell()
            self.source.seek(offset, whence)
            try:
                yield
            finally:
                self.source.seek(position, os.SEEK_SET)

    def describe(self, key: str, folders: bool) -> Entry:
        if key:
            raise FileNotFoundError
        with self._at(0, os.SEEK_END):
            return Entry(dir=False, size=self.source.tell(), version="")

    def read(self, key: str, offset: int, length: int, whole: bool) -> bytes:
        with self._at(offset, os.SEEK_SET):
            return _gather(lambda _done, left: self.source.read(left), length)


class _Descriptor(Lender):
    """A file of the system's. It is read with no position, which forked processes would share."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, file.name)
        file.flush()
        file.tell()  # so that a pipe raises its own error

    def describe(self, key: str, folders: bool) -> Entry:
        if key:
            raise FileNotFoundError
        stat = os.fstat(self.source.fileno())
        return Entry(dir=False, size=stat.st_size, version=str(stat.st_mtime_ns))

    def read(self, key: str, offset: int, length: int, whole: bool) -> bytes:
        return _gather(lambda done, left: os.pread(self.source.fileno(), left, offset + done), length)


def _gather(read: Callable[[int, int], bytes], length: int) -> bytes:
    """One read may give less than it was asked for."""
    parts, done = [], 0
    while done < length and (part := read(done, length - done)):
        parts.append(part)
        done += len(part)
    return b"".join(parts)


class _Mapper(Lender):
    """It asks the mapper's file system, since the mapper itself can neither list one folder nor read a range."""

    def __init__(self, mapper: Any) -> None:
        super().__init__(mapper, mapper.root)
        self._fs = mapper.fs

    def _path(self, key: str) -> str:
        root: str = self.source.root
        return f"{root.rstrip('/')}/{key}" if root and key else root or key

    def describe(self, key: str, folders: bool) -> Entry:
        path = self._path(key)
        if not key and folders and not self._fs.isfile(path):  # not every file system knows its own root
            return Entry(dir=True, size=0, version="")
        try:
            info = self._fs.info(path)
        except FileNotFoundError:
            # Over HTTP any failure is reported so, where a read tells a missing file from a denied one.
            self._fs.cat_file(path, start=0, end=1)
            raise OSError("the file system can read a file that it cannot describe") from None
        if info["type"] != "directory" and info.get("size") is None:
            info = info | {"size": len(self._fs.cat_file(path))}
        return _entry(info)

    def entries(self, key: str) -> list[Entry]:
        path = self._path(key)
        if "http" in self._fs.protocol or "https" in self._fs.protocol:  # it would guess from a page's links
            raise NotImplementedError("HTTP cannot list a folder")
        found = []
        for info in self._fs.ls(path, detail=True):
            name = info["name"].rstrip("/")
            if name.lstrip("/") != path.strip("/"):
                entry = _entry(info)
                entry["name"] = posixpath.basename(name)
                found.append(entry)
        return found

    def read(self, key: str, offset: int, length: int, whole: bool) -> bytes:
        span = {} if whole else {"start": offset, "end": offset + length}
        data: bytes = self._fs.cat_file(self._path(key), **span)
        return data


def _entry(info: Mapping[str, Any]) -> Entry:
    """Each file system has its own names for these."""
    time = next((info[name] for name in ("mtime", "LastModified", "last_modified", "created") if info.get(name)), 1)
    if isinstance(time, datetime.datetime):
        time = time.timestamp()
    tag = next((info[name] for name in ("generation", "ETag", "etag") if info.get(name)), time)
    entry = Entry(dir=info["type"] == "directory", size=int(info.get("size") or 0), version=str(tag).strip('"'))
    if info.get("size") is not None:
        entry["seconds"] = int(time) if isinstance(time, int | float) else 1
    return entry
