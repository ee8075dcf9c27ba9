"""Jobs that test_mpi.py runs under mpiexec. Each is named by the first argument."""

import contextlib
import sys

import numpy as np
import simulations
from mpi4py import MPI

import ndslab

comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size


def failure(job):
    """The error that a job raised, which every rank must have."""
    try:
        job()
    except Exception as error:
        return error
    raise AssertionError("it did not fail")


def catalogue():
    counts = [3, 0, 2, 0][:size]
    mine = np.arange(sum(counts[:rank]), sum(counts[: rank + 1]))
    with ndslab.collective("out.h5", comm) as f:
        f.write("uneven", mine, chunks=2, codec="gzip:6")
        f.write("listed", mine.tolist(), dtype="f4")
        f.write("none", mine[:0], codec="gzip")
        f.write("flat", np.empty((len(mine), 0)))
        f.write("names", np.array(["ab" * i for i in mine], str))
        for column in range(100):
            rows = np.random.default_rng([column, rank]).random((column * 37 * rank % 1001, 3))
            f.write(f"halos/c{column}", rows, chunks=(256, 3), dtype="f4")
        last = rank == size - 1
        f.write("header/counts", counts if last else None, root=size - 1, attrs={"of": "rows"} if last else None)
        f.set_attrs("header", {"by": rank} if last else None)
        f.write("typed", [], dtype="f4")
        f.write("pairs", np.ones((1, 2), "i2") if last else np.array([]))
        f.set_attrs("/", {"empty": "", **{f"a{i}": i for i in range(300)}})
    with ndslab.collective("out.h5", comm, append=True) as f:
        f.write("later", [rank])
    half = comm.Split(rank % 2)
    with ndslab.collective(f"half{rank % 2}.h5", half) as f:
        f.write("ranks", [rank])


def mistakes():
    last = rank == size - 1

    def attempt(body, **options):
        def job():
            with ndslab.collective("out.h5", comm, **options) as f:
                f.write("fine", [rank])
                body(f)

        return failure(job)

    for body in (
        lambda f: f.write("x", np.zeros((2, 3 + last))),
        lambda f: f.write("x", np.zeros(2, "f4" if last else "f8")),
        lambda f: f.write("y" if last else "x", [1]),
        lambda f: f.write("x", [300 if last else 0], dtype="u1"),
    ):
        error = attempt(body)
        assert isinstance(error, ndslab.Error), error
        assert len(set(comm.allgather((type(error), str(error))))) == 1

    def carry_on(f):
        with contextlib.suppress(ndslab.Error):
            f.write("x", [1], codec="nope")

    assert "nothing was written" in str(attempt(carry_on))
    assert "ZeroDivisionError" in repr(attempt(lambda f: 1 / (not last)))
    assert "object" in repr(attempt(lambda f: f.write("x", [object() if last else 1])))
    assert "memroy" in repr(attempt(lambda f: None, **({"memroy": 1} if last else {})))


def meshes():
    simulations.write_meshes(comm)
    simulations.write_steps(comm)


def two_groups():
    inter = comm.Split(rank % 2).Create_intercomm(0, comm, 1 - rank % 2)
    assert "intercommunicator" in str(failure(lambda: ndslab.collective("out.h5", inter)))


def large_exchange():
    """One chunk, of which two ranks send the third more than one call of MPI is given."""
    with ndslab.collective("out.h5", comm, memory="8GiB") as f:
        mine = np.broadcast_to(np.uint8(rank + 1), [10 << 24, 9 << 24, 9 << 24][rank])
        f.write("x", mine, chunks=28 << 24, codec="lz4")


def large():
    """Parts that pass 4 GiB together, and one that passes 2 GiB. Each cell holds its index."""
    counts = [(1 << 28) + 5, 1 << 27, (1 << 27) + 3][:size]
    mine = np.arange(sum(counts[:rank]), sum(counts[: rank + 1]))
    with ndslab.collective("out.h5", comm) as f:
        f.write("chunked", mine, chunks=100_003, codec="fletcher32")
        f.write("contiguous", mine, settings={"layout": "contiguous"})


globals()[sys.argv[1]]()
