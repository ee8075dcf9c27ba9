"""Each format's own library, as the reader of what Dask tasks wrote."""

import h5py
import numpy as np
import tiledb
import zarr

LOCATIONS = ["a.h5/g/x", "a.zarr", "a.tdb"]


def peer_read(path, **keywords):
    path = str(path)
    if ".h5/" in path:
        file, name = path.split(".h5/")
        with h5py.File(file + ".h5") as f:
            return f[name][()]
    if ".zarr" in path:
        return zarr.open_array(path, mode="r")[...]
    if path.endswith(".npy"):
        return np.load(path)
    with tiledb.open(path, **keywords) as array:
        return array[:]


def leftovers(folder):
    return [str(path) for path in folder.rglob("*.ndslab-tmp")]


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)
