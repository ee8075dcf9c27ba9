"""The C implementation of each codec. Run this file to remake codec/testdata/peers.jsonl.gz."""

import base64
import bz2
import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numcodecs
import numpy as np

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Peer:
    """A Go codec, by its type and fields, and the C code that must agree with it."""

    codec: str
    fields: dict[str, Any]
    encode: Callable[[bytes], bytes | None]  # None if it declines the data
    decode: Callable[[bytes, int], bytes]
    cell: int = 1

    def case(self, data: bytes) -> dict[str, Any] | None:
        """What package codectest reads, for the whole cells of data."""
        data = data[: len(data) // self.cell * self.cell]
        encoded = self.encode(data) if data else None
        if encoded is None:
            return None
        texts = [base64.b64encode(b).decode() for b in (data, encoded)]
        return {"Codec": self.codec, "Fields": self.fields, "Data": texts[0], "Encoded": texts[1]}


def from_numcodecs(codec: str, fields: dict[str, Any], peer: Any, dtype: str = "u1") -> Peer:
    return Peer(
        codec,
        fields,
        lambda data: bytes(peer.encode(np.frombuffer(data, dtype))),
        lambda encoded, _: bytes(peer.decode(encoded)),
        np.dtype(dtype).itemsize,
    )


def from_hdf5(codec: str, fields: dict[str, Any], dtype: str, **options: Any) -> Peer:
    cell = np.dtype(dtype).itemsize

    def create(file: h5py.File, size: int) -> h5py.Dataset:
        return file.create_dataset("a", (size // cell,), dtype, chunks=(size // cell,), **options)

    def encode(data: bytes) -> bytes | None:
        if codec == "Szip" and len(data) // cell < options["compression_opts"][1]:
            return None
        with h5py.File(io.BytesIO(), "w") as file:
            dataset = create(file, len(data))
            dataset[...] = np.frombuffer(data, dtype)
            if codec == "Szip":  # libhdf5 chooses these
                names = ["Options", "PixelsPerBlock", "BitsPerPixel", "PixelsPerScanline"]
                fields.update(zip(names, dataset.id.get_create_plist().get_filter(0)[2], strict=True))
            skipped, chunk = dataset.id.read_direct_chunk((0,))
            return None if skipped else bytes(chunk)

    def decode(encoded: bytes, size: int) -> bytes:
        image = io.BytesIO()
        with h5py.File(image, "w") as file:
            create(file, size).id.write_direct_chunk((0,), encoded)
        with h5py.File(image, "r") as file:
            return bytes(file["a"][...].tobytes())

    return Peer(codec, fields, encode, decode, cell)


def deflate(data: bytes, level: int, strategy: int) -> bytes:
    stream = zlib.compressobj(level, strategy=strategy)
    half = len(data) // 2
    return (
        stream.compress(data[:half]) + stream.flush(zlib.Z_SYNC_FLUSH) + stream.compress(data[half:]) + stream.flush()
    )


def zlib_peer(level: int, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> Peer:
    return Peer("Zlib", {"Level": level}, lambda b: deflate(b, level, strategy), lambda b, _: zlib.decompress(b))


def named_gzip(data: bytes) -> bytes:
    """Two members, the first with a name."""
    image = io.BytesIO()
    with gzip.GzipFile("chunk", "wb", fileobj=image, mtime=0) as file:
        file.write(data[:100])
    return image.getvalue() + gzip.compress(data[100:], mtime=0)


def peers() -> Iterator[Peer]:
    yield from map(zlib_peer, (0, 1, 4, 6, 7, 9))
    yield from (zlib_peer(6, strategy) for strategy in (zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE))
    yield Peer("Gzip", {"Level": 5}, named_gzip, lambda b, _: gzip.decompress(b))
    yield Peer("Bzip2", {"Level": 1}, lambda b: bz2.compress(b, 1), lambda b, _: bz2.decompress(b))
    for level in (-5, 1, 3, 7, 12, 19):
        yield from_numcodecs("Zstd", {"Level": level, "Checksum": level > 3}, numcodecs.Zstd(level, level > 3))
    yield from_hdf5("Zstd", {"Level": 3}, "u1", **hdf5plugin.Zstd())
    yield from_numcodecs("LZ4Sized", {}, numcodecs.LZ4())
    yield from (from_hdf5("LZ4HDF5", {"Block": n}, "u1", **hdf5plugin.LZ4(n)) for n in (0, 1000))
    yield from_hdf5("LZF", {}, "u1", compression="lzf")
    yield from_hdf5("Fletcher32", {}, "u1", fletcher32=True)
    yield from_numcodecs("CRC32C", {}, numcodecs.CRC32C())
    for name, where in product(("CRC32", "Adler32"), ("start", "end")):
        yield from_numcodecs(name, {"AtEnd": where == "end"}, getattr(numcodecs, name)(location=where))
    for dtype in ("u1", ">i2", "<i4", "<u8"):
        fields = {"Size": np.dtype(dtype).itemsize, "BigEndian": dtype[0] == ">"}
        yield from_numcodecs("Delta", fields, numcodecs.Delta(dtype), dtype)
    for size in (2, 3, 4, 8, 16):
        yield from_hdf5("Shuffle", {"Size": size}, f"V{size}", shuffle=True)
    for (size, block), name in product(((1, 0), (2, 0), (4, 64), (12, 0)), ("", "lz4", "zstd")):
        fields = {"Size": size, "Block": block, "Compressor": name}
        yield from_hdf5("Bitshuffle", fields, f"V{size}", **hdf5plugin.Bitshuffle(block, cname=name or "none"))
    for i, (name, shuffle) in enumerate(product(("blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"), range(3))):
        size = (4, 8, 2, 1, 20)[i % 5]
        fields = {"Compressor": name, "Level": 5, "Shuffle": shuffle, "Size": size}
        yield from_hdf5("Blosc", fields, f"V{size}", **hdf5plugin.Blosc(name, 5, shuffle))
    for (level, block), shuffle in product(((0, 0), (9, 1000)), range(3)):
        fields = {"Compressor": "zstd", "Level": level, "Shuffle": shuffle, "Size": 4, "Block": block}
        yield from_numcodecs("Blosc", fields, numcodecs.Blosc("zstd", level, shuffle, block), "u4")
    for dtype, szip in product(("u1", "<u2", ">u2", "<u4", "<u8"), (("nn", 8), ("ec", 32), ("nn", 10))):
        yield from_hdf5("Szip", {}, dtype, compression="szip", compression_opts=szip)


def sample(seed: int, size: int) -> bytes:
    """Stretches of the kinds of bytes that arrays hold."""
    rng = np.random.default_rng(seed)
    out = b""
    while len(out) < size:
        n = int(rng.integers(1, size // 3 + 2))
        dtype = rng.choice(["u1", "u2", "u4", "u8"])
        stretches = [
            rng.bytes(n),
            bytes(n),
            rng.bytes(int(rng.integers(1, 40))) * n,
            rng.poisson(rng.choice([0.1, 2, 40]), n).astype(dtype).tobytes(),
            rng.geometric(0.3, n).astype(dtype).tobytes(),
            np.cumsum(rng.integers(0, 3, n)).astype(dtype).tobytes(),
            rng.normal(0, 9, n).round(1).tobytes(),
            out[int(rng.integers(0, len(out) + 1)) :],
        ]
        out += stretches[rng.integers(len(stretches))][:n]
    return out[:size]


if __name__ == "__main__":
    cases = (peer.case(sample(3, 2500)) for peer in peers())
    lines = "".join(json.dumps(case) + "\n" for case in cases if case)
    (ROOT / "codec/testdata/peers.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
