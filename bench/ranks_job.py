"""One timed run of hdf5-ranks under mpiexec: `ranks_job.py ndslab|h5py FILE`. Rank 0 prints the seconds."""

import sys
import time
from typing import Any

import h5py
import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import ndslab

who, path = sys.argv[1:]
comm = MPI.COMM_WORLD
counts = [1_000_000 + 12_345 * rank for rank in range(comm.size)]
first, count, random = sum(counts[: comm.rank]), counts[comm.rank], np.random.default_rng(comm.rank)
columns: dict[str, NDArray[Any]] = {}
for copy in "ab":
    columns[f"id_{copy}"] = 10**9 * comm.rank + np.cumsum(random.integers(1, 20, count))
    columns[f"count_{copy}"] = random.geometric(0.05, count).astype("u4")
    columns[f"mass_{copy}"] = np.round(random.lognormal(3, 1, count) * 1024) / 1024
    columns[f"position_{copy}"] = random.random(count, "f4")

comm.Barrier()
start = time.perf_counter()
if who == "ndslab":
    with ndslab.collective(path, comm, workers=1) as ours:
        for name, rows in columns.items():
            ours.write(name, rows, chunks=8192, codec="gzip:6")
else:
    with h5py.File(path, "w", driver="mpio", comm=comm) as file:
        for name, rows in columns.items():
            dataset = file.create_dataset(name, (sum(counts),), rows.dtype, chunks=(8192,), compression=6)
            with dataset.collective:
                dataset[first : first + count] = rows
comm.Barrier()
if comm.rank == 0:
    print(time.perf_counter() - start)
