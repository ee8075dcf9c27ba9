"""Puts the C library, its headers and the command into the wheel."""

from __future__ import annotations

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class NativeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        native = runpy.run_path(str(Path(self.root, "python", "native.py")))
        self._scratch = tempfile.TemporaryDirectory()
        package, command = Path(self._scratch.name, "package"), Path(self._scratch.name, native["COMMAND"].name)
        if version == "editable":
            native["build_library"]()
        else:
            native["build_library"](package)
            build_data["force_include"][str(package)] = "ndslab"
        native["build_command"](command)
        build_data["shared_scripts"][str(command)] = command.name
        # ctypes loads the library, so one wheel serves every version of Python.
        build_data["tag"] = f"py3-none-{next(iter(platform_tags()))}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
