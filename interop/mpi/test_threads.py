"""Collective writes by ranks that are threads, of which there can be many, read back by h5py."""

import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import simulations

import ndslab


class Comm:
    """What ndslab uses of an mpi4py communicator."""

    def __init__(self, rank, posted, barrier):
        self.posted, self.barrier, self.sent = posted, barrier, 0
        self.Get_rank, self.Get_size, self.Is_inter = lambda: rank, lambda: len(posted), lambda: False

    def Alltoallv(self, send, receive):
        rank = self.Get_rank()
        self.posted[rank] = send[0].tobytes(), *send[1]
        self.sent += len(send[0])
        self.barrier.wait()
        parts = [data[starts[rank] : starts[rank] + sizes[rank]] for data, sizes, starts in self.posted]
        receive[0][:] = np.frombuffer(b"".join(parts), "u1")
        self.barrier.wait()


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(ranks, job):
        posted, barrier = [None] * ranks, threading.Barrier(ranks, timeout=60)
        with ThreadPoolExecutor(ranks) as pool:
            return [pool.submit(job, Comm(rank, posted, barrier)) for rank in range(ranks)]

    monkeypatch.chdir(tmp_path)
    return run


def test_meshes_of_64_ranks(run, tmp_path):
    for done in run(64, lambda comm: simulations.write_meshes(comm, 4)):
        done.result()
    simulations.check_meshes(tmp_path, 64, 4)


@pytest.mark.parametrize(("edge", "straddling"), [(256, 0), (240, 16 * 4096 * 8)])
def test_only_cells_of_straddling_chunks_travel(run, edge, straddling):
    cells = np.random.default_rng(0).random((4096, 512))

    def job(comm):
        start, stop = (0, edge, 512)[comm.Get_rank() :][:2]
        with ndslab.collective("out.h5", comm, memory="1MiB") as f:
            f.write_block("x", cells[:, start:stop], cells.shape, (0, start), chunks=(64, 64))
        return comm.sent

    assert straddling <= sum(done.result() for done in run(2, job)) < 1.2 * straddling + 50_000
    with h5py.File("out.h5") as f:
        np.testing.assert_array_equal(f["x"], cells)


def test_append_to_what_h5py_wrote(run):
    with h5py.File("out.h5", "w") as f:
        f.create_dataset("x", data=np.arange(5, dtype=">i2"), chunks=(4,), maxshape=(None,), compression="gzip")

    def job(comm):
        with ndslab.collective("out.h5", comm, append=True) as f:
            f.append("x", np.arange(2) + 5 + 2 * comm.Get_rank())
            f.append("x", None)

    for done in run(3, job):
        done.result()
    with h5py.File("out.h5") as f:
        assert f["x"][...].tolist() == list(range(11))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda f, r: f.write_block("y", np.ones((3, 2)), (9, 2), (2 * r, 0)), "ranks 0 and 1 overlap in [2:3, 0:2]"),
        (lambda f, r: f.write_block("y", np.ones(2), 3, 2 * r), "does not lie within"),
        (lambda f, r: f.write_block("y", np.ones(2), 4 + r, 2 * r), "ranks disagree"),
        (lambda f, r: f.write_block("y", np.ones(2), (4, 4), (r, 0)), "has not the 2 axes"),
        (lambda f, r: f.write("x", [1]), "append adds rows"),
        (lambda f, r: f.append("x", [[1]]), "cannot add rows of shape (1, 1)"),
        (lambda f, r: f.append("x", [r / 2]), "0.5"),
        (lambda f, r: f.append("x", [1], dtype="f4"), "stored as int64"),
        (lambda f, r: f.append("x", [1, 2]), "at most 5 rows"),
        (lambda f, r: f.append("words", ["a" + "\0b" * r]), "NUL"),
        (lambda f, r: f.remove("/"), "cannot remove the file"),
    ],
)
def test_a_mistake_reaches_all_and_keeps_the_checkpoint(run, call, words):
    def job(comm):
        with ndslab.collective("out.h5", comm) as f:
            f.append("x", [comm.Get_rank()], maxshape=5)
            f.flush()
            call(f, comm.Get_rank())

    for done in run(2, job):
        assert words in str(done.exception())
    with h5py.File("out.h5") as f:
        assert {name: f[name][...].tolist() for name in f} == {"x": [0, 1]}
    assert "ask for append" in str(run(2, job)[1].exception())
