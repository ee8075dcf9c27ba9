"""Zarr in a zip file, read in place."""

import pickle
import shutil
import zipfile

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import ndslab

CELLS = np.random.default_rng(1).integers(0, 100, size=(8, 50))
pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")


def write(path, cells=CELLS, compression=zipfile.ZIP_STORED, **keywords):
    with zarr.storage.ZipStore(path, mode="w", compression=compression) as store:
        a = zarr.create_array(store, name="g/x", data=cells, chunks=(2, 50), **keywords)
        a.attrs["units"] = "K"  # which adds a second member of the same name


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("keywords", [{"zarr_format": 2}, {"shards": (4, 50)}, {"compressors": None}], ids=str)
def test_zip_store(tmp_path, compression, keywords):
    write(tmp_path / "a.zip", compression=compression, **keywords)
    a = ndslab.open(tmp_path / "a.zip/g/x")
    assert_array_equal(a[3, 5:9], CELLS[3, 5:9])
    assert_array_equal(pickle.loads(pickle.dumps(a))[...], CELLS)
    assert a.attrs["units"] == "K"
    ndslab.copy(tmp_path / "a.zip", tmp_path / "a.zarr")
    assert_array_equal(zarr.open_array(tmp_path / "a.zarr/g/x"), CELLS)


def test_zipped_folder(tmp_path, cli):
    zarr.open_group(tmp_path / "a.zarr").create_array("x", data=CELLS)
    within = shutil.make_archive(tmp_path / "a.zarr", "zip", tmp_path / "a.zarr")
    outside = shutil.make_archive(tmp_path / "outside", "zip", tmp_path, "a.zarr")
    assert_array_equal(ndslab.open(f"{within}/x")[...], CELLS)
    assert_array_equal(ndslab.open(f"{outside}/a.zarr/x")[...], CELLS)
    a = ndslab.open(outside)["x"]
    assert_array_equal(ndslab.open(a.location)[...], CELLS)
    cli("verify", outside)
    cli("diff", within, tmp_path / "a.zarr")
    with pytest.raises(ndslab.errors.NoObjectError):
        ndslab.open(f"{within}/none")


def test_zip_is_only_read(tmp_path):
    write(zipped := tmp_path / "a.zip")
    before = zipped.read_bytes()
    for change in [
        lambda: ndslab.save(zipped / "y", CELLS),
        lambda: ndslab.save(zipped, CELLS, format="zarr", overwrite=True),
        lambda: ndslab.set_attrs(zipped / "g/x", {"a": 1}),
        lambda: ndslab.remove(zipped / "g/x"),
    ]:
        with pytest.raises(NotImplementedError, match="zip"):
            change()
    disguised = shutil.copy(zipped, tmp_path / "a.h5")
    with pytest.raises(ndslab.Error, match="source"):
        ndslab.copy(disguised, disguised, overwrite=True)
    assert zipped.read_bytes() == disguised.read_bytes() == before


def test_rewritten_zip(tmp_path):
    write(tmp_path / "a.zip", compressors=None)
    a = ndslab.open(tmp_path / "a.zip/g/x")
    write(tmp_path / "a.zip", CELLS + 1, compressors=None)
    with pytest.raises(ndslab.errors.ChangedError):
        a[...]
    assert_array_equal(a.refresh()[...], CELLS + 1)


def test_damage_and_what_cannot_be_read(tmp_path):
    write(zipped := tmp_path / "a.zip", compressors=None)
    data = bytearray(zipped.read_bytes())
    data[data.index(CELLS[2].tobytes())] ^= 1
    zipped.write_bytes(data)
    with pytest.raises(ndslab.errors.CorruptError, match="checksum"):
        ndslab.open(zipped / "g/x")[...]
    zipped.write_bytes(data[:-30])
    with pytest.raises(ndslab.errors.CorruptError, match="cut short"):
        ndslab.open(zipped)
    write(zipped, compression=zipfile.ZIP_LZMA)
    with pytest.raises(NotImplementedError, match="method 14"):
        ndslab.open(zipped / "g/x")
