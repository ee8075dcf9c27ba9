"""Dimension scales in plain HDF5, judged by libhdf5."""

import h5py
import numpy as np
import pytest

import ndslab


def scales(dataset):
    return [[scale.name for scale in axis.values()] for axis in dataset.dims]


def test_both_programs_attach_in_turn(tmp_path):
    path = tmp_path / "a.h5"
    with ndslab.transaction(path) as t:
        for name, shape in {"a": (2, 3), "b": (2,), "c": (2,), "g/t": (2,), "u": (2,), "x": (3,)}.items():
            t.save(name, np.ones(shape))
        t.attach_scale("a", 0, "g/t")
        t.attach_scale("a", 1, "x")
        t.attach_scale("a", 1, "x")
        t.move("x", "y")
    with h5py.File(path, "r+") as f:
        assert scales(f["a"]) == [["/g/t"], ["/y"]] and f["a"].dims[0].keys() == ["t"]
        f["b"].dims[0].attach_scale(f["g/t"])
    with ndslab.transaction(path) as t:
        t.attach_scale("c", 0, "g/t")
        t.attach_scale("a", 0, "u")
    with h5py.File(path, "r+") as f:
        assert scales(f["a"]) == [["/g/t", "/u"], ["/y"]]
        for name in "abc":
            assert h5py.h5ds.is_attached(f[name].id, f["g/t"].id, 0)
            f[name].dims[0].detach_scale(f["g/t"])
        assert "REFERENCE_LIST" not in f["g/t"].attrs


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("a.h5", ("a", 1, "t"), "has 3 cells"),
        ("a.h5", ("a", 2, "t"), "no axis 2"),
        ("a.h5", ("t", 0, "t"), "to a scale"),
        ("a.h5", ("a", 0, "/"), "not a dense array"),
        ("a.zarr", ("a", 0, "t"), "no dimension scales"),
        ("a.nc", ("a", 0, "t"), "netCDF"),
    ],
)
def test_refusals(tmp_path, name, arguments, message):
    with ndslab.transaction(tmp_path / name) as t:
        t.save("a", np.ones((2, 3)))
        t.save("t", np.ones(2))
        t.flush()
        with pytest.raises(ndslab.Error, match=message):
            t.attach_scale(*arguments)


def test_a_replaced_scale_is_attached_again(tmp_path):
    path = tmp_path / "a.h5"
    for values in [1, 2], [3, 4]:
        with ndslab.transaction(path) as t:
            if values == [1, 2]:
                t.save("a", np.ones(2))
            t.save("x", values, overwrite=True)
            t.attach_scale("a", 0, "x")
    with h5py.File(path) as f:
        assert scales(f["a"]) == [["/x"]] and f["a"].dims[0]["x"][...].tolist() == [3, 4]
        assert h5py.h5ds.is_attached(f["a"].id, f["x"].id, 0)
