"""Types map as in h5py, in both directions."""

import h5py
import numpy as np
import pytest
import tiledb
import zarr

import ndslab

TEXT = h5py.string_dtype()
COLOURS = h5py.enum_dtype({"red": 0, "gréen": 2**63 - 1}, "u8")
PADDED = np.dtype({"names": ["b", "a"], "formats": ["f8", "i2"], "offsets": [8, 2], "itemsize": 24})
NESTED = np.dtype(
    [("name", TEXT), ("at", "f4", (2,)), ("more", [("tags", TEXT, (2,)), ("ids", h5py.vlen_dtype("i2"))])]
)


def objects(dtype, *items):
    return np.fromiter(items, object).view(dtype)


SAMPLES = {
    **{
        t: np.arange(6).astype(t).reshape(2, 3)
        for t in ["?", "i1", "u2", ">i4", "u8", "f2", ">f4", "f8", "g", "c8", ">c16", "S3"]
    },
    "opaque": np.frombuffer(b"abcdef", "V3"),
    "enum": np.array([0, 2**63 - 1], COLOURS),
    "padded": np.array([(1.5, 2), (3.5, 4)], PADDED),
    "text": np.array([["", "å"], ["日本", "x" * 5000]], TEXT),
    "no text": np.empty((0, 2), TEXT),
    "lists": objects(h5py.vlen_dtype("i4"), np.arange(3, dtype="i4"), np.empty(0, "i4"), np.ones(1, "i4")),
    "nested": np.array([("é", (1, 2), (("a", ""), np.arange(2, dtype="i2")))] * 3, NESTED),
}


def plain(value):
    """Nested lists, with text as bytes as h5py gives it."""
    if isinstance(value, np.ndarray | np.void):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.encode() if isinstance(value, str) else value


@pytest.mark.parametrize("name", SAMPLES)
def test_reads_what_h5py_wrote(tmp_path, name):
    data = SAMPLES[name]
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["x"] = data
    array = ndslab.open(tmp_path / "a.h5/x")
    assert plain(array[...]) == plain(data)
    assert plain(array[::-1]) == plain(data[::-1])
    assert array[...].dtype == array.dtype == data.dtype.newbyteorder("=")
    assert array.stored_dtype == data.dtype
    assert h5py.check_enum_dtype(array.dtype) == h5py.check_enum_dtype(data.dtype)
    assert h5py.check_vlen_dtype(array[...].dtype) == h5py.check_vlen_dtype(data.dtype)


@pytest.mark.parametrize("name", SAMPLES)
def test_h5py_reads_what_we_wrote(tmp_path, name):
    data = SAMPLES[name][::-1]
    ndslab.save(tmp_path / "a.h5/x", data)
    with h5py.File(tmp_path / "a.h5", "a") as f:
        assert plain(f["x"][...]) == plain(data)
        assert f["x"].dtype == f.create_dataset("its own", data=data).dtype
        assert h5py.check_enum_dtype(f["x"].dtype) == h5py.check_enum_dtype(data.dtype)


def test_a_vector_type_adds_axes(tmp_path):
    with ndslab.create(tmp_path / "a.h5/x", 3, ("f4", (2,))) as writer:
        writer[0], writer[1], writer[[2]] = 7, [1, 2], [[3, 4]]
    with h5py.File(tmp_path / "a.h5") as f:
        assert (f["x"].shape, f["x"][...].tolist()) == ((3,), [[7, 7], [1, 2], [3, 4]])
    array = ndslab.open(tmp_path / "a.h5/x")
    assert (array.shape, array[1].tolist(), array[[2, 0]].tolist()) == ((3,), [1, 2], [[3, 4], [7, 7]])


def test_names_and_text_that_are_not_utf8_keep_their_bytes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset(b'caf\xe9"\\\n', data=[b"\xff\xfe", b"ok"], dtype=h5py.string_dtype("ascii"))
    group = ndslab.open(tmp_path / "a.h5")
    (name,) = group
    assert (name, group[name][:].tolist()) == ('caf\udce9"\\\n', ["\udcff\udcfe", "ok"])
    ndslab.save(tmp_path / "b.h5" / name, group[name][:])
    with h5py.File(tmp_path / "b.h5") as f:
        assert f[b'caf\xe9"\\\n'][:].tolist() == [b"\xff\xfe", b"ok"]


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType()])
def test_text_may_hold_nuls(tmp_path, dtype):
    texts = ["a\0b", "", "\0", "c"]
    ndslab.save(tmp_path / "a.zarr", np.array(texts, dtype))
    assert zarr.open(tmp_path / "a.zarr")[:].tolist() == ndslab.open(tmp_path / "a.zarr")[:].tolist() == texts


def test_a_lone_surrogate_is_refused(tmp_path):
    for texts, attrs in (["a", "\ud800"], {}), (["a"], {"note": "\ud800"}), (["a"], {"\ud800": 1}):
        with pytest.raises(ndslab.errors.ConvertError, match="surrogate"):
            ndslab.save(tmp_path / "a.h5/a", np.array(texts, object), attrs=attrs)


def test_many_texts_in_a_field_of_a_transposed_array(tmp_path):
    records = np.zeros((3, 5000), [("n", "i2"), ("word", object)])
    records["word"] = np.array([f"é{i}" * (i % 3) for i in range(records.size)], object).reshape(records.shape)
    records["word"][1, 7] = b"bytes"
    ndslab.save(tmp_path / "a.h5/a", records.T)
    with h5py.File(tmp_path / "a.h5") as f:
        words = f["a"]["word"].T.ravel().tolist()
    assert words == [word if isinstance(word, bytes) else word.encode() for word in records["word"].ravel()]


@pytest.mark.parametrize("dtype", ["M8[ms]", "m8[10s]", "U4"])
def test_types_that_hdf5_lacks(tmp_path, dtype):
    data = np.arange(4).astype(dtype)
    ndslab.save(tmp_path / "a.npy", data)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), data, strict=True)
    np.testing.assert_array_equal(ndslab.open(tmp_path / "a.npy")[:], data, strict=True)


def test_nulls_are_a_mask(tmp_path):
    data = np.ma.array([(1, "a"), (2, None), (3, "c")], [("n", "i4"), ("s", object)], mask=[(1, 0), (0, 1), (0, 0)])
    ndslab.save(tmp_path / "a.tdb", data)
    with tiledb.open(str(tmp_path / "a.tdb")) as peer:
        assert (peer[:]["n"].tolist(), peer[:]["s"].tolist()) == ([None, 2, 3], ["a", None, "c"])
    with ndslab.edit(tmp_path / "a.tdb") as writer:
        writer[2] = np.ma.masked
    array = ndslab.open(tmp_path / "a.tdb")
    assert array[:].tolist() == [(None, "a"), (2, None), (None, None)]
    assert array.field("n")[0] is np.ma.masked
    with pytest.raises(ValueError, match="has nulls"):
        np.asarray(array)


def test_python_values_take_the_arrays_type(tmp_path):
    with ndslab.transaction(tmp_path / "a.h5") as t:
        t.create("lists", 3, h5py.vlen_dtype("i2"))[1:] = [[1, 2], [3]]
        t.create("same", 2, h5py.vlen_dtype("i2"))[0] = [4, 5]
        t.create("records", 2, [("n", "u1"), ("s", object)])[:] = [(1, "a"), (255, "b")]
        t.create("big", 2, "u8")[:] = [2**64 - 1, 1]
        t.save("ragged", [[1], [2.5, 3]])
        t.save("text", ["a", "bb"])
    with h5py.File(tmp_path / "a.h5") as f:
        assert {name: plain(f[name][:]) for name in f} == {
            "lists": [[], [1, 2], [3]],
            "same": [[4, 5], []],
            "records": [[1, b"a"], [255, b"b"]],
            "big": [2**64 - 1, 1],
            "ragged": [[1], [2.5, 3]],
            "text": [b"a", b"bb"],
        }


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", 256),
        ("u1", -1),
        ("i4", np.nan),
        ("f4", 1e300),
        ("f8", 1j),
        ("S2", b"abc"),
        (str, 1),
        (h5py.vlen_dtype("u1"), [300]),
        (h5py.vlen_dtype("u1"), [1.5]),
        ([("a", "i1")], (200,)),
        ([("a", "i1")], (1.5,)),
        ([("a", "S2")], (b"abc",)),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(tmp_path, dtype, value):
    with pytest.raises(ndslab.errors.ConvertError), ndslab.create(tmp_path / "a.h5/x", 2, dtype) as writer:
        writer[0] = value
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "cell", [np.array([2**53 + 1]), np.array([2**63 - 1]), [2**53 + 1, 0.5], np.ma.array([1.0, -999], mask=[0, 1])]
)
def test_a_list_loses_no_digit_and_no_mask(tmp_path, cell):
    lists = objects(object, cell, np.array([0.5]))
    with pytest.raises(ndslab.errors.ConvertError):
        ndslab.save(tmp_path / "a.h5/x", lists)
    with pytest.raises(ndslab.errors.ConvertError), ndslab.create(tmp_path / "a.h5/x", 2, h5py.vlen_dtype("f8")) as w:
        w[:] = lists


@pytest.mark.parametrize("first", [[2**63 + 1], [-1]])
def test_lists_of_signed_and_unsigned_stay_integers(tmp_path, first):
    ndslab.save(tmp_path / "a.h5/x", objects(object, first, np.array([2**62 + 1], "u8"), [1, 2]))
    with h5py.File(tmp_path / "a.h5") as file:
        assert [cell.tolist() for cell in file["x"]] == [first, [2**62 + 1], [1, 2]]


def test_extended_floats_are_rounded_once(tmp_path):
    one = np.longdouble(1)
    cells = np.array([one + 2.0**-24 + 2.0**-60, 3 * one - 2.0**-61, np.longdouble("1e-400")])
    ndslab.save(tmp_path / "a.h5/x", cells)
    array = ndslab.open(tmp_path / "a.h5/x")
    assert array.read(dtype="f4").tolist() == [1 + 2.0**-23, 3, 0]
    assert array.read(dtype="i4").tolist() == [1, 2, 0]
    with pytest.raises(ndslab.errors.ConvertError):
        array.read(2, dtype=bool)


def test_attributes(tmp_path):
    attrs = {"empty": "", "text": "é", "n": 3, "on": True, "row": [1.5, 2], "names": ["a", "bb"], "S": np.bytes_("ab")}
    ndslab.save(tmp_path / "a.h5/x", [1], attrs=attrs)
    with h5py.File(tmp_path / "a.h5", "a") as f:
        assert {name: plain(np.asarray(value)) for name, value in f["x"].attrs.items()} == {
            name: plain(value) for name, value in attrs.items()
        }
        f["x"].attrs["null"] = h5py.Empty("f4")
    got = ndslab.open(tmp_path / "a.h5/x").attrs
    assert (got["empty"], got["text"], got["n"], got["on"], got["S"]) == ("", "é", 3, True, "ab")
    assert (got["names"].tolist(), got["null"].shape, got["null"].dtype) == (["a", "bb"], (0,), "f4")
    assert got.get("missing") is None


def test_attributes_that_no_array_holds_are_json(tmp_path):
    attrs = {"map": {"a": [1, None]}, "mixed": [1, "a", True], "ragged": [[1], [2, 3]], "none": None, "huge": 2**70}
    ndslab.save(tmp_path / "a.zarr", [1], attrs=attrs)
    assert dict(zarr.open(tmp_path / "a.zarr").attrs) == dict(ndslab.open(tmp_path / "a.zarr").attrs) == attrs
