"""Builds the C library and the command, which needs Go and a C compiler.

`python python/native.py` builds them for this checkout: the library into
python/ndslab, where the package finds it, and the command into build/.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    """A platform to build for, by Go's names."""

    system: str
    arch: str
    compiler: str | None = None  # for C; by default Go's own choice

    @property
    def library(self) -> str:
        return "libndslab" + {"darwin": ".dylib", "windows": ".dll"}.get(self.system, ".so")

    @property
    def command(self) -> str:
        return "ndslab.exe" if self.system == "windows" else "ndslab"


# This Python's platform, which need not be the one that Go is set to build for.
_MACHINE = platform.machine().lower()
HOST = Target(platform.system().lower(), {"x86_64": "amd64", "aarch64": "arm64"}.get(_MACHINE, _MACHINE))

# The wheels that any machine can build with the ziglang package, by their tags.
PORTABLE = {
    "manylinux_2_28_x86_64": Target("linux", "amd64", "python-zig cc -target x86_64-linux-gnu.2.28"),
    "manylinux_2_28_aarch64": Target("linux", "arm64", "python-zig cc -target aarch64-linux-gnu.2.28"),
    "win_amd64": Target("windows", "amd64", "python-zig cc -target x86_64-windows-gnu"),
}

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "python" / "ndslab"
COMMAND = ROOT / "build" / HOST.command


def _go_build(package: str, output: Path, target: Target, *, library: bool) -> None:
    if shutil.which("go") is None:
        raise SystemExit("building ndslab needs Go and a C compiler: put them on PATH, or install a wheel")
    link = "-s -w"
    if library and target.system == "darwin":
        link += f" -extldflags=-Wl,-install_name,@rpath/{target.library}"
    mode = "c-shared" if library else "default"
    settings = {"GOOS": target.system, "GOARCH": target.arch, "CGO_ENABLED": str(int(library))}
    if target.compiler is not None:
        # A portable wheel runs on every processor of its kind, whatever Go is set to.
        settings |= {"CC": target.compiler, "GOAMD64": "v1", "GOARM64": "v8.0"}
    subprocess.run(
        [
            "go",
            "build",
            "-trimpath",
            "-buildvcs=false",
            "-tags=grpcnotrace",  # Parquet's package links gRPC, whose tracing keeps the linker from dropping methods
            f"-buildmode={mode}",
            f"-ldflags={link}",
            "-o",
            output,
            package,
        ],
        cwd=ROOT,
        env=os.environ | settings,
        check=True,
    )


def build_library(folder: Path = PACKAGE, target: Target = HOST) -> None:
    """Puts the library in `folder`, and its headers in `folder`/include."""
    _go_build("./capi", folder / target.library, target, library=True)
    (folder / "libndslab.h").unlink(missing_ok=True)  # cgo's own header, of private functions
    (folder / "include").mkdir(exist_ok=True)
    for header in (ROOT / "capi").glob("ndslab*.h"):
        shutil.copy(header, folder / "include")


def build_command(output: Path = COMMAND, target: Target = HOST) -> None:
    _go_build("./cmd/ndslab", output, target, library=False)


if __name__ == "__main__":
    build_library()
    build_command()
