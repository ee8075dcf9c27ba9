"""Seeded histories in which a real peer and ndslab take turns to change one container."""

import os
import shutil
import subprocess
import time

import h5py
import numpy as np
import pytest
import tiledb
import zarr

import ndslab

NAMES = ("a", "b", "c")
FILL = -1


class Ours:
    def __init__(self, path):
        self.path = path

    def read(self):
        with ndslab.open(self.path) as group:
            return {name: (group[name][...], dict(group[name].attrs)) for name in group}

    def save(self, name, cells):
        ndslab.save(f"{self.path}/{name}", cells, (2, 2), fill=FILL, maxshape=(None, None), overwrite=True)

    def write(self, name, row, value):
        with ndslab.edit(f"{self.path}/{name}") as w:
            w[row] = value

    def resize(self, name, shape):
        with ndslab.edit(f"{self.path}/{name}") as w:
            w.resize(shape)

    def remove(self, name):
        ndslab.remove(f"{self.path}/{name}")

    def move(self, name, to):
        ndslab.move(f"{self.path}/{name}", f"{self.path}/{to}")

    def set_attr(self, name, value):
        ndslab.set_attrs(f"{self.path}/{name}", {"k": value})

    def remove_attr(self, name):
        ndslab.remove_attrs(f"{self.path}/{name}", "k")


class H5py:
    def __init__(self, path, libver="earliest"):
        self.open = lambda mode="a": h5py.File(path, mode, libver=libver)
        self.open().close()

    def read(self):
        with self.open("r") as f:
            return {name: (f[name][...], dict(f[name].attrs)) for name in f}

    def save(self, name, cells):
        with self.open() as f:
            f.pop(name, None)
            f.create_dataset(name, data=cells, chunks=(2, 2), fillvalue=FILL, maxshape=(None, None), compression="gzip")

    def write(self, name, row, value):
        with self.open() as f:
            f[name][row] = value

    def resize(self, name, shape):
        with self.open() as f:
            f[name].resize(shape)

    def remove(self, name):
        with self.open() as f:
            del f[name]

    def move(self, name, to):
        with self.open() as f:
            f.move(name, to)

    def set_attr(self, name, value):
        with self.open() as f:
            f[name].attrs["k"] = value

    def remove_attr(self, name):
        with self.open() as f:
            del f[name].attrs["k"]


class Zarr:
    """zarr-python does not move, and its shrink leaves cells that a later growth shows."""

    def __init__(self, path, version):
        self.group = zarr.open_group(path, mode="w", zarr_format=version)

    def read(self):
        return {name: (a[...], {k: v for k, v in a.attrs.items() if k == "k"}) for name, a in self.group.arrays()}

    def save(self, name, cells):
        self.group.create_array(name, data=cells, chunks=(2, 2), fill_value=FILL, overwrite=True)

    def write(self, name, row, value):
        self.group[name][row] = value

    def remove(self, name):
        del self.group[name]

    def set_attr(self, name, value):
        self.group[name].attrs["k"] = value

    def remove_attr(self, name):
        del self.group[name].attrs["k"]


class TileDB:
    def __init__(self, path):
        self.path = path
        tiledb.group_create(path)

    def uris(self):
        with tiledb.Group(self.path) as group:
            return {member.name: member.uri for member in group}

    def open(self, name, mode="r"):
        return tiledb.open(self.uris()[name], mode)

    def read(self):
        found = {}
        for name in self.uris():
            with self.open(name) as a:
                found[name] = (a[:], {k: v for k, v in a.meta.items() if k == "k"})
        return found

    def write(self, name, row, value):
        with self.open(name, "w") as a:
            a[row : row + 1] = np.full((1, a.shape[1]), value)

    def remove(self, name):
        uri = self.uris()[name]
        with tiledb.Group(self.path, "w") as group:
            group.remove(name)
        shutil.rmtree(uri.removeprefix("file://"))

    def set_attr(self, name, value):
        with self.open(name, "w") as a:
            a.meta["k"] = value

    def remove_attr(self, name):
        with self.open(name, "w") as a:
            del a.meta["k"]

    def consolidate(self, name):
        tiledb.consolidate(self.uris()[name])
        tiledb.vacuum(self.uris()[name])


def step(model, random):
    """Changes the model, and gives the call that does the same."""
    name, other = random.permutation(NAMES)[:2].tolist()
    shape, value = tuple(random.integers(1, 8, 2).tolist()), int(random.integers(1000))
    op = random.choice(["save", "write", "write", "resize", "resize", "remove", "move", "attr", "consolidate"])
    if name not in model or op == "save":
        model[name] = (random.integers(0, 1000, shape), {})
        return "save", name, model[name][0].copy()
    cells, attrs = model[name]
    if op == "resize":
        resized, kept = np.full(shape, FILL), tuple(slice(n) for n in np.minimum(shape, cells.shape))
        resized[kept] = cells[kept]
        model[name] = (resized, attrs)
        return "resize", name, shape
    if op == "remove":
        del model[name]
        return "remove", name
    if op == "move" and other not in model:
        model[other] = model.pop(name)
        return "move", name, other
    if op == "attr":
        if attrs.pop("k", None) is not None:
            return "remove_attr", name
        attrs["k"] = value
        return "set_attr", name, value
    if op == "consolidate":
        return "consolidate", name
    cells[value % len(cells)] = value
    return "write", name, value % len(cells), value


def plain(objects):
    return {name: (cells.tolist(), attrs) for name, (cells, attrs) in objects.items()}


PEERS = {
    "old.h5": H5py,
    "new.h5": lambda path: H5py(path, "latest"),
    "v2.zarr": lambda path: Zarr(path, 2),
    "v3.zarr": lambda path: Zarr(path, 3),
    "g.tdb": TileDB,
}


@pytest.mark.parametrize("seed", range(30 if "NDSLAB_LONG" in os.environ else 3))
@pytest.mark.parametrize("name", PEERS)
def test_turns_agree_with_a_model(tmp_path, name, seed):
    path, random, model, log = str(tmp_path / name), np.random.default_rng(seed), {}, []
    peer, ours = PEERS[name](path), Ours(path)
    for _ in range(50):
        op, *args = step(model, random)
        for actor in [actor for actor in (peer, ours)[:: random.choice([1, -1])] if hasattr(actor, op)][:1]:
            log.append((type(actor).__name__, op, args))
            getattr(actor, op)(*args)
        time.sleep(0.003)  # libtiledb orders writes by their milliseconds
        assert plain(ours.read()) == plain(model), log
        assert plain(peer.read()) == plain(model), log


@pytest.mark.parametrize("location", ["a.h5/frames", "a.zarr", "a.tdb"])
def test_a_reader_follows_flushes_and_an_interrupt_keeps_them(tmp_path, location):
    location = tmp_path / location

    def acquire():
        with ndslab.create(location, (0, 3), "i4") as w:
            w.append([1, 2, 3])
            w.flush()
            reader = ndslab.open(location)
            w.append([4, 5, 6])
            assert reader.refresh().shape == (1, 3)
            w.flush()
            assert reader.refresh()[...].tolist() == [[1, 2, 3], [4, 5, 6]]
            w.append([7, 8, 9])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        acquire()
    assert ndslab.open(location).shape == (2, 3)


def test_a_reader_follows_a_libhdf5_swmr_writer(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as f:
        frames = f.create_dataset("frames", (0, 3), "i4", chunks=(2, 3), maxshape=(None, 3))
        f.swmr_mode = True
        reader = ndslab.open(tmp_path / "a.h5/frames")
        for n in range(1, 300):
            frames.resize(n, 0)
            frames[n - 1] = n
            frames.flush()
            assert reader.refresh()[:, 0].tolist() == list(range(1, n + 1))


def test_repairs_to_a_nexus_file_keep_links_and_references(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("a.nxs", "w") as f:
        f["entry/detector/dat"], f["entry/junk/x"] = np.arange(6), 1
        f["entry/data/counts"] = f["entry/detector/dat"]
        f["entry"].attrs.update(main=f["entry/detector/dat"].ref, typo=1)
    for command in (
        "mv a.nxs/entry/detector/dat a.nxs/entry/instrument/data",
        "rm a.nxs/entry/detector",
        "rm -r a.nxs/entry/junk",
        'attr a.nxs/entry NX_class=NXentry scale=0.5 id=007 axes=["y","x"] --remove typo',
    ):
        subprocess.run(["ndslab", *command.split()], check=True)
    refused = subprocess.run(["ndslab", "rm", "a.nxs/entry"], capture_output=True, text=True, check=False)
    assert "--recursive" in refused.stderr
    with h5py.File("a.nxs") as f:
        attrs = dict(f["entry"].attrs)
        assert sorted(f["entry"]) == ["data", "instrument"]
        assert f[attrs.pop("main")] == f["entry/instrument/data"] == f["entry/data/counts"]
        assert attrs.pop("axes").tolist() == ["y", "x"]
        assert attrs == {"NX_class": "NXentry", "scale": 0.5, "id": "007"}


@pytest.mark.parametrize("name", ["a.h5", "a.zarr", "a.tdb"])
def test_a_transaction_reads_its_own_writes_and_outlives_a_failed_step(tmp_path, name):
    ndslab.save(tmp_path / name / "old", [1, 2])
    with ndslab.transaction(tmp_path / name) as t:
        t.save("x", [1])
        with pytest.raises(FileExistsError):
            t.save("x", [2])
        t.save("x", [3, 4], overwrite=True)
        t.edit("old")[0] = t["x"][1]
        t.move("x", "g/y")
        assert ("x" in t, t["g/y"][...].tolist(), t["old"][...].tolist()) == (False, [3, 4], [4, 2])
    assert ndslab.open(tmp_path / name / "old")[...].tolist() == [4, 2]
