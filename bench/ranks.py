"""Two MPI ranks write one file, against parallel HDF5."""

import os
import subprocess
from pathlib import Path

import h5py

import native

from .floor import Traffic
from .race import Race, Timed, same_cells, size_remark, workload


def ranks_race(work: Path, module: str) -> Race:
    mpi = Path(subprocess.check_output([native.ROOT / "interop" / "mpi" / "environment"], text=True).strip()) / "bin"
    ours, theirs = work / "ours.h5", work / "theirs.h5"

    def launch(who: str, path: Path) -> Timed:
        job = [mpi / "mpiexec.gforker", "-n", "2", mpi / "python", "-m", module, who, path]
        return Timed(float(subprocess.check_output(list(map(str, job)), env=os.environ | {"UCX_TLS": "self,sm"})))

    def check(*_: None) -> str:
        with h5py.File(ours) as mine, h5py.File(theirs) as other:
            for name in other:
                same_cells(mine[name][...], other[name][...])
        return size_remark(ours, theirs)

    peers = {"parallel HDF5": lambda: launch("h5py", theirs)}
    return Race(lambda: launch("ndslab", ours), peers, check, (ours, theirs), traffic=Traffic())


@workload("hdf5-ranks", "2 MPI ranks of 1M rows each write 8 columns, chunks of 8192, `gzip:6`")
def catalogue(work: Path) -> Race:
    return ranks_race(work, "bench.ranks_job")


@workload("hdf5-mesh", "2 MPI ranks write the halves of a 256×256×250 mesh, `shuffle,gzip:4`")
def mesh(work: Path) -> Race:
    return ranks_race(work, "bench.mesh_job")
