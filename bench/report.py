"""Writes results into the performance page, between its markers, and draws the chart."""

import os
import re
import statistics
import subprocess
from importlib.metadata import version
from pathlib import Path

import h5py
import matplotlib.figure
import tiledb

from .race import WORKLOADS, Result


def table(results: list[Result]) -> str:
    lines = [
        "| Name | Work | Floor, s | ndslab, s | Usual tool | Best peer | Notes |",
        "|---|---|--:|--:|---|---|---|",
    ]
    for r in results:
        floor = f"{r.floor:.3g}" if r.floor else ""
        usual = f"{r.usual_seconds / r.ours:.3g}× {r.usual}" if r.usual != r.peer else "The same"
        best = f"**{r.ratio:.3g}×** {r.peer}"
        lines.append(
            f"| {r.name} | {WORKLOADS[r.name].what} | {floor} | {r.ours:.3g} | {usual} | {best} | {r.remark} |"
        )
    usual_mean = statistics.geometric_mean(r.usual_seconds / r.ours for r in results)
    best_mean = statistics.geometric_mean(r.ratio for r in results)
    lines.append(f"| | The geometric mean of all {len(results)} | | | {usual_mean:.2f}× | **{best_mean:.2f}×** | |")
    return "\n".join(lines)


def machine() -> str:
    def output(*command: str) -> str:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[2]

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    libtiledb = ".".join(map(str, tiledb.libtiledb.version()))
    names = [
        "hdf5plugin",
        "hidefix",
        "deflate",
        "tensorstore",
        "zarr",
        "zarrs",
        "dask",
        "xarray",
        "anndata",
        "duckdb",
        "pyarrow",
        "fsspec",
    ]
    packages = ", ".join(f"{name} {version(name)}" for name in names)
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores ({processor}) with {memory:.0f} GiB, under Linux: "
        f"{output('go', 'version')}, h5py {h5py.__version__} on HDF5 {h5py.version.hdf5_version}, "
        f"h5repack {output('h5repack', '--version')}, libtiledb {libtiledb}, {packages}."
    )


def chart(results: list[Result], file: Path) -> None:
    figure = matplotlib.figure.Figure(figsize=(8, 0.17 * len(results) + 1), dpi=110, layout="constrained")
    axes = figure.subplots()
    names = [r.name for r in results]
    colours = ["#2c728e" if r.ratio >= 1 else "#c44e52" for r in results]
    axes.barh(names, [r.ratio - 1 for r in results], left=1, color=colours)
    for row, r in enumerate(results):
        axes.text(max(r.ratio, 1) * 1.04, row, f"{r.ratio:.1f}×", va="center", fontsize=8)
    axes.set(xscale="log", xlabel="the best peer's time over ndslab's", ylim=(len(results) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file)


def publish(page: Path, results: list[Result], scaling: str) -> None:
    text = page.read_text()
    for name, content in {"machine": machine(), "results": table(results), "scaling": scaling}.items():
        before, rest = text.split(f"<!-- {name} -->\n")
        text = f"{before}<!-- {name} -->\n{content}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)
    chart(results, page.with_suffix(".png"))
