"""Folders on the real servers, each with a second client that is not ndslab."""

import functools
import http.server
import json
import os
import re
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow.fs import S3FileSystem


@pytest.fixture(scope="session")
def servers():
    """The environment that `servers` gives. It is started here unless pytest runs under it."""
    if "NDSLAB_TEST_S3" in os.environ:
        yield dict(os.environ)
        return
    report = "import json, os, sys; print('\\n' + json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
    script = [Path(__file__).with_name("servers"), sys.executable, "-c", report]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield json.loads(next(line for line in process.stdout if line.startswith("{")))


@dataclass
class Folder:
    url: str
    options: dict
    peer: fsspec.AbstractFileSystem
    path: str  # as the peer names it

    def files(self):
        return sorted(name.removeprefix(f"{self.path}/") for name in self.peer.find(self.path))

    def download(self, target):
        for name in self.files():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(self.peer.cat_file(f"{self.path}/{name}"))

    def upload(self, source):
        for file in source.rglob("*"):
            if file.is_file():
                self.peer.pipe_file(f"{self.path}/{file.relative_to(source)}", file.read_bytes())


@pytest.fixture
def s3(servers):
    """Its options are a TileDB configuration, which libtiledb and ndslab both take."""
    endpoint = servers["AWS_ENDPOINT_URL"].removeprefix("http://")
    key, secret, region = servers["AWS_ACCESS_KEY_ID"], servers["AWS_SECRET_ACCESS_KEY"], servers["AWS_REGION"]
    options = {
        "vfs.s3.endpoint_override": endpoint,
        "vfs.s3.scheme": "http",
        "vfs.s3.use_virtual_addressing": "false",
        "vfs.s3.region": region,
        "vfs.s3.aws_access_key_id": key,
        "vfs.s3.aws_secret_access_key": secret,
    }
    peer = S3FileSystem(access_key=key, secret_key=secret, region=region, scheme="http", endpoint_override=endpoint)
    url = f"{servers['NDSLAB_TEST_S3']}/{uuid.uuid4()}"
    return Folder(url, options, ArrowFSWrapper(peer), url.removeprefix("s3://"))


@pytest.fixture
def hdfs(servers):
    user, path = servers["HADOOP_USER_NAME"], f"/{uuid.uuid4()}"
    peer = fsspec.filesystem("webhdfs", host="127.0.0.1", port=int(servers["NDSLAB_TEST_WEBHDFS"]), user=user)
    return Folder(servers["NDSLAB_TEST_HDFS"] + path, {"user": user}, peer, path)


@pytest.fixture(params=["s3", "hdfs"])
def folder(request):
    return request.getfixturevalue(request.param)


class Handler(http.server.SimpleHTTPRequestHandler):
    """Python's file server, which ignores ranges unless the server says otherwise."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.log.append(self.path)
        file = Path(self.translate_path(self.path))
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if status := self.server.refuse(self.path):
            return self.send_error(status)
        if not (self.server.ranges and span and file.is_file()):
            return super().do_GET()
        first, data = int(span[1]), file.read_bytes()
        body = data[first : int(span[2]) + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{file.stat().st_mtime_ns}"')
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    """Serves tmp_path at `url`. `refuse` may give a status for a request's path, and `log` lists those."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        server.socket.listen(128)
        server.url, server.log, server.ranges = f"http://127.0.0.1:{server.server_port}", [], True
        server.refuse = lambda _path: None
        server.handle_error = lambda *_: None  # clients hang up on answers that they no longer need
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
