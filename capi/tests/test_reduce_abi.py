"""A C program against lists of indexes and reductions."""

import subprocess

import h5py
import numpy as np
from test_abi import HERE, build


def test_gather_and_reduce(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=np.arange(1000, dtype="i4").reshape(100, 10), chunks=(7, 3), compression="gzip")
    subprocess.run([build(HERE / "reduce.c", tmp_path)], cwd=tmp_path, check=True, timeout=60)
