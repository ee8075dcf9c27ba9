"""Files that libhdf5 wrote: public ones, the Go fixtures, and those too large to keep."""

import collections
import ctypes
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from read_oracle import Comparison

import ndslab

FIXTURES = Path(__file__).parents[2] / "internal/format/hdf5/testdata/read"

# Where ndslab and h5py differ: for each file, words that each difference in it has, and how many there are.
EXCEPTIONS = {
    # Filters that are not built in are errors that name them.
    "hdf5plugin/fcidecomp.h5": ("(fcidecomp)", 2),
    "hdf5plugin/sperr.h5": ("(sperr)", 1),
    "hdf5plugin/sz3.h5": ("(sz", 10),
    # A missing virtual source is an error, where h5py gives fill values.
    "nexus-nexgen/xrc_209_master.h5": ("xrc_209_000001.h5", 1),
    # h5py does not swap the bytes of big-endian sequences; see test_what_h5py_cannot_check.
    "pyfive/attr_datatypes.hdf5": ("[1 2] != ", 1),
    "pytables/vlunicode_endian.h5": ("108] != ", 1),
}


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
    assert counts["datasets"] > 5000


@pytest.mark.parametrize(
    ("location", "attribute", "first"),
    [
        ("pyfive/attr_datatypes.hdf5", "vlen_uint64", [1, 2]),
        ("pytables/vlunicode_endian.h5/vlunicode_big", None, [*map(ord, "para\u0140lel")]),
        ("hdfgroup/h5repack_attr_refs.h5/group_main/dset_main", "Vlen_REGREF", ["/Dset1//(0,1)(2,3)(3,4)(4,5)"]),
        ("hdfgroup/tvms.h5/Array", None, [0, 1, 2, 3, 4, 5]),
        ("hdfgroup/trefer_reg.h5/Dataset1", None, "/Dataset2//[2:8,2:8]"),
        ("hdfgroup/trefer_ext2.h5/Dataset3", None, '"trefer_ext1.h5":/Group1/Dataset1//@Attr1'),
    ],
)
def test_what_h5py_cannot_check(corpus, location, attribute, first):
    found = ndslab.open(corpus / "hdf5" / location)
    assert np.asarray((found.attrs[attribute] if attribute else found)[0]).tolist() == first


def test_missing_source_on_request(corpus):
    assert Comparison(corpus / "hdf5/nexus-nexgen/xrc_209_master.h5", fill_missing=True).faults == {}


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
            f[name] = h5py.SoftLink("/data")
        f["data"] = 5
    group = ndslab.open(tmp_path / "group.h5")
    assert list(group) == sorted([*names, "data"])
    for name in names[1::250] + names[-1:]:
        assert group[name][()] == 5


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
    with subprocess.Popen(
        [sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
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
    with pytest.raises(FileNotFoundError, match=r"part1\.h5"):
        ndslab.open(moved / "whole.h5/data")[...]
    assert ndslab.open(moved / "whole.h5/data", fill_missing=True)[...].tolist() == [1, 2, -1, -1]


@pytest.mark.parametrize("version", [h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_V110])
@pytest.mark.parametrize("sizes", [(2, 2), (4, 8), (8, 4)])
def test_address_widths(tmp_path, sizes, version):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(*sizes)
    access.set_libver_bounds(version, h5py.h5f.LIBVER_LATEST)
    with h5py.File(h5py.h5f.create(bytes(tmp_path / "narrow.h5"), fcpl=creation, fapl=access)) as f:
        f.create_dataset("data", data=np.arange(9), chunks=(2,), compression="gzip")
        f["texts"] = ["a", "bc"]
    comparison = Comparison(tmp_path / "narrow.h5")
    assert (comparison.faults, comparison.counts["datasets"]) == ({}, 2)


def test_layers_of_virtual_datasets(tmp_path):
    """Each layer maps the one below twice, without limit: 2^31 ways down, which opening must not take."""
    with h5py.File(tmp_path / "layers.h5", "w") as f:
        f.create_dataset("0", data=[[1], [2]], maxshape=(2, None))
        for layer in range(1, 34):
            plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            for row in range(2):
                space = h5py.h5s.create_simple((2, 1), (2, h5py.h5s.UNLIMITED))
                space.select_hyperslab((row, 0), (1, h5py.h5s.UNLIMITED))
                plist.set_virtual(space, b".", b"%d" % (layer - 1), space)
            h5py.h5d.create(f.id, b"%d" % layer, h5py.h5t.STD_I64LE, space, plist)
    assert ndslab.open(tmp_path / "layers.h5/32")[...].tolist() == [[1], [2]]
    with pytest.raises(ndslab.Error, match="nested more than 32 deep"):
        ndslab.open(tmp_path / "layers.h5/33")


def test_cache_image_is_refused(tmp_path):
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_V110, h5py.h5f.LIBVER_LATEST)
    version_1_and_generate = (ctypes.c_int * 3)(1, 1, -1)
    assert (
        ctypes.CDLL(h5py.h5p.__file__).H5Pset_mdc_image_config(ctypes.c_int64(access.id), version_1_and_generate) == 0
    )
    with h5py.File(h5py.h5f.create(bytes(tmp_path / "image.h5"), fapl=access)) as f:
        f["data"] = [1, 2]
    with pytest.raises(ndslab.Error, match="h5clear --image"):
        ndslab.open(tmp_path / "image.h5")


def test_single_writer_many_readers(tmp_path):
    with h5py.File(tmp_path / "live.h5", "w", libver="latest") as f:
        data = f.create_dataset("data", (0,), "i8", chunks=(3,), maxshape=(None,))
        f.swmr_mode = True
        for rows in range(7, 100, 23):
            data.resize((rows,))
            data[:] = np.arange(rows)
            data.flush()
            assert ndslab.open(tmp_path / "live.h5/data")[...].tolist() == list(range(rows))
