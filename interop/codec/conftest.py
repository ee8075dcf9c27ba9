"""The Go program through which these tests run the codecs."""

import subprocess

import pytest
from codec_peers import ROOT


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    path = tmp_path_factory.mktemp("codec") / "driver"
    subprocess.run(["go", "build", "-o", path, "./codec/internal/codectest/driver"], cwd=ROOT, check=True)
    return path
