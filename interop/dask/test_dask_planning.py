"""Dask's `array.query-planning`, which is chosen before Dask is imported, and so has a process of its own."""

import os
import subprocess
import sys

PROGRAM = """
import dask.array as da, h5py, numpy as np, pytest, tiledb, zarr
import ndslab, ndslab.dask

assert da.array_expr_enabled()
want = np.arange(100).reshape(10, 10)
x = (da.from_array(want, (3, 4)) + 1)[1:] - 1
want = want[1:]

ndslab.dask.store(x, "a.zarr", chunks=(2, 2))
assert np.array_equal(zarr.open_array("a.zarr")[...], want)
ndslab.dask.store(-x[:2], "a.zarr", region=np.s_[3:5], compute=False).compute()
assert np.array_equal(zarr.open_array("a.zarr")[3:5], -want[:2])

for compute in (True, False):
    stored = ndslab.dask.store(x, f"a.h5/{compute}", compute=compute, return_stored=True)
    assert isinstance(stored, da.Array) and (stored * 2).sum().compute() == 2 * want.sum()
    with h5py.File("a.h5") as f:
        assert np.array_equal(f[str(compute)], want)

ndslab.dask.to_tiledb(x, "a.tdb")
ndslab.dask.to_tiledb(ndslab.dask.from_tiledb("a.tdb") * 2, "a.tdb", compute=False).compute()
with tiledb.open("a.tdb") as array:
    assert np.array_equal(array[:], 2 * want)
with ndslab.create("b.tdb", x.shape, x.dtype) as writer:
    ndslab.dask.to_tiledb(x, writer)
assert np.array_equal(ndslab.open("b.tdb")[...], want)

for i in range(3):
    ndslab.save(f"scan{i}.h5/data", want + i)
stack = ndslab.dask.stack("scan*.h5", "data", chunks=2)
assert isinstance(stack, da.Array) and np.array_equal(stack.mean(axis=0).compute(), want + 1)
ndslab.dask.store(stack[1:], "stack.zarr")
assert np.array_equal(zarr.open_array("stack.zarr")[...], [want + 1, want + 2])

with h5py.File("link.h5", "w") as f:
    f["data"] = h5py.ExternalLink("scan0.h5", "data")
    layout = h5py.VirtualLayout(want.shape, want.dtype)
    layout[:] = h5py.VirtualSource("scan0.h5", "data", want.shape)
    f.create_virtual_dataset("virtual", layout)
with pytest.raises(ndslab.Error, match="scan0"):
    ndslab.dask.store(ndslab.dask.read("link.h5/virtual") + 1, "scan0.h5/data", overwrite=True)
"""


def test_store_to_tiledb_and_stack(tmp_path):
    settings = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
