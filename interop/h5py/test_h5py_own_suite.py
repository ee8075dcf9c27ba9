"""h5py's own tests fail nothing under ndslab.h5py that they pass without it."""

import json
import subprocess
import sys
from xml.etree import ElementTree


def failures(folder, *launcher, only=()):
    """The names of the tests that fail, how many ran, and what the run wrote to stderr."""
    # The tests of the ros3 driver use a public server, and those of MPI need a parallel build.
    choice = " or ".join(only) or "not ros3 and not mpi and not network"
    options = ["-q", "-p", "no:cacheprovider", "--junitxml=report.xml", "-k", choice]
    command = [sys.executable, *launcher, "-m", "pytest", "--pyargs", "h5py.tests", *options]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    cases = list(ElementTree.parse(folder / "report.xml").iter("testcase"))
    failed = [case for case in cases if case.find("failure") is not None or case.find("error") is not None]
    return {(case.get("classname"), case.get("name")) for case in failed}, len(cases), run.stderr


def test_h5pys_own_suite(tmp_path):
    failed, ran, stderr = failures(tmp_path, "-m", "ndslab.h5py", "--min-bytes=0", "--counts")
    counts = json.loads(stderr.splitlines()[-1])
    print(ran, failed, counts)
    if failed:
        assert failed <= failures(tmp_path, only={name.partition("[")[0] for _, name in failed})[0]
    assert ran > 600
    assert counts["reads"] > 100
    assert counts["writes"] > 0
