"""Seeded random files from h5py, read with random selections."""

import math
import os

import h5py
import hdf5plugin
import numpy as np
import pytest
from read_oracle import Comparison, assert_same

import ndslab

SEEDS = int(os.environ.get("NDSLAB_SEEDS", "48"))
VERSIONS = ["earliest", "v108", "v110", "v112", "v114", "latest"]
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
COMPRESSORS = [
    {},
    {"compression": "gzip", "compression_opts": 1},
    {"compression": "gzip", "compression_opts": 9},
    {"compression": "lzf"},
    hdf5plugin.LZ4(),
    hdf5plugin.LZ4(nbytes=64),
    hdf5plugin.Zstd(),
    hdf5plugin.BZip2(),
    *(hdf5plugin.Bitshuffle(cname=name) for name in ("none", "lz4", "zstd")),
    *(hdf5plugin.Blosc(cname=name, shuffle=i % 3) for i, name in enumerate(["blosclz", "lz4", "lz4hc", "snappy"])),
    *(hdf5plugin.Blosc(cname=name, shuffle=i + 1) for i, name in enumerate(["zlib", "zstd"])),
]


def pick(rng, items):
    return items[rng.integers(len(items))]


def random_type(rng, depth=0):
    number = np.dtype(pick(rng, "<>") + pick(rng, NUMBERS))
    match rng.integers(16 if depth < 2 else 13):
        case 8:
            return np.dtype(bool)
        case 9:
            return np.dtype(f"S{rng.integers(1, 12)}")
        case 10:
            return h5py.enum_dtype({"a": 0, "b": 1, "c": 100}, basetype=pick(rng, ["i1", ">u2", "<i8"]))
        case 11:
            return h5py.string_dtype()
        case 12 if depth == 0:
            return h5py.vlen_dtype(number.newbyteorder("="))
        case 13 | 14 | 15:
            members = [(f"m{i}", random_type(rng, depth + 1)) for i in range(rng.integers(1, 4))]
            block = [("block", number, (2, 3))] * int(rng.integers(2))
            return np.dtype(members + block, align=bool(rng.integers(2)))
    return number


def random_values(rng, dtype, shape):
    values = np.zeros(shape, dtype)
    if dtype.subdtype:
        return random_values(rng, dtype.base, values.shape)
    if dtype.names:
        for name in dtype.names:
            values[name] = random_values(rng, dtype[name], shape)
    elif dtype.kind == "O":
        for at in np.ndindex(shape):
            n = rng.integers(6)
            is_text = h5py.check_string_dtype(dtype)
            values[at] = "aé€"[n % 3] * n if is_text else random_values(rng, h5py.check_vlen_dtype(dtype), (n,))
    elif h5py.check_enum_dtype(dtype):
        values[...] = rng.choice([0, 1, 100], shape)
    else:
        numbers = rng.integers(-3, pick(rng, [2, 100, 30000]), shape)
        values[...] = np.asarray(numbers / 8 * (1 - 2j) if dtype.kind == "c" else numbers).astype(dtype)
    return values


def random_storage(rng, dtype, shape):
    if not shape or 0 in shape or rng.random() < 0.2:
        return {}
    chunks = tuple(int(rng.integers(1, n + 1)) for n in shape)
    options = {"chunks": chunks, "maxshape": tuple(pick(rng, [n, n, n + 5, None]) for n in shape)}
    if dtype.hasobject:
        return options | pick(rng, COMPRESSORS[:4])
    options |= {"shuffle": rng.random() < 0.4, "fletcher32": rng.random() < 0.3}
    plain = dtype.kind in "iuf" and not dtype.metadata
    if plain and rng.random() < 0.5:
        options["fillvalue"] = 7
    if plain and rng.random() < 0.2 and math.prod(chunks) >= 32:
        return options | {"compression": "szip", "compression_opts": (pick(rng, ["nn", "ec"]), pick(rng, [8, 32]))}
    if plain and rng.random() < 0.2 and dtype.itemsize > 2 * (dtype.kind == "f"):
        return options | {"scaleoffset": 2 * (dtype.kind == "f"), "fletcher32": False}
    return options | dict(pick(rng, COMPRESSORS))


def random_index(rng, shape):
    def axis(n):
        start = int(rng.integers(n))
        return start if rng.random() < 0.2 else slice(start, int(rng.integers(start, n)) + 1, int(rng.integers(1, 5)))

    return tuple(axis(n) if n else slice(None) for n in shape)


def write_dataset(rng, group, name):
    dtype = random_type(rng)
    rank = pick(rng, [0, 1, 1, 2, 2, 3, 4])
    longest = [0, 400, 30, 10, 6][rank] // (3 if dtype.hasobject else 1)
    shape = tuple(int(rng.integers(rng.random() > 0.03, longest + 1)) for _ in range(rank))
    dataset = group.create_dataset(name, shape, dtype, **random_storage(rng, dtype, shape))
    values = random_values(rng, dtype, shape)
    # Some datasets are written in part, or not at all.
    for index in pick(rng, [[...], [...], [], [random_index(rng, shape) for _ in range(3)]]):
        if h5py.check_vlen_dtype(dtype) and not h5py.check_string_dtype(dtype):
            if values.size and rank:
                dataset.write_direct(values)
        else:
            dataset[index] = values[index]
    return dataset


def write_file(rng, path):
    options = {"libver": (pick(rng, VERSIONS), "latest"), "userblock_size": pick(rng, [0, 0, 512, 4096])}
    if not options["userblock_size"] and rng.random() < 0.3:
        options |= {"fs_strategy": "page", "fs_persist": True}
    with h5py.File(path, "w", track_order=rng.random() < 0.3, **options) as f:
        groups, names = [f], []
        for i in range(16):
            parent = pick(rng, groups)
            if rng.random() < 0.15:
                groups.append(made := parent.create_group(f"gé{i}", track_order=rng.random() < 0.5))
            else:
                names.append((made := write_dataset(rng, parent, f"d{rng.integers(99)}_{i}")).name)
            for j in rng.permutation(pick(rng, [0, 1, 3, 12])):
                made.attrs[f"a{j}"] = random_values(rng, random_type(rng, 1), pick(rng, [(), (3,), (2, 2)]))
    return names


def assert_slices_agree(rng, path, names):
    with h5py.File(path) as theirs, ndslab.open(path) as mine:
        for name in names:
            whole, array = theirs[name][...], mine[name]
            for _ in range(4):
                index = (*random_index(rng, whole.shape), ...)
                assert_same(array[index], whole[index], theirs)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_file(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "random.h5"
    names = write_file(rng, path)
    comparison = Comparison(path)
    assert comparison.faults == {}
    assert comparison.counts["datasets"] == len(names)
    assert_slices_agree(rng, path, names)


@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_random_virtual(tmp_path, seed):
    """Strided mappings that overlap, from sources of another rank and type."""
    rng, path = np.random.default_rng(seed), tmp_path / "virtual.h5"
    shape = tuple(int(n) for n in rng.integers(2, 14, rng.integers(1, 4)))
    layout = h5py.VirtualLayout(shape, "i4")
    for i in range(rng.integers(1, 8)):
        index = random_index(rng, shape)
        part = np.empty(shape)[index]
        source_shape = pick(rng, [part.shape or (1,), (part.size,), part.shape[::-1] or (1,)])
        step = int(rng.integers(1, 3))
        with h5py.File(tmp_path / f"source{i % 3}.h5", "a") as f:
            values = rng.integers(1000, size=[n * step for n in source_shape]).astype(pick(rng, ["i4", ">i2"]))
            source = h5py.VirtualSource(f.create_dataset(f"d{i}", data=values, chunks=pick(rng, [None, True])))
        layout[index] = source[(slice(None, None, step),) * len(source_shape)] if step > 1 else source
    with h5py.File(path, "w", libver=(pick(rng, VERSIONS), "latest")) as f:
        f.create_virtual_dataset("data", layout)
    assert_slices_agree(rng, path, ["data"] * 5)
