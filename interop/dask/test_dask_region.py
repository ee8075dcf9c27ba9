"""Stores into a region of an array that is there."""

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from dask_peers import LOCATIONS, assert_same, leftovers, peer_read

import ndslab
from ndslab.dask import store

OLD = np.arange(1, 144).reshape(13, 11)
everywhere = pytest.mark.parametrize("name", LOCATIONS)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        *((name, {"chunks": (4, 3)}) for name in LOCATIONS),
        ("a.zarr", {"chunks": (2, 3), "shards": (4, 6)}),
        ("a.zarr/g/x", {"chunks": (4, 3), "settings": {"version": "2"}}),
        ("a.h5/x", {"codec": "none"}),
    ],
)
def test_any_region_in_any_blocks(tmp_path, name, layout):
    random, want = np.random.default_rng(0), OLD.copy()
    ndslab.save(tmp_path / name, OLD, **layout)
    drawn = [tuple(slice(*sorted(random.choice(n + 1, 2, replace=False))) for n in OLD.shape) for _ in range(4)]
    for region in [np.s_[4:12], np.s_[..., -5:], np.s_[5:5], np.s_[1:, 1:], *drawn]:
        want[region] = new = random.integers(-99, 0, want[region].shape)
        stored = store(
            da.from_array(new, int(random.integers(3, 9))), tmp_path / name, region=region, return_stored=True
        )
        assert_same(peer_read(tmp_path / name), want)
        assert_same(stored.compute(), new)
    assert leftovers(tmp_path) == []


@everywhere
def test_regions_that_share_chunks_at_once(scheduler, tmp_path, name):
    ndslab.save(tmp_path / name, OLD, chunks=(4, 11))
    regions = [np.s_[0:3], np.s_[3:8], np.s_[8:12]]
    dask.compute([store(da.from_array(-OLD[r], 5), tmp_path / name, region=r, compute=False) for r in regions])
    assert_same(peer_read(tmp_path / name), np.concatenate([-OLD[:12], OLD[12:]]))


def test_regions_apart_may_share_a_time(tmp_path):
    loc = tmp_path / "a.tdb"
    ndslab.save(loc, OLD, chunks=(4, 11), at=1)
    dask.compute([store(da.from_array(-OLD[r], 5), loc, region=r, compute=False, at=5) for r in np.s_[0:3, 3:8]])
    assert_same(peer_read(loc), np.concatenate([-OLD[:8], OLD[8:]]))


@everywhere
def test_a_failed_store_changes_no_cell(tmp_path, name):
    ndslab.save(tmp_path / name, OLD, chunks=(4, 3))
    bad = da.from_array(-OLD[1:9], 3).map_blocks(lambda b, block_id: b * (1 // (2 - block_id[0])), meta=OLD[:0, :0])
    with pytest.raises(ZeroDivisionError):
        store(bad, tmp_path / name, region=np.s_[1:9])
    assert_same(peer_read(tmp_path / name), OLD)


def test_an_array_that_zarr_made(tmp_path):
    z = zarr.create_array(tmp_path / "a.zarr", shape=(9,), chunks=(4,), dtype="f4", fill_value=7)
    store(da.arange(5, chunks=2), tmp_path / "a.zarr", region=slice(1, 6))
    assert z[:].tolist() == [7, 0, 1, 2, 3, 4, 7, 7, 7]


def test_mistakes_are_refused(tmp_path):
    x, loc = da.from_array(OLD[:4], 2), tmp_path / "a.h5/x"
    ndslab.save(loc, OLD, dtype="i2")
    for call, error, message in [
        (lambda: store(x, loc, region=np.s_[:5]), ValueError, "has shape"),
        (lambda: store(x, loc, region=np.s_[11:15]), ValueError, "has shape"),
        (lambda: store(x, loc, region=np.s_[:8:2]), IndexError, "no step"),
        (lambda: store(x, loc, region=np.s_[1, :]), IndexError, "slice"),
        (lambda: store(x, loc, region={"x": slice(4)}), ValueError, "only a dataset"),
        (lambda: store(x, loc, region=np.s_[:4], codec="zstd"), ValueError, "codec"),
        (lambda: store(x, loc, region=np.s_[:4], overwrite=True), ValueError, "overwrite"),
        (lambda: store(x * 9999, loc, region=np.s_[:4]), ValueError, "int16"),
        (lambda: store(x / 2, loc, region=np.s_[:4]), ValueError, "int16"),
        (lambda: store(x, tmp_path / "a.h5", region=np.s_[:4]), ValueError, "not a dense array"),
        (lambda: store(x, tmp_path / "b.zarr", region=np.s_[:4]), FileNotFoundError, "b.zarr"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert peer_read(loc).tolist() == OLD.tolist()
