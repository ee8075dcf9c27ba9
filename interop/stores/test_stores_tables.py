"""The requests that a sparse query makes of a real S3 server."""

import numpy as np

import ndslab


def test_tiles_share_requests(s3, relay, tmp_path):
    n = 100_000
    cells = {"x": np.arange(n), "v": np.random.default_rng(0).random(n)}
    ndslab.ingest(cells, tmp_path / "a.tdb", "x", schema={"capacity": 1000})
    s3.upload(tmp_path)
    got = ndslab.query(f"{s3.url}/a.tdb", where="v > 0.5", order="row", storage_options=relay.options).read_all()
    np.testing.assert_array_equal(got["x"], np.flatnonzero(cells["v"] > 0.5))
    requests = [path for path in relay.log if path.split("?")[0].endswith(("/a0.tdb", "/d0.tdb"))]
    assert 2 <= len(requests) <= 6, "there are 200 tiles"
