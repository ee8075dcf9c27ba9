"""Reading HDF5 over HTTP with 20 ms added to each request, against h5py through fsspec."""

import atexit
import functools
import http.server
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fsspec
import h5py

from . import data
from .hdf5 import read
from .race import Race, same_cells, workload

DELAY = 0.020
BLOCK_SIZES_MIB = (1, 4, 16, 64, 256)


class SlowFile(http.server.BaseHTTPRequestHandler):
    """Serves ranges of one file, each after a delay."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    file: Path
    requests: Any

    def do_HEAD(self) -> tuple[int, int]:
        with self.requests.get_lock():
            self.requests.value += 1
        time.sleep(DELAY)
        size = self.file.stat().st_size if self.path == f"/{self.file.name}" else 0
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(span[1]), min(int(span[2]), size - 1)) if span and size else (0, size - 1)
        self.send_response(404 if size == 0 else 206 if span else 200)
        self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.send_header("ETag", '"1"')
        self.end_headers()
        return first, last + 1 - first

    def do_GET(self) -> None:
        first, length = self.do_HEAD()
        if length:
            with self.file.open("rb") as file:
                self.connection.sendfile(file, first, length)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients hang up on answers that they no longer need."""


@workload("remote-hdf5", "As hdf5-gzip, over HTTP with 20 ms added to each request", 5)
def remote_hdf5(work: Path) -> Race:
    SlowFile.file, SlowFile.requests = data.field_gzip(work), multiprocessing.Value("i")
    server = Server(("127.0.0.1", 0), SlowFile)
    if (pid := os.fork()) == 0:
        server.serve_forever()
    atexit.register(os.kill, pid, 9)
    url = f"http://127.0.0.1:{server.server_port}/{SlowFile.file.name}"

    def counted(job: Callable[[], Any]) -> tuple[Any, int]:
        SlowFile.requests.value = 0
        return job(), SlowFile.requests.value

    def through_fsspec(block_size: int) -> Any:
        with fsspec.open(url, block_size=block_size << 20) as remote, h5py.File(remote) as file:
            return file["data"][...]

    peers: dict[str, Callable[[], Any]] = {
        f"h5py, {size} MiB blocks": functools.partial(counted, functools.partial(through_fsspec, size))
        for size in BLOCK_SIZES_MIB
    }
    return Race(
        lambda: counted(lambda: read(url + "/data")),
        peers,
        check=lambda ours, theirs: same_cells(ours[0], theirs[0]) + f"{ours[1]} requests against {theirs[1]}",
    )
