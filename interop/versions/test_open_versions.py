"""An open object gives its own version or ChangedError, whoever rewrites its file."""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tiledb
import xarray as xr

import ndslab
from ndslab._xarray import Backend
from ndslab.errors import ChangedError, InvalidError

CELLS = np.arange(1000.0)
LAYOUTS = pytest.mark.parametrize(
    "layout", [{}, {"chunks": (100,)}, {"chunks": (100,), "compression": "gzip"}], ids=["run", "chunks", "gzip"]
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(name="a.h5", cells=CELLS, **layout):
    with h5py.File(name, "w") as f:
        f.create_dataset("x", data=cells, **layout)


def rewrite(layout):
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("other", data=CELLS + 0.5, **layout)
        f.create_dataset("x", data=-CELLS, **layout)


def rewrite_with_more(layout):
    make(cells=CELLS[::-1], **layout)
    grow()


def rewrite_longer(layout):
    make(cells=np.arange(2000.0) + 1, **layout)


def reuse(layout):
    with h5py.File("a.h5", "r+") as f:
        del f["x"]
        f.create_dataset("other", data=np.full(3000, 7.0), **layout)


def overwrite(_):
    with h5py.File("a.h5", "r+") as f:
        f["x"][:] = 0


def copy_over(layout):
    make("b.h5", np.zeros(1000), **layout)
    shutil.copyfile("b.h5", "a.h5")


def grow():
    with h5py.File("a.h5", "r+") as f:
        f["more"] = np.ones(5000)


@LAYOUTS
@pytest.mark.parametrize("change", [rewrite, rewrite_with_more, rewrite_longer, reuse, overwrite, copy_over])
@pytest.mark.parametrize("cached", [False, True])
def test_a_rewritten_array(layout, change, cached):
    make(**layout)
    x = ndslab.open("a.h5/x")
    assert not cached or x[1] == 1
    change(layout)
    with pytest.raises(ChangedError):
        x[1]
    with pytest.raises(ChangedError):
        x[...]


def test_a_chunk_that_has_moved_tells_of_those_that_have_not():
    make(chunks=(100,), compression="gzip")
    x = ndslab.open("a.h5/x")
    assert x[[1]] == 1
    with h5py.File("a.h5", "r+") as f:
        f["x"][:100] = np.random.default_rng(1).random(100)
    for index in ([1], [900]):
        with pytest.raises(ChangedError):
            x[index]


@LAYOUTS
def test_growth_is_no_change_and_hides_no_later_one(layout):
    make(**layout)
    root = ndslab.open("a.h5")
    x = root["x"]
    grow()
    ndslab.save("a.h5/ours", CELLS)
    assert np.array_equal(x, CELLS)
    assert np.array_equal(root["x"], CELLS)
    overwrite(layout)
    with pytest.raises(ChangedError):
        x[1]


@LAYOUTS
def test_our_edit_spares_the_other_cells(layout):
    make(**layout)
    x = ndslab.open("a.h5/x")
    with ndslab.edit("a.h5/x") as w:
        w[5] = -1
    assert np.array_equal(x[6:], CELLS[6:])


@pytest.mark.parametrize("path", ["virtual", "link"])
def test_a_rewritten_source(path):
    make()
    with h5py.File("view.h5", "w") as f:
        layout = h5py.VirtualLayout((1000,), "f8")
        layout[:] = h5py.VirtualSource("a.h5", "x", (1000,))
        f.create_virtual_dataset("virtual", layout)
        f["link"] = h5py.ExternalLink("a.h5", "/x")
    x = ndslab.open(f"view.h5/{path}")
    assert x[1] == 1
    rewrite({})
    with pytest.raises(ChangedError):
        x[1]


def test_rewritten_raw_storage():
    CELLS.tofile("raw.bin")
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("x", (1000,), "f8", external=[("raw.bin", 0, 8000)])
    x = ndslab.open("a.h5/x")
    assert x[1] == 1
    (-CELLS).tofile("raw.bin")
    with pytest.raises(ChangedError):
        x[1]


def test_a_rewritten_npy_file():
    np.save("a.npy", CELLS)
    x = ndslab.open("a.npy")
    np.save("a.npy", -CELLS)
    with pytest.raises(ChangedError):
        x[1]


def test_rewritten_attributes_and_members():
    def write(word):
        with h5py.File("a.h5", "w") as f:
            f["pad"] = CELLS.repeat(3)
            f.create_group("g").attrs["text"] = word
            f["g"][word] = np.ones(len(word) * 100)

    write("old")
    g = ndslab.open("a.h5/g")
    write("newer")
    with pytest.raises(ChangedError):
        list(g)
    with pytest.raises(ChangedError):
        dict(g.attrs)


SWMR = """
import h5py, numpy as np, sys
with h5py.File("a.h5", "w", libver="latest") as f:
    x = f.create_dataset("x", data=np.arange(3), maxshape=(None,), chunks=(16,), compression=sys.argv[1] or None)
    f.swmr_mode = True
    print(flush=True)
    for i in range(3, 1500):
        x.resize((i + 1,))
        x[i] = i
        x.flush()
"""


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_reading_beside_an_swmr_writer(compression):
    with subprocess.Popen([sys.executable, "-c", SWMR, compression], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        first = ndslab.open("a.h5/x")
        while writer.poll() is None:
            for x in first, ndslab.open("a.h5/x"):
                assert np.array_equal(x[:-1], np.arange(len(x) - 1))
    assert writer.returncode == 0
    assert first[2] == 2


SHORT_RUNS = """
import h5py, numpy as np
for run in range(200):
    with h5py.File(f"{run}.h5", "w", libver="latest") as f:
        x = f.create_dataset("x", data=np.arange(3), maxshape=(None,), chunks=(16,))
        f.swmr_mode = True
        print(f"{run}.h5/x", flush=True)
        for i in range(3, 60):
            x.resize((i + 1,))
            x[i] = i
            x.flush()
"""


def test_an_swmr_writer_that_finishes_during_a_read_has_changed_nothing():
    with subprocess.Popen([sys.executable, "-c", SHORT_RUNS], stdout=subprocess.PIPE, text=True) as writer:
        for location in map(str.strip, writer.stdout):
            first = x = ndslab.open(location)
            while len(x) < 60:
                x = ndslab.open(location)
                assert first[2] == x[2] == 2
    assert writer.returncode == 0


@pytest.mark.parametrize(("at", "words"), [(500, "from 1000 .* to 2000"), (1500, "vacuumed.* 2000")])
def test_a_time_with_no_state(at, words):
    ndslab.save("a.tdb", [1], at=1000)
    with ndslab.edit("a.tdb", at=2000) as w:
        w[0] = 2
    ndslab.consolidate("a.tdb")
    assert ndslab.open("a.tdb", at=1500)[0] == 1
    ndslab.vacuum("a.tdb")
    assert ndslab.open("a.tdb", at=2000)[0] == 2
    with pytest.raises(InvalidError, match=words):
        ndslab.open("a.tdb", at=at)
    with pytest.raises(InvalidError, match=words):
        ndslab.copy("a.tdb", "b.zarr", at=at)


def test_a_year_in_place_of_milliseconds():
    ndslab.ingest({"x": [1], "v": [2]}, "cells.tdb", dims=["x"])
    ndslab.save("group.tdb/a", [1])
    with pytest.raises(InvalidError, match="before the array"):
        ndslab.query("cells.tdb", at=2024)
    with pytest.raises(InvalidError, match="before the group"):
        ndslab.open("group.tdb", at=2024)


def test_vacuumed_metadata():
    ndslab.save("a.tdb", [1], at=1000)
    for at in 2000, 3000:
        ndslab.set_attrs("a.tdb", {"n": at}, at=at)
    config = tiledb.Config({"sm.consolidation.mode": "array_meta", "sm.vacuum.mode": "array_meta"})
    tiledb.consolidate(str(Path("a.tdb").resolve()), config=config)
    tiledb.vacuum(str(Path("a.tdb").resolve()), config=config)
    with pytest.raises(InvalidError, match="vacuumed"):
        dict(ndslab.open("a.tdb", at=2500).attrs)


@pytest.mark.parametrize("store", ["a.zarr", "a.tdb"])
@pytest.mark.parametrize(("path", "group"), [("", "g/h"), ("/g", "h"), ("/g/h", None)])
def test_xarray_sees_each_commit(store, path, group):
    def lazy():
        return xr.open_dataset(store + path, engine=Backend, chunks={}, group=group)

    ndslab.save(f"{store}/g/h/v", np.ones(8), dims=["x"], chunks=4)
    old = lazy().persist()
    with ndslab.edit(f"{store}/g/h/v") as w:
        w[:] = 5
    assert float((lazy().v - old.v)[0]) == 4
