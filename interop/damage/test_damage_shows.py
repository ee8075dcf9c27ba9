"""A default write can show damage, a copy has no less protection than its source, and the peers read it all."""

import json

import dask.array as da
import h5py
import hdf5plugin
import numcodecs
import numpy as np
import pyarrow as pa
import pytest
import tensorstore
import tiledb
import zarr

import ndslab
import ndslab.dask

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=5000).astype("f4")
WORDS = np.array([RNG.bytes(n).hex() for n in RNG.integers(1, 20, 300)], dtype=object)
CELLS = {
    "floats": NOISE,
    "bytes": RNG.integers(256, size=3000).astype("u1"),
    "random words": RNG.integers(2**63, size=700),
    "few": np.array([3, 1, 4], "i2"),
    "bool": RNG.random(3000) < 0.5,
    "text": WORDS,
    "records": np.frombuffer(RNG.bytes(3000), "i4,u2"),
    "scalar": np.float64(2.5),
}
ZARR2 = {"settings": {"version": "2"}}


def chunk_files(path):
    """The files that hold cells."""
    names = ("zarr.json", "__fragment_metadata.tdb")
    files = [p for p in path.rglob("*") if p.is_file() and p.name not in names and not p.name.startswith(".")]
    return [p for p in files if path.suffix != ".tdb" or "__fragments" in p.parts]


def assert_shows_damage(path, read=None):
    """Flips single bits: each of a file's first bytes, which are its headers, and some of the rest."""
    read = read or (lambda: np.asarray(ndslab.open(path)[...]).tolist())
    want, rng, report = read(), np.random.default_rng(1), ndslab.verify(path)
    assert (report, report.unchecked) == ([], 0)
    assert chunk_files(path)
    for file in chunk_files(path):
        good = file.read_bytes()
        flips = [(at, bit) for at in (2, 3) for bit in range(8)]
        flips += [(at, rng.integers(8)) for at in [*range(min(len(good), 24)), *rng.integers(len(good), size=16)]]
        for at, bit in flips:
            file.write_bytes(good[:at] + bytes([good[at] ^ 1 << bit]) + good[at + 1 :])
            try:
                got = read()
            except ndslab.Error:
                continue
            assert got == want, f"bit {bit} of byte {at} of {file.name}"
        file.write_bytes(good)


def by_tensorstore(path):
    driver = "zarr" if (path / ".zarray").exists() else "zarr3"
    return tensorstore.open({"driver": driver, "kvstore": f"file://{path}"}).result().read().result()


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize(("name", "options"), [("a.zarr", {}), ("a.zarr", ZARR2), ("a.tdb", {})], ids=["3", "2", "tdb"])
def test_a_default_write(tmp_path, kind, name, options):
    path, cells = tmp_path / name, CELLS[kind]
    ndslab.save(path, cells, **options)
    assert_shows_damage(path)
    if name == "a.zarr":
        assert np.asarray(zarr.open_array(path)[...]).tolist() == cells.tolist()
        assert kind in ("text", "records") or np.array_equal(by_tensorstore(path), cells)
    elif kind not in ("records", "scalar"):
        with tiledb.open(str(path)) as a:
            assert a[:].tolist() == cells.tolist()


def test_shards(tmp_path):
    ndslab.save(tmp_path / "a.zarr", NOISE, chunks=500, shards=2500)
    assert_shows_damage(tmp_path / "a.zarr")
    assert np.array_equal(by_tensorstore(tmp_path / "a.zarr"), NOISE)


@pytest.mark.parametrize("name", ["a.zarr", "a.tdb"])
def test_dask_parts(tmp_path, name):
    ndslab.dask.store(da.from_array(NOISE, 2500), tmp_path / name)
    assert_shows_damage(tmp_path / name)


def test_every_file_of_a_sparse_array(tmp_path):
    path, n = tmp_path / "a.tdb", len(WORDS)
    table = pa.table(
        {
            "x": RNG.permutation(10 * n)[:n],
            "name": WORDS.tolist(),
            "maybe": pa.array(NOISE[:n], mask=RNG.random(n) < 0.5),
            "list": [[1.5] * k for k in RNG.integers(1, 4, n)],
            "label": pa.array(RNG.choice(["a", "b", "c"], n)).dictionary_encode(),
        }
    )
    ndslab.ingest(table[: n // 2], path, dims=["x"])
    ndslab.ingest(table[n // 2 :], path, append=True)
    ndslab.consolidate(path)
    ndslab.vacuum(path)
    assert {"t.tdb", "d0.tdb", "a0_var.tdb", "a1_validity.tdb"} <= {p.name for p in chunk_files(path)}
    assert_shows_damage(path, lambda: ndslab.query(path, order="row").read_all().to_pydict())
    with tiledb.open(str(path)) as a:
        got = a.query(attrs=["maybe"])[:]["maybe"]
    assert got.tolist() == table.sort_by("x")["maybe"].to_pylist()


def unchecked_source(path):
    """A peer's array with no checksum, in two chunks."""
    if path.suffix == ".h5":
        with h5py.File(path, "w") as f:
            f.create_dataset("x", data=NOISE, chunks=(2500,), shuffle=True)
        return path / "x"
    if path.suffix == ".tdb":
        domain = tiledb.Domain(tiledb.Dim(domain=(0, NOISE.size - 1), tile=2500, dtype="u8"))
        filters = [tiledb.ZstdFilter()] if path.stem == "zstd" else []
        tiledb.Array.create(str(path), tiledb.ArraySchema(domain, [tiledb.Attr(dtype="f4", filters=filters)]))
        with tiledb.open(str(path), "w") as a:
            a[:] = NOISE
    elif path.stem == "2":
        zarr.create_array(path, data=NOISE, chunks=(2500,), zarr_format=2, compressors=numcodecs.Blosc())
    elif path.stem == "2zstd":
        zarr.create_array(path, data=NOISE, chunks=(2500,), zarr_format=2, compressors=numcodecs.Blosc("zstd"))
    else:
        zarr.create_array(path, data=NOISE, chunks=(2500,))
    return path


@pytest.mark.parametrize("source", ["a.h5", "2.zarr", "2zstd.zarr", "3.zarr", "zstd.tdb", "plain.tdb"])
def test_a_copy_of_what_has_no_checksum(tmp_path, source):
    source = unchecked_source(tmp_path / source)
    report = ndslab.verify(source)
    assert (report, report.unchecked) == ([], 2)
    for name, options in ("b.zarr", {}), ("c.zarr", ZARR2), ("b.tdb", {}):
        ndslab.copy(source, tmp_path / name, **options)
        assert_shows_damage(tmp_path / name)
    ndslab.copy(source, tmp_path / "b.h5/x")
    assert ndslab.verify(tmp_path / "b.h5").unchecked == (2 if source.name == "x" else 0)
    with h5py.File(tmp_path / "b.h5") as f:
        assert np.array_equal(f["x"], NOISE)


@pytest.mark.parametrize("name", ["b.zarr", "b.tdb", "b.h5/x"])
def test_a_codec_that_is_asked_for_keeps_the_protection(tmp_path, name):
    ndslab.save(tmp_path / "a.h5/x", NOISE)
    ndslab.copy(tmp_path / "a.h5/x", tmp_path / name, codec="lz4")
    assert "lz4" in ndslab.open(tmp_path / name).codec
    assert ndslab.verify(tmp_path / name).unchecked == 0
    ndslab.copy(tmp_path / "a.h5/x", tmp_path / name, codec="none", overwrite=True)
    assert ndslab.verify(tmp_path / name).unchecked == 1


@pytest.mark.parametrize("codec", ["zstd", "bitshuffle,zstd", "blosc:zstd", "blosc:zlib:bitshuffle"])
@pytest.mark.parametrize("kind", ["floats", "bytes"])
def test_zstd_and_zlib_inside_hdf5_filters(tmp_path, codec, kind):
    path, cells = tmp_path / "a.h5", CELLS[kind]
    ndslab.save(path / "x", cells, codec=codec)
    assert ndslab.verify(path).unchecked == 0
    with h5py.File(path) as f:
        assert np.array_equal(f["x"], cells)
        chunk = f["x"].id.get_chunk_info(0)
    data = bytearray(path.read_bytes())
    data[chunk.byte_offset + chunk.size // 8] ^= 1
    path.write_bytes(data)
    assert [d.path for d in ndslab.verify(path)] == ["/x"]


def test_verify_counts_what_it_cannot_check(tmp_path, cli):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["run"], f["scalar"] = NOISE, 1
        f.create_dataset("gzip", data=NOISE, chunks=(1000,), compression="gzip")
        f.create_dataset("zstd", data=NOISE, chunks=(2000,), compression=hdf5plugin.Zstd())
        f.create_dataset("text", data=WORDS, dtype=h5py.string_dtype(), chunks=(150,), compression="gzip")
        f.create_dataset("unwritten", (100,), "f4", chunks=(10,))
    assert json.loads(cli("verify", tmp_path / "a.h5", "--json").stdout) == {"damage": [], "doubts": [], "unchecked": 7}
    assert "7 chunks could not be checked" in cli("verify", tmp_path / "a.h5").stdout


def test_verify_counts_sparse_tiles(tmp_path):
    ndslab.ingest({"x": np.arange(10), "v": NOISE[:10]}, tmp_path / "a.tdb", dims=["x"], codec="lz4")
    assert ndslab.verify(tmp_path / "a.tdb").unchecked == 2
    ndslab.copy(tmp_path / "a.tdb", tmp_path / "b.tdb")
    assert ndslab.verify(tmp_path / "b.tdb").unchecked == 0
