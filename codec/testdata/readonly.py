"""Writes readonly.json: small chunks from the real encoders of the codecs that only decode, and what each holds."""

import base64
import io
import json
import lzma
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import vbz_h5py_plugin  # noqa: F401 - it adds its filter to h5py
import zfpy

cases: list[dict[str, str]] = []


def add(codec: str, encoded: bytes, data: bytes) -> None:
    cases.append(
        {"Codec": codec, "Encoded": base64.b64encode(encoded).decode(), "Data": base64.b64encode(data).decode()}
    )


def through_hdf5(codec: str, cells: np.ndarray, **options: object) -> None:
    with h5py.File(io.BytesIO(), "w") as f:
        dataset = f.create_dataset("x", data=cells, chunks=cells.shape, **options)
        add(codec, dataset.id.read_direct_chunk((0,) * cells.ndim)[1], cells.tobytes())


ramp = np.arange(90) ** 2 // 70
for dtype, shape, limits in [
    ("f4", (90,), {"rate": 9}),
    ("f8", (9, 10), {"tolerance": 0.5}),
    ("i4", (3, 5, 6), {"precision": 30}),
    ("f4", (2, 3, 3, 5), {}),
]:
    stream = zfpy.compress_numpy(ramp.reshape(shape).astype(dtype), **limits)
    add("zfp", stream, zfpy.decompress_numpy(stream).tobytes())
for filters, shape in enumerate([(90,), (9, 10), (3, 5, 6), (90,)]):
    through_hdf5("blosc2", ramp.reshape(shape).astype("i4"), **hdf5plugin.Blosc2("lz4", 5, filters))
through_hdf5("blosc2", np.zeros((9, 10), "i2"), **hdf5plugin.Blosc2())
through_hdf5("vbz0", ramp.astype("i2"), compression=32020, compression_opts=(0, 2, 1, 1))
through_hdf5("vbz1", ramp.astype("i1"), compression=32020, compression_opts=(1, 1, 1, 0))
data = ramp.astype("i2").tobytes()
chain = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2}]
add("lzma", lzma.compress(data, filters=chain), data)
add("lzma", lzma.compress(data, lzma.FORMAT_ALONE), data)
add("raw lzma", lzma.compress(data, lzma.FORMAT_RAW, filters=chain), data)
Path(__file__).with_suffix(".json").write_text(json.dumps(cases, indent=0) + "\n")
