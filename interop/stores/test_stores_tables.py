"""The requests that a sparse query makes of a real S3 server."""

import http.client
import http.server
import threading

import numpy as np
import pytest

import ndslab


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes each request to the test's server as it is, so that its signature holds."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.log.append(self.path)
        server = http.client.HTTPConnection(self.server.endpoint)
        server.request(self.command, self.path, headers=dict(self.headers))
        with server.getresponse() as answer:
            body = answer.read()
        server.close()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", answer.getheader("Content-Length", str(len(body))))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def relay(s3):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.endpoint, server.log = s3.options["vfs.s3.endpoint_override"], []
        server.options = s3.options | {"vfs.s3.endpoint_override": f"127.0.0.1:{server.server_port}"}
        server.handle_error = lambda *_: None  # clients hang up on idle connections
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_tiles_share_requests(s3, relay, tmp_path):
    n = 100_000
    cells = {"x": np.arange(n), "v": np.random.default_rng(0).random(n)}
    ndslab.ingest(cells, tmp_path / "a.tdb", "x", schema={"capacity": 1000})
    s3.upload(tmp_path)
    got = ndslab.query(f"{s3.url}/a.tdb", where="v > 0.5", order="row", storage_options=relay.options).read_all()
    np.testing.assert_array_equal(got["x"], np.flatnonzero(cells["v"] > 0.5))
    requests = [path for path in relay.log if path.split("?")[0].endswith(("/a0.tdb", "/d0.tdb"))]
    assert 2 <= len(requests) <= 6, "there are 200 tiles"
