"""The verb stats, on a sparse array."""

import json

import numpy as np
import pytest

import ndslab


def test_stats_leave_out_nans_and_nulls(cli, tmp_path):
    uri = tmp_path / "a.tdb"
    ndslab.ingest({"x": [1, 2, 3, 4, 5], "s": list("abcde"), "v": [1.0, 2.0, 6.0, np.nan, None]}, uri, "x")
    x, v = json.loads(cli("stats", uri, "--json").stdout)
    spread = pytest.approx(np.std([1, 2, 6]))
    assert v == {"column": "v", "count": 5, "min": 1, "max": 6, "mean": 3, "std": spread, "nans": 1, "nulls": 1}
    assert json.loads(cli("stats", uri, "--field", "x", "--json").stdout) == x
    assert cli("stats", uri).stdout.splitlines()[1].split() == ["x", "5", "1", "5", "3", "1.41421356", "0", "0"]
    assert "not numbers" in cli("stats", uri, "--field", "s", status=2).stderr
