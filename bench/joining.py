"""Many netCDF files into one Zarr, against xarray and Dask."""

import subprocess
from pathlib import Path

import numpy as np
import xarray as xr

import native

from .data import kept
from .race import Race, size_remark, workload


def days(folder: Path) -> None:
    folder.mkdir()
    random = np.random.default_rng(7)
    for day in range(150):
        sst = (280 + random.normal(0, 0.05, (1, 360, 720)).cumsum(2)).astype("f4")
        time = [np.datetime64("2023-01-01", "ns") + np.timedelta64(day, "D")]
        data = xr.Dataset({"sst": (("time", "lat", "lon"), sst)}, {"time": time, "lat": range(360), "lon": range(720)})
        data.to_netcdf(folder / f"day{day:03}.nc", engine="netcdf4", encoding={"sst": {"zlib": True, "shuffle": True}})


def small_days(folder: Path) -> None:
    folder.mkdir()
    random = np.random.default_rng(11)
    for day in range(150):
        fields = {
            name: (("time", "lat", "lon"), random.normal(0, 1, (1, 90, 180)).cumsum(2).astype("f4"), {"units": units})
            for name, units in {"sst": "K", "wind": "m/s", "rain": "mm"}.items()
        }
        time = [np.datetime64("2023-01-01", "ns") + np.timedelta64(day, "D")]
        data = xr.Dataset(fields, {"time": time, "lat": range(90), "lon": range(180)}, {"title": "one day"})
        encoding = {name: {"zlib": True, "shuffle": True} for name in fields}
        data.to_netcdf(folder / f"day{day:03}.nc", engine="netcdf4", encoding=encoding)


def concat_race(work: Path, folder: Path, codec: str | None) -> Race:
    """With no codec, each side has its own default."""
    files = sorted(folder.glob("*.nc"))
    ours, theirs = work / "days-ours.zarr", work / "days-theirs.zarr"

    def command() -> Path:
        arguments = ["concat", *files, "--along", "time", "--chunks", "150,45,90", "-o", ours]
        arguments += ["--codec", codec] if codec else []
        subprocess.run([native.COMMAND, *map(str, arguments)], check=True)
        return ours

    def dask() -> Path:
        with xr.open_mfdataset(files, engine="netcdf4") as data:
            data.drop_encoding().chunk(time=150, lat=45, lon=90).to_zarr(theirs, consolidated=False)
        return theirs

    def same(a: Path, b: Path) -> str:
        xr.testing.assert_equal(*(xr.load_dataset(path, engine="zarr", consolidated=False) for path in (a, b)))
        return size_remark(a, b)

    return Race(command, {"xarray and Dask": dask}, same, outputs=(ours, theirs))


@workload("concat", "Join 150 daily netCDF files of 1 MB into one Zarr, rechunked along time, with default codecs")
def concat(work: Path) -> Race:
    return concat_race(work, kept(work / "days", days), None)


@workload("concat-zstd", "The same, with xarray's codec, `zstd:3`")
def concat_zstd(work: Path) -> Race:
    return concat_race(work, kept(work / "days", days), "zstd:3")


@workload("concat-small", "The same, for files with three variables of 64 KB")
def concat_small(work: Path) -> Race:
    return concat_race(work, kept(work / "small-days", small_days), "zstd:3")
