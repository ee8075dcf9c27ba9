"""Reading from file objects and fsspec mappers."""

import gc
import io
import multiprocessing
import pickle
import weakref
import zipfile

import fsspec
import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import ndslab

CELLS = np.random.default_rng(1).normal(size=(8, 100, 100))


@pytest.fixture
def h5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=CELLS, chunks=(1, 100, 100), compression="gzip")
        f["outside"] = h5py.ExternalLink(str(tmp_path / "b.h5"), "/x")
    with h5py.File(tmp_path / "b.h5", "w") as f:
        f["x"] = 1
    return tmp_path / "a.h5"


class Trickle(io.BytesIO):
    failure = None

    def read(self, size):
        if self.failure:
            raise self.failure
        return super().read(min(size, 1000))


def in_memory(path):
    fs = fsspec.filesystem("memory")
    fs.pipe_file(str(path), path.read_bytes())
    return fs.open(str(path))


@pytest.mark.parametrize(
    "opener",
    [lambda path: path.open("rb"), lambda path: Trickle(path.read_bytes()), in_memory],
    ids=["os", "short", "fsspec"],
)
def test_file_object(h5, opener, tmp_path):
    with opener(h5) as file:
        file.seek(5)
        group = ndslab.open(file)
        assert_array_equal(group["x"][...], CELLS)
        assert_array_equal(ndslab.stack([file, file], "x", index=0).data, CELLS[[0, 0]])
        assert_array_equal(ndslab.concat([file, file], 0, "x")[7:9], CELLS[[7, 0]])
        ndslab.copy(file, tmp_path / "a.zarr", include=["x"])
        assert_array_equal(zarr.open_array(tmp_path / "a.zarr/x"), CELLS)
        with pytest.raises(ndslab.Error):
            group["outside"]
        with pytest.raises(NotImplementedError, match="only be read"):
            ndslab.copy(tmp_path / "b.h5", file, overwrite=True)
        assert file.tell() == 5


def test_lives_as_long_as_its_arrays(h5):
    file = Trickle(h5.read_bytes())
    a, alive = ndslab.open(file)["x"], weakref.ref(file)
    del file
    gc.collect()
    assert_array_equal(a[1], CELLS[1])
    pickled = pickle.dumps(a)
    del a
    gc.collect()
    assert alive() is None
    assert_array_equal(pickle.loads(pickled)[2], CELLS[2])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork(h5):
    with h5.open("rb") as file:
        a = ndslab.open(file)["x"]
        child = multiprocessing.get_context("fork").Process(target=lambda: assert_array_equal(a[...], CELLS))
        child.start()
        child.join()
    assert child.exitcode == 0


def test_failures_are_errors(h5):
    file = Trickle(h5.read_bytes())
    a = ndslab.open(file)["x"]
    file.failure = PermissionError("https://me:SECRET@host/a?sig=SECRET is denied")
    with pytest.raises(PermissionError, match="https://host/a is denied"):
        a[...]
    file.failure = None
    file.truncate(10_000)
    with pytest.raises(ndslab.errors.ChangedError):
        a[...]
    file.close()
    with pytest.raises(ndslab.Error, match="closed file"):
        a[...]
    with h5.open() as text, pytest.raises(TypeError, match="'rb'"):
        ndslab.open(text)
    with pytest.raises(TypeError, match="not int"):
        ndslab.open(3)


@pytest.mark.parametrize("url", ["{}/a.zarr", "memory://{}/copy", "zip::{}/a.zip"])
@pytest.mark.parametrize("keywords", [{"zarr_format": 2}, {"shards": (4, 100, 100)}], ids=str)
def test_mapper(tmp_path, url, keywords):
    stored = zarr.create_array(
        tmp_path / "a.zarr", name="g/x", shape=CELLS.shape, dtype="f8", chunks=(2, 100, 100), **keywords
    )
    stored[:4] = CELLS[:4]
    files = dict(fsspec.get_mapper(tmp_path / "a.zarr"))
    fsspec.get_mapper(f"memory://{tmp_path}/copy").update(files)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name, data in files.items():
            zipped.writestr(name, data)
    group = ndslab.open(fsspec.get_mapper(url.format(tmp_path)))
    assert list(group) == ["g"] and list(group["g"]) == ["x"]
    assert_array_equal(group["g/x"][3, 5], CELLS[3, 5])
    assert_array_equal(group["g/x"][...], stored[...])


def test_references_into_another_file(h5):
    """As kerchunk makes them."""
    array = {"zarr_format": 2, "shape": CELLS.shape, "chunks": (1, 100, 100), "dtype": "<f8", "order": "C"}
    references = {".zarray": array | {"compressor": {"id": "zlib"}, "filters": None, "fill_value": 0}}
    with h5py.File(h5) as f:
        for i in range(8):
            chunk = f["x"].id.get_chunk_info(i)
            references[f"{i}.0.0"] = [str(h5), chunk.byte_offset, chunk.size]
    a = ndslab.open(fsspec.filesystem("reference", fo=references).get_mapper())
    assert_array_equal(a[...], CELLS)
    h5.unlink()
    with pytest.raises(ndslab.Error):
        a[...]


def test_xarray_with_dask(tmp_path):
    want = xr.Dataset({"v": (("t", "y", "x"), CELLS)})
    want.to_netcdf(tmp_path / "a.nc")
    want.to_zarr(tmp_path / "a.zarr", zarr_format=2)
    from ndslab._xarray import Backend

    for source in (io.BytesIO((tmp_path / "a.nc").read_bytes()), fsspec.get_mapper(tmp_path / "a.zarr")):
        assert xr.open_dataset(source, engine=Backend, chunks={}).equals(want)


def test_a_write_to_an_empty_file_object_says_that_it_is_only_read(tmp_path):
    ndslab.save(tmp_path / "a.npy", [1])
    with pytest.raises(ndslab.errors.UnsupportedError, match="can only be read"):
        ndslab.save(io.BytesIO(), [1])
    with pytest.raises(ndslab.errors.UnsupportedError, match="can only be read"):
        ndslab.copy(tmp_path / "a.npy", io.BytesIO(), format="hdf5")
