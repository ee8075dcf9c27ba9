"""Changes to files that libhdf5 wrote."""

import os
import random
import signal
import subprocess
import sys
import time

import h5py
import netCDF4
import numpy as np
import pytest
from write_oracle import Snapshot, differences

import ndslab

# h5dump 1.10 reads nothing newer.
VERSIONS = {"earliest": ("earliest", "v110"), "1.8": ("v108", "v110"), "1.10": ("v110", "v110")}


@pytest.fixture(params=VERSIONS)
def create(request, path):
    return lambda **options: h5py.File(path, "w", libver=VERSIONS[request.param], **options)


def test_replacing_keeps_links_and_references(path, create, sound):
    with create() as f:
        f["x"], f["type"], f["g/only"], f["g/shared"] = [1, 2, 3], np.dtype("i2"), [1], [2]
        f["x"].attrs["old"] = 1
        f["hard"], f["kept"], f["soft"] = f["x"], f["g/shared"], h5py.SoftLink("kept")
        f.create_dataset("g/typed", (1,), f["type"])
        f.create_dataset("typed", data=[9], dtype=f["type"]).attrs.create("typed", 1, dtype=f["type"])
        f.attrs["reference"] = f["x"].ref
    with pytest.raises(FileExistsError):
        ndslab.save(path / "x", [0])
    with ndslab.transaction(path, overwrite=True) as t:
        t.save("x", [4.0, 5, 6, 7])
        t.remove("g")
        t.group("g")
        t.save("soft", [8])
        t.save("type", [0])
        t.set_attrs("typed", {"typed": 2.5})
        t.link("another", "/x", kind="hard")
    with h5py.File(path) as f:
        assert f["x"] == f["hard"] == f["another"] == f[f.attrs["reference"]]
        assert f["hard"][...].tolist() == [4, 5, 6, 7]
        assert (list(f["x"].attrs), list(f["g"])) == ([], [])
        assert (f["kept"][0], f["soft"][0], f["typed"][0], f["typed"].attrs["typed"]) == (2, 8, 9, 2.5)
        assert h5py.h5o.get_info(f["typed"].id.get_type()).rc == 1
    sound(path)


@pytest.mark.parametrize("ordered", [False, True])
def test_members_one_at_a_time(path, create, sound, ordered):
    """The two libraries take turns, through every way of storing links and attributes."""
    create(track_order=ordered).close()
    names = [f"{i * 7919 % 101} {'x' * 200}" for i in range(90)]
    for turn in range(0, len(names), 15):
        for name in names[turn : turn + 12]:
            with ndslab.transaction(path, overwrite=True) as t:
                t.save(name, [len(name)])
                t.save(names[0], [len(names[0])])
                t.set_attrs("", {name: name, names[0]: names[0]})
        with h5py.File(path, "r+") as f:
            for name in names[turn + 12 : turn + 15]:
                f[name], f.attrs[name] = [len(name)], name
    with h5py.File(path) as f:
        assert list(f["/"]) == list(f["/"].attrs) == (names if ordered else sorted(names))
        assert all(f[name][0] == len(name) and f.attrs[name] == name for name in names)
    sound(path)


@pytest.mark.parametrize("limits", [(90, 40), (None, 40), (90, None), (None, None)])
def test_edits_of_large_indexes(path, create, sound, limits):
    rng, want = np.random.default_rng(1), np.full((60, 40), -1, "i4")
    with create() as f:
        data = f.create_dataset("x", want.shape, "i4", chunks=(1, 1), maxshape=limits, fillvalue=-1, fletcher32=True)
        want[10::2] = data[10::2] = 7
    for step in range(10):
        start = rng.integers(len(want))
        index = np.s_[start : start + rng.integers(1, 9), :: rng.integers(1, 5)]
        if step % 3 == 2:
            with h5py.File(path, "r+") as f:
                f["x"].resize(len(want) - 2, axis=0)
                want = want[:-2]
                want[:3] = f["x"][:3] = step
            continue
        with ndslab.edit(path / "x") as w:
            want[index] = w[index] = step
            w.append(want[:3])
            want = np.concatenate([want, want[:3]])
        with h5py.File(path) as f:
            assert np.array_equal(f["x"], want)
            assert f["x"].maxshape == limits
    sound(path, "-H")


def test_fixed_shape_takes_no_rows(path):
    with h5py.File(path, "w") as f:
        f["run"] = [1, 2]
        f.create_dataset("chunked", data=[1, 2], chunks=(1,), maxshape=(3,))
    before = path.read_bytes()
    for name in ("run", "chunked"):
        with pytest.raises(ndslab.Error, match=r"at most . rows"), ndslab.edit(path / name) as w:
            w[0] = 9
            w.append([3, 4])
    assert path.read_bytes() == before


@pytest.mark.parametrize("shape", [(1_300_001,), (1300, 1001), (3, 500_009), (2, 700, 1000)])
def test_edits_of_large_runs(path, sound, shape):
    want = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    with h5py.File(path, "w") as f:
        f["little"], f["most"] = want, want
    with ndslab.edit(path / "most") as w:
        w[1:] = 2
    with ndslab.edit(path / "little") as w:
        w[(-1,) * len(shape)] = -5
    with h5py.File(path, "r+") as f:
        assert f["most"].chunks is None
        assert np.array_equal(f["most"][0], want[0])
        assert (f["most"][1:] == 2).all()
        want.flat[-1] = -5
        want[:1] = f["little"][:1] = 3  # which must not reach its neighbours
    with h5py.File(path) as f:
        assert np.array_equal(f["little"], want)
    sound(path, "-H")


@pytest.mark.parametrize("options", [{"compression": "szip"}, {"scaleoffset": 0}, {"compression": "lzf"}])
def test_edits_under_other_filters(path, options):
    want = np.arange(64, dtype="i4")
    with h5py.File(path, "w") as f:
        f.create_dataset("x", data=want, chunks=(32,), **options)
    with ndslab.edit(path / "x") as w:
        want[3] = w[3] = -70000
    with h5py.File(path) as f:
        assert np.array_equal(f["x"], want)


@pytest.mark.parametrize(
    "options",
    [
        {"userblock_size": 1024},
        {"fs_strategy": "fsm", "fs_persist": True},
        {"fs_strategy": "page", "fs_page_size": 1024},
        {"fs_strategy": "page", "fs_page_size": 4096, "fs_persist": True},
    ],
)
def test_kinds_of_file(path, sound, options):
    with h5py.File(path, "w", **options) as f:
        f["gone"], f["kept"] = np.ones(999), np.arange(999)
        del f["gone"]
    before = Snapshot(path)
    with ndslab.transaction(path) as t:
        for i in range(40):
            t.save(f"new/{i}", np.arange(i * 9), chunks=7, attrs={"text": "x" * 30 * i})
    with h5py.File(path, "r+") as f:
        f["later"] = np.ones(5000)
    assert {where[:4] for where, _ in differences(before, Snapshot(path))} == {"/new", "/lat"}
    with h5py.File(path, page_buf_size=1 << 16 if "fs_page_size" in options else None) as f:
        for i in range(40):
            assert np.array_equal(f[f"new/{i}"], np.arange(i * 9))
            assert f[f"new/{i}"].attrs["text"] == "x" * 30 * i
    sound(path)


def test_locks(path):
    ndslab.save(path / "x", [1])
    with h5py.File(path), pytest.raises(ndslab.errors.LockedError):
        ndslab.save(path / "y", [1])
    with ndslab.edit(path / "x"), pytest.raises(OSError, match="lock"):
        h5py.File(path, "r+")
    with h5py.File(path, "r+", libver="latest") as f:
        f.swmr_mode = True  # which gives up the lock
        with pytest.raises(ndslab.errors.LockedError, match="open for writing"):
            ndslab.save(path / "y", [1])


def test_external_links_are_not_written_through(path):
    other = path.with_name("other.h5")
    ndslab.save(other / "g/x", [1])
    with h5py.File(path, "w") as f:
        f["out"] = h5py.ExternalLink(other.name, "/g")
    with pytest.raises(ndslab.Error, match="by its own name"):
        ndslab.save(path / "out/x", [2], overwrite=True)


def test_netcdf_goes_on_with_a_copy(path):
    source, names = path.with_name("source.nc"), [f"v{i * 5 % 12}" for i in range(12)]
    with netCDF4.Dataset(source, "w") as root:
        root.createDimension("time", None), root.createDimension("x", 3)
        pair = root.createCompoundType(np.dtype([("a", "i4"), ("b", "f8")]), "pair")
        root.createVariable("time", "f8", ("time",))[:] = [0, 1]
        root.createGroup("g").createVariable("pairs", pair, ("x",))[0] = (1, 2)
        root.createVariable("words", str, ("time",))[1] = "one"
        for name in names:
            root.createVariable(name, "i2", ("time", "x"), zlib=True, fill_value=-1)[0] = 5
            root.setncattr(name, name)
    ndslab.copy(source, path)
    ndslab.set_attrs(path, {"history": "copied"})
    with netCDF4.Dataset(path, "a") as root:
        root["time"][2], root["v0"][2], root["words"][2] = 2, 7, "two"
        root.createVariable("late", "f4", ("time", "x"))[:] = 1
        root["g"].note = "added"
    with netCDF4.Dataset(path) as root:
        assert list(root.variables) == ["time", "words", *names, "late"]
        assert root.ncattrs() == [*names, "history"]
        assert root["v0"].dimensions == ("time", "x")
        assert root["v0"][:, 0].tolist() == [5, None, 7]
        assert root["words"][:].tolist() == ["", "one", "two"]
        assert root["g/pairs"][0].tolist() == (1, 2)


def test_copy_of_a_vast_and_empty_dataset(path):
    source = path.with_name("source.h5")
    with h5py.File(source, "w") as f:
        f.create_dataset("chunked", (2**30, 2**30), "i4", chunks=(9, 9), fillvalue=3, fill_time="never")[-1, 5] = 1
        f.create_dataset("run", (2**40,), "i4", fillvalue=3)
    ndslab.copy(source, path)
    assert differences(Snapshot(source), Snapshot(path)) == {}
    assert path.stat().st_size < 10_000


REPLACER = """
import sys, ndslab
for turn in range(10**9):
    ndslab.save(sys.argv[1], [[4, 5, 6], [1, 2, 3]][turn % 2], overwrite=True, attrs={"odd": turn % 2})
    print(flush=True)
"""


def test_killed_while_replacing(path, create, dumps):
    with create() as f:
        f["x"] = [1, 2, 3]
        f["x"].attrs["odd"], f["link"] = 1, f["x"]
    pauses = random.Random(9)
    for _ in range(70 if os.environ.get("NDSLAB_LONG") else 3):
        with subprocess.Popen([sys.executable, "-c", REPLACER, path / "x"], stdout=subprocess.PIPE) as writer:
            assert writer.stdout.readline()
            time.sleep(pauses.uniform(0, 0.02))
            writer.kill()
        assert writer.returncode == -signal.SIGKILL
        with h5py.File(path) as f:
            assert f["link"][...].tolist() == [[4, 5, 6], [1, 2, 3]][f["x"].attrs["odd"]]
    dumps(path)


@pytest.mark.skipif(not os.environ.get("NDSLAB_LONG"), reason="writes 9 GiB; set NDSLAB_LONG")
def test_past_4_gib(path, dumps):
    block, count = np.arange(1 << 23, dtype="i8"), 66
    with ndslab.transaction(path) as t:
        for name, chunks in (("run", None), ("chunked", 1 << 17)):
            w = t.create(name, (count * len(block),), "i8", chunks=chunks, codec="none")
            for i in range(count):
                w[i * len(block) : (i + 1) * len(block)] = block + i * len(block)
    ndslab.save(path / "after", ["text"])
    for name in ("run", "chunked"):
        with ndslab.edit(path / name) as w:
            w.append([count * len(block)])
    with h5py.File(path) as f:
        for name in ("run", "chunked"):
            for at in (2**28, 2**29, count * len(block) - 1):
                assert f[name][at - 2 : at + 2].tolist() == [*range(at - 2, at + 2)]
        assert f["after"][0] == b"text"
    dumps(path, "-d", "after")
    path.unlink()
