"""Calls into the C library, with the GIL released. Each module declares the functions that it uses."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import operator
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from . import _library
from ._progress import Progress, reporter
from .errors import BY_STATUS, ConvertError, Error, InvalidError


def encode(text: str) -> bytes:
    """A name as the library takes it. Bytes that were not UTF-8 come back as they were."""
    if not isinstance(text, str):
        raise TypeError(f"a name must be str, not {type(text).__name__}")
    if "\0" in text:
        raise InvalidError(f"a name cannot hold a NUL character: {text!r}")
    return utf8(text)


def utf8(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        raise ConvertError(f"text cannot hold the lone surrogate {text[error.start]!a}") from None


def decode(data: bytes | memoryview) -> str:
    return str(data, "utf-8", "surrogateescape")


_dumps = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: object) -> bytes:
    return encode(_dumps(value))


class _Progress(ctypes.Structure):
    _fields_ = (("user", c_void_p), ("done", c_int64), ("total", c_int64))


_Poll = ctypes.CFUNCTYPE(c_int, POINTER(_Progress))


class _Caller:
    """One thread's way into the library."""

    def __init__(self) -> None:
        self.generation = _library.generation
        self.library = _library.library()
        self.library.ndslab_message.restype = c_char_p
        self.report: Callable[[int, int], object] | None = None
        self.raised: BaseException | None = None
        self._poll: object = None
        self.set_poll()

    def _polls(self) -> Generator[bool, ctypes._Pointer[_Progress], None]:
        """Runs Python's signal handlers and the progress function during long calls.

        A handler raises at the first instruction that runs. In a plain function
        that comes before any `try`; a generator resumes inside its own.
        """
        while True:
            try:
                while True:
                    progress = (yield self.raised is not None).contents
                    if self.report is not None:
                        self.report(progress.done, progress.total)
            except GeneratorExit:
                return
            except BaseException as error:
                self.raised = error

    def set_poll(self) -> None:
        # Only the main thread handles signals.
        wanted = self.report is not None or threading.current_thread() is threading.main_thread()
        if wanted and self._poll is None:
            polls = self._polls()
            next(polls)
            self._poll = _Poll(polls.send)
        self.library.ndslab_set_poll(self._poll if wanted else None, None)


_local = threading.local()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: vars(_local).clear())  # the child loads a library of its own


def _caller() -> _Caller:
    caller: _Caller | None = getattr(_local, "caller", None)
    if caller is None:
        caller = _local.caller = _Caller()
    return caller


class Function:
    """A function of ndslab.h that returns a status. A failure raises its `Error`."""

    __slots__ = ("_argtypes", "_bound", "_name")

    def __init__(self, name: str, *argtypes: Any) -> None:
        self._name, self._argtypes = name, argtypes
        self._bound: tuple[ctypes.CDLL | None, Callable[..., int]] = (None, int)

    def __call__(self, *args: object) -> None:
        self.call(args)

    def call(self, args: tuple[object, ...]) -> None:
        """The same as calling it, but Python enters a method much sooner."""
        caller = getattr(_local, "caller", None) or _caller()
        library, function = self._bound
        if library is not caller.library:
            function = ctypes.CFUNCTYPE(c_int, *self._argtypes)((self._name, caller.library))
            self._bound = (caller.library, function)
        try:
            status = function(*args)
        finally:
            if caller.raised is not None:
                try:
                    raise caller.raised  # not through a variable, which would tie this frame into a cycle
                finally:
                    caller.raised = None
        if status:
            message = caller.library.ndslab_message().decode("utf-8", "backslashreplace")
            raise BY_STATUS.get(status, Error)(message)


def release(name: str, *args: object) -> None:
    """Calls one of the library's functions that free memory, and cannot fail."""
    getattr(_caller().library, name)(*args)


def reporting(progress: Progress) -> contextlib.AbstractContextManager[None]:
    """Reports the progress of this thread's calls."""
    caller = _caller()
    return contextlib.nullcontext() if progress is None and caller.report is None else _reporting(caller, progress)


@contextlib.contextmanager
def _reporting(caller: _Caller, progress: Progress) -> Iterator[None]:
    outer = caller.report
    with reporter(progress) as caller.report:
        caller.set_poll()
        try:
            yield
        finally:
            caller.report = outer
            caller.set_poll()


class Handle(c_uint64):
    """An ndslab_handle, closed when it is collected. In a forked child it is inert."""

    def __init__(self) -> None:
        caller = _caller()
        self.generation = caller.generation
        alias = c_uint64.from_address(ctypes.addressof(self))
        self._finalize = functools.partial(caller.library.ndslab_close, alias)

    def close(self) -> None:
        value, self.value = self.value, 0
        if value and self.generation == _library.generation:
            _close(value)

    # Python drops an exception that a finalizer raises, so one that ran any
    # bytecode could swallow a Ctrl-C. This one goes from C to C.
    __del__ = property(operator.attrgetter("_finalize"))


class Bytes(ctypes.Structure):
    """An ndslab_bytes. `with` gives its contents, and then frees them."""

    _fields_ = (("data", c_void_p), ("size", c_size_t))

    def __enter__(self) -> memoryview:
        return memory(self.data, self.size)

    def __exit__(self, *_: object) -> None:
        release("ndslab_free", c_void_p(self.data))


def memory(address: int | None, size: int) -> memoryview:
    """A view of the library's memory, which must not outlive it."""
    return _view(address, size, 0x100) if address else memoryview(b"")  # 0x100 is PyBUF_READ


_view: Callable[[int, int, int], memoryview] = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t, c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def ask(function: Function, *args: object) -> Any:
    """Calls a function whose last parameter receives JSON."""
    answer = Bytes()
    function(*args, answer)
    with answer as data:
        return json.loads(decode(data))


class Info(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("rank", c_int),
        ("type", c_char_p),
        ("cell_size", c_int64),
        ("shape", c_int64 * 64),
    )


def info(handle: Handle) -> Info:
    result = Info()
    _get_info(handle, result)
    return result


_close = Function("ndslab_close", c_uint64)
_get_info = Function("ndslab_get_info", c_uint64, POINTER(Info))
