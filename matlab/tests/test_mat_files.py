"""Variables of v7.3 files as Python gets them, from the decoder that the MEX functions use."""

import h5py
import numpy as np
import pytest

import ndslab


@pytest.fixture
def load(corpus):
    return lambda name: ndslab.open(corpus / "hdf5" / name, decode=True)


def test_known_values(load):
    assert (load("matlab/array.mat/a2x2").tolist(), load("matlab/array.mat/empty").shape) == ([[1, 3], [4, 2]], (0, 0))
    assert load("matlab/char_unicode.mat/e").tolist() == ["AB", "😀"]
    assert (load("matlab/string.mat/simple_string"), load("matlab/string.mat/empty_string")) == (
        "the quick brown fox",
        "",
    )
    assert load("matlab/logical.mat/logical").dtype == bool
    assert load("matlab/cell.mat/cell")[0, 3].tolist() == [["string1", "string2"]]
    assert list(load("matlab/struct.mat/s")) == ["a", "b", "c"]
    assert [one["a"].item() for one in load("matlab/struct.mat/s2")[0]] == [1, 2]
    assert load("matlab/sparse.mat/sparse_complex").toarray().tolist() == [
        [0, 6 + 6j, 0],
        [8 + 8j, 0, 1 + 1j],
        [0, 0, 9 + 9j],
    ]
    assert load("matio/test_basic_v73.mat/struct_no_fields") == {}
    assert load("matlab/array.mat")["string"] == "string"


def test_every_variable_is_decoded_or_refused_by_class(corpus, load):
    decoded = refused = 0
    for path in sorted((corpus / "hdf5").glob("mat*/*.mat")):
        with h5py.File(path) as f:
            for name, stored in ((name, f[name]) for name in f if name[0] != "#"):
                try:
                    value = load(path / name)
                except ndslab.Error as error:
                    assert "MATLAB object of class" in str(error)
                    refused += 1
                    continue
                assert "MATLAB_object_decode" not in stored.attrs
                decoded += 1
                if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size:
                    np.testing.assert_array_equal(value, stored[...].T)
    assert decoded > 90 and refused > 50


def variable(group, name, data, kind, **marks):
    made = group.create_group(name) if data is None else group.create_dataset(name, data=data)
    made.attrs.update({f"MATLAB_{key}": value for key, value in {"class": np.bytes_(kind), **marks}.items()})
    return made


def test_malformed_variables_are_refused(tmp_path):
    with h5py.File(tmp_path / "bad.mat", "w") as f:
        loop = variable(f, "loop", np.array([[f.ref]], h5py.ref_dtype), "cell")
        loop[0, 0] = loop.ref
        variable(f, "full", np.uint64([3, 3]), "double", empty=1)
        variable(f, "rows", None, "double", sparse=2).update(jc=[0, 1], ir=[2], data=[1.0])
        last = variable(f, "bomb0", [[1.0]], "double")
        for i in range(1, 40):
            last = variable(f, f"bomb{i}", np.array([[last.ref, last.ref]], h5py.ref_dtype), "cell")
    for name, words in {
        "loop": "holds itself",
        "full": "is empty",
        "rows": "out of range",
        "bomb39": "more than",
    }.items():
        with pytest.raises(ndslab.Error, match=words):
            ndslab.open(tmp_path / "bad.mat" / name, decode=True)
