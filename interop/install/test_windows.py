"""The export table of the Windows DLL.

Compiling the Go packages for Windows takes minutes, and only the C files decide what is public. So this links
those as Go's linker does, with an empty function for each of Go's. scripts/release checks the real DLL.
"""

import json
import os
import re
import subprocess

import dll

MINGW = "x86_64-w64-mingw32-gcc"
WINDOWS = {"GOOS": "windows", "GOARCH": "amd64", "CGO_ENABLED": "1", "CC": MINGW}


def test_the_dll_exports_every_public_function(tmp_path):
    def run(*line):
        return subprocess.check_output(line, cwd=dll.CAPI, env=os.environ | WINDOWS, text=True)

    package = json.loads(run("go", "list", "-find", "-json"))
    run("go", "tool", "cgo", "-objdir", tmp_path, "--", "-I.", *package["CgoFiles"])
    from_go = re.findall(r"^extern .*?\b(go_\w+)\(", (tmp_path / "_cgo_export.h").read_text(), re.MULTILINE)
    (tmp_path / "go.c").write_text("".join(f"void {name}(void) {{}}\n" for name in from_go))
    # With such a list, the linker no longer exports every function.
    (tmp_path / "go.def").write_text("\n".join(["EXPORTS", *from_go]))
    sources = [*package["CFiles"], tmp_path / "go.c", tmp_path / "go.def"]
    run(MINGW, "-shared", "-Wall", "-Werror", "-I.", f"-I{tmp_path}", *sources, "-o", tmp_path / "libndslab.dll")
    dll.check((tmp_path / "libndslab.dll").read_bytes())
