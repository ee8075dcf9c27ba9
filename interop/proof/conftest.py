import collections
import os
import subprocess
import sys

import pytest

Usage = collections.namedtuple("Usage", "status stderr peak seconds")

# A child starts with its parent's peak, so a small process stands between pytest and the command.
MEASURE = """
import resource, subprocess, sys
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
status = subprocess.run(sys.argv[2:], stdout=sys.stderr if cap else subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024), used.ru_utime + used.ru_stime)
"""


@pytest.fixture(scope="session")
def measure(command):
    """Runs the command, for its peak resident bytes and its seconds of CPU. Under a cap, stderr has all its output."""

    def run(*args, cap=0):
        line = [sys.executable, "-S", "-c", MEASURE, str(cap), command, *map(str, args)]
        result = subprocess.run(line, check=True, capture_output=True, text=True)
        status, peak, seconds = result.stdout.split()
        return Usage(int(status), result.stderr, int(peak), float(seconds))

    return run


@pytest.fixture(scope="session")
def long():
    return bool(os.environ.get("NDSLAB_LONG"))
