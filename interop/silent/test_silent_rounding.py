"""Numbers that must not be rounded unasked, and damage that must not pass for trouble."""

import h5py
import numpy as np
import pytest

import ndslab
from ndslab.errors import ConvertError


@pytest.mark.parametrize("beside", [0.5, np.nan])
def test_a_list_keeps_its_integers(tmp_path, beside):
    with pytest.raises(ConvertError, match=str(2**53 + 1)):
        ndslab.save(tmp_path / "a.zarr", [2**53 + 1, beside])


def test_an_append_moves_no_cell(tmp_path):
    path = tmp_path / "a.tdb"
    ndslab.ingest({"x": np.float32([1])}, path, dims=["x"])
    ndslab.ingest({"x": [0.1]}, path, append=True)
    with pytest.raises(ConvertError, match="coordinate"):
        ndslab.ingest({"x": [1.7e9 + 1]}, path, append=True)


def test_a_chunk_that_decodes_to_too_much_is_damage(cli, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        _, longer = f.create_dataset("y", data=np.arange(9), chunks=(9,), compression="gzip").id.read_direct_chunk((0,))
        f.create_dataset("x", (4,), "i8", chunks=(4,), compression="gzip").id.write_direct_chunk((0,), longer)
    cli("verify", tmp_path / "a.h5", status=1)
    cli("copy", tmp_path / "a.h5", tmp_path / "b.zarr", "--salvage", status=1)
