"""One rank of the mesh benchmark: python -m bench.mesh_job ndslab|h5py FILE. Rank 0 prints the seconds."""

import sys
import time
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
    with ndslab.collective(path, comm, workers=1) as f:
        f.write_block("rho", block, SHAPE, (0, 0, first), chunks=CHUNKS, codec="shuffle,gzip:4")


def theirs(path: Path) -> None:
    with h5py.File(path, "w", driver="mpio", comm=comm) as f:
        rho = f.create_dataset("rho", SHAPE, "f4", chunks=CHUNKS, shuffle=True, compression=4)
        with rho.collective:
            rho[:, :, first:stop] = block


comm.Barrier()
start = time.perf_counter()
{"ndslab": ours, "h5py": theirs}[sys.argv[1]](Path(sys.argv[2]))
comm.Barrier()
if comm.rank == 0:
    print(time.perf_counter() - start)
