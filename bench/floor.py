"""What this machine takes to move a job's bytes with no decoding or encoding."""

import dataclasses
import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .data import Cells

CORES = len(os.sched_getaffinity(0))
STEP = 256 << 10


def sizes(*paths: Path) -> dict[Path, int]:
    """The length of each file at or beneath the paths."""
    return {file: file.stat().st_size for path in paths for file in [path, *path.rglob("*")] if file.is_file()}


@dataclasses.dataclass
class Traffic:
    read: dict[Path, int] = dataclasses.field(default_factory=dict)
    """How many bytes the job needs of each file."""
    result: int = 0
    """The fresh memory that it fills."""

    def move(self, written: bytes, to: Path) -> Cells:
        """Reads on a thread for each core, and then writes and syncs."""
        result = np.empty(self.result, np.uint8)
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(self._read, range(CORES), np.array_split(result, CORES)))
        if written:
            with to.open("wb", buffering=0) as file:
                file.write(written)
                os.fsync(file.fileno())
        return result

    def _read(self, core: int, room: Cells) -> None:
        """Reads a core's share of each file: into the result while that has room, and then into a cached buffer."""
        spare = np.empty(STEP, np.uint8)
        for path, length in self.read.items():
            at, end = length * core // CORES, length * (core + 1) // CORES
            with path.open("rb", buffering=0) as file:
                while at < end:
                    n = os.preadv(file.fileno(), [(room if room.size else spare)[: end - at].data], at)
                    at, room = at + n, room[n:]
        room[:: mmap.PAGESIZE] = 0
