"""Times ndslab beside its peers. Results are kept beside the data, and --publish puts them in the docs."""

import argparse
import compileall
import dataclasses
import fnmatch
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODULES = (
    *("hdf5", "filters", "selections", "small", "ranks", "accelerated", "formats", "zarr_arrays", "joining"),
    *("sparse_arrays", "lookups", "tables", "remote", "general", "xarray_rows"),
)

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "python"), str(ROOT)])
sys.path.insert(0, str(ROOT / "python"))


def main() -> None:
    import native

    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="workloads to run, such as 'hdf5-*' (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each side (default: 5)")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "bench", help="where to keep the data (22 GB)")
    parser.add_argument("--no-build", action="store_true", help="use the library and the command as last built")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables and chart of docs/performance.md")
    options = parser.parse_args()
    if not options.no_build:
        native.build_library()
        native.build_command()
    compileall.compile_dir(native.PACKAGE, quiet=1)  # as pip does, and has done for the peers
    environment = dict(os.environ)  # importing netCDF4 adds its HDF5 plugins, which do not suit h5py's library
    for module in MODULES:
        importlib.import_module(f"bench.{module}")
    from . import race, report, scaling

    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    names = [name for name in race.WORKLOADS if any(fnmatch.fnmatch(name, pattern) for pattern in options.names)]
    if len(names) == 1:
        r = race.measure(names[0], work, options.rounds)
        (work / f"{r.name}.json").write_text(json.dumps(dataclasses.asdict(r)))
        notes = f"floor {r.floor:.4f} s  {r.remark}" if r.floor else r.remark
        print(f"{r.name:22} {r.ours:8.4f} s  {r.peer:20} {r.theirs:8.4f} s  {r.ratio:6.2f}x  {notes}", flush=True)
    else:
        for name in names:  # a process each, so that one's memory and threads do not weigh on the next
            again = [name, "--no-build", f"--rounds={options.rounds}", f"--work={work}"]
            subprocess.run([sys.executable, "-m", "bench", *again], env=environment, check=True)
    if options.publish:
        results = [race.Result(**json.loads((work / f"{name}.json").read_text())) for name in race.WORKLOADS]
        report.publish(ROOT / "docs" / "performance.md", results, scaling.table(work, options.rounds))


if __name__ == "__main__":
    main()
