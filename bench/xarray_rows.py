"""What each file and each block costs through xarray and Dask, against their own ways."""

from pathlib import Path

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from xarray.backends.common import BACKEND_ENTRYPOINTS
from zarr.codecs import ZstdCodec

import ndslab.dask
from ndslab._xarray import Backend

from .data import kept
from .joining import small_days
from .race import Race, same_cells, size_remark, workload


@workload("mfdataset", "`open_mfdataset` of 150 small netCDF files, and one mean")
def mfdataset(work: Path) -> Race:
    files = sorted(kept(work / "small-days", small_days).glob("*.nc"))

    # By name, as when it is installed. Dask would pickle a class for each file, to name its tasks.
    BACKEND_ENTRYPOINTS["ndslab"] = (None, Backend)
    xr.backends.refresh_engines()

    def mean(engine: str) -> object:
        with xr.open_mfdataset(files, engine=engine) as data:
            return data.sst.mean("time").values

    return Race(lambda: mean("ndslab"), {"xarray's netCDF4 engine": lambda: mean("netcdf4")})


@workload("dask-blocks", "Dask stores 768 blocks of 64 KiB to Zarr (zstd)")
def dask_blocks(work: Path) -> Race:
    cells = np.random.default_rng(12).normal(0, 1, (48, 512, 512)).cumsum(2).round(1).astype("f4")
    x = da.from_array(cells, (4, 64, 64))
    ours, theirs = work / "blocks-ours.zarr", work / "blocks-theirs.zarr"

    def store() -> Path:
        ndslab.dask.store(x, ours, codec="zstd:3")
        return ours

    def dask() -> Path:
        x.to_zarr(theirs, compressors=ZstdCodec(level=3))
        return theirs

    def same(a: Path, b: Path) -> str:
        same_cells(*(zarr.open_array(path, mode="r")[...] for path in (a, b)))
        return size_remark(a, b)

    return Race(store, {"Dask": dask}, same, outputs=(ours, theirs))
