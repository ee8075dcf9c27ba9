"""What arrays and groups share: a handle, and how to get another in a new process."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_uint64
from typing import Any, ClassVar, NamedTuple, Self

from . import _library
from ._abi import Bytes, Function, Handle, ask, info
from ._attrs import Attributes, read_attrs
from ._files import Joined
from ._lent import revive
from ._types import Type, parse
from .errors import ChangedError, InvalidError

_open = Function("ndslab_open", c_char_p, c_char_p, POINTER(Handle))
describe = Function("ndslab_describe", c_uint64, c_char_p, POINTER(Bytes))
_refresh = Function("ndslab_refresh", c_uint64, POINTER(Handle))
_open_netcdf = Function("ndslab_open_netcdf", c_uint64, POINTER(Handle))
_STEPS: dict[str, Callable[..., None]] = {
    "member": Function("ndslab_open_member", c_uint64, c_char_p, POINTER(Handle)),
    "field": Function("ndslab_open_field", c_uint64, c_char_p, POINTER(Handle)),
    "netcdf": lambda group, _, view: _open_netcdf(group, view),
}


class Source(NamedTuple):
    """The way to an object: an absolute location, and the members and fields opened from it."""

    location: bytes
    options: bytes | None
    steps: tuple[tuple[str, bytes], ...] = ()
    joined: Joined | None = None
    """The files of a `concat`, in each of which `location` is a path."""

    def __repr__(self) -> str:
        return "<source>"  # the options, and even a URL, may hold secrets

    @property
    def committed(self) -> bool:
        """Whether the object is one version, which later writes leave as it is."""
        return True

    def open(self) -> Opened:
        revive()
        opened = Opened(self.joined.reopen if self.joined else _open, self.location, self.options)
        for step, name in self.steps:
            opened = Opened(_STEPS[step], opened.handle, name)
        return opened


class Opened:
    """An object as this process has it open, and what has been asked of it."""

    def __init__(self, function: Callable[..., None], *args: object) -> None:
        self.handle = Handle()
        function(*args, self.handle)
        found = info(self.handle)
        self.kind: int = found.kind
        self.shape: tuple[int, ...] = tuple(found.shape[: found.rank])
        self.type_text: bytes = found.type
        self.answers: dict[str, Any] = {}

    @functools.cached_property
    def type(self) -> Type:
        return parse(self.type_text)


class Object:
    """Anything that `ndslab.open` returns.

    It closes when it is collected, or sooner by `close` or `with`. It pickles as
    its location and options, and opens again when it is next used.
    """

    _classes: ClassVar[dict[int, type[Object]]] = {}

    def __init_subclass__(cls, kind: int = 0) -> None:
        """`kind` is the class's ndslab_kind."""
        Object._classes[kind] = cls

    def __init__(self, source: Source, opened: Opened | None = None) -> None:
        self._source, self._opened, self._closed = source, opened, False

    def _live(self) -> Opened:
        opened = self._opened
        if opened is None or opened.handle.generation != _library.generation:
            if self._closed:
                raise InvalidError(f"the {type(self).__name__} is closed")
            opened = self._source.open()
            if not isinstance(self, Object._classes[opened.kind]):
                raise ChangedError(f"what was opened as {type(self).__name__} has since been replaced")
            self._opened = opened
        return opened

    def _step(self, step: str, name: bytes) -> Any:
        opened = Opened(_STEPS[step], self._live().handle, name)
        location, options, steps, joined = self._source
        return wrap(type(self._source)(location, options, (*steps, (step, name)), joined), opened)

    def _ask(self, topic: str) -> Any:
        opened = self._live()
        if topic not in opened.answers:
            opened.answers[topic] = ask(describe, opened.handle, topic.encode())
        return opened.answers[topic]

    @property
    def location(self) -> str:
        """Where the object lies."""
        return str(self._ask("layout")["location"])

    @property
    def format(self) -> str:
        """The container's format: "hdf5", "tiledb", "zarr" or "npy"; for many files, "concat"."""
        return str(self._ask("layout")["format"])

    @property
    def attrs(self) -> Attributes:
        """The attributes. Text is `str`."""
        opened = self._live()
        if "attrs" not in opened.answers:
            opened.answers["attrs"] = read_attrs(opened.handle)
        attrs: Attributes = opened.answers["attrs"]
        return attrs

    @property
    def details(self) -> dict[str, Any]:
        """What is particular to the format, as `ndslab info` shows it."""
        return dict(self._ask("details"))

    def refresh(self) -> Self:
        """Takes up the object as it now is, which is how a reader follows a writer."""
        self._opened = Opened(_refresh, self._live().handle)
        if self._source.joined:
            self._source = self._source._replace(joined=Joined.of(self._source.joined.files))
        return self

    def close(self) -> None:
        """Releases the object. Those opened through it stay open."""
        opened, self._opened, self._closed = self._opened, None, True
        if opened is not None:
            opened.handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[Source]]:
        return type(self), (self._source,)

    def _token(self, *more: object) -> str:
        """A name for the object that tells nothing of its key."""
        return hashlib.sha256(repr((*self._source, *more)).encode()).hexdigest()

    def _summary(self) -> str:
        return ""

    def __repr__(self) -> str:
        name = f"ndslab.{type(self).__name__}"
        return f"<{name}, closed>" if self._closed else f"<{name} {self.location!r}{self._summary()}>"

    def _repr_html_(self) -> str | None:
        from ._html import view

        return None if self._closed else view(self)


def wrap(source: Source, opened: Opened) -> Any:
    return Object._classes[opened.kind](source, opened)
