"""Times ranks that write a compressed 3-D mesh in blocks, beside parallel HDF5.

Run it with the mpiexec and the Python of interop/mpi/environment: `mpiexec -n 2 python -m bench.mesh FOLDER`.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from mpi4py import MPI

import ndslab

SHAPE, CHUNKS = (256, 256, 250), (64, 64, 64)  # the ranks cut the last axis, within a chunk

comm = MPI.COMM_WORLD
first, stop = (SHAPE[2] * rank // comm.size for rank in (comm.rank, comm.rank + 1))
z, y, x = np.ogrid[: SHAPE[0], : SHAPE[1], first:stop]
noise = np.random.default_rng(comm.rank).normal(0, 0.01, (*SHAPE[:2], stop - first))
block = np.exp(np.sin(z / 19) * np.cos(y / 23) + np.sin(x / 29) + noise).astype("f4")


def ours(path: Path) -> None:
    with ndslab.collective(path, comm, workers=1, overwrite=True) as f:
        f.write_block("rho", block, SHAPE, (0, 0, first), chunks=CHUNKS, codec="shuffle,gzip:4")


def theirs(path: Path) -> None:
    with h5py.File(path, "w", driver="mpio", comm=comm) as f:
        rho = f.create_dataset("rho", SHAPE, "f4", chunks=CHUNKS, shuffle=True, compression=4)
        with rho.collective:
            rho[:, :, first:stop] = block


def timed(write: Callable[[Path], None], path: Path) -> float:
    comm.Barrier()
    start = time.perf_counter()
    write(path)
    comm.Barrier()
    return time.perf_counter() - start


paths = {write: Path(sys.argv[1], f"{write.__name__}.h5") for write in (ours, theirs)}
runs = [[timed(write, path) for write, path in paths.items()] for _ in range(5)]
for path, seconds in zip(paths.values(), zip(*runs, strict=True), strict=True):
    with h5py.File(path, driver="mpio", comm=comm) as written:
        assert np.array_equal(written["rho"][:, :, first:stop], block)
    if comm.rank == 0:
        print(f"{path.stem}: {statistics.median(seconds):.3f} s, {path.stat().st_size} bytes")
