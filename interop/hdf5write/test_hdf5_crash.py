"""The files that a simulated power cut leaves at each step of a change, as libhdf5 reads them."""

import collections
import os
import subprocess
from pathlib import Path

import h5py
from write_oracle import attempt

import ndslab

OBJECTS = ["contiguous", "scalar", "compact", "early", "single", "fixed", "rows", "both", "holes", "many", "sub/a/x"]


def states(path):
    def state(name):
        if name not in f:
            return None
        item = f[name]
        return list(item.attrs), list(item) if isinstance(item, h5py.Group) else item[...].tolist()

    with h5py.File(path) as f:
        return [attempt(lambda name=name: state(name)) for name in OBJECTS]


def test_each_object_is_old_or_new(tmp_path):
    export = ["go", "test", "-count=1", "-run=TestExportCrashes", "./internal/format/hdf5"]
    subprocess.run(export, cwd=Path(__file__).parents[2], env=os.environ | {"NDSLAB_CRASHES": tmp_path}, check=True)
    counts = collections.Counter()
    for name in ("old", "new"):
        allowed = list(zip(states(tmp_path / f"{name}.before"), states(tmp_path / f"{name}.after"), strict=True))
        assert all(old != new and "unreadable" not in (old, new) for old, new in allowed)
        for path in tmp_path.glob(f"{name}-*.h5"):
            found = attempt(lambda path=path: states(path))
            if "unreadable" in found:  # a torn switch, which its undo record repairs
                assert b"ndtail" in path.read_bytes()[-2000:]
                ndslab.set_attrs(path, {})
                found = states(path)
                counts["repaired"] += 1
            assert all(state in pair for state, pair in zip(found, allowed, strict=True)), path
            counts["states"] += 1
    print(dict(counts))
    assert counts["states"] > 100
    assert counts["repaired"] > 0
