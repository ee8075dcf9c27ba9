"""Runs the `python` and `sh` blocks of a page, with this Python and the command on PATH.

Usage: python run_page.py PAGE, in a folder that the examples may write to.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def run_page(page, folder, env=None):
    # One Python program, so that its names last from block to block, which calls the shell for the others.
    program = "\n".join(
        code
        if language == "python"
        else f"__import__('subprocess').run(['bash', '-eo', 'pipefail', '-c', {code!r}], check=True)"
        for language, code in blocks(page)
    )
    (folder / "examples").symlink_to(ROOT / "examples")
    subprocess.run([sys.executable, "-c", program], cwd=folder, env=env, check=True)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]), Path.cwd())
