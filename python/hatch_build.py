"""Puts the C library, its headers and the command into the wheel.

The wheel is for this machine, unless $NDSLAB_WHEEL is a tag of `native.PORTABLE`.
"""

from __future__ import annotations

import os
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


def host_tag() -> str:
    """The library may need a system as new as this one. A plain `linux` tag would not say so."""
    tags = list(platform_tags())
    return next((tag for tag in tags if not tag.startswith("linux_")), tags[0])


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        native = runpy.run_path(str(Path(self.root, "python", "native.py")))
        tag = os.environ.get("NDSLAB_WHEEL")
        target = native["PORTABLE"].get(tag) if tag else native["HOST"]
        if target is None:
            raise SystemExit(f"NDSLAB_WHEEL is {tag!r}, which is none of {', '.join(native['PORTABLE'])}")
        self._scratch = tempfile.TemporaryDirectory()
        package, command = Path(self._scratch.name, "package"), Path(self._scratch.name, target.command)
        if version == "editable":
            native["build_library"](target=target)
        else:
            native["build_library"](package, target)
            build_data["force_include"][str(package)] = "ndslab"
        native["build_command"](command, target)
        build_data["shared_scripts"][str(command)] = command.name
        # ctypes loads the library, so one wheel serves every version of Python.
        build_data["tag"] = f"py3-none-{tag or host_tag()}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
