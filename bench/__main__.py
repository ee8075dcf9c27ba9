"""Times ndslab beside its peers, and with --publish rewrites the performance page."""

import argparse
import concurrent.futures
import fnmatch
import importlib
import multiprocessing
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODULES = ("hdf5", "formats")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "python"), str(ROOT)])
sys.path.insert(0, str(ROOT / "python"))


def main() -> None:
    import native

    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="workloads to run, such as 'hdf5-*' (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each side (default: 5)")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="where to keep the data (6 GB)")
    parser.add_argument("--no-build", action="store_true", help="use the library and the command as last built")
    options = parser.parse_args()
    if not options.no_build:
        native.build_library()
        native.build_command()
    for module in MODULES:
        importlib.import_module(f"bench.{module}")
    from .race import WORKLOADS, measure

    options.work.mkdir(parents=True, exist_ok=True)
    for name in WORKLOADS:
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.names):
            r = measure(name, options.work, options.rounds)
            print(f"{name:18} {r.ours:9.4f} s  {r.peer:14} {r.theirs:9.4f} s  {r.ratio:6.2f}x  {r.remark}", flush=True)


if __name__ == "__main__":
    main()
