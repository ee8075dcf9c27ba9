import importlib.metadata
import tomllib
from pathlib import Path

import pytest
import xarray as xr


@pytest.fixture(scope="module", autouse=True)
def engine():
    """Enrols the entry point of pyproject.toml, as installing the package does."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    points = [
        importlib.metadata.EntryPoint(name, value, "xarray.backends")
        for name, value in project["entry-points"]["xarray.backends"].items()
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xr.backends.plugins, "entry_points", lambda group: points)
        xr.backends.refresh_engines()
        yield
    xr.backends.refresh_engines()
