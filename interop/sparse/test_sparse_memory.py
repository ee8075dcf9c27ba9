"""The command's peak resident memory is at most its budget and 64 MiB, on arrays ten times the budget."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import ndslab

BUDGET = 32 << 20
CELLS = 10 * BUDGET // 96 + 1

# A child starts with its parent's peak, so a small process stands between pytest and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def check_peak(command, *args):
    line = [sys.executable, "-c", MEASURE, command, *args, "--memory", str(BUDGET)]
    peak = int(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    print(f"{args[0]} {args[-1]}: {peak >> 20} MiB")
    assert peak <= BUDGET + (64 << 20)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Cells of 96 bytes, in four fragments that each span the domain."""
    uri = str(tmp_path_factory.mktemp("large") / "a.tdb")
    for part in range(4):
        n = np.arange(part, CELLS, 4)
        place = n * 2654435761 % (1 << 32)
        table = pa.table({"x": place >> 16, "y": place & 0xFFFF} | {f"a{i}": n % (i + 2) for i in range(10)})
        ndslab.ingest(table, uri, dims=["x", "y"], append=part > 0)
    return uri


@pytest.mark.parametrize("order", ["any", "global", "row", "col"])
def test_query(command, large, order):
    check_peak(command, "query", large, "--format", "arrow", "--order", order)


def test_consolidate(command, large, tmp_path):
    uri = shutil.copytree(large, str(tmp_path / "a.tdb"), copy_function=os.link)
    check_peak(command, "consolidate", uri)
    check_peak(command, "diff", large, uri)


def test_ten_thousand_fragments(command, tmp_path):
    uri = tmp_path / "a.tdb"
    for part in range(10):
        x = np.arange(part, 200, 7)
        ndslab.ingest(pa.table({"x": x, "v": np.full(len(x), part)}), uri, dims=["x"], append=part > 0, at=part + 1)
    wanted = ndslab.query(uri, order="row").read_all()
    written = sorted((uri / "__fragments").iterdir(), key=lambda folder: int(folder.name.split("_")[2]))
    for time in range(11, 10001):
        name = f"__{time}_{time}_{time:032x}_22"
        shutil.copytree(written[(time - 1) % 10], uri / "__fragments" / name, copy_function=os.link)
        (uri / "__commits" / f"{name}.wrt").touch()
    check_peak(command, "consolidate", uri)
    assert len(list((uri / "__commits").glob("*.vac"))) == 1
    assert ndslab.query(uri, order="row").read_all() == wanted
