"""The `progress` option."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

# True draws a line on standard error. A function gets the bytes done and in all.
Progress: TypeAlias = bool | Callable[[int, int], object] | None


def size(count: float) -> str:
    """A number of bytes, for people."""
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1024
    return f"{count:.1f} PiB"


@contextlib.contextmanager
def reporter(progress: Progress) -> Iterator[Callable[[int, int], object] | None]:
    if not progress or callable(progress):
        yield progress or None
        return
    start, drawn = time.monotonic(), False

    def draw(done: int, total: int) -> None:
        nonlocal drawn
        if done and total:
            rate = done / max(time.monotonic() - start, 1e-6)
            line = f"{done / total:4.0%} of {size(total)}, {size(rate)}/s, {(total - done) / rate:.0f} s left"
            print(f"\r{line:60}", end="", file=sys.stderr, flush=True)
            drawn = True

    try:
        yield draw
    finally:
        if drawn:
            print(file=sys.stderr)
