"""S3 with fewer rights or features than usual: MinIO, behind a relay that refuses what the other would."""

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import ndslab

CELLS = np.arange(24).reshape(4, 6)


def test_one_file_needs_no_listing(s3, relay, tmp_path):
    relay.hides = True
    relay.refuse = lambda request: (403, "AccessDenied") if "list-type" in request.path else None
    options = {"storage_options": relay.options}
    ndslab.save(f"{s3.url}/in/a.h5/entry/data", CELLS, **options)
    ndslab.copy(f"{s3.url}/in/a.h5", f"{s3.url}/b.h5", **options)
    ndslab.save(f"{s3.url}/a.npy", CELLS, **options)
    with pytest.raises(FileExistsError):
        ndslab.copy(f"{s3.url}/in/a.h5", f"{s3.url}/b.h5", **options)
    with pytest.raises(PermissionError):
        ndslab.save(f"{s3.url}/a.zarr", CELLS, **options)
    with pytest.raises(PermissionError):
        ndslab.open(f"{s3.url}/none.h5", **options)
    s3.download(tmp_path)
    assert s3.files() == ["a.npy", "b.h5", "in/a.h5"]
    with h5py.File(tmp_path / "b.h5") as f:
        assert_array_equal(f["entry/data"], CELLS)


def test_a_file_that_cannot_be_read_is_not_replaced(s3, relay):
    ndslab.save(f"{s3.url}/a.h5/x", CELLS, storage_options=s3.options)
    relay.refuse = lambda request: (403, "AccessDenied") if request.command in ("GET", "HEAD") else None
    with pytest.raises(OSError, match="meanwhile"):
        ndslab.save(f"{s3.url}/a.h5/y", CELLS, storage_options=relay.options)
    assert list(ndslab.open(f"{s3.url}/a.h5", storage_options=s3.options)) == ["x"]


@pytest.mark.parametrize("lacks", [{"If-Match"}, {"If-Match", "If-None-Match"}], ids=["swift 2.36", "older swift"])
def test_server_with_no_conditions(s3, relay, tmp_path, lacks):
    relay.refuse = lambda request: (501, "NotImplemented") if lacks & set(request.headers) else None
    options = {"storage_options": relay.options}
    for name in ("a.h5/x", "a.tdb", "a.zarr/x", "a.zarr/g/y"):
        ndslab.save(f"{s3.url}/{name}", CELLS, chunks=(2, 6), **options)
        assert_array_equal(ndslab.open(f"{s3.url}/{name}", **options)[...], CELLS)
    with pytest.raises(FileExistsError):
        ndslab.save(f"{s3.url}/a.zarr/x", CELLS, **options)
    with ndslab.edit(f"{s3.url}/a.tdb", **options) as w:  # TileDB only adds files
        w[0] = 7
    assert ndslab.open(f"{s3.url}/a.tdb", **options)[0, 0] == 7
    ndslab.copy(f"{s3.url}/a.zarr", f"{s3.url}/consolidated.zarr", **options)

    before = s3.files()
    with pytest.raises(NotImplementedError, match="If-Match"), ndslab.edit(f"{s3.url}/a.zarr/x", **options) as w:
        w[:3] = 7  # a whole chunk, and a part of one
    with pytest.raises(NotImplementedError, match="If-Match"):
        ndslab.set_attrs(f"{s3.url}/a.zarr/x", {"units": "K"}, **options)
    with pytest.raises(NotImplementedError, match="If-Match"):
        ndslab.save(f"{s3.url}/consolidated.zarr/z", CELLS, **options)
    assert s3.files() == before
    s3.download(tmp_path)
    assert_array_equal(zarr.open_array(tmp_path / "a.zarr/x"), CELLS)
