"""What people who come from h5py try first."""

import h5py
import numpy as np
import pytest

import ndslab


@pytest.fixture
def path(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["a/b/c"], f["a/d"], f["e"] = 1, [1, 2], np.ones(2, [("r", "f4"), ("g", "f4")])
        f["a/b/loop"], f["twin"], f["soft"] = f["a"], f["a/d"], h5py.SoftLink("/nowhere")
    return tmp_path / "a.h5"


@pytest.mark.parametrize("start", ["/", "a"])
def test_walk_visits_what_h5py_does(path, start):
    want = {}
    with h5py.File(path) as f:
        f[start].visititems(lambda name, obj: want.update({name: getattr(obj, "shape", None)}))
    assert [(name, getattr(obj, "shape", None)) for name, obj in ndslab.open(path)[start].walk()] == list(want.items())


def test_a_mode_is_explained(path):
    for where in (path, path / "a/d"):
        with pytest.raises(ndslab.Error, match="takes no mode"):
            ndslab.open(where, "r")
    with pytest.raises(FileNotFoundError, match="takes no mode"):
        ndslab.open(path.with_name("new.h5"), "w")
    assert ndslab.open(path / "e", "r")[...].tolist() == [1, 1]
