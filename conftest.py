"""Fixtures for every pytest suite. The suites run against this checkout, which is built first."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent

# Child processes inherit both settings.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "python"), os.environ.get("PYTHONPATH")]))
sys.path.insert(0, str(ROOT / "python"))

import native  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-build", action="store_true", help="use the library and the command as last built")


def pytest_sessionstart(session):
    if not session.config.getoption("--no-build"):
        native.build_library()


@pytest.fixture(scope="session")
def corpus():
    """The folder of public test files: $NDSLAB_CORPUS, or ../shared/corpus."""
    folder = Path(os.environ.get("NDSLAB_CORPUS", ROOT.parent / "shared" / "corpus"))
    assert folder.is_dir(), f"no corpus at {folder}: set NDSLAB_CORPUS"
    return folder.resolve()


@pytest.fixture(scope="session")
def command(pytestconfig):
    """The path of the ndslab command."""
    if not pytestconfig.getoption("--no-build"):
        native.build_command()
    return native.COMMAND


@pytest.fixture(scope="session")
def cli(command):
    """Runs the command, and checks its exit status unless that is None. Keywords go to subprocess.run."""

    def run(*args, status=0, text=True, **keywords):
        result = subprocess.run([command, *map(str, args)], capture_output=True, text=text, check=False, **keywords)
        assert status in (None, result.returncode), f"exit status {result.returncode}: {result.stderr}"
        return result

    return run
