"""Many netCDF files into one Zarr, against xarray and Dask."""

import subprocess
from pathlib import Path

import numpy as np
import xarray as xr

import native

from .data import kept
from .race import Race, workload


def days(folder: Path) -> None:
    folder.mkdir()
    random = np.random.default_rng(7)
    for day in range(150):
        sst = (280 + random.normal(0, 0.05, (1, 360, 720)).cumsum(2)).astype("f4")
        time = [np.datetime64("2023-01-01", "ns") + np.timedelta64(day, "D")]
        data = xr.Dataset({"sst": (("time", "lat", "lon"), sst)}, {"time": time, "lat": range(360), "lon": range(720)})
        data.to_netcdf(folder / f"day{day:03}.nc", engine="netcdf4", encoding={"sst": {"zlib": True, "shuffle": True}})


@workload("concat", "Join 150 daily netCDF files into one Zarr, rechunked along time")
def concat(work: Path) -> Race:
    files = sorted(kept(work / "days", days).glob("*.nc"))
    ours, theirs = work / "days-ours.zarr", work / "days-theirs.zarr"

    def command() -> Path:
        arguments = ["concat", *files, "--along", "time", "--chunks", "150,45,90", "--codec", "zstd:3", "-o", ours]
        subprocess.run([native.COMMAND, *map(str, arguments)], check=True)
        return ours

    def dask() -> Path:
        with xr.open_mfdataset(files, engine="netcdf4") as data:
            data.drop_encoding().chunk(time=150, lat=45, lon=90).to_zarr(theirs, consolidated=False)
        return theirs

    def same(a: Path, b: Path) -> str:
        xr.testing.assert_equal(*(xr.load_dataset(path, engine="zarr", consolidated=False) for path in (a, b)))
        return ""

    return Race(command, {"xarray and Dask": dask}, same, outputs=(ours, theirs))
