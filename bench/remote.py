"""Reading HDF5 over HTTP with 20 ms added to each request, against h5py through fsspec."""

import functools
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fsspec
import h5py

import native

from . import data
from .hdf5 import read
from .race import Race, same_cells, workload

BLOCK_SIZES_MIB = (1, 4, 16, 64, 256)


@workload("remote-hdf5", "As hdf5-gzip, over HTTP with 20 ms added to each request")
def remote_hdf5(work: Path) -> Race:
    file, program = data.field_gzip(work), work / "slowserver"
    subprocess.run(["go", "build", "-o", program, "./bench/slowserver"], cwd=native.ROOT, check=True)
    # It ends when this process does, and its input closes.
    server = subprocess.Popen([program], cwd=work, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert server.stdout is not None
    answer = server.stdout.readline
    url = f"{answer().strip()}/{file.name}"

    def counted(job: Callable[[], Any]) -> tuple[Any, int]:
        cells = job()
        print(file=server.stdin, flush=True)
        return cells, int(answer())

    def through_fsspec(block_size: int) -> Any:
        with fsspec.open(url, block_size=block_size << 20) as remote, h5py.File(remote) as file:
            return file["data"][...]

    peers: dict[str, Callable[[], Any]] = {
        f"h5py, {size} MiB blocks": functools.partial(counted, functools.partial(through_fsspec, size))
        for size in BLOCK_SIZES_MIB
    }
    return Race(
        lambda: counted(lambda: read(url + "/data")),
        peers,
        check=lambda ours, theirs: same_cells(ours[0], theirs[0]) + f"{ours[1]} requests against {theirs[1]}",
    )
