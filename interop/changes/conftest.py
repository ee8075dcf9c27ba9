import os

import pytest


@pytest.fixture(autouse=True)
def _command_on_path(command, monkeypatch):
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
