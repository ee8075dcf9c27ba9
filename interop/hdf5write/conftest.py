import functools

import pytest
from write_oracle import Snapshot, assert_dumps, churn, h5dumps


@pytest.fixture(scope="session")
def dumps():
    """Checks that both h5dumps read a file."""
    return functools.partial(assert_dumps, h5dumps())


@pytest.fixture
def sound(dumps):
    """Checks that libhdf5 reads a file, finds its counts right, and can go on to change it. That uses the file up."""

    def check(path, *args):
        dumps(path, *args)
        assert Snapshot(path).miscounted() == {}
        churn(path)

    return check


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.h5"
