"""An open array is written as what it means."""

import numpy as np
import pytest
import xarray as xr

import ndslab


def test_an_append_reconciles_packing_and_times(tmp_path):
    ndslab.save(tmp_path / "a.zarr/sst", [280.0], dims=["time"])
    ndslab.save(tmp_path / "a.zarr/time", [0], dims=["time"], attrs={"units": "days since 2023-01-01"})
    ndslab.save(tmp_path / "b.h5/sst", np.int16([10]), attrs={"scale_factor": 0.5, "add_offset": 290.0})
    ndslab.save(tmp_path / "b.h5/time", [24], attrs={"units": "hours since 2023-01-02"})
    for name in ("sst", "time"):
        with ndslab.edit(tmp_path / "a.zarr" / name) as w:
            w.append(ndslab.open(tmp_path / "b.h5" / name))
    found = xr.open_zarr(tmp_path / "a.zarr", consolidated=False)
    assert (found.sst.values.tolist(), str(found.time.values[1])[:10]) == ([280, 295], "2023-01-03")


def test_cells_take_the_packing_of_their_new_array(tmp_path):
    path = tmp_path / "f.h5"
    ndslab.save(path / "a", np.int8([10]), attrs={"scale_factor": 0.5, "_FillValue": np.int8(-1)})
    ndslab.save(path / "b", np.int16([11, 7, 900, -2]), attrs={"scale_factor": 0.25, "_FillValue": np.int16(7)})
    ndslab.save(tmp_path / "c.h5/c", [-0.5])
    ndslab.copy(path / "b", tmp_path / "b.h5/fits", index=slice(2))
    ndslab.copy(path / "b", tmp_path / "b.h5/large")
    with ndslab.edit(path / "a") as w:
        w.append(ndslab.open(tmp_path / "b.h5/fits"))
        for source, message in ("b.h5/large", "450"), ("c.h5/c", "count as missing"):
            with pytest.raises(ndslab.errors.ConvertError, match=message):
                w.append(ndslab.open(tmp_path / source))
    assert ndslab.open(path / "a")[...].tolist() == [10, 6, -1]
