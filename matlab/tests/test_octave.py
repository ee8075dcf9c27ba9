"""The MEX functions under Octave, with separate and with interleaved complex numbers."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

HERE = Path(__file__).parent


def octave(folder, script, timeout):
    command = ["octave-cli", "--norc", "--no-history", "--quiet", "--path", HERE.parent, "--eval", script]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=timeout, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def image(*shape):
    return (np.arange(np.prod(shape)) * (1 + 2j)).reshape(shape)


def make_trees(folder):
    frames = np.arange(6000, dtype="i4").reshape(10, 20, 30)
    with h5py.File(folder / "tree.h5", "w") as f:
        data = f.create_dataset("entry/data", data=frames, chunks=(1, 20, 30), maxshape=(None, 20, 30))
        data.attrs["_FillValue"], data.attrs["units"], f["entry"].attrs["NX_class"] = np.int32(-1), "µm", "NXentry"
        f["a b"], f["a_b"], f["soft"] = 1.0, 2.0, h5py.SoftLink("/entry/data")
    others = {"frame.h5": {}, "scaled.h5": {"scale_factor": 2}, "metres.h5": {"units": "m"}}
    for name, attrs in others.items():
        with h5py.File(folder / name, "w") as f:
            f.create_dataset("entry/data", data=frames[1].astype("i2")).attrs.update(
                {"_FillValue": -1, "units": "µm"} | attrs
            )
    with h5py.File(folder / "loop.h5", "w") as f:
        f["a/b"] = f.create_group("a")


@pytest.mark.parametrize("layout", ["-R2017b", "-R2018a"])
def test_mex(tmp_path, layout, corpus, monkeypatch):
    scans = {"a": (4, 6), "b": (6, 8), "modes": (2, 4, 6), "slices": (3, 1, 4, 6), "ones": (1, 1, 4, 6), "é": (4, 6)}
    for name, shape in scans.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as f:
            f["object"] = image(*shape)
    (tmp_path / "broken.h5").write_text("not HDF5")
    with h5py.File(tmp_path / "types.h5", "w") as f:
        f["counts"] = np.arange(24, dtype=">u2").reshape(2, 3, 4)
        f["half"], f["flags"], f["scalar"], f["none"] = np.float16([1.5, 2]), [True, False], 2**62 + 1, np.ones((0, 3))
        f["title"], f["names"], f["fixed"] = "é", ["a", "bb"], np.array([b"a", b"bb"])
        f["enum"] = np.array([1], h5py.enum_dtype({"on": 1}, "i1"))
        f["record"] = np.zeros(1, "i4,f8")
    make_trees(tmp_path)
    monkeypatch.setenv("NDSLAB_CORPUS", str(corpus))
    (tmp_path / "mex files").mkdir()
    octave(tmp_path, f"ndslab_build('mex files', '{layout}')", 280)
    octave(tmp_path, f"addpath('mex files'); source('{HERE / 'checks.m'}')", 30)
    with h5py.File(tmp_path / "saved.h5") as f:
        np.testing.assert_array_equal(f["object"], image(2, 4, 6).astype("c8"), strict=True)
        assert (f["energy"][()], f["mask"][...].tolist(), f["row"].shape) == (9, [True, False], (3, 1))
        assert (f["title"].asstr()[()], f["names"].asstr()[...].tolist()) == ("é", ["a", "bé"])
        assert (f["object"].attrs["units"], f["inner"].attrs["NX_class"]) == ("m", "NXdata")
        assert (f["packed"].chunks, f["packed"].compression, "more" in f) == ((1, 3, 4), "gzip", False)
