"""Public files that libhdf5 wrote, copied whole and changed in place."""

import collections
import math
import os
import shutil
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from write_oracle import Snapshot, as_bytes, attempt, differences, dump, h5dumps

import ndslab

FIXTURES = Path(__file__).parents[2] / "internal/format/hdf5/testdata/read"
# All the files take minutes. Without NDSLAB_LONG, a sample is taken, with these.
STEP = 1 if os.environ.get("NDSLAB_LONG") else 20
ALWAYS = ["matlab/struct_table_datetime.mat", "hdfgroup/h5repack_layout.UD.h5", "pyfive/enum_variable.nc"]
ALWAYS += ["jhdf/test_attribute_with_creation_order.hdf5", "jhdf/utf8-fixed-length.hdf5", "hdfgroup/tall.h5"]

# Words of the error for each file that cannot be copied.
NOT_COPIED = {
    "hdfgroup/h5stat_filters.h5": "ext1.bin",  # which is not in the corpus
    "nexus-nexgen/xrc_209_master.h5": "is missing",
}
# It holds a region of the dataset that is replaced by one of another shape.
OUTDATED = ("/group_main/dset_main", b"@Comp_REGREF")


@pytest.fixture
def each_file(corpus, tmp_path):
    """Runs check(source, copy, counts), which gives its faults. Both files lie among those that the source links to."""

    def run(check, refusals):
        root, counts, faults = corpus / "hdf5", collections.Counter(), {}
        paths = {*sorted(root.glob("*/*"))[::STEP], *(root / name for name in ALWAYS)}
        for path in sorted(paths) + [FIXTURES / f"{name}.h5" for name in ("old", "new", "v2", "types")]:
            name, folder = f"{path.parent.name}/{path.name}", tmp_path / path.parent.name
            if not folder.exists():
                shutil.copytree(path.parent, folder, copy_function=shutil.copyfile)
            try:
                found = check(tmp_path / name, folder / "the copy.h5", counts)
                counts["files"] += 1
            except ndslab.Error as error:
                found = {} if name in refusals and refusals[name] in str(error) else {"refused": str(error)}
                counts["refused"] += 1
            (folder / "the copy.h5").unlink(missing_ok=True)
            if found:
                faults[name] = dict(list(found.items())[:3])
        print(dict(counts), *faults.items(), sep="\n")
        assert not faults

    return run


def failing_dumps(tools, source, copy, facts):
    """The h5dumps that read the source and not the copy. They print slowly, so large cells are left to h5py."""
    cells = sum(math.prod(value[0] or ()) for (_, aspect), value in facts.items() if aspect == "shape")
    args = ["-A"] if cells > 100_000 else []
    failed = [tool for tool in tools if dump(tool, copy, *args).returncode != 0]
    return {tool: "fails" for tool in failed if dump(tool, source, *args).returncode == 0}


def read_netcdf(path):
    def describe(group):
        group.set_auto_maskandscale(False)
        variables = [
            (name, v.dimensions, repr(v.datatype), repr(v.__dict__), repr(v[...]))
            for name, v in group.variables.items()
        ]
        dimensions = [(name, len(d), d.isunlimited()) for name, d in group.dimensions.items()]
        return repr(group.__dict__), dimensions, variables, [(name, describe(g)) for name, g in group.groups.items()]

    with netCDF4.Dataset(path) as root:
        return describe(root)


def may_differ(key, facts):
    """Data that lay elsewhere, or in a run that no file could hold, is stored anew. h5py may read only the copy."""
    value = facts.get(key)
    if key[1] == "storage":
        return value == "elsewhere" or math.prod(facts[key[0], "shape"][0] or ()) > 2**60
    return value == "unreadable" or (isinstance(key[1], bytes) and value and value[-1] == "unreadable")


def test_copy(each_file):
    tools = h5dumps()

    def check(source, copy, counts):
        ndslab.copy(source, copy)
        before, after = Snapshot(source), Snapshot(copy)
        found = {key: text for key, text in differences(before, after).items() if not may_differ(key, before)}
        counts["datasets"] += sum(aspect == "cells" for _, aspect in after)
        netcdf = source.suffix in (".nc", ".nc4") or ("/", b"@_NCProperties") in before
        if netcdf and (variables := attempt(lambda: read_netcdf(source))) != "unreadable":
            counts["netCDF"] += 1
            if variables != read_netcdf(copy):
                found["netCDF"] = "differs"
        return found | after.miscounted() | failing_dumps(tools, source, copy, after)

    each_file(check, NOT_COPIED)


def add_and_replace(path, groups, datasets):
    """Adds members, all named "added", to some objects, and replaces the first dataset."""
    with ndslab.transaction(path, overwrite=True) as t:
        for group in {groups[0], groups[len(groups) // 2], groups[-1]}:
            t.save(f"{group}/added/x", np.arange(5), attrs={"units": "m"})
            t.set_attrs(group, {"added": "text"})
        if datasets:
            t.save(datasets[0], [4.0, 5, 6])
            t.set_attrs(datasets[-1], {f"added {i}": np.arange(i * 1000) for i in range(10)})
    with h5py.File(path) as f:
        assert f[as_bytes(groups[-1])]["added/x"][...].tolist() == [*range(5)]
        assert f.attrs["added"] == "text"
        if datasets:
            assert f[as_bytes(datasets[0])][...].tolist() == [4, 5, 6]
            assert len(f[as_bytes(datasets[-1])].attrs["added 9"]) == 9000


def rewrite_cells(path, datasets, facts):
    """Writes the first cells of some datasets over themselves. Gives how many."""
    count = 0
    with ndslab.open(path) as mine:
        for where in datasets[:: 1 + len(datasets) // 30]:
            if facts[where, "storage"] == "elsewhere" or facts[where, "cells"] == "unreadable":
                continue
            index = np.s_[:1,] * min(len(mine[where].shape), 2)
            try:
                cells = mine[where][index]
            except ndslab.errors.UnsupportedError:  # a filter that h5py has as a plugin
                continue
            with ndslab.edit(f"{path}{where}") as w:
                w[index] = cells
            count += 1
    return count


def test_change(each_file):
    tools = h5dumps()

    def check(source, copy, counts):
        shutil.copyfile(source, copy)
        before = Snapshot(copy)
        if any(aspect in (b"@_NCProperties", b"@_Netcdf4Dimid", b"@_nc3_strict") for _, aspect in before):
            return {}  # it must stay netCDF, which these changes would break; interop/netcdf has its own
        groups, datasets = ([key[0] for key, v in before.items() if v == kind] for kind in ("Group", "Dataset"))
        add_and_replace(copy, groups, datasets)
        counts["edited"] += rewrite_cells(copy, datasets[1:], before)
        after = Snapshot(copy)
        for key, order in after.items():
            if key[1] in ("link order", "attribute order"):
                after[key] = [name for name in order if not name.startswith(b"added")]
        found = {
            (where, aspect): text
            for (where, aspect), text in differences(before, after).items()
            if where not in datasets[:1] and "added" not in f"{where}{aspect}" and (where, aspect) != OUTDATED
        }
        found |= {where: pair for where, pair in after.miscounted().items() if where not in before.miscounted()}
        return found | failing_dumps(tools, source, copy, after)

    each_file(check, {})
