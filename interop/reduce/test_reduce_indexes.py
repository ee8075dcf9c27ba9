"""Every kind of index gives what NumPy gives."""

import h5py
import numpy as np
import pytest
from reduce_peers import FORMATS, random_slice, store

import ndslab

SHAPE, CHUNKS = (7, 9, 5, 11), (3, 4, 5, 2)


def random_index(rng, shape, outer=False):
    """Lists that broadcast together, or for `outer` any, among all the other kinds of part."""
    common = [(0,), (1,), (6,), (40,), (3, 4), (2, 1, 3)][rng.integers(6)]
    parts, axis, masked = [], 0, rng.random() < 0.3
    while axis < len(shape):
        n, kind, width = shape[axis], rng.integers(5), 1
        if kind == 0:
            part = [int, np.int32, np.array][rng.integers(3)](rng.integers(-n, n))
        elif kind < 3:
            part = random_slice(rng, n)
        elif masked:
            width = int(rng.integers(1, len(shape) - axis + 1))
            part = rng.random(shape[axis : axis + width]) < rng.random()
            common, masked = (int(part.sum()),), outer and rng.random() < 0.5
        else:
            size = [1 if rng.random() < 0.3 else d for d in common[rng.integers(len(common)) :]]
            part = rng.integers(-n, n, size=size)
            part = part.tolist() if part.size and rng.random() < 0.3 else part
        parts.append(part)
        axis += width
    start = rng.integers(len(parts) + 1)
    stop = start + (start < len(parts) and np.ndim(parts[start]) == 0 and rng.random() < 0.7)
    parts = [parts, parts[:start], [*parts[:start], ..., *parts[stop:]]][rng.integers(3)]
    for _ in range(rng.integers(3)):
        extra = None if outer or rng.random() < 0.7 else (rng.random() < 0.9 and common != (0,)) or common[-1] > 1
        parts.insert(rng.integers(len(parts) + 1), extra)
    return tuple(parts)


def by_each_axis(model, index):
    """What oindex means: NumPy's index, one part at a time."""
    named = sum(np.ndim(p) if np.asarray(p).dtype == bool else p is not None and p is not ... for p in index)
    axis, rank = 0, model.ndim
    for part in index:
        if part is ...:
            axis += rank - named
            continue
        before = model.ndim - axis - (np.ndim(part) if np.asarray(part).dtype == bool else part is not None)
        model = model[(*[slice(None)] * axis, part, ...)]
        axis = model.ndim - before
    return model


@pytest.fixture(params=[*FORMATS, "contiguous"])
def pair(request, tmp_path):
    model = np.random.default_rng(0).integers(1 << 15, size=SHAPE, dtype="i4")
    format, chunks = ("hdf5", None) if request.param == "contiguous" else (request.param, CHUNKS)
    return ndslab.open(store(format, tmp_path, model, chunks, 7, np.s_[:6, :, :, 2:])), model


def test_numpys_indexes(pair):
    (array, model), rng = pair, np.random.default_rng(1)
    for _ in range(400):
        index = random_index(rng, SHAPE)
        got, want = array[index], model[index]
        assert type(got) is type(want), index
        np.testing.assert_array_equal(got, want, str(index), strict=True)
        assert got.flags.c_contiguous


@pytest.mark.parametrize("chunks", [None, (2, 30, 70), (1, 7, 333)])
@pytest.mark.parametrize("share", [0, 0.0002, 0.1, 1])
def test_masks_of_long_rows(tmp_path, chunks, share):
    rng = np.random.default_rng(4)
    model = rng.random((5, 61, 333))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=model, chunks=chunks, compression=chunks and 1)
    array, mask = ndslab.open(tmp_path / "a.h5/x", memory=1 << 20), rng.random(model.shape) < share
    loud = (mask * np.uint8(128)).view(bool)
    for index in (
        mask,
        loud,
        np.asfortranarray(mask),
        mask[..., 0],
        (slice(None, None, -2), mask[0]),
        (3, 5, mask[0, 0]),
    ):
        np.testing.assert_array_equal(array[index], model[index], strict=True)


def test_oindex(pair):
    (array, model), rng = pair, np.random.default_rng(2)
    for _ in range(200):
        index = random_index(rng, SHAPE, outer=True)
        np.testing.assert_array_equal(array.oindex[index], by_each_axis(model, index), str(index), strict=True)


@pytest.mark.parametrize("length", [1000, 3_000_000])
def test_an_index_may_be_its_own_out(tmp_path, length):
    rng = np.random.default_rng(5)
    model, index = rng.permutation(length), rng.integers(length, size=5000)
    ndslab.save(tmp_path / "a.h5/x", model, chunks=length // 10, codec="lz4")
    want = model[index]
    np.testing.assert_array_equal(ndslab.open(tmp_path / "a.h5/x").read(index, out=index), want)


def test_out(pair):
    (array, model), rng = pair, np.random.default_rng(3)
    for _ in range(150):
        index = random_index(rng, SHAPE) if rng.random() < 0.7 else tuple(random_slice(rng, n) for n in SHAPE)
        want = model[index]
        room = np.full((*want.shape, 1 + rng.integers(2)), -1, ["i4", "f8", "i2", ">i4"][rng.integers(4)])
        out = room[..., 0]
        assert array.read(index, out=out) is out
        np.testing.assert_array_equal(out, want, str(index))
        assert (room[..., 1:] == -1).all()


@pytest.fixture
def kinds(tmp_path):
    numbers = np.arange(30).reshape(5, 6)
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("numbers", data=numbers * 10, chunks=(2, 4))
        f.create_dataset("text", data=numbers.astype(str).astype(object), dtype=h5py.string_dtype(), chunks=(2, 4))
        f.create_dataset("vectors", (5, 6), "(2,)f4", chunks=(2, 4))[...] = np.stack([numbers, -numbers], -1)
        f["records"] = np.rec.fromarrays([numbers.astype("u1"), numbers / 2], names="a,b")
    ndslab.save(tmp_path / "nulls.tdb", np.ma.masked_where(numbers % 4 == 0, numbers), chunks=(2, 4))
    return {**ndslab.open(tmp_path / "a.h5"), "nulls": ndslab.open(tmp_path / "nulls.tdb")}


@pytest.mark.parametrize("name", ["text", "vectors", "records", "nulls"])
def test_other_types(kinds, name):
    array = kinds[name]
    whole = array[...]
    rows, cols = np.array([4, 0, 1, 0]), np.array([0, 5, 1, 0])
    for index in (rows, cols), (rows[None], cols[:, None]), (rows[:0], cols[:0]), np.eye(5, 6, dtype=bool):
        got, want = array[index], whole[index]
        assert (got.shape, got.dtype, got.tolist()) == (want.shape, want.dtype, want.tolist())
        assert array.read(index, out=np.zeros_like(want, order="C")).tolist() == want.tolist()


def test_only_chosen_cells_need_fit(kinds):
    assert kinds["numbers"].read(([2, 2], [0, 0]), "i1").tolist() == [120, 120]
    assert kinds["nulls"].read(([0, 1], [1, 3]), out=np.empty(2)).tolist() == [1, 9]
    for name, out in ("numbers", np.empty(2, "i1")), ("nulls", np.empty(2)):
        with pytest.raises(ndslab.errors.ConvertError):
            kinds[name].read(([2, 3], [0, 2]), out=out)


@pytest.mark.parametrize(
    "index",
    [([0, 1], [0, 1, 2]), ([0], [6]), np.ones((5, 5), bool), ([0], [0], [0]), [[0], [0, 1]], ([0.0], [0]), (5, [0])],
    ids=repr,
)
def test_bad_indexes(kinds, index):
    with pytest.raises(ndslab.errors.BadIndexError):
        kinds["numbers"][index]


def test_bad_out(kinds):
    frozen = np.broadcast_to(0, (6,))
    for index, more in (0, {"out": np.empty(5)}), ([0], {"out": np.empty(6)}), (0, {"out": frozen}):
        with pytest.raises(ndslab.errors.InvalidError, match="out "):
            kinds["numbers"].read(index, **more)
    with pytest.raises(ndslab.errors.InvalidError, match="dtype"):
        kinds["numbers"].read(0, "f4", out=np.empty(6))
