"""How the command's time and memory change with workers and with size."""

import os
import statistics
import subprocess
import time
from pathlib import Path

import native
import ndslab

from . import data


def run(rounds: int, output: Path, *arguments: str | Path) -> tuple[float, float]:
    """The median seconds and peak resident MiB of the command."""
    seconds, memory = [], []
    for _ in range(rounds):
        data.remove(output)
        os.sync()
        start = time.perf_counter()
        # GNU time, because a child of this large process would inherit its peak.
        timed = subprocess.run(["time", "-f", "%M", native.COMMAND, *arguments], capture_output=True, check=True)
        seconds.append(time.perf_counter() - start)
        memory.append(int(timed.stderr.split()[-1]) / 1024)
    data.remove(output)
    return statistics.median(seconds), statistics.median(memory)


def table(work: Path, rounds: int) -> str:
    def tenfold(path: Path) -> None:
        cells = data.field(work)
        with ndslab.create(path / "data", (0, *cells.shape[1:]), cells.dtype, chunks=data.FIELD_CHUNKS) as array:
            for _ in range(10):
                array.append(cells)

    sources = [
        data.kept(
            work / "field-1.h5", lambda path: ndslab.save(path / "data", data.field(work), chunks=data.FIELD_CHUNKS)
        )
    ]
    sources.append(data.kept(work / "field-10.h5", tenfold))
    output = work / "scaled"
    lines = [
        "| Job | 1 worker, s | 2 workers, s | Gain | 10× the size, s | Growth | Peak MiB | Peak MiB at 10× |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
    ]
    jobs: list[tuple[str, str, list[str | Path]]] = [("verify", "", []), ("stats", "", [])]
    for name, target in {"HDF5": "a.h5/data", "TileDB": "a.tdb", "Zarr": "a.zarr"}.items():
        jobs.append(("copy", f" to {name}", [output / target, "--codec", "shuffle,zstd:3"]))
    for verb, to, rest in jobs:
        (one, _), (two, peak), (large, large_peak) = (
            run(rounds, output, verb, source / "data", *rest, "--workers", str(workers))
            for source, workers in [(sources[0], 1), (sources[0], 2), (sources[1], 2)]
        )
        cells = [f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}×", f"{large:.2f}", f"{large / two:.1f}×"]
        lines.append(f"| `{verb}`{to} | {' | '.join(cells)} | {peak:.0f} | {large_peak:.0f} |")
    return "\n".join(lines)
