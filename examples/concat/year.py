"""Joins daily netCDF files, each packed and dated in its own way, and takes a mean of them."""

import numpy as np
import xarray as xr

import ndslab

for day in range(1, 13):
    date = f"2023-01-{day:02}"
    sst = np.full((1, 18, 36), 280.0 + day)
    data = xr.Dataset({"sst": (("time", "lat", "lon"), sst, {"units": "K"})}, {"time": [np.datetime64(date, "ns")]})
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0 + day, "_FillValue": -32767}
    data.to_netcdf(f"day{day}.nc", encoding={"sst": packing, "time": {"units": f"hours since {date}"}})

with ndslab.concat("day*.nc", along="time") as year:
    print(year["time"].attrs["units"], year["time"][:3])
    print(year["sst"].shape, year["sst"][:, 9, 18].mean())
