"""Each kind of call gives what plain h5py gives, and takes the path that the docs say."""

import collections
import contextlib
import ctypes
import json
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import hdf5plugin
import numpy as np
import pytest
from h5py_twins import assert_same, outcome, taken

import ndslab.h5py
from ndslab.h5py import _cells, _seams

DATA = np.random.default_rng(0).poisson(9, (300, 500)).astype("i4")
GZIP = {"chunks": (32, 64), "compression": "gzip"}


@pytest.fixture
def path(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=DATA, **GZIP)
    return tmp_path / "a.h5"


def test_it_patches_only_while_asked(path):
    def functions():
        return dict(vars(h5py.Dataset)), h5py._hl.dataset.make_new_dset

    plain = functions()
    outer = ndslab.h5py.accelerate(0)
    with h5py.File(path) as f:
        with taken(1 << 30) as inner:
            f["x"][...]
        reads = ndslab.h5py.counts()["reads"]
        f["x"][0]
    assert (inner, ndslab.h5py.counts()["reads"]) == ({"small": 1}, reads + 1)
    outer.undo()
    outer.undo()
    assert functions() == plain


@pytest.mark.parametrize("bad", [{"min_bytes": -1}, {"min_bytes": "1"}, {"workers": "all"}, {"memory": "lots"}])
def test_bad_settings_are_refused(bad):
    plain = h5py.Dataset.__getitem__
    with pytest.raises((TypeError, ValueError)):
        ndslab.h5py.accelerate(**bad)
    assert h5py.Dataset.__getitem__ is plain


def test_an_untested_version_is_left_alone(path, monkeypatch):
    monkeypatch.setattr(_seams, "TESTED", ((2, 0), (2, 9)))
    with taken() as calls, h5py.File(path) as f:
        assert_same(f["x"][...], DATA)
    assert calls == {"version": 1}


def test_the_default_threshold(path):
    with h5py.File(path, "r+", rdcc_nbytes=2 << 20) as f:
        f["plain"] = DATA
        f.create_dataset("deep", data=DATA.repeat(2, 1).reshape(-1, 4), chunks=(75000, 4), compression="gzip")
        grows = f.create_dataset("grows", (0, 500), "i4", maxshape=(None, 500), **GZIP)
        with taken(None) as calls:
            f["x"][5], f["x"][..., 5], f["x"][:9, :], f["x"][[1, 2]], grows[...]
            grows.resize(300, 0)
            f["x"][...], f["x"][10:], f["x"][..., 10:], grows[...]
            f["plain"][...], f["deep"][:, 1]
    assert calls == {"small": 6, "reads": 4, "cached": 1}


def test_other_drivers_and_swmr_fall_back(path, tmp_path):
    with taken() as calls, open(path, "rb") as stream:
        for f in h5py.File(path, driver="core"), h5py.File(path, driver="stdio"), h5py.File(stream):
            with f:
                assert_same(f["x"][...], DATA)
        with h5py.File(tmp_path / "live.h5", "w", libver="latest") as f:
            x = f.create_dataset("x", data=DATA, **GZIP)
            f.swmr_mode = True
            x[...] = x[...]
    assert calls == {"driver": 3, "writes": 1, "swmr": 2}


@pytest.mark.parametrize(
    "index",
    [
        *(300, -301, (0, 0, 0), (..., ...), None, "name", 1.5, True, [2, 1], [1, 1], [300], [], [[1]], [True] * 300),
        *(np.s_[::-1], np.s_[3:4:-1], np.s_[::0], np.s_[1.0:], np.s_[5:2], np.s_[[1], [2]], DATA > 9, np.array(3)),
        *(np.s_[1, 2, ...], np.s_[[-3, -1], 2], np.s_[2, np.array([1, 9], "u1")], (), h5py.MultiBlockSlice(0, 9, 3, 2)),
        np.s_[:: 2**70],
    ],
    ids=lambda index: repr(index)[:30],
)
def test_odd_indexes(path, index):
    with h5py.File(path) as f:
        expected = outcome(lambda: f["x"][index])
        with taken():
            assert_same(outcome(lambda: f["x"][index]), expected)


def test_failures_are_h5pys_own(path):
    with h5py.File(path) as f:
        closed, chunk = f["x"], f["x"].id.get_chunk_info(3)
    with open(path, "r+b") as raw:
        raw.seek(chunk.byte_offset + 100)
        raw.write(b"damage")
    frozen = np.zeros_like(DATA)
    frozen.flags.writeable = False
    with h5py.File(path) as f:
        for call in (
            lambda: closed[...],
            lambda: closed.__setitem__(..., DATA),
            lambda: f["x"][...],
            lambda: f["x"].__setitem__(..., DATA),
            lambda: f["x"].read_direct(frozen),
            lambda: f["x"].read_direct(np.zeros_like(DATA, order="F")),
            lambda: f.create_dataset("y", data=DATA, **GZIP),
        ):
            expected = outcome(call)
            assert isinstance(expected, Exception)
            with taken():
                assert_same(outcome(call), expected)


def test_it_reads_the_file_that_is_open(path, tmp_path):
    with h5py.File(tmp_path / "links.h5", "w") as f:
        f["padding"] = DATA
        f["x"] = h5py.ExternalLink(path, "x")
    with h5py.File(tmp_path / "new.h5", "w") as f:
        f.create_dataset("x", data=DATA + 1, **GZIP)
    with h5py.File(tmp_path / "links.h5") as f, taken() as calls:
        x = f["x"]
        os.replace(tmp_path / "new.h5", path)
        assert_same(x[...], DATA)
    assert calls == {"reads": 1}


def test_a_mounted_file_is_read_not_its_host(path, tmp_path):
    with h5py.File(tmp_path / "host.h5", "w") as f:
        f.create_dataset("x", data=DATA + 1, **GZIP)
        f.create_group("guest")
    with h5py.File(tmp_path / "host.h5") as host, h5py.File(path) as guest, taken():
        h5py.h5f.mount(host.id, b"guest", guest.id)
        assert_same(host["guest/x"][...], DATA)
        h5py.h5f.unmount(host.id, b"guest")


def test_a_reader_sees_what_another_handle_has_not_flushed(path):
    with h5py.File(path, "r+") as writer, h5py.File(path) as reader:
        x = writer["x"]
        x[3, 3] = -1
        with taken() as calls:
            assert reader["x"][:9][3, 3] == -1
    assert calls == {"reads": 1}


@pytest.mark.parametrize("chunks", [1, 2])
def test_a_chunk_that_skipped_a_filter_is_overwritten(tmp_path, chunks):
    noise = np.random.default_rng(1).integers(0, 256, 4096 * chunks, "u1")
    with h5py.File(tmp_path / "a.h5", "w") as f:
        x = f.create_dataset("x", data=noise, chunks=(4096,), **hdf5plugin.Blosc())
        assert x.id.read_direct_chunk((0,))[0] == 1
        with taken() as calls:
            x[...] = noise // 128
        assert_same(x[-4096:], noise[-4096:] // 128)
    with h5py.File(tmp_path / "a.h5") as f:
        assert_same(f["x"][...], noise // 128)
    assert calls == {"writes": 1}


def test_lists_and_other_arrays_make_datasets(path):
    with h5py.File(path, "r+") as f:
        for data in DATA.tolist(), list(DATA), f["x"], [1, "a"], [[1], [2, 3]], ["a"], h5py.Empty("f4"), np.int8(1):
            for dtype in None, "f4", "no type":

                def make(data=data, dtype=dtype):
                    return f.create_dataset(None, data=data, dtype=dtype, compression=1)[:1].tolist()

                expected = outcome(make)
                with taken() as calls:
                    assert_same(outcome(make), expected)
                assert calls.get("writes") or dtype == "no type" or not hasattr(data, "__len__") or len(data) < 3


def test_edge_chunks_that_take_no_filter(tmp_path):
    plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plist.set_chunk((32, 64))
    plist.set_deflate(4)
    assert ctypes.PyDLL(h5py.h5p.__file__).H5Pset_chunk_opts(ctypes.c_int64(plist.id), 2) == 0
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as f:
        h5py.h5d.create(f.id, b"x", h5py.h5t.NATIVE_INT32, h5py.h5s.create_simple(DATA.shape), plist)
    with h5py.File(tmp_path / "a.h5", "r+") as f, taken() as calls:
        f["x"][...] = DATA
        assert_same(f["x"][...], DATA)
    assert calls == {"layout": 1, "reads": 1}


@pytest.mark.parametrize(
    ("values", "dtype", "path"),
    [
        (np.array([1, 2**31 - 1, -5]), "i4", "writes"),
        (np.array([1, 2**31, -5]), "i4", "error"),
        (np.array([1, -5]), "u8", "error"),
        (np.array([0.1, np.nan, -np.inf, 1e-42, 1e-60, -0.0]), "f4", "writes"),
        (np.array([float(np.finfo("f4").max) * (1 + 1e-9)]), "f4", "error"),
        (np.array([1e300]), "f4", "error"),
        (np.array([0.1, 1e9]), "i2", "type"),
        (np.array([0.1, 3.0]), "f2", "type"),
    ],
)
def test_conversions_are_libhdf5s(tmp_path, values, dtype, path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("plain", data=values, dtype=dtype, compression="gzip")
        with taken() as calls:
            f.create_dataset("ours", data=values, dtype=dtype, compression="gzip")
        assert_same(f["ours"][...], f["plain"][...])
    assert calls == {path: 1}


CODECS = {
    "gzip1": {"compression": 1},
    "gzip4": {"compression": "gzip"},
    "gzip6": {"compression": 6, "shuffle": True, "fletcher32": True},
    "gzip9": {"compression": 9},
    "lzf": {"compression": "lzf"},
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "bzip2": hdf5plugin.BZip2(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
    "blosc": hdf5plugin.Blosc(),
    "blosc-zstd": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
}


@pytest.mark.parametrize("codec", CODECS)
def test_files_are_hardly_larger(tmp_path, codec):
    rng = np.random.default_rng(2)
    indexes = np.sort(rng.integers(0, 30000, (40, 1500), "i4")).ravel()
    sparse = [(rng.random(200000) < share).astype("f8") for share in (0.001, 0.01)]
    for data in DATA.ravel()[:60000], indexes, rng.normal(size=50000).round(2), rng.random(50000, "f4"), *sparse:
        sizes = []
        for way in contextlib.nullcontext(), taken():
            with way as calls, h5py.File(tmp_path / "a.h5", "w") as f:
                f.create_dataset("x", data=data, chunks=(20000,), **CODECS[codec])
            sizes.append(os.path.getsize(tmp_path / "a.h5"))
        with h5py.File(tmp_path / "a.h5") as f:
            assert_same(f["x"][...], data)
        if codec in ("lzf", "blosc-zstd"):
            assert calls == {"filter": 1}
        else:
            assert calls == {"writes": 1} or (calls == {"size": 1} and (data is indexes or data.nbytes > 16 * sizes[0]))
        assert sizes[1] <= 1.05 * sizes[0]


def test_short_appends_are_hardly_larger(tmp_path):
    rows = (np.random.default_rng(2).random((8, 1 << 16)) < 0.2).astype("f4")  # zlib does 6% better on these
    sizes = []
    for way in contextlib.nullcontext(), taken():
        with way, h5py.File(tmp_path / "a.h5", "w") as f:
            f.create_dataset("x", rows.shape, "f4", chunks=(1, 1 << 15), compression=6, shuffle=True)
            for i, row in enumerate(rows):
                f["x"][i] = row
            assert_same(f["x"][...], rows)
        sizes.append(os.path.getsize(tmp_path / "a.h5"))
    assert sizes[1] <= 1.05 * sizes[0]


def test_reads_between_writes_do_not_store_unfinished_chunks(tmp_path):
    rows = np.random.default_rng(2).poisson(3, (100, 4096)).astype("f4")
    sizes = []
    for way in contextlib.nullcontext, ndslab.h5py.accelerate:
        with way(), h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=4 << 20) as f:
            x = f.create_dataset("x", rows.shape, "f4", chunks=(50, 1024), compression=1)
            for i in range(20, 120, 20):
                x[i - 20 : i] = rows[i - 20 : i]
                assert_same(x[:i], rows[:i])
            before = ndslab.h5py.counts()["reads"]
            for _ in range(3):
                assert_same(x[...], rows)
        sizes.append(os.path.getsize(tmp_path / "a.h5"))
    assert sizes[1] <= 1.05 * sizes[0]
    assert ndslab.h5py.counts()["reads"] > before


def test_a_long_write_that_would_be_larger_is_left_to_h5py(tmp_path):
    indexes = np.sort(np.random.default_rng(2).integers(0, 30000, (860, 1500), "i4")).ravel()
    sizes = []
    for way in contextlib.nullcontext(), taken():
        with way, h5py.File(tmp_path / "a.h5", "w") as f:
            assert_same(f.create_dataset("x", data=indexes, chunks=(20000,), **CODECS["gzip6"])[...], indexes)
        sizes.append(os.path.getsize(tmp_path / "a.h5"))
    assert sizes[1] <= 1.05 * sizes[0]


def test_a_small_budget_makes_more_batches(tmp_path):
    data = np.tile(DATA, (4, 1))
    with h5py.File(tmp_path / "a.h5", "w") as f:
        with taken(memory="1MiB", workers=1) as calls:
            assert_same(f.create_dataset("x", data=data, **GZIP)[...], data)
            f.create_dataset("one", data=data, chunks=data.shape, compression=1)
        assert_same(f["x"][...], data)
        assert_same(f["one"][...], data)
    assert calls == {"writes": 1, "reads": 1, "error": 1}


def test_the_command_and_filters_without_their_plugins(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        for name in "zstd", "lz4", "bzip2", "bitshuffle", "blosc":
            f.create_dataset(name, data=DATA, **CODECS[name])
    (tmp_path / "beside.py").write_text("import h5py, numpy")
    (tmp_path / "script.py").write_text(
        "import sys\nfrom beside import h5py, numpy\n"
        "assert __name__ == '__main__' and sys.argv[2:] == ['--counts', '-m'] and not h5py.h5z.filter_avail(32015)\n"
        "for x in h5py.File(sys.argv[1]).values():\n"
        "    row = numpy.empty(500, 'i4')\n"
        "    x.read_direct(row, 7)\n"
        "    print(x[...].sum(), x[1, 2], x[[3, 5]].sum(), row.sum())\n"
        "sys.exit(3)"
    )
    command = [sys.executable, "-m", "ndslab.h5py", "--counts", tmp_path / "script.py", tmp_path / "a.h5"]
    plain = {name: value for name, value in os.environ.items() if name != "HDF5_PLUGIN_PATH"}  # netCDF4 sets it
    run = subprocess.run([*command, "--counts", "-m"], env=plain, capture_output=True, text=True, check=False)
    assert run.returncode == 3, run.stderr
    assert run.stdout == f"{DATA.sum()} {DATA[1, 2]} {DATA[[3, 5]].sum()} {DATA[7].sum()}\n" * 5
    assert json.loads(run.stderr)["reads"] == 20


def test_a_read_lets_other_threads_use_h5py(path, monkeypatch):
    read = _cells._read

    def close_meanwhile(*args):
        other = threading.Thread(target=f.close, daemon=True)
        other.start()
        other.join(30)
        assert not f
        read(*args)

    monkeypatch.setattr(_cells, "_read", close_meanwhile)
    f = h5py.File(path)
    with taken() as calls:
        assert_same(f["x"][...], DATA)
    assert calls == {"reads": 1}
    h5py.File(path, "w").close()  # no descriptor is left to hold the lock


def test_threads_see_whole_writes(tmp_path):
    def work(n):
        x[...] = DATA + n
        return np.unique(x[...] - DATA).size

    with h5py.File(tmp_path / "a.h5", "w") as f, taken() as calls, ThreadPoolExecutor(4) as pool:
        x = f.create_dataset("x", DATA.shape, "i4", **GZIP)
        assert collections.Counter(pool.map(work, range(16))) == {1: 16}
    assert calls == {"reads": 16, "writes": 16}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_fork(path, tmp_path):
    def child():
        with taken() as calls, h5py.File(tmp_path / "child.h5", "w") as out:
            out.create_dataset("x", data=f["x"][...], **GZIP)
        assert calls == {"reads": 1, "writes": 1}

    with h5py.File(path) as f, taken():
        f["x"][...]
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
    assert process.exitcode == 0
    with h5py.File(tmp_path / "child.h5") as f:
        assert_same(f["x"][...], DATA)
