"""Runs a Python program with h5py accelerated."""

from __future__ import annotations

import argparse
import atexit
import json
import os
import runpy
import sys

from . import accelerate, counts


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ndslab.h5py", description=__doc__, allow_abbrev=False)
    parser.add_argument("--min-bytes", type=int, metavar="N", help="leave smaller calls to h5py")
    parser.add_argument("--counts", action="store_true", help="at the end, print how many calls were taken")
    parser.add_argument("-m", dest="module", action="store_true", help="the program is a module, as for python -m")
    parser.add_argument("program", nargs=argparse.PARSER, help="the script, and its own arguments")
    args = parser.parse_args()
    name = args.program[0]
    if not args.module and not os.path.exists(name):
        parser.error(f"there is no script {name!r}")
    try:
        accelerate(args.min_bytes)
    except ValueError as error:
        parser.error(str(error))
    if args.counts:
        atexit.register(lambda: print(json.dumps(counts()), file=sys.stderr))
    sys.argv = args.program
    if args.module:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(name))
    runpy.run_path(name, run_name="__main__")


if __name__ == "__main__":
    main()
