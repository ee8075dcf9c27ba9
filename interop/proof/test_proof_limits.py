"""Bad files get a clear refusal within a second of CPU, under a cap of 1 GiB."""

import json
import os
import struct
import zlib
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pyarrow as pa
import pytest
import tiledb

import ndslab

CAP = 1 << 30
CASES = {}


def case(verbs, words):
    """Enrols a function that makes a file and returns a location in it. The refusal must match one of the words."""

    def enrol(make):
        CASES[make.__name__] = make, verbs.split(), words.split("|")
        return make

    return enrol


def patch(name, old, new):
    data = Path(name).read_bytes()
    assert old in data
    Path(name).write_bytes(data.replace(old, new))


def deflated_zeros():
    """4 GiB in 4 MiB. After a full flush, a block can be repeated."""
    packer = zlib.compressobj(9)
    first, block = (packer.compress(bytes(1 << 24)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 255 + packer.flush()


def zarr2(chunk, **document):
    document = {"zarr_format": 2, "shape": [8], "chunks": [8], "dtype": "<i8", "order": "C", "fill_value": 0} | document
    os.mkdir("a.zarr")
    Path("a.zarr/.zarray").write_text(json.dumps({"compressor": None, "filters": None} | document))
    Path("a.zarr/0").write_bytes(chunk)
    return "a.zarr"


@case("cat", "links")
def soft_link_cycle():
    with h5py.File("a.h5", "w") as f:
        f["a"], f["b"] = h5py.SoftLink("/b"), h5py.SoftLink("/a")
    return "a.h5/a"


@case("cat", "links")
def external_link_cycle():
    for name, other in ("a.h5", "b.h5"), ("b.h5", "a.h5"):
        with h5py.File(name, "w") as f:
            f["x"] = h5py.ExternalLink(other, "/x")
    return "a.h5/x"


@case("copy", "leads back")
def hard_link_cycle():
    with h5py.File("a.h5", "w") as f:
        inner = f.create_group("g/h")
        inner["up"] = f["g"]
    return "a.h5"


@case("cat stats copy verify", "its own source")
def virtual_cycle():
    for name, other in ("a.h5", "b.h5"), ("b.h5", "a.h5"):
        layout = h5py.VirtualLayout((8,), "i8")
        layout[:4], layout[4:] = (h5py.VirtualSource(other, "x", (8,))[part] for part in (np.s_[::2], np.s_[1::2]))
        with h5py.File(name, "w") as f:
            f.create_virtual_dataset("x", layout)
    return "a.h5/x"


@case("copy", "leads back")
def tiledb_group_cycle():
    uri = os.path.abspath("a.tdb")
    tiledb.Group.create(uri)
    with tiledb.Group(uri, "w") as g:
        g.add(uri, name="again")
    return "a.tdb"


@case("copy", "leads back|symbolic|deep")
def zarr_folder_cycle():
    ndslab.save("a.zarr/g/x", [1])
    os.symlink("..", "a.zarr/g/up")
    os.symlink("..", "a.zarr/g/up2")
    return "a.zarr"


@case("cat stats copy verify", "do not hold|truncated")
def hdf5_claims_cells():
    with h5py.File("a.h5", "w") as f:
        f["x"] = np.zeros(777, "u1")
    patch("a.h5", struct.pack("<Q", 777), struct.pack("<Q", 1 << 44))
    return "a.h5/x"


@case("cat stats copy verify", "would do")
def hdf5_claims_a_chunk():
    with h5py.File("a.h5", "w") as f:
        x = f.create_dataset("x", (1 << 31,), "u1", chunks=(1 << 31,), compression="gzip")
        x.id.write_direct_chunk((0,), zlib.compress(b"x"))
    return "a.h5/x"


@case("cat copy verify", "variable-length")
def hdf5_claims_a_string():
    with h5py.File("a.h5", "w") as f:
        f["x"] = ["x" * 777]
        start = f["x"].id.get_offset()
    with open("a.h5", "r+b") as f:
        f.seek(start)
        f.write(struct.pack("<I", 0xFFFFFF00))
    return "a.h5/x"


@case("cat stats copy verify", "more than|larger|too large")
def hdf5_chunk_inflates():
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("x", (8,), "i8", chunks=(8,), compression="gzip").id.write_direct_chunk((0,), deflated_zeros())
    return "a.h5/x"


@case("cat stats copy verify", "more than|larger|too large")
def zarr_chunk_inflates():
    return zarr2(deflated_zeros(), compressor={"id": "zlib", "level": 1})


@case("cat copy verify", "would do")
def zarr_strings_inflate():
    strings = {"dtype": "|O", "filters": [{"id": "vlen-utf8"}], "fill_value": None}
    return zarr2(deflated_zeros(), compressor={"id": "zlib", "level": 1}, **strings)


@case("cat stats copy verify", "cannot hold")
def zarr_blosc_claims_a_size():
    chunk = bytearray(numcodecs.Blosc().encode(np.arange(8)))
    chunk[4:8] = struct.pack("<I", 0x7FFFFF00)
    return zarr2(chunk, compressor=numcodecs.Blosc().get_config())


@case("cat stats copy verify", "would do")
def zarr_claims_a_chunk():
    return zarr2(zlib.compress(b"x"), shape=[1 << 40], chunks=[1 << 40], compressor={"id": "zlib", "level": 1})


@case("cat verify", "axes|dimensions")
def zarr_claims_axes():
    return zarr2(b"", shape=[1] * 100_000, chunks=[1] * 100_000)


@case("cat verify", "deep|depth|nest")
def zarr_nests():
    zarr2(b"")
    patch("a.zarr/.zarray", b'"<i8"', b'[["a",' * 100_000 + b'"<i8"' + b"]]" * 100_000)
    return "a.zarr"


@case("cat stats copy verify", "truncated|bytes")
def npy_claims_cells():
    np.save("a.npy", np.zeros(777))
    patch("a.npy", b"(777,), }" + b" " * 10, b"(7770000000000,), }")
    return "a.npy"


@case("cat verify", "header")
def npy_claims_a_header():
    Path("a.npy").write_bytes(b"\x93NUMPY\x02\x00" + struct.pack("<I", 0xFFFFFFFF) + b"{")
    return "a.npy"


def tiledb_file(pattern, offset, value):
    ndslab.save("a.tdb", np.arange(1000), codec="gzip:1")
    with next(p for p in Path("a.tdb").glob(pattern) if p.is_file()).open("r+b") as f:
        f.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
        f.write(value)
    return "a.tdb"


@case("cat verify", "schema")
def tiledb_claims_a_schema():
    return tiledb_file("__schema/*", 12, struct.pack("<Q", (1 << 30) - 1))


@case("cat verify", "fragment")
def tiledb_claims_a_footer():
    return tiledb_file("__fragments/*/__fragment_metadata.tdb", -8, struct.pack("<Q", 1 << 40))


@case("cat stats copy verify", "chunk")
def tiledb_claims_chunks():
    return tiledb_file("__fragments/*/a0.tdb", 0, struct.pack("<Q", 1 << 40))


@case("cat stats copy verify", "chunk")
def tiledb_claims_a_chunk():
    return tiledb_file("__fragments/*/a0.tdb", 8, struct.pack("<I", 0xFFFFFF00))


@pytest.mark.parametrize("name", CASES)
def test_refusal(measure, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    make, verbs, words = CASES[name]
    location = make()
    for verb in verbs:
        # With another codec, no chunk moves undecoded.
        used = measure(verb, location, *(["out.zarr", "--codec", "lz4"] if verb == "copy" else []), cap=CAP)
        print(f"{verb}: {used.seconds:.2f} s, {used.peak >> 20} MiB: {used.stderr[:300]}")
        assert used.status in (1, 2)
        assert "goroutine" not in used.stderr
        assert any(word in used.stderr for word in words)
        assert used.seconds < 1
        assert not os.path.exists("out.zarr")


def test_long_condition(tmp_path):
    ndslab.ingest(pa.table({"x": [1], "v": [1]}), tmp_path / "a.tdb", dims=["x"])
    for where in "(" * 10**6 + "v > 0" + ")" * 10**6, "v > 0 or " * (2 << 20) + "v > 0":
        with pytest.raises(ndslab.Error, match=r"deep|long"):
            ndslab.query(tmp_path / "a.tdb", where=where).read_all()


@pytest.mark.parametrize("name", ["a.h5/x", "a.tdb", "a.zarr"])
def test_result_too_large(tmp_path, name):
    with ndslab.create(tmp_path / name, (1 << 24, 1 << 22), "f8", chunks=(1 << 8, 1 << 8)):
        pass
    a = ndslab.open(tmp_path / name)
    with pytest.raises(ndslab.Error, match="a part at a time"):
        a[...]
    assert a[-1, -1] == 0
