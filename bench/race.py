"""What a workload is, and how one is timed."""

import dataclasses
import gc
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .data import remove


def same_cells(ours: Any, theirs: Any) -> str:
    np.testing.assert_array_equal(ours, theirs, strict=True)
    return ""


@dataclasses.dataclass
class Race:
    """One job, done by ndslab and by each peer."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    check: Callable[[Any, Any], str] = same_cells
    """Raises unless our result and a peer's agree. It may return a remark for the table."""
    outputs: tuple[Path, ...] = ()
    """What the runs write. It is removed, untimed, before each round."""
    prepare: Callable[[], object] = lambda: None
    """Runs, untimed, before each run."""
    reports_time: bool = False
    """The runs return (seconds, result), because starting them is not part of the job."""


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    what: str
    reach: float
    aim: float | None
    setup: Callable[[Path], Race]


@dataclasses.dataclass(frozen=True)
class Result:
    name: str
    ours: float
    peer: str
    theirs: float
    remark: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


WORKLOADS: dict[str, Workload] = {}

Setup = Callable[[Path], Race]


def workload(name: str, what: str, reach: float = 1, aim: float | None = None) -> Callable[[Setup], Setup]:
    def enrol(setup: Setup) -> Setup:
        WORKLOADS[name] = Workload(name, what, reach, aim, setup)
        return setup

    return enrol


def run_once(race: Race, job: Callable[[], Any]) -> tuple[float, Any]:
    race.prepare()
    gc.collect()
    start = time.perf_counter()
    result = job()
    return result if race.reports_time else (time.perf_counter() - start, result)


def measure(name: str, work: Path, rounds: int) -> Result:
    """Checks the results in a first round, which also warms the caches, and then takes medians."""
    race = WORKLOADS[name].setup(work)
    jobs = {"ndslab": race.ours, **race.peers}
    times: dict[str, list[float]] = {who: [] for who in jobs}

    def clean() -> None:
        for output in race.outputs:
            remove(output)

    clean()
    ours = run_once(race, race.ours)[1]
    remarks = {peer: race.check(ours, run_once(race, job)[1]) for peer, job in race.peers.items()}
    del ours
    order = random.Random(0)  # a run is slowed by the memory that the one before it has freed
    for _ in range(rounds):
        clean()
        for who in order.sample(list(jobs), len(jobs)):
            times[who].append(run_once(race, jobs[who])[0])
    clean()
    medians = {who: statistics.median(seconds) for who, seconds in times.items()}
    best = min(race.peers, key=medians.__getitem__)
    return Result(name, medians["ndslab"], best, medians[best], remarks[best])


def size_remark(ours: Path, theirs: Path) -> str:
    """Compares the sizes of two files or folders. Ours may be at most 5% larger."""
    sizes = [sum(f.stat().st_size for f in [path, *path.rglob("*")] if f.is_file()) for path in (ours, theirs)]
    assert sizes[0] <= 1.05 * sizes[1], f"{sizes[0]} bytes against the peer's {sizes[1]}"
    return f"size {sizes[0] / sizes[1] - 1:+.1%}"
