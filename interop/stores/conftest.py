"""Folders on the real servers, each with a second client that is not ndslab."""

import functools
import http.client
import http.server
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from pyarrow.fs import AzureFileSystem, FileSelector, GcsFileSystem, S3FileSystem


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
    # Each copies what is in a folder, by the other client: from or to the given local one.
    upload: Callable[[Path], None]
    download: Callable[[Path], None]

    def files(self):
        with tempfile.TemporaryDirectory() as copy:
            self.download(Path(copy))
            return files_in(Path(copy))


def files_in(root):
    return sorted(str(file.relative_to(root)) for file in root.rglob("*") if file.is_file())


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
    return in_bucket(servers["NDSLAB_TEST_S3"], options, peer)


@pytest.fixture
def gcs(servers):
    """With an endpoint, libtiledb looks for no credentials."""
    endpoint = servers["STORAGE_EMULATOR_HOST"]
    peer = GcsFileSystem(anonymous=True, scheme="http", endpoint_override=endpoint.removeprefix("http://"))
    return in_bucket(servers["NDSLAB_TEST_GCS"], {"vfs.gcs.endpoint": endpoint}, peer)


@pytest.fixture
def azure(servers):
    account, key, endpoint = (servers[f"AZURE_{name}"] for name in ("STORAGE_ACCOUNT", "STORAGE_KEY", "BLOB_ENDPOINT"))
    options = {
        "vfs.azure.storage_account_name": account,
        "vfs.azure.storage_account_key": key,
        "vfs.azure.blob_endpoint": endpoint,
    }
    host = endpoint.split("/")[2]
    peer = AzureFileSystem(
        account,
        account_key=key,
        blob_storage_authority=host,
        blob_storage_scheme="http",
        dfs_storage_authority=host,
        dfs_storage_scheme="http",
    )
    return in_bucket(servers["NDSLAB_TEST_AZURE"], options, peer)


def in_bucket(bucket, options, peer):
    url = f"{bucket}/{uuid.uuid4()}"
    path = url.partition("://")[2]

    def upload(source):
        for name in files_in(source):
            with peer.open_output_stream(f"{path}/{name}", compression=None) as file:
                file.write((source / name).read_bytes())

    def download(target):
        for info in peer.get_file_info(FileSelector(path, recursive=True)):
            if info.is_file:
                file = target / info.path.removeprefix(f"{path}/")
                file.parent.mkdir(parents=True, exist_ok=True)
                with peer.open_input_file(info.path) as stored:
                    file.write_bytes(stored.read() if info.size else b"")

    return Folder(url, options, upload, download)


@pytest.fixture(scope="session")
def hadoop_fs(servers):
    """Runs `hadoop fs` with some arguments."""
    source = Path(__file__).parent / "hadoop" / "Shell.java"
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{servers['NDSLAB_TEST_JARS']}/*", source]
    with subprocess.Popen(java, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=servers) as shell:

        def run(*args):
            print(*args, sep="\t", file=shell.stdin, flush=True)
            assert shell.stdout.readline() == "0\n", args

        yield run


@pytest.fixture
def hdfs(servers, hadoop_fs):
    url = f"{servers['NDSLAB_TEST_HDFS']}/{uuid.uuid4()}"
    return Folder(
        url,
        {"user": servers["HADOOP_USER_NAME"]},
        upload=lambda source: hadoop_fs("-put", source, url),
        download=lambda target: hadoop_fs("-get", f"{url}/*", target),
    )


@pytest.fixture(params=["s3", "gcs", "azure", "hdfs"])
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
        if self.path in self.server.moved:
            self.send_response(302)
            self.send_header("Location", self.server.moved[self.path])
            self.send_header("Content-Length", "0")
            return self.end_headers()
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

    def do_HEAD(self):
        if status := self.server.refuse(self.path):
            return self.send_error(status)
        return super().do_HEAD()

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    """Serves tmp_path at `url`. `refuse` may give a status for a path, `moved` redirects some, and `log` lists all."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        server.socket.listen(128)
        server.url, server.log, server.ranges = f"http://127.0.0.1:{server.server_port}", [], True
        server.refuse, server.moved = lambda _path: None, {}
        server.handle_error = lambda *_: None  # clients hang up on answers that they no longer need
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes each request to the S3 server as it is, so that its signature holds."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.log.append(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if refusal := self.server.refuse(self):
            return self.refuse(*refusal)
        server = http.client.HTTPConnection(self.server.endpoint)
        server.request(self.command, self.path, sent, dict(self.headers))
        with server.getresponse() as answer:
            body = answer.read()
        server.close()
        if answer.status == 404 and self.server.hides:
            return self.refuse(403, "AccessDenied")
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", answer.getheader("Content-Length", str(len(body))))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    def refuse(self, status, code):
        body = b"" if self.command == "HEAD" else f"<Error><Code>{code}</Code></Error>".encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def relay(s3):
    """`refuse` may give a status and a code for a request. With `hides`, what is missing is denied."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.socket.listen(128)
        server.endpoint, server.log = s3.options["vfs.s3.endpoint_override"], []
        server.options = s3.options | {"vfs.s3.endpoint_override": f"127.0.0.1:{server.server_port}"}
        server.refuse, server.hides = lambda _request: None, False
        server.handle_error = lambda *_: None  # clients hang up on idle connections
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
