"""Stacks scans on a Dask cluster, takes their common background away, and stores one compressed HDF5 file.

Usage: python flatten.py OUT.h5 DATASET SCAN.h5...
"""

import sys

from dask.distributed import Client

import ndslab.dask


def main(out: str, dataset: str, *files: str) -> None:
    # On several machines, give Client the scheduler's address instead.
    with Client(host="127.0.0.1", dashboard_address=None):
        scans = abs(ndslab.dask.stack(files, dataset, shape="max", chunks=2))
        ndslab.dask.store(scans - scans.mean(axis=0), f"{out}/flat", attrs={"scans": list(files)})
        flat = ndslab.dask.read(f"{out}/flat", chunks="auto")
        print(f"{flat.shape}: the strongest signal is {flat.max().compute():.3g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
