"""Seeded sequences of reads, writes and resizes, on one file with ndslab.h5py and on its twin without."""

import collections
import os

import h5py
import numpy as np
import pytest
from h5py_twins import assert_same, outcome, taken

TYPES = [
    *("u1", "<i2", ">i4", "i8", "f2", "f4", ">f8", "f8", "c8", "?", "S5", "V3"),
    np.dtype([("a", "u1"), ("b", ">f4", (2,)), ("c", "S3")], align=True),
    h5py.enum_dtype({"off": 0, "on": 1}, "i2"),
    h5py.string_dtype("utf-8", 4),
]
FILTERS = [
    {"compression": "gzip"},
    {"compression": 1, "shuffle": True},
    {"compression": "gzip", "fletcher32": True},
    {"compression": "lzf", "shuffle": True},
    {"fletcher32": True},
    {},
]
FILES = [
    {},
    {"libver": "latest"},
    {"userblock_size": 512},
    {"rdcc_nbytes": 0},
    {"libver": "latest", "fs_strategy": "page", "page_buf_size": 1 << 16},
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def cells(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "SV":
        return rng.integers(0, 3, (*shape, dtype.itemsize), "u1").view(dtype).reshape(shape)
    return rng.integers(0, pick(rng, [2, 250]), shape).astype(dtype)


def index(rng, shape):
    parts = []
    for n in shape:
        start, stop = sorted(rng.integers(0, n + 2, 2).tolist())
        listed = np.flatnonzero(rng.random(n) < 0.4).tolist()
        usual = [slice(None), slice(None), slice(start, None), slice(None, stop), slice(start, stop)]
        parts.append(pick(rng, [*usual, *usual, slice(start, None, 3), start - 1, listed]))
    cut = rng.integers(len(parts) + 1)
    return pick(rng, [tuple(parts), tuple(parts), tuple(parts[:cut]), (..., *parts[cut:])])


def step(rng, x, dtype):
    """A random call on a dataset like x."""
    where = index(rng, x.shape)
    shape = np.shape(outcome(lambda: np.empty(x.shape, "u1")[where]))
    given = pick(rng, [dtype, dtype, dtype, "i8", "f8"]) if np.dtype(dtype).kind in "iuf" else dtype
    values = cells(rng, shape, given)
    wide = cells(rng, (*shape, 2), given)
    size = tuple(rng.integers(0, 24) if limit is None else n for n, limit in zip(x.shape, x.maxshape, strict=True))

    def read_direct(x):
        into = wide.copy()
        x.read_direct(into, where, np.s_[..., 1])
        return into

    return pick(
        rng,
        [
            lambda x: x[where],
            lambda x: x[where],
            read_direct,
            lambda x: np.asarray(x),
            lambda x: x.__setitem__(where, values),
            lambda x: x.__setitem__(where, wide[..., 0]),
            lambda x: x.__setitem__(where, values[..., :1] if shape else values),
            lambda x: x.write_direct(wide, np.s_[..., 1], where),
            lambda x: x.resize(size),
        ],
    )


def run(seed, folder, tally):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(6, 20, rng.integers(1, 4)).tolist())
    dtype, options = pick(rng, TYPES), pick(rng, FILES)
    spec = pick(rng, FILTERS) | {"shape": shape, "dtype": dtype, "chunks": tuple(rng.integers(2, 7, len(shape)))}
    spec["maxshape"] = tuple(pick(rng, [n, None]) for n in shape)
    if np.dtype(dtype).kind in "iufS" and rng.random() < 0.5:
        spec["fillvalue"] = b"ab" if np.dtype(dtype).kind == "S" else 1
    if rng.random() < 0.5:
        spec["data"] = cells(rng, shape, dtype)

    def both(call, ours, theirs):
        expected = outcome(lambda: call(theirs))
        with taken() as calls:
            result = outcome(lambda: call(ours))
        tally.update(calls)
        assert_same(result, expected)

    paths = folder / "ours.h5", folder / "theirs.h5"
    for mode in "w", "r+", "r":
        with h5py.File(paths[0], mode, **options) as ours, h5py.File(paths[1], mode, **options) as theirs:
            if mode == "w":
                both(lambda f: f.create_dataset("x", **spec).shape, ours, theirs)
            x, twin = ours["x"], theirs["x"]  # while they are open, libhdf5 keeps their chunks
            for _ in range(4 if mode == "r" else 15):
                both(step(rng, twin, dtype), x, twin)
                if rng.random() < 0.2:
                    assert_same(x[...], twin[...])
            assert_same(x[...], twin[...])
        options = {name: value for name, value in options.items() if name in ("libver", "rdcc_nbytes")}


@pytest.mark.parametrize("part", range(4))
def test_random_sequences(tmp_path, part):
    tally = collections.Counter()
    for seed in range(part, int(os.environ.get("NDSLAB_SEEDS", 60)), 4):
        try:
            run(seed, tmp_path, tally)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    print(tally)
    assert tally["reads"] > 100
    assert tally["writes"] > 15
