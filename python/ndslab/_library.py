"""Loads the C library, once in each process.

Go's threads do not survive a fork, so a child cannot call the library that its
parent loaded. It loads a private copy of the file, which starts a new runtime.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
import tempfile
import threading

from .errors import Error, ForkError

_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")
_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libndslab" + _SUFFIX)

# How many forks lie between the process that imported ndslab and this one.
generation = 0

_library: ctypes.CDLL | None = None
_inherited = False  # this process, or one that it was forked from, has begun to load _PATH
_lock = threading.Lock()


def get_library() -> str:
    """The path of ndslab's C library, to link C programs and MEX files with."""
    return _PATH


def get_include() -> str:
    """The folder that holds `ndslab.h`."""
    return os.path.join(os.path.dirname(_PATH), "include")


def library() -> ctypes.CDLL:
    global _library
    with _lock:
        if _library is None:
            _library = _load_copy() if _inherited else _load()
        return _library


def _load() -> ctypes.CDLL:
    global _inherited
    _inherited = True  # first, since another thread may fork while this one loads
    try:
        return ctypes.CDLL(_PATH)
    except OSError as error:
        _inherited = False
        raise Error(f"cannot load ndslab's library: {error}; {_remedy()}") from error


def _remedy() -> str:
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            return "it needs 1.6 GiB of address space, so raise `ulimit -v`, or else install ndslab again"
    return "install ndslab again"


def _load_copy() -> ctypes.CDLL:
    failures = []
    for load in (_load_from_memory, _load_from_temporary_file):
        try:
            return load()
        except OSError as error:
            failures.append(str(error))
    raise ForkError(
        f"a forked process needs its own copy of ndslab's library, and cannot load one ({'; '.join(failures)}): "
        "set TMPDIR to a folder that may hold programs, or start processes with the 'spawn' method"
    )


def _load_from_memory() -> ctypes.CDLL:
    if not hasattr(os, "memfd_create"):
        raise OSError("this system has no memory files")
    with open(os.memfd_create("libndslab"), "wb") as copy, open(_PATH, "rb") as original:
        shutil.copyfileobj(original, copy)
        copy.flush()
        # The loader knows libraries by name, so each generation spells its own.
        return ctypes.CDLL(f"/proc/self/fd/{'./' * generation}{copy.fileno()}")


def _load_from_temporary_file() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(prefix="ndslab-") as folder:
        return ctypes.CDLL(shutil.copy(_PATH, folder))


def _after_fork() -> None:
    global generation, _library, _lock
    generation += 1
    _library, _lock = None, threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
