"""Seeded random Zarr arrays, and the peers' ways to read and write them."""

import numpy as np
import tensorstore as ts
import zarr

NUMBERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
RECORD = [("a", "<i2"), ("b", [("c", "<f4"), ("s", "S2")])]
OTHERS = ["M8[ms]", "m8[10s]", "S5", "U3", "V3", RECORD, "str"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def pick_dtype(rng, choices):
    choice = pick(rng, choices)
    if choice == "str":
        return np.dtype(object)
    dtype = np.dtype(choice)
    return dtype.newbyteorder(">") if dtype.names is None and rng.random() < 0.25 else dtype


def values(rng, dtype, shape):
    """Cells that use all of their bytes."""
    if dtype.kind in "OSU":
        words = ["", "a", "two", "x y"] + ([] if dtype.kind == "S" else ["é温", "🙂"])
        words += ["long" * 50, "nul\0in"] if dtype.kind == "O" else []
        cells = np.array(words, dtype)[rng.integers(len(words), size=shape)]
    elif dtype.kind == "b":
        cells = rng.random(shape) < 0.5
    elif dtype.kind in "fc":
        cells = rng.normal(size=shape) * 100 + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
    elif dtype.names:
        cells = np.zeros(shape, dtype)
        for name in dtype.names:
            cells[name] = values(rng, dtype[name], shape)
    else:
        cells = np.frombuffer(rng.bytes(dtype.itemsize * int(np.prod(shape))), dtype).reshape(shape)
    return np.array(cells, dtype)


def geometry(rng, sharded):
    """A shape, chunks, and shards or None."""
    rank = int(pick(rng, [0, 1, 1, 2, 2, 2, 3, 3, 4]))
    shape = tuple(int(n) for n in rng.integers(rng.random() > 0.05, [1, 60, 25, 12, 7][rank], rank))
    chunks = tuple(int(rng.integers(n // 4 + 1, n + 3)) for n in shape)
    if not sharded or rank == 0:
        return shape, chunks, None
    return shape, chunks, tuple(c * int(rng.integers(1, 4)) for c in chunks)


def region(rng, shape, steps=(1,)):
    ends = [sorted(rng.integers(0, n + 1, 2)) for n in shape]
    parts = [(int(lo), int(hi), pick(rng, steps)) for lo, hi in ends]
    return tuple(slice(lo, hi, s) if s > 0 else slice(hi, lo, s) for lo, hi, s in parts)


def assert_same(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape
    if want.dtype.kind in "OT":
        assert got.tolist() == want.tolist()
    else:
        native = want.dtype.newbyteorder("=")
        assert got.dtype.newbyteorder("=") == native
        assert got.astype(native).tobytes() == want.astype(native).tobytes()


def zarr_read(path):
    """Read with zarr-python, which gives a scalar array's value a type of its own."""
    array = zarr.open_array(path, mode="r")
    return np.asarray(array[...], object if array.dtype.kind == "T" else array.dtype)


def ts_open(path, version, **options):
    spec = {"driver": {2: "zarr", 3: "zarr3"}[version], "kvstore": {"driver": "file", "path": str(path)}}
    return ts.open(spec | options, context=ts.Context({"file_io_sync": False})).result()
