"""Files that libhdf5 wrote: public ones, the Go fixtures, and those too large to keep."""

import collections
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from read_oracle import Comparison

import ndslab

FIXTURES = Path(__file__).parents[2] / "internal/format/hdf5/testdata/read"

# What h5py reads and ndslab refuses: for each file, words that every refusal in it has, and how many there are.
EXCEPTIONS = {}


def test_corpus(corpus):
    root, counts, faults = corpus / "hdf5", collections.Counter(), {}
    for path in sorted(root.glob("*/*")):
        name = path.relative_to(root).as_posix()
        comparison = Comparison(path)
        counts += comparison.counts + collections.Counter(files=1, exceptions=len(comparison.faults))
        words, expected = EXCEPTIONS.get(name, ("", 0))
        if len(comparison.faults) != expected or not all(words in fault for fault in comparison.faults.values()):
            faults[name] = comparison.faults
    print(dict(counts))
    assert faults == {}
    assert counts["datasets"] > 4000


@pytest.mark.parametrize("name", ["old", "new", "v2", "types"])
def test_fixture(name):
    comparison = Comparison(FIXTURES / f"{name}.h5")
    assert comparison.faults == {}
    assert comparison.counts["datasets"] > 10


@pytest.mark.parametrize("compression", [None, "lzf"])
@pytest.mark.parametrize(
    ("version", "limits", "index"),
    [
        ("earliest", (600, 500), "B-tree 1"),
        ("v110", (600, 500), "fixed array"),
        ("v110", (None, 500), "extensible array"),
        ("v110", (None, None), "B-tree 2"),
        ("latest", (700, 510), "fixed array"),
        ("latest", (700, None), "extensible array"),
        ("latest", (None, None), "B-tree 2"),
    ],
)
def test_large_index(tmp_path, version, limits, index, compression):
    """Trees of several levels, and arrays with pages, some of them never written."""
    path, values = tmp_path / "index.h5", np.arange(600 * 500, dtype="i4").reshape(600, 500)
    with h5py.File(path, "w", libver=(version, "latest")) as f:
        options = {"chunks": (1, 1), "maxshape": limits, "compression": compression, "fillvalue": -1}
        data = f.create_dataset("data", values.shape, values.dtype, **options)
        for part in (np.s_[:9], np.s_[300:420:17], np.s_[:, 480], np.s_[599, 490:]):
            data[part] = values[part]
        stored = data.id.get_storage_size()
    want = np.full_like(values, -1)
    for part in (np.s_[:9], np.s_[300:420:17], np.s_[:, 480], np.s_[599, 490:]):
        want[part] = values[part]
    array = ndslab.open(path / "data")
    assert array.details["chunk index"] == index
    assert array.stored_size == stored
    assert np.array_equal(array[...], want)
    assert np.array_equal(array[3::11, 4::7], want[3::11, 4::7])


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_large_group(tmp_path, version):
    """Long names fill a fractal heap past its direct rows, and the longest are huge objects."""
    names = [f"{i * 7919 % 5003}{'x' * 200}" for i in range(5000)] + ["y" * 9000]
    with h5py.File(tmp_path / "group.h5", "w", libver=(version, "latest")) as f:
        for name in names:
            f[name] = h5py.SoftLink("/" + name[:4])
        f["0xxx"] = 5
    group = ndslab.open(tmp_path / "group.h5")
    assert {name: link.target for name, link in group.links.items()} == {"0xxx": None} | {n: "/" + n[:4] for n in names}
    assert group[names[0]][()] == 5
    for name in names[1::250] + names[-1:]:
        with pytest.raises(KeyError, match=f'to "/{name[:4]}"'):
            group[name]


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_flushed_but_never_closed(tmp_path, version):
    script = f"""
import h5py, sys
f = h5py.File(sys.argv[1], "w", libver=({version!r}, "latest"))
f.create_dataset("data", data=[1, 2, 3], chunks=(2,), maxshape=(None,))
f.flush()
print(flush=True)
input()
"""
    path = tmp_path / "open.h5"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert ndslab.open(path / "data")[...].tolist() == [1, 2, 3]  # while libhdf5 holds its lock
        writer.kill()
    assert ndslab.open(path / "data")[...].tolist() == [1, 2, 3]


def test_missing_virtual_source(tmp_path):
    layout = h5py.VirtualLayout((4,), "i8")
    for i, values in enumerate([[1, 2], [3, 4]]):
        with h5py.File(tmp_path / f"part{i}.h5", "w") as f:
            layout[2 * i : 2 * i + 2] = h5py.VirtualSource(f.create_dataset("data", data=values))
    with h5py.File(tmp_path / "whole.h5", "w") as f:
        f.create_virtual_dataset("data", layout, fillvalue=-1)
    # The sources have absolute names, and are found after the folder moves.
    moved = tmp_path / "moved"
    moved.mkdir()
    for path in tmp_path.glob("*.h5"):
        path.rename(moved / path.name)
    assert ndslab.open(moved / "whole.h5/data")[...].tolist() == [1, 2, 3, 4]
    (moved / "part1.h5").unlink()
    with pytest.raises(FileNotFoundError, match="part1.h5"):
        ndslab.open(moved / "whole.h5/data")[...]
    assert ndslab.open(moved / "whole.h5/data", fill_missing=True)[...].tolist() == [1, 2, -1, -1]
