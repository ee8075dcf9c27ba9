"""Runs the `python` and `sh` blocks of each page, in order, in a folder that holds only the examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, command, tmp_path):
    # One Python program, so that its names last from block to block, which calls the shell for the others.
    program = "\n".join(
        code
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-eo', 'pipefail', '-c', {code!r}], check=True)"
        for language, code in blocks(page)
    )
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
