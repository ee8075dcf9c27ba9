"""The packages that call h5py write and read the same values, with ndslab.h5py at its defaults and without."""

import datetime
import os

import anndata
import cooler
import h5netcdf
import numpy as np
import pandas as pd
import pynwb
import pytest
import scipy.sparse
from h5py_twins import assert_same, taken


def write_anndata(path, rng):
    x = scipy.sparse.random(3000, 2000, 0.05, "csr", "f4", rng, lambda n: 1 + rng.poisson(1, n))
    obs = pd.DataFrame({"kind": pd.Categorical(rng.choice(["B", "T"], 3000))}, [f"cell{i}" for i in range(3000)])
    anndata.AnnData(x, obs, obsm={"pca": rng.normal(size=(3000, 30))}).write_h5ad(path, compression="gzip")


def read_anndata(path):
    a, backed = anndata.read_h5ad(path), anndata.read_h5ad(path, backed="r")
    rows = backed.X[100:2000]
    backed.file.close()
    return a.X.data, a.X.indices, a.X.indptr, a.obsm["pca"], rows.toarray(), a.obs.to_csv()


def write_nwb(path, rng):
    nwb = pynwb.NWBFile("a session", "one", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    volts = rng.integers(-9, 10, (30000, 32)).cumsum(0).astype("i2")
    data = pynwb.H5DataIO(volts, compression="gzip", shuffle=True, chunks=(4096, 16), maxshape=(None, 32))
    nwb.add_acquisition(pynwb.TimeSeries(name="probe", data=data, unit="V", rate=30000.0))
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(nwb)


def read_nwb(path):
    with pynwb.NWBHDF5IO(path) as io:
        series = io.read().acquisition["probe"]
        return series.data[:], series.data[5000:25000, 3:], series.rate


def write_netcdf(path, rng):
    with h5netcdf.File(path, "w") as f:
        f.dimensions = {"time": None, "lat": 180, "lon": 360}
        options = {"chunks": (2, 100, 100), "compression": "gzip", "shuffle": True}
        sst = f.create_variable("sst", ("time", "lat", "lon"), "f4", fillvalue=-999, **options)
        f.resize_dimension("time", 9)
        sst[:7] = rng.normal(15, 3, (7, 180, 360)).round(1)


def read_netcdf(path):
    with h5netcdf.File(path) as f:
        return f["sst"][...], f["sst"][4:, 20:], f["sst"].dimensions


def write_cooler(path, rng):
    bins = cooler.binnify(pd.Series({"chr1": 20_000_000, "chr2": 10_000_000}), 10_000)
    pairs = np.unique(np.sort(rng.integers(0, len(bins), (200_000, 2))), axis=0)
    pixels = pd.DataFrame({"bin1_id": pairs[:, 0], "bin2_id": pairs[:, 1], "count": 1 + rng.poisson(2, len(pairs))})
    cooler.create_cooler(str(path), bins, [pixels[:90_000], pixels[90_000:]], ordered=True)


def read_cooler(path):
    c = cooler.Cooler(str(path))
    return c.pixels()[:].to_numpy(), c.matrix(balance=False).fetch("chr2"), c.bins()[:].to_csv()


@pytest.mark.parametrize("tool", ["anndata", "nwb", "netcdf", "cooler"])
def test_a_tool(tmp_path, tool):
    write, read = globals()[f"write_{tool}"], globals()[f"read_{tool}"]
    ours, theirs = tmp_path / f"ours.{tool}", tmp_path / f"theirs.{tool}"
    write(theirs, np.random.default_rng(0))
    with taken(None) as writing:
        write(ours, np.random.default_rng(0))
    with taken(None) as reading:
        results = [read(ours), read(theirs)]
    expected = read(theirs)
    for result in [*results, read(ours)]:
        for got, wanted in zip(result, expected, strict=True):
            assert_same(got, wanted)
    print(writing, reading, os.path.getsize(ours) / os.path.getsize(theirs))
    assert writing["writes"] > 0
    assert reading["reads"] > 0
    assert "error" not in writing | reading
    assert os.path.getsize(ours) <= 1.05 * os.path.getsize(theirs)
