"""Groups, attributes, consolidated metadata, and what Zarr has no words for."""

import json
import math

import h5py
import numpy as np
import pytest
import zarr
from zarr_cases import assert_same, ts_open

import ndslab

pytestmark = pytest.mark.filterwarnings("ignore:::zarr", "ignore::zarr.errors.ZarrUserWarning")
VERSIONS = pytest.mark.parametrize("version", [2, 3])
PLAIN = {
    "text": 'é <"NaN">',
    "count": 3,
    "whole": 3.0,
    "huge": 2**70,
    "flag": True,
    "nothing": None,
    "empty": [],
    "grid": [[1, 2], [3, 4]],
    "ragged": [[1, 2, 3], [4]],
    "nested": {"b": [1, "two", {"c": None}], "a": 0.5},
}


def listed(value):
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=lambda word: pytest.fail(f"{word} in {path}"))


@VERSIONS
def test_json_attributes(tmp_path, version):
    theirs = PLAIN | {"mixed": [1, 2.5], "infinite": [-math.inf, 1.0], "half": "\udc80", "deep": {"x": math.inf}}
    zarr.open_group(tmp_path / "a.zarr", zarr_format=version, attributes=theirs)
    attrs = ndslab.open(tmp_path / "a.zarr").attrs
    assert {name: listed(value) for name, value in attrs.items()} == theirs
    assert (attrs["grid"].shape, attrs["whole"].dtype) == ((2, 2), np.float64)
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.zarr")
    assert json.dumps(dict(zarr.open_group(tmp_path / "b.zarr").attrs)) == json.dumps(theirs)

    ours = {name: value for name, value in PLAIN.items() if name != "empty"}
    ndslab.save(tmp_path / "c.zarr", [1], attrs=ours, settings={"version": str(version)})
    assert json.dumps(dict(zarr.open_array(tmp_path / "c.zarr").attrs)) == json.dumps(ours)


@VERSIONS
def test_typed_attributes_come_back(tmp_path, version):
    path = tmp_path / "a.zarr"
    typed = {
        "single": np.float32(0.1),
        "small": np.array([[1], [2]], "u1"),
        "nan": np.array([np.nan, -np.inf]),
        "complex": np.complex64(1 - 2j),
        "when": np.datetime64("2020-01-02", "ms"),
        "none": np.zeros((2, 0), "i2"),
        "record": np.array([(1, b"x")], [("a", "i2"), ("b", "S3")]),
        "long": np.longdouble(1) / 3,
    }
    ndslab.save(path, [1], attrs=typed | {"bytes": "caf\udce9"}, settings={"version": str(version)})
    attrs = ndslab.open(path).attrs
    assert attrs["bytes"] == "caf\udce9"
    for name, value in typed.items():
        np.testing.assert_array_equal(attrs[name], value, strict=True)
    strict_json(path / {2: ".zattrs", 3: "zarr.json"}[version])
    assert ts_open(path, version).shape == (1,)

    theirs = zarr.open_array(path)
    assert (theirs.attrs["single"], theirs.attrs["nan"]) == (float(typed["single"]), ["NaN", "-Infinity"])
    theirs.attrs.update({"single": 0.1, "small": [[1], [300]], "when": "soon"})
    attrs = ndslab.open(path).attrs
    assert [listed(attrs[name]) for name in ("single", "small", "when")] == [0.1, [[1], [300]], "soon"]
    assert attrs["complex"].dtype == np.complex64


@VERSIONS
def test_hdf5_types_come_back(tmp_path, version):
    colours = h5py.enum_dtype({"red": 0, "blue": 7}, "i2")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["type"] = np.dtype([("a", "i1"), ("b", "f8")])
        file["type"].attrs["about"] = "a type"
        file["enum"] = np.array([7, 0], colours)
        file["records"] = np.ones(2, np.dtype([("a", "u1"), ("b", ">f4", (2,))], align=True))
        file.create_dataset("vectors", (2,), np.dtype(("i2", (3,))))[...] = [[1, 2, 3], [4, 5, 6]]
        file["null"] = h5py.Empty("f4")
        file["refs"] = np.array([file["enum"].ref], h5py.ref_dtype)
        file["soft"] = h5py.SoftLink("/enum")
        file.attrs.update({"null": h5py.Empty("i4"), "ref": file["enum"].ref, "flags": [True, False]})
    ndslab.copy(tmp_path / "a.h5", tmp_path / "a.zarr", settings={"version": str(version)})
    assert ndslab.diff(tmp_path / "a.h5", tmp_path / "a.zarr") == []
    ours, theirs = ndslab.open(tmp_path / "a.zarr"), zarr.open_group(tmp_path / "a.zarr")
    assert h5py.check_enum_dtype(ours["enum"].dtype) == {"red": 0, "blue": 7}
    assert (ours["null"].null, ours["type"].dtype.names) == (True, ("a", "b"))
    assert ours["vectors"][...].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert theirs["soft"][...].tolist() == [7, 0]
    assert theirs["vectors"][...].tolist() == [(1, 2, 3), (4, 5, 6)]
    assert theirs["refs"][...].tolist() == ["/enum"]
    assert len([member[...] for _, member in theirs.arrays()]) == 6


@VERSIONS
def test_nulls_origins_and_blobs(tmp_path, version):
    settings = {"version": str(version)}
    masked = np.ma.array([1.5, 2.5], mask=[True, False])
    ndslab.save(tmp_path / "a.zarr", masked, origin=[-4], dims=["x"], settings=settings)
    array = ndslab.open(tmp_path / "a.zarr")
    assert (array[...].tolist(), tuple(array.origin), tuple(array.dims), dict(array.attrs)) == (
        [None, 2.5],
        (-4,),
        ("x",),
        {},
    )

    dtype = zarr.dtype.VariableLengthBytes()
    zarr.create_array(tmp_path / "b.zarr", shape=(3,), chunks=(2,), dtype=dtype, zarr_format=version)[:2] = [
        b"\0\xff",
        b"a",
    ]
    assert [bytes(cell) for cell in ndslab.open(tmp_path / "b.zarr")[...]] == [b"\0\xff", b"a", b""]
    ndslab.copy(tmp_path / "b.zarr", tmp_path / "c.zarr", chunks=(3,))
    assert zarr.open_array(tmp_path / "c.zarr")[...].tolist() == [b"\0\xff", b"a", b""]


def test_a_fill_value_given_by_members(tmp_path):
    """As zarr-python writes it for records under their newer name."""
    dtype = np.dtype([("a", "<i2"), ("s", "S2"), ("v", "V2")])
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(1,), dtype=dtype, fill_value=bytes(6))
    doc = json.loads((path / "zarr.json").read_text())
    (path / "zarr.json").write_text(json.dumps(doc | {"fill_value": {"a": 7, "s": "dHc=", "v": [1, 2]}}))
    assert_same(ndslab.open(path)[...], np.array([(7, b"tw", b"\1\2")], dtype))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("zarr.json", [1], 'named "zarr.json"'),
        ("...", [1], 'named "..."'),
        ("..\\up", [1], "named"),
        ("wide", np.ones(1, "g"), "float128"),
        ("text", np.array([b"\xff"], h5py.string_dtype("ascii")), "UTF-8"),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(tmp_path, name, data, cause):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["fine"], file[name] = [1], data
    with pytest.raises(ndslab.errors.UnsupportedError) as error:
        ndslab.copy(tmp_path / "a.h5", tmp_path / "out/a.zarr")
    assert cause in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def described(path, consolidated):
    root = zarr.open_group(path, mode="r", use_consolidated=consolidated)
    members = [("", root), *root.members(max_depth=None)]
    return {name: (dict(m.attrs), m[...].tolist() if isinstance(m, zarr.Array) else None) for name, m in members}


@VERSIONS
def test_consolidated_metadata_is_kept_current(tmp_path, version):
    path = tmp_path / "a.zarr"
    root = zarr.open_group(path, zarr_format=version)
    root.create_array("g/old", data=np.arange(3))
    root.create_array("g/h/gone", data=np.arange(2))
    zarr.consolidate_metadata(path, "g")
    zarr.consolidate_metadata(path)

    def append():
        with ndslab.edit(path / "g/old") as writer:
            writer.append([9])

    for change in (
        lambda: ndslab.save(path / "g/x/y/new", [1.5]),
        lambda: ndslab.set_attrs(path / "g", {"a": 1}),
        lambda: ndslab.set_attrs(path / "g/old", {"b": 2}),
        lambda: ndslab.set_attrs(path, {"c": 3}),
        lambda: ndslab.save(path / "g/h", [True], overwrite=True),
        append,
    ):
        before = described(path, False)
        change()
        for group in (path, path / "g"):
            assert described(group, True) == described(group, False)
        assert described(path, False) != before


def test_a_stale_copy_does_not_hide_arrays(tmp_path):
    ndslab.save(tmp_path / "a.zarr/a", [1], settings={"consolidated": "true"})
    assert list(zarr.open_consolidated(tmp_path / "a.zarr")) == ["a"]
    zarr.create_array(tmp_path / "a.zarr/b", data=np.arange(2))
    assert list(ndslab.open(tmp_path / "a.zarr")) == ["a", "b"]


def test_unknown_codecs_and_damage_are_errors(tmp_path):
    root = zarr.open_group(tmp_path / "a.zarr", zarr_format=2)
    root.create_array("odd", data=np.arange(4), compressors={"id": "lzma"})
    odd = tmp_path / "a.zarr/odd/.zarray"
    odd.write_text(odd.read_text().replace("lzma", "pcodec"))
    root.create_array("cut", data=np.arange(4), compressors=None)
    root.create_array("fine", data=np.arange(4))
    (tmp_path / "a.zarr/cut/0").write_bytes(b"\0" * 33)
    group = ndslab.open(tmp_path / "a.zarr")
    assert group["odd"].shape == (4,)
    with pytest.raises(ndslab.errors.UnsupportedError, match="pcodec"):
        group["odd"][...]
    with pytest.raises(ndslab.errors.CorruptError, match="33 bytes"):
        group["cut"][...]
    assert_same(group["fine"][...], np.arange(4))
