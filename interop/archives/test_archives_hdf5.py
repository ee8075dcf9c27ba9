"""HDF5 files of kinds that public archives hold: other filters, odd chunks, and stray references and links."""

import ctypes
import itertools
import zlib

import h5py
import hdf5plugin
import numpy as np
import pytest
import vbz_h5py_plugin  # noqa: F401 - it adds its filter to h5py

import ndslab
from ndslab.errors import CorruptError

LIBHDF5 = ctypes.CDLL(h5py.h5p.__file__)
# Shapes and their chunks, most of which cut blocks short.
GRIDS = [
    ((37,), (18,)),
    ((9, 14), (5, 11)),
    ((3, 9, 7), (1, 6, 7)),
    ((6, 5, 9), (6, 2, 5)),
    ((5, 3, 6, 7), (5, 3, 2, 7)),
]


def cells_of(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    cells = np.cumsum(rng.normal(size=shape), axis=-1) * 20
    cells[: shape[0] // 4] = 0
    return cells.astype("i8" if np.dtype(dtype).kind != "f" else "f8").astype(dtype)


def assert_reads_alike(path):
    with h5py.File(path) as theirs, ndslab.open(path) as ours:
        for name, dataset in theirs.items():
            chunk = dataset.id.get_chunk_info(0)
            assert chunk.filter_mask == 0, f"{name} skipped its filter"
            assert ours[name][...].tobytes() == dataset[...].astype(ours[name].dtype).tobytes(), name


ZFP_MODES = [
    {"rate": 2.5},
    {"rate": 19.0},
    {"precision": 13},
    {"accuracy": 1e-3},
    {"accuracy": 50.0},
    {"reversible": True},
    {"minbits": 40, "maxbits": 300, "maxprec": 20, "minexp": -6},
    {},
]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_zfp(tmp_path, dtype):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        for (shape, chunks), mode in itertools.product(GRIDS, ZFP_MODES):
            samples = [cells_of(shape, dtype)]
            if dtype[0] == "f":
                samples += [samples[0] * np.finfo(dtype).tiny / 64, samples[0] * 1e30, samples[0].round()]
            if "reversible" in mode:  # any bits, NaNs among them
                samples.append(np.frombuffer(np.random.default_rng(0).bytes(samples[0].nbytes), dtype).reshape(shape))
            for i, cells in enumerate(samples):
                f.create_dataset(f"{shape} {mode} {i}", data=cells, chunks=chunks, **hdf5plugin.Zfp(**mode))
    assert_reads_alike(tmp_path / "a.h5")


@pytest.mark.parametrize("compressor", ["blosclz", "lz4", "lz4hc", "zlib", "zstd"])
def test_blosc2(tmp_path, compressor):
    grids = [*GRIDS[:2], GRIDS[-1], ((150_001,), (150_001,)), ((3, 201, 257), (3, 201, 257))]
    with h5py.File(tmp_path / "a.h5", "w") as f:
        kinds = itertools.cycle([("u1", 5), ("i2", 1), ("f4", 1), (">i8", 3), ("S3", 2), ("i4", 0), ("f8", 1)])
        for (shape, chunks), filters in itertools.product(grids, range(4)):
            dtype, level = next(kinds)
            options = hdf5plugin.Blosc2(compressor, level, filters)
            f.create_dataset(f"{shape} {filters}", data=cells_of(shape, dtype), chunks=chunks, **options)
        options = hdf5plugin.Blosc2(compressor)
        for value, shape in itertools.product([0, 7, -1], [(900,), (30, 31)]):
            f.create_dataset(f"{value} {shape}", data=np.full(shape, value), chunks=shape, **options)
        f.create_dataset("wide", data=cells_of((37,), "S300"), chunks=(18,), **options)
        f.create_dataset("summed", data=cells_of((9, 14), "f4"), shuffle=True, fletcher32=True, **options)
    assert_reads_alike(tmp_path / "a.h5")


def test_vbz(tmp_path):
    rng = np.random.default_rng(0)
    with h5py.File(tmp_path / "a.h5", "w") as f:
        for version, size, delta, level, n in itertools.product([0, 1], [1, 2, 4], [0, 1], [0, 1], [1, 1003]):
            cells = np.frombuffer(rng.bytes(n * size), f"i{size}") >> rng.integers(8 * size, size=n, dtype=f"i{size}")
            options = (version, size, delta, level)
            f.create_dataset(f"{options} {n}", data=cells, chunks=(n,), compression=32020, compression_opts=options)
    assert_reads_alike(tmp_path / "a.h5")


@pytest.mark.parametrize("options", [hdf5plugin.Zfp(accuracy=0.5), hdf5plugin.Blosc2()], ids=["zfp", "blosc2"])
def test_copies_and_edits_lose_nothing_more(tmp_path, options):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=cells_of((9, 14), "f4"), chunks=(5, 11), **options)
    with h5py.File(tmp_path / "a.h5") as f:
        want = f["x"][...]
    for name, chunks in [("same.h5", None), ("other.h5", (4, 4)), ("b.zarr", None), ("b.tdb", None)]:
        ndslab.copy(tmp_path / "a.h5", tmp_path / name, chunks=chunks)
        assert np.array_equal(ndslab.open(tmp_path / name / "x")[...], want)
    assert ndslab.open(tmp_path / "same.h5/x").codec == ndslab.open(tmp_path / "a.h5/x").codec
    with ndslab.edit(tmp_path / "same.h5/x") as w:
        w[4:6, 3] = want[4:6, 3] = 0.123
    with h5py.File(tmp_path / "same.h5") as f:
        assert np.array_equal(f["x"], want)


def short_chunks(path, want, chunks, shuffle=False, compression="gzip", cut=0):
    with h5py.File(path, "w") as f:
        options = {"shuffle": shuffle, "compression": compression, "maxshape": (None, *want.shape[1:])}
        x = f.create_dataset("x", want.shape, want.dtype, chunks=chunks, **options)
        for i in range(0, len(want), chunks[0]):
            data = want[i : i + chunks[0]].ravel()[: -cut or None].view("u1")
            data = (data.reshape(-1, want.itemsize).T if shuffle else data).tobytes()
            x.id.write_direct_chunk((i, 0)[: want.ndim], zlib.compress(data) if compression else data)


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"compression": None}])
@pytest.mark.parametrize(("shape", "chunks"), [((13,), (8,)), ((13, 3), (8, 3))])
def test_a_last_chunk_that_ends_with_the_dataset(tmp_path, shape, chunks, options):
    want = np.arange(np.prod(shape), dtype="<i4").reshape(shape)
    short_chunks(tmp_path / "a.h5", want, chunks, **options)
    assert np.array_equal(ndslab.open(tmp_path / "a.h5/x")[...], want)
    assert np.array_equal(ndslab.open(tmp_path / "a.h5/x")[9:11], want[9:11])
    for name in "b.h5", "b.zarr":
        ndslab.copy(tmp_path / "a.h5", tmp_path / name)
        assert np.array_equal(ndslab.open(tmp_path / name / "x")[...], want)
    with pytest.raises(CorruptError), ndslab.edit(tmp_path / "a.h5/x") as w:  # or the chunk would end too soon
        w.resize((20, *shape[1:]))
    with ndslab.edit(tmp_path / "a.h5/x") as w:
        w[9] = want[9] = -1
    with h5py.File(tmp_path / "a.h5") as f:
        assert np.array_equal(f["x"], want)


def test_a_chunk_that_ends_before_the_dataset(tmp_path):
    short_chunks(tmp_path / "a.h5", np.arange(5, dtype="<i4"), (8,), shuffle=True, cut=1)
    with pytest.raises(CorruptError):
        ndslab.open(tmp_path / "a.h5/x")[...]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_layout_with_a_wrong_cell_size(tmp_path, compression):
    """PureHDF up to 2.1.2 said 4, whatever the type."""
    want = np.arange(100.0)
    with h5py.File(tmp_path / "a.h5", "w", libver=("v110", "v110")) as f:
        start = h5py.h5o.get_info(f.create_dataset("x", data=want, chunks=(50,), compression=compression).id).addr
    data = bytearray((tmp_path / "a.h5").read_bytes())
    layout = bytes([4, 2, 0, 2, 1, 50, 8])
    data[data.index(layout, start) + len(layout) - 1] = 4
    width = 1 << (data[start + 5] & 3)
    at = start + 6 + (16 if data[start + 5] & 0x20 else 0) + (4 if data[start + 5] & 0x10 else 0)
    end = at + width + int.from_bytes(data[at : at + width], "little")
    checksum = LIBHDF5.H5_checksum_lookup3(bytes(data[start:end]), ctypes.c_size_t(end - start), 0)
    data[end : end + 4] = checksum.to_bytes(4, "little", signed=True)
    (tmp_path / "a.h5").write_bytes(data)
    assert np.array_equal(ndslab.open(tmp_path / "a.h5/x")[...], want)
    ndslab.copy(tmp_path / "a.h5", tmp_path / "b.h5")
    with h5py.File(tmp_path / "b.h5") as f:
        assert np.array_equal(f["x"], want)


def unnamed(obj):
    LIBHDF5.H5Oincr_refcount(ctypes.c_int64(obj.id.id))
    return obj


@pytest.mark.parametrize("via", ["b.h5", "b.zarr", "b.tdb"])
def test_objects_that_only_references_lead_to(tmp_path, via):
    """Julia's JLD2 writes many such."""
    with h5py.File(tmp_path / "a.h5", "w") as f:
        leaf = unnamed(f.create_dataset(None, data=[1, 2, 3]))
        middle = unnamed(f.create_dataset(None, data=[leaf.ref, leaf.ref], dtype=h5py.ref_dtype))
        leaf.attrs["up"] = middle.ref
        group = unnamed(f.create_group(None))
        group["member"] = [4]
        f.create_dataset("r", data=[middle.ref], dtype=h5py.ref_dtype)
        f.attrs["g"] = group.ref
    ndslab.copy(tmp_path / "a.h5", tmp_path / via)
    ndslab.copy(tmp_path / via, tmp_path / "c.h5")
    with h5py.File(tmp_path / "c.h5") as f:
        middle = f[f["r"][0]]
        assert f[middle[0]] == f[middle[1]]
        assert f[middle[0]][...].tolist() == [1, 2, 3]
        assert f[f[middle[0]].attrs["up"]] == middle
        assert f[f.attrs["g"]]["member"][0] == 4
        leaf = f[middle[0]].name
    assert ndslab.diff(tmp_path / "a.h5", tmp_path / via) == []
    with h5py.File(tmp_path / "c.h5", "a") as f:
        f[leaf][0] = 9
    assert [d.path for d in ndslab.diff(tmp_path / "a.h5", tmp_path / "c.h5")] == [leaf]


@pytest.mark.parametrize("name", ["b.h5", "b.zarr"])
def test_stale_references(tmp_path, name):
    with h5py.File(tmp_path / "a.h5", "w") as f:  # the fill value is as in MATLAB's cell arrays
        f["item"] = [1.0]
        plist, kind, stale = h5py.h5p.create(h5py.h5p.DATASET_CREATE), h5py.h5t.STD_REF_OBJ, ctypes.c_uint64(1000)
        LIBHDF5.H5Pset_fill_value(ctypes.c_int64(plist.id), ctypes.c_int64(kind.id), ctypes.byref(stale))
        h5py.Dataset(h5py.h5d.create(f.id, b"cell", kind, h5py.h5s.create_simple((2,)), plist))[0] = f["item"].ref
    assert ndslab.open(tmp_path / "a.h5/cell")[...].tolist() == ["/item", "#1000"]
    ndslab.copy(tmp_path / "a.h5", tmp_path / name)
    assert ndslab.open(tmp_path / name / "cell")[...].tolist() == ["/item", ""]
    assert ndslab.diff(tmp_path / "a.h5", tmp_path / name) == []


@pytest.mark.parametrize("via", ["b.zarr", "b.tdb"])
def test_links_that_lead_nowhere(tmp_path, via):
    h5py.File(tmp_path / "other.h5", "w").close()
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["x"], f["link"], f["g/near"] = [1], h5py.SoftLink("/gone"), h5py.SoftLink("gone")
        f["far"] = h5py.ExternalLink("other.h5", "/gone")
    ndslab.copy(tmp_path / "a.h5", tmp_path / via)
    assert sorted(ndslab.open(tmp_path / via)) == ["g", "x"]
    assert ndslab.diff(tmp_path / "a.h5", tmp_path / via) == []
    ndslab.copy(tmp_path / via, tmp_path / "c.zarr")
    ndslab.copy(tmp_path / "c.zarr", tmp_path / "c.h5")
    with h5py.File(tmp_path / "c.h5") as f:
        assert [f.get(name, getlink=True).path for name in ["link", "g/near", "far"]] == ["/gone", "gone", "/gone"]
        assert f.get("far", getlink=True).filename == "other.h5"
        assert not f.attrs
