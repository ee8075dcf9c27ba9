"""Seeded random arrays agree with zarr-python and TensorStore, in both directions."""

import os

import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs
from zarr.codecs import numcodecs as wrapped
from zarr_cases import NUMBERS, OTHERS, assert_same, geometry, pick, pick_dtype, region, ts_open, values, zarr_read

import ndslab

SEEDS = range(int(os.environ.get("NDSLAB_SEEDS", "80")))
pytestmark = pytest.mark.filterwarnings("ignore:::zarr", "ignore::zarr.errors.ZarrUserWarning")


def check_reading(rng, path, want):
    with ndslab.open(path) as array:
        assert_same(array[...], want)
        for _ in range(3):
            index = (*region(rng, want.shape, (1, 1, 2, 5, -1, -3)), ...)
            assert_same(array[index], want[index])


def edit(rng, path, model):
    """Change a strided region and add rows, in the array and in its model."""
    with ndslab.edit(path) as writer:
        index = (*region(rng, model.shape, (1, 1, 2)), ...)
        writer[index] = model[index] = values(rng, model.dtype, model[index].shape)
        if model.ndim and rng.random() < 0.5:
            rows = values(rng, model.dtype, (int(rng.integers(1, 9)), *model.shape[1:]))
            writer.append(rows)
            model = np.concatenate([model, rows], dtype=model.dtype)
    return model


def can_shard(version, dtype):
    return version == 3 and dtype.kind != "V"  # zarr-python fails on shards of these


def as_stored(cells, version):
    return cells.view([("a", "<i2"), ("b.c", "<f4"), ("b.s", "S2")]) if cells.dtype.names and version == 2 else cells


def blosc(rng):
    return {"cname": pick(rng, ["lz4", "zstd", "zlib", "blosclz", "lz4hc"]), "clevel": int(rng.integers(10))}


def zarr2_options(rng, dtype):
    filters = []
    if dtype.kind in "iu" and rng.random() < 0.4:
        filters.append(numcodecs.Delta(dtype.str))
    if dtype.kind in "iuf" and rng.random() < 0.4:
        filters.append(numcodecs.Shuffle(dtype.itemsize))
    if dtype.kind in "iuf" and rng.random() < 0.3:
        filters.append(pick(rng, [numcodecs.CRC32, numcodecs.Adler32, numcodecs.Fletcher32, numcodecs.CRC32C])())
    compressors = [None, numcodecs.Zstd(), numcodecs.GZip(), numcodecs.Zlib(), numcodecs.LZ4(), numcodecs.BZ2()]
    compressors.append(numcodecs.Blosc(**blosc(rng), shuffle=int(rng.integers(-1, 3))))
    return {
        "filters": filters or "auto",
        "compressors": pick(rng, compressors),
        "order": pick(rng, "CF"),
        "chunk_key_encoding": {"name": "v2", "separator": pick(rng, "./")},
    }


def zarr3_options(rng, dtype, rank):
    filters = []
    if dtype.kind in "iu" and dtype.isnative and rng.random() < 0.3:
        filters.append(wrapped.Delta(dtype=dtype.str))
    elif dtype.kind != "O" and rank and rng.random() < 0.4:
        filters.append(codecs.TransposeCodec(order=rng.permutation(rank).tolist()))
    compressors = [
        [],
        [codecs.ZstdCodec(checksum=True)],
        [codecs.GzipCodec(), codecs.Crc32cCodec()],
        [codecs.BloscCodec(**blosc(rng), shuffle=pick(rng, ["noshuffle", "shuffle", "bitshuffle"]))],
        [wrapped.Zlib(level=2)],
        [wrapped.Shuffle(elementsize=1 if dtype.kind == "O" else dtype.itemsize), wrapped.LZ4()],
    ]
    return {
        "filters": filters,
        "serializer": codecs.BytesCodec(endian="big") if dtype.byteorder == ">" else "auto",
        "compressors": pick(rng, compressors),
        "chunk_key_encoding": {"name": pick(rng, ["default", "v2"]), "separator": pick(rng, "./")},
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_read_and_edit_what_zarr_python_wrote(tmp_path, seed):
    rng, path = np.random.default_rng([1, seed]), tmp_path / "a.zarr"
    version, dtype = pick(rng, [2, 3, 3]), pick_dtype(rng, NUMBERS + OTHERS)
    shape, chunks, shards = geometry(rng, can_shard(version, dtype) and rng.random() < 0.6)
    options = zarr2_options(rng, dtype) if version == 2 else zarr3_options(rng, dtype, len(shape))
    if shards:
        options["shards"] = {"shape": shards, "index_location": pick(rng, ["start", "end"])}
    fill = values(rng, dtype, ())
    array = zarr.create_array(
        path,
        shape=shape,
        chunks=chunks,
        dtype=str if dtype.kind == "O" else dtype,
        fill_value=fill[()],
        zarr_format=version,
        **options,
    )
    model = np.full(shape, fill, dtype)
    for _ in range(2):
        index = region(rng, shape)
        model[index] = values(rng, dtype, model[(*index, ...)].shape)[()]
        array[index] = model[index]
    check_reading(rng, path, model)

    model = edit(rng, path, model)
    if version == 3 or not dtype.names:  # it cannot open the nested records that it writes in Zarr 2
        assert_same(zarr_read(path), model)
    ndslab.copy(path, tmp_path / "copy.zarr")
    assert_same(zarr_read(tmp_path / "copy.zarr"), as_stored(model, version))


def named(name, **configuration):
    return {"name": name, "configuration": configuration}


def tensorstore_codecs(rng, dtype, shape, depth):
    """Any transposes, and shards within shards to the given depth."""
    chain = []
    while shape and rng.random() < 0.4:
        order = rng.permutation(len(shape)).tolist()
        chain.append(named("transpose", order=order))
        shape = [shape[axis] for axis in order]
    if depth and shape:
        inner = [pick(rng, [d for d in range(n // 3 + 1, n + 1) if n % d == 0]) for n in shape]
        index = [named("bytes", endian=pick(rng, ["little", "big"]))] + [named("crc32c")] * int(rng.integers(2))
        within = tensorstore_codecs(rng, dtype, inner, depth - 1)
        where = pick(rng, ["start", "end"])
        return [
            *chain,
            named("sharding_indexed", chunk_shape=inner, codecs=within, index_codecs=index, index_location=where),
        ]
    last = [[], [named("gzip")], [named("zstd"), named("crc32c")], [named("blosc", **blosc(rng))]]
    return [*chain, named("bytes", endian="big" if dtype.byteorder == ">" else "little"), *pick(rng, last)]


@pytest.mark.parametrize("seed", SEEDS)
def test_read_and_edit_what_tensorstore_wrote(tmp_path, seed):
    rng, path = np.random.default_rng([2, seed]), tmp_path / "a.zarr"
    version, dtype, depth = pick(rng, [2, 3, 3]), pick_dtype(rng, NUMBERS), pick(rng, [0, 1, 1, 2])
    shape, chunks, shards = geometry(rng, version == 3)
    fill = {"b": True, "f": pick(rng, ["NaN", "-Infinity", 0.5]), "c": [1.5, "NaN"]}.get(dtype.kind, 7)
    if version == 2:
        order = pick(rng, "CF") if len(shape) > 1 else "C"
        compressors = [None, {"id": "zlib"}, {"id": "bz2"}, {"id": "zstd"}, {"id": "blosc", **blosc(rng)}]
        metadata = {"dtype": dtype.str, "chunks": chunks, "order": order, "compressor": pick(rng, compressors)}
    else:
        files = list(shards or chunks)
        metadata = {
            "data_type": dtype.name,
            "chunk_grid": named("regular", chunk_shape=files),
            "codecs": tensorstore_codecs(rng, dtype, files, depth),
        }
    array = ts_open(path, version, create=True, metadata={"shape": shape, "fill_value": fill, **metadata})
    for _ in range(2):
        part = array[region(rng, shape)]
        part.write(values(rng, dtype.newbyteorder("="), part.shape)).result()
    model = np.array(array.read().result())
    check_reading(rng, path, model)

    if version == 2 or depth < 2:
        model = edit(rng, path, model)
        assert_same(ts_open(path, version).read().result(), model)
    ndslab.copy(path, tmp_path / "copy.zarr")
    assert_same(ts_open(tmp_path / "copy.zarr", version).read().result(), model)


PORTABLE = [None, "none", "zstd:1", "gzip:2", "shuffle,gzip:4", "shuffle,zstd", "bitshuffle,lz4", "blosc:blosclz"]


def write(rng, path, dtypes, codecs_by_version):
    """Write an array in parts that overlap and leave gaps, and give its version and its model."""
    version, dtype = pick(rng, [2, 3, 3]), pick_dtype(rng, dtypes)
    shape, chunks, shards = geometry(rng, can_shard(version, dtype) and rng.random() < 0.6)
    settings = {"version": str(version), "order": pick(rng, "CCF"), "separator": pick(rng, "./")}
    if version == 3:
        settings["keys"] = pick(rng, ["default", "v2"])
    codec = pick(
        rng, codecs_by_version[version] + (["delta,shuffle,zstd"] if dtype.str[:2] == "<i" and "str" in dtypes else [])
    )
    fill = values(rng, dtype, ())
    model = np.full(shape, fill, dtype)
    options = {"chunks": chunks or None, "shards": shards, "codec": codec, "fill": fill, "settings": settings}
    with ndslab.create(path, shape, str if dtype.kind == "O" else dtype, memory="1MiB", **options) as writer:
        for _ in range(rng.integers(5)):
            index = (*region(rng, shape, (1, 1, 1, 3, -1)), ...) if rng.random() < 0.8 else ...
            writer[index] = model[index] = values(rng, dtype, model[index].shape)
    assert_same(ndslab.open(path)[...], model)
    return version, model


@pytest.mark.parametrize("seed", SEEDS)
def test_zarr_python_reads_what_we_wrote(tmp_path, seed):
    rng, path = np.random.default_rng([3, seed]), tmp_path / "a.zarr"
    chains = [*PORTABLE, "zlib", "lz4", "bzip2", "shuffle", "zstd,crc32c", "gzip,fletcher32", "lz4,crc32", "adler32"]
    version, model = write(rng, path, NUMBERS + OTHERS, {2: chains, 3: chains})
    assert_same(zarr_read(path), as_stored(model, version))


@pytest.mark.parametrize("seed", SEEDS)
def test_tensorstore_reads_what_we_wrote(tmp_path, seed):
    rng, path = np.random.default_rng([4, seed]), tmp_path / "a.zarr"
    version, model = write(rng, path, NUMBERS, {2: [*PORTABLE, "zlib", "bzip2"], 3: [*PORTABLE, "zstd,crc32c"]})
    assert_same(ts_open(path, version).read().result(), model)
