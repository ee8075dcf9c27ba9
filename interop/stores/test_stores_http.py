"""Reading the peers' files from a web server."""

import fsspec
import h5py
import numpy as np
import pytest
import tiledb
import zarr
from numpy.testing import assert_array_equal

import ndslab

CELLS = np.random.default_rng(1).normal(size=(16, 100, 100))
CHUNKS = (2, 100, 100)
ARRAYS = ["a b.h5/entry/data", "v2.zarr/entry/data", "v3.zarr/entry/data", "plain/sharded", "a.npy"]


@pytest.fixture
def site(web, tmp_path):
    with h5py.File(tmp_path / "a b.h5", "w") as f:
        f.create_dataset("entry/data", data=CELLS, chunks=CHUNKS, compression="gzip")
    for version in (2, 3):
        zarr.open_group(tmp_path / f"v{version}.zarr", zarr_format=version).create_array(
            "entry/data", data=CELLS, chunks=CHUNKS
        )
    zarr.consolidate_metadata(tmp_path / "v2.zarr")
    zarr.create_array(tmp_path / "plain/sharded", data=CELLS, chunks=CHUNKS, shards=(8, 100, 100))
    np.save(tmp_path / "a.npy", CELLS)
    return web


@pytest.mark.parametrize("ranges", [True, False])
def test_read(site, ranges):
    site.ranges = ranges
    for name in ARRAYS:
        a = ndslab.open(f"{site.url}/{name}")
        assert_array_equal(a[-1, ::9], CELLS[-1, ::9])
        assert_array_equal(a[...], CELLS)


def test_chunk_costs_one_request(site):
    a = ndslab.open(f"{site.url}/v3.zarr/entry/data")
    site.log.clear()
    assert_array_equal(a[...], CELLS)
    assert sorted(site.log) == [f"/v3.zarr/entry/data/c/{i}/0/0" for i in range(8)]


def test_many_objects_cost_few_requests(web, tmp_path, cli):
    with h5py.File(tmp_path / "many.h5", "w") as f:
        for i in range(2000):
            f[f"d{i}"] = np.arange(100)
    assert "d1999" in cli("ls", f"{web.url}/many.h5").stdout
    assert len(web.log) < 25


def test_what_needs_a_listing_is_refused(site, tmp_path):
    assert list(ndslab.open(f"{site.url}/v2.zarr")["entry"]) == ["data"]
    with pytest.raises(NotImplementedError, match="list"):
        list(ndslab.open(f"{site.url}/v3.zarr"))
    tiledb.from_numpy(str(tmp_path / "a.tdb"), CELLS).close()
    with pytest.raises(NotImplementedError, match="list"):
        ndslab.open(f"{site.url}/a.tdb")
    with pytest.raises(NotImplementedError, match="read-only"):
        ndslab.save(f"{site.url}/new.zarr", CELLS)


@pytest.mark.parametrize("status", [403, 500, 503])
def test_failed_chunk_is_not_a_missing_one(site, status):
    a = ndslab.open(f"{site.url}/v3.zarr/entry/data", storage_options={"attempts": "2"})
    site.refuse = lambda path: status if "/c/3/" in path else None
    with pytest.raises(ndslab.Error, match=str(status)):
        a[...]
    site.refuse = lambda path: 404 if "/c/3/" in path else None
    assert not a[6:8].any()


def test_signed_url(site, cli):
    site.refuse = lambda path: None if path == "/a%20b.h5?sig=SECRET" else 403
    host = site.url.replace("//", "//me:SECRET@")
    a = ndslab.open(f"{host}/a%20b.h5/entry/data?sig=SECRET")
    assert_array_equal(a[3], CELLS[3])
    assert "SECRET" not in repr(a)
    for rest in ["a%20b.h5?sig=SECRET", "a%20b.h5/none?sig=SECRET", "a%20b.h5/entry/data?sig=SECRET", "x?sig=SECRET"]:
        for verb in (["ls"], ["info", "--json"], ["verify"], ["stats"]):
            result = cli(*verb, f"{host}/{rest}", status=None)
            assert "SECRET" not in result.stdout + result.stderr


def test_links_stay_on_the_server(site, tmp_path):
    with h5py.File(tmp_path / "links.h5", "w") as f:
        f["near"] = h5py.ExternalLink("a b.h5", "/entry/data")
        f["local"] = h5py.ExternalLink(str(tmp_path / "a b.h5"), "/entry/data")
    assert_array_equal(ndslab.open(f"{site.url}/links.h5/near")[0], CELLS[0])
    site.refuse = lambda path: None if "links" in path else 404
    with pytest.raises(ndslab.Error):
        ndslab.open(f"{site.url}/links.h5/local")[0]


def test_download_link(site):
    """As DANDI's, it has no extension, and ends with a slash."""
    site.moved["/api/assets/1/download/"] = "/a%20b.h5"
    assert_array_equal(ndslab.open(f"{site.url}/api/assets/1/download/")["entry/data"][...], CELLS)
    assert_array_equal(ndslab.open(f"{site.url}/api/assets/1/download/entry/data")[...], CELLS)
    assert_array_equal(ndslab.open(f"{site.url}/v3.zarr/")["entry/data"][...], CELLS)


def test_zip_is_read_in_place(web, tmp_path):
    cells = np.random.default_rng(2).normal(size=(40, 200, 200))
    with zarr.storage.ZipStore(tmp_path / "a.zip", mode="w") as store:
        zarr.create_array(store, name="g/x", data=cells, chunks=(1, 200, 200))
    group = ndslab.open(f"{web.url}/a.zip")
    assert list(group) == ["g"]
    a = group["g/x"]
    web.log.clear()
    assert_array_equal(a[30:33], cells[30:33])
    assert web.log == ["/a.zip"] * 3


def test_mapper_tells_denied_from_missing(site):
    a = ndslab.open(fsspec.get_mapper(f"{site.url}/v2.zarr"))["entry/data"]
    assert_array_equal(a[:4], CELLS[:4])
    site.refuse = lambda path: 403 if path.endswith("/3.0.0") else None
    with pytest.raises(ndslab.Error, match="403"):
        a[6:8]
    site.refuse = lambda path: 404 if path.endswith("/3.0.0") else None
    assert not a[6:8].any()
