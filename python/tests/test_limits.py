"""Python under `ulimit -v`, where a call may raise MemoryError but the process must live."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

import ndslab

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")

START = """
import numpy as np, ndslab
rows = np.broadcast_to(np.arange(1 << 16, dtype="i4"), (1 << 13, 1 << 16))
def attempt(call):
    try:
        print(call())
    except ndslab.errors.OutOfMemoryError as error:
        print(error)
"""


@pytest.fixture
def run(tmp_path):
    def run(kibibytes, script):
        # As on a large node. OpenBLAS would take addresses for each of this machine's cores.
        env = os.environ | {"GOMAXPROCS": "64", "OPENBLAS_NUM_THREADS": "1"}
        shell = ["sh", "-c", f'ulimit -v {kibibytes} && exec "$@"', "sh"]
        line = [*shell, sys.executable, "-c", START + textwrap.dedent(script)]
        result = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60, check=False)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run


def test_a_refusal_names_a_limit_that_will_do(run):
    script = """
        def work():
            ndslab.save("a.zarr", rows[:100], chunks=(1, 1 << 14))
            return ndslab.open("a.zarr")[99, 7]
        attempt(work)
    """
    [refusal] = run(1_000_000, script)
    enough = re.fullmatch(r".*raise `ulimit -v` from 1000000 to at least (\d+)", refusal)[1]
    assert run(enough, script) == ["7"]


def test_a_budget_past_the_limit(run):
    script = """
        attempt(lambda: ndslab.save("a.h5/x", rows, chunks=(1 << 12, 1 << 16), codec="lz4", memory="64GiB"))
        ndslab.save("a.h5/x", rows[0])
        print(ndslab.open("a.h5/x")[7])
    """
    refusal, cell = run(2_000_000, script)
    assert ("raise `ulimit -v` by" in refusal, cell) == (True, "7")


def test_text_that_outgrows_the_limit(run, tmp_path):
    ndslab.create(tmp_path / "a.zarr", (500_000,), str, chunks=(1000,), fill="x" * 2000).commit()
    script = """
        attempt(lambda: len(ndslab.open("a.zarr")[...]))
        print(len(ndslab.open("a.zarr")[7]))
    """
    refusal, length = run(2_000_000, script)
    assert re.search("raise `ulimit -v` by|cannot hold a result", refusal)  # NumPy may be the first to run short
    assert length == "2000"


def test_a_host_that_has_taken_every_address(run):
    script = """
        ndslab.save("a.h5/x", 1)
        taken = []
        for size in (1 << 26, 1 << 20, 1 << 17):
            try:
                while True:
                    taken.append(np.empty(size, "u1"))
            except MemoryError:
                pass
        del taken[-4:]
        ndslab.save("a.zarr", rows[:256], chunks=(4, 1 << 16), codec="lz4")
        print(ndslab.open("a.zarr")[:, 7].sum())
    """
    assert run(3_000_000, script) == [str(7 * 256)]


def test_a_forked_child_needs_room_of_its_own(run):
    script = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        ndslab.save("a.h5/x", 7)
        if os.fork():
            os.wait()
        else:
            attempt(lambda: ndslab.open("a.h5/x")[()])
    """
    assert "raise `ulimit -v`" in run(2_500_000, script)[0]
    assert run(4_000_000, script.replace("a.h5", "b.h5")) == ["7"]
