"""Builds the C library and the command, which needs Go and a C compiler.

`python python/native.py` builds them for this checkout: the library into
python/ndslab, where the package finds it, and the command into build/.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "python" / "ndslab"
LIBRARY = "libndslab" + {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")
COMMAND = ROOT / "build" / ("ndslab.exe" if sys.platform == "win32" else "ndslab")


def _go_build(package: str, output: Path, *, library: bool) -> None:
    if shutil.which("go") is None:
        raise SystemExit("building ndslab needs Go and a C compiler: put them on PATH, or install a wheel")
    link = "-s -w"
    if library and sys.platform == "darwin":
        link += f" -extldflags=-Wl,-install_name,@rpath/{LIBRARY}"
    mode = "c-shared" if library else "default"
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
        env=os.environ | {"CGO_ENABLED": str(int(library))},
        check=True,
    )


def build_library(folder: Path = PACKAGE) -> None:
    """Puts the library in `folder`, and its headers in `folder`/include."""
    _go_build("./capi", folder / LIBRARY, library=True)
    (folder / "libndslab.h").unlink(missing_ok=True)  # cgo's own header, of private functions
    (folder / "include").mkdir(exist_ok=True)
    for header in (ROOT / "capi").glob("ndslab*.h"):
        shutil.copy(header, folder / "include")


def build_command(output: Path = COMMAND) -> None:
    _go_build("./cmd/ndslab", output, library=False)


if __name__ == "__main__":
    build_library()
    build_command()
