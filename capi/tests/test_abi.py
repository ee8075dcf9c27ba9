"""C programs against the library."""

import ctypes
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import ndslab

HERE = Path(__file__).parent
HEADER = Path(ndslab.get_include(), "ndslab.h")
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def build(source, folder):
    library = Path(ndslab.get_library()).parent
    link = [f"-L{library}", f"-Wl,-rpath,{library}", "-lndslab", "-pthread"]
    program = folder / source.stem
    subprocess.run(["cc", "-std=c99", *STRICT, f"-I{HEADER.parent}", source, "-o", program, *link], check=True)
    return program


@pytest.fixture(scope="module")
def abi(tmp_path_factory):
    return build(HERE / "abi.c", tmp_path_factory.mktemp("abi"))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build(HERE / "host.c", tmp_path_factory.mktemp("host"))


@pytest.mark.parametrize("case", ["mistakes", "text", "threads", "forks", "cancels"])
def test_abi(abi, tmp_path, case):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=np.arange(1000, dtype="i4").reshape(100, 10), compression="gzip")
        f["x"].attrs["units"] = "nm"
        f["names"] = ["a", "", "ccc"]
    subprocess.run([abi, case], cwd=tmp_path, check=True, timeout=60)


def test_example(tmp_path):
    frames = build(HERE.parent / "example" / "frames.c", tmp_path)
    assert subprocess.check_output([frames, tmp_path / "run.h5/entry/frames"]) == b"uint16: 5 15 25 35\n"
    with h5py.File(tmp_path / "run.h5") as f:
        assert (f["entry/frames"][3, 0, 1], f["entry/frames"].attrs["units"]) == (31, b"counts")


@pytest.mark.parametrize("case", ["addresses", "files", "environment"])
def test_the_host_is_unharmed(host, tmp_path, case):
    subprocess.run([host, case], cwd=tmp_path, check=True, timeout=60)


def test_the_header_is_cpp_too():
    subprocess.run(["c++", "-xc++", "-fsyntax-only", *STRICT, HEADER], check=True)


def test_the_library_has_all_that_the_header_declares():
    library = ctypes.CDLL(ndslab.get_library())
    names = re.findall(r"\b(ndslab_\w+)\(", HEADER.read_text())
    assert names
    assert [name for name in names if not hasattr(library, name)] == []
