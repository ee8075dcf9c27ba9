"""Zarr arrays of kinds that public archives hold: numcodecs' codecs, and the registered extensions."""

import itertools
import json
import lzma

import ml_dtypes
import numcodecs
import numpy as np
import pytest
import tensorstore
import zarr
import zarr.codecs.numcodecs as numcodecs3
import zfpy

import ndslab
from ndslab.errors import CorruptError, UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
LITTLE = {"name": "bytes", "configuration": {"endian": "little"}}
BIG = {"name": "bytes", "configuration": {"endian": "big"}}


def cells_of(dtype, shape=(70, 91)):
    return (np.random.default_rng(0).normal(size=shape).cumsum(axis=-1) * 2.7 + 100).astype(dtype)


def assert_same(ours, theirs):
    assert ours.dtype == theirs.dtype.newbyteorder("=")
    assert np.array_equal(ours, theirs, equal_nan=ours.dtype.kind in "fcmM")


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


def handmade(path, data_type, shape, codecs, chunk, fill=0, length=None):
    """An array of Zarr 3 whose first chunk has these bytes."""
    path.mkdir()
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [length] if length else shape,
        "data_type": data_type,
        "chunk_grid": codec("regular", chunk_shape=shape),
        "chunk_key_encoding": codec("default", separator="."),
        "fill_value": fill,
        "codecs": codecs,
    }
    (path / "zarr.json").write_text(json.dumps(document))
    (path / ("c" + ".0" * len(shape))).write_bytes(bytes(chunk))
    return ndslab.open(path)


@pytest.mark.parametrize(
    ("dtype", "fill"), [("<u2", "0"), (">i8", "-9007199254740993"), ("<f8", "nan"), ("<f4", "-inf"), ("<f4", "-99.5")]
)
def test_a_quoted_fill_value(tmp_path, dtype, fill):
    zarr.create_array(tmp_path, shape=(2,), dtype=dtype, zarr_format=2)
    (tmp_path / ".zarray").write_text(json.dumps(json.loads((tmp_path / ".zarray").read_text()) | {"fill_value": fill}))
    assert_same(ndslab.open(tmp_path)[...], zarr.open_array(tmp_path)[...])


DELTA = {"id": lzma.FILTER_DELTA, "dist": 4}
NUMCODECS = [
    *[("<i4", numcodecs.LZMA(check=check)) for check in (lzma.CHECK_NONE, lzma.CHECK_CRC32, -1, lzma.CHECK_SHA256)],
    ("<f8", numcodecs.LZMA(preset=0)),
    ("<i4", numcodecs.LZMA(format=lzma.FORMAT_ALONE, preset=1)),
    ("<i4", numcodecs.LZMA(format=lzma.FORMAT_RAW, filters=[DELTA, {"id": lzma.FILTER_LZMA2, "preset": 1}])),
    ("<i4", numcodecs.LZMA(format=lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, "lc": 1, "lp": 2, "pb": 0}])),
    *[
        (dtype, numcodecs.FixedScaleOffset(offset, scale, dtype, stored))
        for dtype, stored, offset, scale in [
            ("<f8", "<i2", 0, 10),
            ("<f4", "|u1", 1.7, 0.3),
            (">f4", ">i4", -1000.1, 333),
            ("<f4", "<f4", 0.1, 7),
            ("<f8", "<f2", 99.9, 3),
            ("<i4", "|i1", 100, 0.7),
        ]
    ],
    *[
        (dtype, numcodecs.Delta(dtype, stored))
        for dtype, stored in [("<i8", "<i2"), (">u2", "<i2"), ("<u4", "<i2"), ("<f8", "<f4"), ("<f4", "<i4")]
    ],
    *[
        (dtype, numcodecs.AsType(stored, dtype))
        for dtype, stored in [("<f8", "<f4"), ("<f4", ">f2"), ("<u2", "|i1"), ("<i2", "<f8"), ("<c16", "<c8")]
    ],
    ("<M8[s]", numcodecs.AsType("<i4", "<M8[s]")),
    (">m8[ms]", numcodecs.AsType("|u1", ">m8[ms]")),
    ("<f8", numcodecs.Quantize(2, "<f8", "<f4")),
    ("|b1", numcodecs.PackBits()),
    ("<U3", numcodecs.Categorize(["100", "99.", "é", "too long"], "<U3", "|u1")),
    ("<i2", numcodecs.Base64()),
    ("<i2", numcodecs.JenkinsLookup3(initval=7)),
    ("<i2", numcodecs.CRC32C(location="start")),
    ("<f4", numcodecs.ZFPY(mode=zfpy.mode_fixed_accuracy, tolerance=0.01)),
    ("<i8", numcodecs.ZFPY(mode=zfpy.mode_fixed_rate, rate=60)),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("dtype", "step"),
    [
        ("<i2", numcodecs.FixedScaleOffset(1000, 1, "<i2", "<u2")),
        ("<i4", numcodecs.FixedScaleOffset(1000, 1, "<i4", "<u4")),
        ("<f2", numcodecs.FixedScaleOffset(1000, 1, "<f2", "<u2")),
        ("<u2", numcodecs.Delta("<u2", "<f4")),
    ],
    ids=str,
)
def test_values_that_wrap_as_they_are_stored(tmp_path, dtype, step):
    """Those of the last chunk's padding do, and so do falling differences."""
    cells = np.array([1005, 1003, 1009, 1001, 1004], dtype)
    zarr.create_array(tmp_path, data=cells, chunks=(4,), filters=[step], zarr_format=2)
    assert_same(ndslab.open(tmp_path)[...], cells)


@pytest.mark.parametrize(("dtype", "step"), NUMCODECS, ids=str)
def test_numcodecs(tmp_path, dtype, step):
    cells = cells_of("i4") % 3 == 0 if dtype == "|b1" else cells_of(dtype)
    want = zarr.create_array(tmp_path / "a", data=cells, chunks=(67, 63), filters=[step], zarr_format=2)[...]
    assert_same(ndslab.open(tmp_path / "a")[...], want)
    ndslab.copy(tmp_path / "a", tmp_path / "b.zarr")
    assert np.array_equal(zarr.open_array(tmp_path / "b.zarr")[...], want)


def test_numcodecs_in_zarr_3(tmp_path):
    scaled = numcodecs3.FixedScaleOffset(offset=3, scale=10, dtype="<f4", astype="<i4")
    for i, (dtype, options) in enumerate(
        [
            ("f4", {"filters": [scaled]}),
            ("f4", {"filters": [scaled, numcodecs3.Delta(dtype="<i4", astype="<i2")], "shards": (64, 64)}),
            ("f8", {"filters": [numcodecs3.AsType(encode_dtype="float32", decode_dtype="float64")]}),
            ("?", {"filters": [numcodecs3.PackBits()], "compressors": [numcodecs3.LZMA()]}),
            ("f8", {"serializer": numcodecs3.ZFPY(mode=zfpy.mode_fixed_precision, precision=20)}),
        ]
    ):
        want = zarr.create_array(tmp_path / str(i), data=cells_of(dtype, (32, 32)), chunks=(32, 32), **options)[...]
        assert_same(ndslab.open(tmp_path / str(i))[...], want)
    big = zarr.codecs.BytesCodec(endian="big")
    zarr.create_array(tmp_path / "big", data=cells_of("f4", (32, 32)), filters=[scaled], serializer=big)
    assert_same(ndslab.open(tmp_path / "big")[...], zarr.open_array(tmp_path / "0")[...])


def test_what_only_decodes_is_not_edited_and_shows_damage(tmp_path):
    want = zarr.create_array(tmp_path, data=cells_of("i4"), compressors=numcodecs.LZMA(), zarr_format=2)[...]
    with pytest.raises(UnsupportedError, match="read but not written"), ndslab.edit(tmp_path) as w:
        w[0, 0] = 1
    assert_same(ndslab.open(tmp_path)[...], want)
    assert ndslab.verify(tmp_path).unchecked == 0
    data = (tmp_path / "0.0").read_bytes()
    for damaged in data[:-20], data[:99] + bytes([data[99] ^ 1]) + data[100:]:
        (tmp_path / "0.0").write_bytes(damaged)
        with pytest.raises(CorruptError):
            ndslab.open(tmp_path)[...]


FLOATS = "bfloat16 float4_e2m1fn float6_e2m3fn float6_e3m2fn float8_e3m4 float8_e4m3 float8_e4m3fn float8_e4m3fnuz"
FLOATS += " float8_e4m3b11fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu"


@pytest.mark.parametrize("name", [*FLOATS.split(), "int2", "int4", "uint2", "uint4"])
def test_every_value_of_a_narrow_type(tmp_path, name):
    kind = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(kind).bits
    codes, fill = np.arange(1 << bits, dtype=f"u{kind.itemsize}"), 1 if "int" in name else 1.3
    with np.errstate(invalid="ignore"):
        want = np.append(codes.view(kind), np.array(fill).astype(kind)).astype("f8")
    array = handmade(tmp_path / "a", name, [len(codes)], [BIG], codes.byteswap().data, fill, len(want))
    assert np.array_equal(array[...], want, equal_nan=True)
    if "float" in name:
        assert np.array_equal(np.signbit(array[...])[want == 0], np.signbit(want)[want == 0])
        pairs = handmade(tmp_path / "b", f"complex_{name}", [len(codes) // 2], [LITTLE], codes.data, ["0x01", 2])
        assert np.array_equal(pairs[...].view("f4"), want[:-1], equal_nan=True)
        assert pairs.fill == complex(want[1], 2)
    packed = np.packbits((codes[:, None] >> np.arange(bits) & 1).astype("u1"), bitorder="little")
    array = handmade(tmp_path / "c", name, [len(codes)], [{"name": "packbits"}], packed.data, fill)
    assert np.array_equal(array[...], want[:-1], equal_nan=True)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "int4"])
def test_narrow_types_from_tensorstore(tmp_path, name):
    inner = [codec("transpose", order=[1, 0]), LITTLE, codec("zstd", level=1)]
    metadata = {"shape": [6, 8], "data_type": name, "fill_value": 3}
    metadata["codecs"] = [codec("sharding_indexed", chunk_shape=[3, 4], codecs=inner)]
    store = {"driver": "zarr3", "kvstore": f"file://{tmp_path}/a", "metadata": metadata}
    theirs = tensorstore.open(store, create=True).result()
    theirs[:3] = (np.arange(24).reshape(3, 8) / 2 - 6).astype(getattr(ml_dtypes, name))
    want = theirs.read().result().astype("f4")
    assert np.array_equal(ndslab.open(tmp_path / "a")[...], want)
    ndslab.copy(tmp_path / "a", tmp_path / "b.zarr")
    assert np.array_equal(zarr.open_array(tmp_path / "b.zarr")[...], want)


def test_a_range_of_bits(tmp_path):
    steps = [codec("packbits", first_bit=2, last_bit=6, padding_encoding="first_byte")]
    assert handmade(tmp_path / "a", "int16", [2], steps, [6, 0b111_00011, 0b11])[...].tolist() == [12, -4]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_scaling(tmp_path, dtype):
    stored, kind = np.arange(-3000, 3000, dtype="i2"), np.dtype(dtype).type
    steps = [
        codec("scale_offset", offset=-10.1, scale=0.3),
        codec("cast_value", data_type="int16", scalar_map={"encode": [["NaN", 0]], "decode": [[0, "NaN"], [0, 1]]}),
        codec("reshape", shape=[-1, 2]),
        BIG,
    ]
    want = np.where(stored == 0, kind("nan"), stored.astype(dtype) / kind(0.3) + kind(-10.1))
    assert_same(handmade(tmp_path / "a", dtype, [6000], steps, stored.byteswap().data, "NaN")[...], want)


def test_scaling_integers(tmp_path):
    steps = [codec("scale_offset", offset=65530, scale=2), codec("cast_value", data_type="uint4"), LITTLE]
    assert handmade(tmp_path / "a", "uint16", [2], steps, [0, 10], 65530)[...].tolist() == [65530, 65535]
    for name, chunk in {"remainder": [0, 3], "overflow": [0, 12]}.items():
        with pytest.raises(CorruptError):
            handmade(tmp_path / name, "uint16", [2], steps, chunk, 65530)[...]
    steps = [codec("cast_value", data_type="float32"), LITTLE]
    assert handmade(tmp_path / "b", "int8", [2], steps, np.float32([-0.0, 7]).data)[...].tolist() == [0, 7]
    with pytest.raises(UnsupportedError, match="cast_value"):
        handmade(tmp_path / "c", "int8", [1], steps, np.float32([7.5]).data)[...]


ZFP_MODES = {
    "reversible": {},
    "fixed_accuracy": {"tolerance": 0.05},
    "fixed_rate": {"rate": 10.3},
    "fixed_precision": {"precision": 19},
}


@pytest.mark.parametrize("mode", ZFP_MODES)
def test_zfp(tmp_path, mode):
    limits = ZFP_MODES[mode]
    for dtype, shape in itertools.product(["float32", "float64", "int32", "int64"], [(9,), (1, 6), (5, 1, 2, 7)]):
        cells = cells_of(dtype, shape)
        want = zfpy.decompress_numpy(zfpy.compress_numpy(cells, **limits))
        chunk = zfpy.compress_numpy(cells, write_header=False, **limits)
        assert_same(
            handmade(tmp_path / f"{dtype}{shape}", dtype, shape, [codec("zfp", mode=mode, **limits)], chunk)[...], want
        )


def test_zfp_on_transposed_bytes(tmp_path):
    cells = cells_of("u1", (5, 7))
    chunk = zfpy.compress_numpy(np.ascontiguousarray((cells.T.astype("i4") - 128) << 23), write_header=False)
    steps = [codec("transpose", order=[1, 0]), codec("zfp", mode="reversible")]
    assert_same(handmade(tmp_path / "a", "uint8", [5, 7], steps, chunk)[...], cells)


def test_records_under_their_new_name(tmp_path):
    cells = np.array([(1, 2.5), (3, 4.5)], [("a", "i2"), ("b", "f8")])
    ndslab.save(tmp_path / "a.zarr", cells, fill=cells[1], settings={"records": "struct"})
    ndslab.copy(tmp_path / "a.zarr", tmp_path / "b.zarr")
    document = json.loads((tmp_path / "b.zarr/zarr.json").read_text())
    fields = [{"name": "a", "data_type": "int16"}, {"name": "b", "data_type": "float64"}]
    assert (document["data_type"], document["fill_value"]) == (codec("struct", fields=fields), {"a": 3, "b": 4.5})
    theirs = tensorstore.open({"driver": "zarr3", "kvstore": f"file://{tmp_path}/b.zarr", "field": "b"}).result()
    assert theirs.read().result().tolist() == [2.5, 4.5]


# The public arrays that are not read. zarr-python 3 cannot read the first, and needs the package pcodec for the others.
REFUSED = {
    "zarrita/data.zarr/1d.contiguous.json2.O",
    "zarrs/array_pcodec.zarr",
    "zarrs/array_pcodec_C.zarr",
    "zarrs/v3_zarr_python-array_pcodec.zarr",
}


def test_corpus(corpus):
    root, equal, refused, unjudged = corpus / "zarr", 0, {}, {}
    documents = [p for p in root.rglob("zarr.json") if json.loads(p.read_text()).get("node_type") == "array"]
    for path in sorted({p.parent for p in [*documents, *root.rglob(".zarray")]}):
        name = path.relative_to(root).as_posix()
        try:
            ours = ndslab.open(path)[...]
        except ndslab.Error as error:
            refused[name] = str(error)
            continue
        try:
            theirs = zarr.open_array(path, mode="r")[...]
        except (ValueError, TypeError, KeyError) as error:
            unjudged[name] = str(error)
            continue
        if ours.dtype == object:
            cells = [cell.tobytes() if isinstance(cell, np.ndarray) else cell for cell in ours.flat]
            assert (ours.shape, cells) == (np.shape(theirs), np.ravel(theirs).tolist()), name
        else:
            assert_same(ours, np.asarray(theirs))
        equal += 1
    print(f"{equal} arrays are equal; zarr-python cannot read {unjudged}")
    assert set(refused) == REFUSED, refused
    assert equal > 250
