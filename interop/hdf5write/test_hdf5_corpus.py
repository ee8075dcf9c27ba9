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
from write_oracle import Snapshot, attempt, differences, dump, h5dumps

import ndslab

FIXTURES = Path(__file__).parents[2] / "internal/format/hdf5/testdata/read"
# Every file takes minutes. Set NDSLAB_LONG for that; otherwise one in eight is taken, and these fixtures.
STEP = 1 if os.environ.get("NDSLAB_LONG") else 8


def sources(corpus, scratch):
    """Pairs of a file and a name for its copy. Both lie in a copy of its folder, among the files that it links to."""
    files = sorted((corpus / "hdf5").glob("*/*"))[::STEP]
    for path in files + [FIXTURES / f"{name}.h5" for name in ("old", "new", "v2", "types")]:
        folder = scratch / path.parent.name
        if not folder.exists():
            shutil.copytree(path.parent, folder, copy_function=shutil.copyfile)
        yield folder / path.name, folder / "the copy.h5"
        (folder / "the copy.h5").unlink(missing_ok=True)


def is_readable(path):
    """Whether ndslab reads all of a file, but for chunks under filters that it lacks."""
    return all("is not built in" in damage.reason for damage in ndslab.verify(path))


def expected_in_copy(facts, copy):
    """Virtual and external data become ordinary, and a copy may be readable where its source is not."""
    blind = {where for (where, aspect), value in facts.items() if (aspect, value) == ("cells", "unreadable")}
    for key, value in facts.items():
        if value in ("elsewhere", "unreadable") or key[1] == "chunks" and key not in copy and key[0] in blind:
            facts[key] = copy.get(key)
    return facts


def dumps_as_well(tool, source, copy, facts):
    """Whether h5dump reads the copy, if it reads the source. It prints slowly, so large cells are left to h5py."""
    cells = sum(math.prod(value[0] or ()) for (_, aspect), value in facts.items() if aspect == "shape")
    args = ["-A"] if cells > 200_000 else []
    return dump(tool, copy, *args).returncode == 0 or dump(tool, source, *args).returncode != 0


def test_copy(corpus, tmp_path):
    counts, faults, tools = collections.Counter(), {}, h5dumps()
    for source, copy in sources(corpus, tmp_path):
        name = str(source.relative_to(tmp_path))
        try:
            ndslab.copy(source, copy)
        except ndslab.Error as error:
            counts["refused"] += 1
            faults[name] = str(error)
            continue
        before, after = Snapshot(source), Snapshot(copy)
        found = differences(expected_in_copy(before, after), after) | after.miscounted()
        for tool in tools:
            if not dumps_as_well(tool, source, copy, after):
                found[tool] = "fails"
        if is_netcdf(source) and (variables := attempt(lambda source=source: read_netcdf(source))) != "unreadable":
            counts["netCDF"] += 1
            if variables != read_netcdf(copy):
                found["netCDF"] = "differs"
        counts["copied"] += 1
        counts["datasets"] += sum(aspect == "cells" for _, aspect in after)
        if found:
            faults[name] = dict(list(found.items())[:3])
    print(dict(counts))
    for k, v in faults.items():
        print("FAULT", k, v)
    assert not faults


def is_netcdf(path):
    with h5py.File(path) as f:
        return path.suffix in (".nc", ".nc4") or "_NCProperties" in f.attrs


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


def change(path, facts):
    """Adds, replaces and edits. Gives the paths that changed, with a check for each."""
    kinds = collections.defaultdict(list)
    for (where, aspect), value in facts.items():
        if aspect == "kind":
            kinds[value].append(where)
    groups, datasets = kinds["Group"], kinds["Dataset"]
    changed = {}
    with ndslab.transaction(path, overwrite=True) as t:
        for group in {groups[0], groups[len(groups) // 2], groups[-1]}:
            t.save(f"{group}/added/x", np.arange(5), attrs={"units": "m"})
            t.set_attrs(group, {"added": "text"})
            changed |= {(group, b"@added"): None, (group, "link order"): None, (group, "attribute order"): None}
        if datasets:
            t.save(datasets[0], [4.0, 5, 6])
        if len(datasets) > 1:
            t.set_attrs(datasets[-1], {f"added {i}": np.arange(i * 1000) for i in range(10)})
    with h5py.File(path) as f:
        assert f[groups[-1].encode(errors="surrogateescape")]["added/x"][...].tolist() == [*range(5)]
        assert f.attrs["added"] == "text"
        assert not datasets or f[datasets[0].encode(errors="surrogateescape")][...].tolist() == [4, 5, 6]
    return datasets[:1], datasets[1:]


def rewrite_cells(path, datasets, facts):
    """Writes the first row of each dataset over itself, which takes every path of an edit. Gives how many."""
    count = 0
    with ndslab.open(path) as mine:
        for where in datasets[:: 1 + len(datasets) // 30]:
            if facts[where, "storage"] == "elsewhere" or facts[where, "cells"] == "unreadable":
                continue
            array = mine[where]
            index = np.s_[:1,] * min(len(array.shape), 2) or ()
            try:
                cells = array[index]
            except ndslab.Error:
                continue
            with ndslab.edit(f"{path}{where}") as w:
                w[index] = cells
            count += 1
    return count


def test_change(corpus, tmp_path):
    counts, faults, tools = collections.Counter(), {}, h5dumps()
    for source, copy in sources(corpus, tmp_path):
        name = str(source.relative_to(tmp_path))
        shutil.copyfile(source, copy)
        before = Snapshot(copy)
        try:
            replaced, others = change(copy, before)
            counts["edited"] += rewrite_cells(copy, others, before)
        except Exception as error:
            counts["refused"] += 1
            faults[name] = repr(error)
            continue
        after = Snapshot(copy)
        found = {
            (where, aspect): text
            for (where, aspect), text in differences(before, after).items()
            if where not in replaced and "added" not in f"{where}{aspect}" and "order" not in str(aspect)
        }
        for key, order in before.items():
            if (
                key[1] in ("link order", "attribute order")
                and key[0] not in replaced
                and after[key][: len(order)] != order
            ):
                found[key] = "reordered"
        found |= {where: pair for where, pair in after.miscounted().items() if where not in before.miscounted()}
        for tool in tools:
            if not dumps_as_well(tool, source, copy, after):
                found[tool] = "fails"
        counts["changed"] += 1
        if found:
            faults[name] = dict(list(found.items())[:3])
    print(dict(counts))
    for k, v in faults.items():
        print("FAULT", k, v)
    assert not faults
