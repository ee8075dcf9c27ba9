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


@pytest.mark.parametrize("layout", ["-R2017b", "-R2018a"])
def test_mex(tmp_path, layout):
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
    (tmp_path / "mex files").mkdir()
    octave(tmp_path, f"ndslab_build('mex files', '{layout}')", 280)
    octave(tmp_path, f"addpath('mex files'); source('{HERE / 'checks.m'}')", 30)
