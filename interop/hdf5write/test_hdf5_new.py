"""New files, as libhdf5 reads them."""

import json

import h5py
import numpy as np
import pytest

import ndslab

RNG = np.random.default_rng(4)
TEXT = np.array(["", "plain", "ünï✓", "x" * 70_000, " "], object)
RECORD = np.dtype([("n", ">i2"), ("xy", "f4", (2,)), ("inner", [("ok", "?"), ("tag", "S3")])], align=True)


def noise(dtype, shape=(7, 5)):
    return RNG.integers(0, 100, shape).astype(dtype)


def records():
    values = np.zeros(5, RECORD)
    values["n"], values["xy"], values["inner"]["tag"] = range(5), noise("f4", (5, 2)), b"ab"
    return values


NUMBERS = ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f2", ">f4", "f8", "g", "c8", ">c16", "S2"]
PLAIN = {
    **{name: noise(name) for name in NUMBERS},
    "time": noise("i8").astype("M8[ms]"),
    "duration": noise("i8").astype("m8[10s]"),
    "opaque": noise("u4").view("V4"),
    "enum": noise(h5py.enum_dtype({"low": -1, "high": 300}, ">i2")),
    "record": records(),
    "re and im": np.array([(1, 2)], [("re", "f4"), ("im", "f4")]),
}


@pytest.mark.parametrize("codec", [None, "none"])
def test_types(path, sound, codec):
    with ndslab.transaction(path) as t:
        for name, values in PLAIN.items():
            t.save(name, values, codec=codec, attrs={"same": values})
            t.save(f"scalars/{name}", values.ravel()[:1].reshape(()), codec=codec)
            t.save(f"empty/{name}", values[:0], codec=codec)
    with h5py.File(path) as f:
        for name, values in PLAIN.items():
            assert f[name].dtype == values.dtype
            assert h5py.check_enum_dtype(f[name].dtype) == h5py.check_enum_dtype(values.dtype)
            assert (f[name].chunks is None) == (codec == "none")
            assert np.array_equal(f[name][...], values)
            assert np.array_equal(f[name].attrs["same"], values)
            assert f["scalars"][name].shape == ()
            assert f["scalars"][name][...] == values.ravel()[0]
            assert f["empty"][name][...].shape == values[:0].shape
    sound(path)


@pytest.mark.parametrize("options", [{}, {"codec": "none"}, {"chunks": 2}, {"chunks": 3, "fill": "?"}])
def test_variable_length(path, sound, options):
    many = np.array([str(i) * (i % 5) for i in range(20_000)], object)
    lists = np.array([np.arange(n, dtype="i2") for n in (3, 0, 9000)], h5py.vlen_dtype("i2"))
    mixed = np.array([(1, "one"), (2, "")], [("n", "u1"), ("word", h5py.string_dtype())])
    ndslab.save(path / "text", TEXT, **options)
    ndslab.save(path / "fixed", np.array(["a", "ünï"]), **options)
    ndslab.save(path / "many", many, codec=options.get("codec"))
    options.pop("fill", None)
    ndslab.save(path / "lists", lists, **options, attrs={"same": lists})
    ndslab.save(path / "mixed", mixed, **options)
    with h5py.File(path) as f:
        assert list(f["text"].asstr()) == list(TEXT)
        assert list(f["fixed"].asstr()) == ["a", "ünï"]
        assert np.array_equal(f["many"].asstr()[...], many)
        assert [*map(list, f["lists"])] == [*map(list, f["lists"].attrs["same"])] == [*map(list, lists)]
        assert f["mixed"][...].tolist() == [(1, b"one"), (2, b"")]
    sound(path)


def test_what_hdf5_lacks(path, sound):
    masked, nested = np.ma.array([1.5, 2, 3], mask=[0, 1, 0]), {"a": [1, {"b": None}]}
    attrs = {"nested": nested, **{f"n{i}": i for i in range(20)}}
    ndslab.save(path / "x", masked, origin=[-4], dims=["time"], attrs=attrs)
    x = ndslab.open(path / "x")
    assert x[...].tolist() == [1.5, None, 3]
    assert (x.origin, x.dims, x.attrs["nested"]) == ((-4,), ("time",), nested)
    assert "NDSLAB_ORIGIN" not in x.attrs
    with h5py.File(path) as f:
        assert f["x"]["valid"].tolist() == [1, 0, 1]
        assert f["x"].dims[0].label == "time"
        assert json.loads(f["x"].attrs["nested"]) == nested
    sound(path)


@pytest.mark.parametrize(
    ("codec", "filters"),
    [
        (None, [2, 1]),
        ("gzip:9,fletcher32", [1, 3]),
        ("fletcher32,shuffle,gzip:1", [3, 2, 1]),
        ("shuffle,lzf", [2, 32000]),
        ("lz4", [32004]),
        ("zstd:-1", [32015]),
        ("bitshuffle", [32008]),
        ("bitshuffle,lz4", [32008]),
        ("bitshuffle,zstd:5", [32008]),
        ("bitshuffle,gzip", [32008, 1]),
        ("blosc", [32001]),
        ("blosc:zstd:3:bitshuffle", [32001]),
        ("bzip2", [307]),
    ],
)
def test_codecs(path, sound, codec, filters):
    arrays = {"smooth": noise("f4", (301, 77)), "random": RNG.integers(0, 256, 999, "u1"), "tiny": noise("i8", 1)}
    with ndslab.transaction(path) as t:
        for name, values in arrays.items():
            t.save(name, values, codec=codec, chunks=min(len(values), 67))
    with h5py.File(path) as f:
        for name, values in arrays.items():
            assert list(f[name].filter_ids) == filters
            assert np.array_equal(f[name], values)
    sound(path, *(["-H"] if max(filters) > 3 else []))


@pytest.mark.parametrize("count", [0, 8, 9, 300, 8000])
@pytest.mark.parametrize("what", ["links", "attributes"])
def test_many_members(path, sound, what, count):
    names = [f"mémber {i}" + "x" * (i % 50) for i in range(count)]
    with ndslab.transaction(path) as t:
        t.group("g", attrs={name: i for i, name in enumerate(names)} if what == "attributes" else None)
        for i, name in enumerate(names if what == "links" else []):
            t.link(f"g/{name}", f"/{i}")
    with h5py.File(path) as f:
        assert list(f["g"] if what == "links" else f["g"].attrs) == sorted(names)
        for i in range(0, count, 1 + count // 300):
            assert (
                (f["g"].get(names[i], getlink=True).path == f"/{i}") if what == "links" else f["g"].attrs[names[i]] == i
            )
    if count < 1000:
        sound(path)
    else:
        with h5py.File(path, "r+") as f:  # beyond the heap's first rows
            members, value = (
                (f["g"], h5py.SoftLink("/" + "y" * 3000)) if what == "links" else (f["g"].attrs, np.ones(400))
            )
            for i in range(1500):
                members[str(i)] = value
        with h5py.File(path) as f:
            assert len(list(f["g"] if what == "links" else f["g"].attrs)) == count + 1500


def test_attributes(path, sound):
    attrs = {"empty": "", "big": np.arange(50_000.0), "middling": np.arange(1000.0), "words": TEXT, "none": np.zeros(0)}
    ndslab.save(path / "x", [1])
    ndslab.set_attrs(path, attrs)
    with h5py.File(path) as f:
        assert f.attrs["empty"] == ""
        for name, value in attrs.items():
            assert np.array_equal(f.attrs[name], value)
    sound(path)


def test_links(path, sound):
    ndslab.save(path.with_name("other.h5") / "far", [7])
    with ndslab.transaction(path) as t:
        t.save("a/b/x", [1, 2])
        t.link("hard", "/a/b/x", kind="hard")
        t.link("a/b/loop", "/a", kind="hard")
        t.link("a/root", "/", kind="hard")
        t.link("soft", "a/b")
        t.link("outer", "/far", kind="external", file="other.h5")
        t.save("soft/y", [3])
        t.group("n" * 70_000)
    with h5py.File(path) as f:
        assert f["hard"] == f["soft/x"] == f["a/b/loop/root/a/b/x"]
        assert (f["outer"][0], f["a/b/y"][0]) == (7, 3)
        assert "n" * 70_000 in f
    sound(path, "-n")


@pytest.mark.parametrize(
    ("shape", "chunks", "written", "index"),
    [
        ((3,), 1, ..., "extensible array"),
        ((370, 370), 1, ..., "extensible array"),
        ((3000, 3), (1, 2), np.s_[::700], "B-tree 1"),
        ((1500, 3), (1, 2), np.s_[::700], "extensible array"),
        ((2**40, 3), (2, 3), np.s_[-5:], "B-tree 1"),
    ],
)
def test_chunk_indexes(path, shape, chunks, written, index):
    with ndslab.create(path / "x", shape, "i4", chunks=chunks, codec="none", fill=-1) as w:
        values = noise("i4", np.broadcast_to(0, shape)[written].shape)
        w[written] = values
    assert ndslab.open(path / "x").details["chunk index"] == index
    with h5py.File(path, "r+") as f:
        assert np.array_equal(f["x"][written], values)
        assert written is ... or (f["x"][1] == -1).all()
        f["x"].resize(shape[0] + 40, axis=0)
        f["x"][shape[0] :] = 5
    with h5py.File(path) as f:
        assert (f["x"][shape[0] :] == 5).all()


@pytest.mark.parametrize("codec", [None, "none"])
@pytest.mark.parametrize(("dtype", "fill", "value"), [("f4", None, 2), ("f4", -1, 2), (str, "gap", "two")])
def test_create_in_any_order(path, sound, codec, dtype, fill, value):
    shape = (20, 999) if dtype is str else (700, 999)
    want = np.full(shape, fill or 0, object if dtype is str else dtype)
    with ndslab.create(path / "x", shape, dtype, codec=codec, fill=fill, memory="16MiB") as w:
        for index in (np.s_[-1], np.s_[3:20:7, 5], np.s_[:2]):
            want[index] = w[index] = value
        w.append(want[:3])
    with h5py.File(path) as f:
        assert np.array_equal((f["x"].asstr() if dtype is str else f["x"])[...], np.concatenate([want, want[:3]]))
    sound(path, "-H")


@pytest.mark.parametrize("fill", ["", "gap"])
def test_text_that_was_never_written(path, fill):
    with ndslab.create(path / "x", (5,), str, chunks=2, fill=fill) as w:
        w[:2] = "a"
    with h5py.File(path) as f:
        assert list(f["x"].asstr()) == ["a", "a", fill, fill, fill]


def test_no_columns(path, sound):
    ndslab.save(path / "x", np.zeros((3, 0)))
    with h5py.File(path) as f:
        assert f["x"][...].shape == (3, 0)
    sound(path)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([1], {"codec": "snail"}, "unknown codec"),
        ([1], {"codec": "crc32c"}, "no filter for codec crc32c"),
        ([1], {"shards": 2}, "no shards"),
        ([1], {"settings": {"order": "F"}}, "no setting"),
        ([1], {"chunks": 2**30}, "under 4 GiB"),
        ([300], {"dtype": "u1"}, "300"),
        (["a\0b"], {}, "NUL"),
        ([1], {"attrs": {"": 1}}, "its name"),
        (np.zeros((1,) * 33), {}, "32 axes"),
    ],
)
def test_refusals_leave_nothing(path, data, options, words):
    with pytest.raises(ndslab.Error, match=words):
        ndslab.save(path / "x", data, **options)
    assert list(path.parent.iterdir()) == []


def test_empty_file_is_adopted(path):
    path.touch()
    ndslab.save(path / "x", [1])
    with h5py.File(path) as f:
        assert f["x"][0] == 1
