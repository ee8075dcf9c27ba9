"""A C program against the sparse calls."""

import subprocess

import pyarrow as pa
from test_abi import HEADER, HERE, STRICT, build

import ndslab


def test_buffers_and_streams(tmp_path):
    xs = range(100)
    columns = {
        "x": xs,
        "list": pa.array([[x] * (x % 4) for x in xs], pa.list_(pa.int16())),
        "name": [str(x % 10) if x % 3 else None for x in xs],
        "flag": [x % 2 == 1 for x in xs],
    }
    ndslab.ingest(columns, tmp_path / "a.tdb", "x", schema={"capacity": 7})
    subprocess.run([build(HERE / "sparse.c", tmp_path)], cwd=tmp_path, check=True, timeout=60)


def test_the_sparse_header_is_cpp_and_agrees_with_arrows():
    arrows = ["-include", f"{pa.get_include()}/arrow/c/abi.h"]
    for before in ([], arrows):
        subprocess.run(
            ["c++", "-xc++", "-fsyntax-only", *STRICT, *before, HEADER.with_name("ndslab_sparse.h")], check=True
        )
