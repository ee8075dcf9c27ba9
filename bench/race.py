"""What a workload is, and how one is timed."""

import dataclasses
import gc
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .data import remove
from .floor import Traffic, sizes


def same_cells(ours: Any, theirs: Any) -> str:
    np.testing.assert_array_equal(ours, theirs, strict=True)
    return ""


class Timed(NamedTuple):
    """What a run returns if starting it is not part of the job."""

    seconds: float
    result: Any = None


@dataclasses.dataclass
class Race:
    """One job, done by ndslab and by each peer."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    """The first is the tool that most people use."""
    check: Callable[[Any, Any], str] = same_cells
    """Raises unless our result and a peer's agree. It may return a remark for the table."""
    outputs: tuple[Path, ...] = ()
    """What the runs write. It is removed, untimed, before each round."""
    prepare: Callable[[], object] = lambda: None
    """Runs, untimed, before each run."""
    traffic: Traffic | None = None
    """If set, the bare moving of these bytes and of the first output's is timed too."""


@dataclasses.dataclass(frozen=True)
class Workload:
    name: str
    what: str
    setup: Callable[[Path], Race]


@dataclasses.dataclass(frozen=True)
class Result:
    name: str
    ours: float
    usual: str
    usual_seconds: float
    peer: str
    theirs: float
    floor: float | None
    remark: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


WORKLOADS: dict[str, Workload] = {}

Setup = Callable[[Path], Race]


def workload(name: str, what: str) -> Callable[[Setup], Setup]:
    def enrol(setup: Setup) -> Setup:
        WORKLOADS[name] = Workload(name, what, setup)
        return setup

    return enrol


def run_once(race: Race, job: Callable[[], Any]) -> tuple[float, Any]:
    race.prepare()
    gc.collect()
    start = time.perf_counter()
    result = job()
    return result if isinstance(result, Timed) else (time.perf_counter() - start, result)


def measure(name: str, work: Path, rounds: int) -> Result:
    """Checks the results in a first round, which also warms the caches, and then takes medians."""
    race = WORKLOADS[name].setup(work)
    jobs = {"ndslab": race.ours, **race.peers}

    def clean() -> None:
        for output in (*race.outputs, work / "floor"):
            remove(output)

    clean()
    ours = run_once(race, race.ours)[1]
    remarks = {peer: race.check(ours, run_once(race, job)[1]) for peer, job in race.peers.items()}
    del ours
    if traffic := race.traffic:
        written = random.randbytes(sum(sizes(*race.outputs[:1]).values()))
        jobs["floor"] = lambda: traffic.move(written, work / "floor")
    times: dict[str, list[float]] = {who: [] for who in jobs}
    order = random.Random(0)  # a run is slowed by the memory that the one before it has freed
    for _ in range(rounds):
        clean()
        for who in order.sample(list(jobs), len(jobs)):
            times[who].append(run_once(race, jobs[who])[0])
    clean()
    medians = {who: statistics.median(seconds) for who, seconds in times.items()}
    best = min(race.peers, key=medians.__getitem__)
    usual = next(iter(race.peers))
    return Result(
        name, medians["ndslab"], usual, medians[usual], best, medians[best], medians.get("floor"), remarks[best]
    )


def size_remark(ours: Path, theirs: Path) -> str:
    """Compares the sizes of two files or folders. Ours may be at most 5% larger."""
    mine, other = (sum(sizes(path).values()) for path in (ours, theirs))
    assert mine <= 1.05 * other, f"{mine} bytes against the peer's {other}"
    return f"size {mine / other - 1:+.1%}"
