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


def test_cells_are_not_packed_anew(tmp_path):
    for name, scale in (("a", 0.5), ("b", 0.25)):
        ndslab.save(tmp_path / "f.h5" / name, np.int16([10]), attrs={"scale_factor": scale})
    source = ndslab.open(tmp_path / "f.h5/b")
    with ndslab.edit(tmp_path / "f.h5/a") as w, pytest.raises(ValueError, match="different packing"):
        w[:] = source
