"""How the command's time and memory change with workers and with size."""

import os
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import native
import ndslab

from . import data


def run(output: Path, commands: list[list[str | Path]]) -> tuple[float, float]:
    """The mean seconds and peak resident MiB of commands that run in a row."""
    data.remove(output)
    os.sync()
    memory = []
    start = time.perf_counter()
    for arguments in commands:
        # GNU time, because a child of this large process would inherit its peak.
        timed = subprocess.run(["time", "-f", "%M", native.COMMAND, *arguments], capture_output=True, check=True)
        memory.append(int(timed.stderr.split()[-1]) / 1024)
    seconds = time.perf_counter() - start
    data.remove(output)
    return seconds / len(commands), statistics.mean(memory)


def row(sources: list[Path], output: Path, verb: str, target: str | None, rounds: int) -> list[str]:
    def commands(source: Path, workers: int, count: int) -> list[list[str | Path]]:
        rests: list[list[str | Path]] = [
            [output / str(i) / target, "--codec", "shuffle,zstd:3"] if target else [] for i in range(count)
        ]
        return [[verb, source / "data", *rest, "--workers", str(workers)] for rest in rests]

    # Ten small jobs ask as much of the disk and the page cache as one large one.
    cases = [commands(sources[0], 1, 10), commands(sources[0], 2, 10), commands(sources[1], 2, 1)]
    measured = np.array([[run(output, case) for case in cases] for _ in range(rounds)])
    (one, _), (two, peak), (large, large_peak) = np.median(measured, axis=0)
    huge_peak = run(output, commands(sources[2], 2, 1))[1]
    times = [f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}×", f"{large:.2f}", f"{large / two:.1f}×"]
    return [*times, f"{peak:.0f}", f"{large_peak:.0f}", f"{huge_peak:.0f}"]


def table(work: Path, rounds: int) -> str:
    def repeated(times: int) -> Path:
        def make(path: Path) -> None:
            cells = data.field(work)
            with ndslab.create(path / "data", (0, *cells.shape[1:]), cells.dtype, chunks=data.FIELD_CHUNKS) as array:
                for _ in range(times):
                    array.append(cells)

        return data.kept(work / f"field-{times}.h5", make)

    sources = [repeated(times) for times in (1, 10, 100)]
    lines = [
        "| Job | 1 worker, s | 2 workers, s | Gain | 10× the size, s | Growth | Peak MiB | At 10× | At 100× |",
        "|---|--:|--:|--:|--:|--:|--:|--:|--:|",
    ]
    jobs = [
        ("`verify`", "verify", None),
        ("`stats`", "stats", None),
        ("`copy` to HDF5", "copy", "a.h5/data"),
        ("`copy` to TileDB", "copy", "a.tdb"),
        ("`copy` to Zarr", "copy", "a.zarr"),
    ]
    for name, verb, target in jobs:
        lines.append(f"| {name} | {' | '.join(row(sources, work / 'scaled', verb, target, rounds))} |")
    return "\n".join(lines)
