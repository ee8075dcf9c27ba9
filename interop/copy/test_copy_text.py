"""Records of text, which Zarr holds only at a fixed length."""

import anndata
import h5py
import numpy as np
import pytest
import zarr

import ndslab

pytestmark = pytest.mark.filterwarnings("ignore")
TEXT = h5py.string_dtype()


@pytest.mark.parametrize("version", ["2", "3"])
def test_ranked_genes_are_as_anndata_writes_them(tmp_path, version):
    names = np.array([("CD4", 1.5, "LYZ"), ("MS4A1", 2.5, "")], [("0", "O"), ("score", "f4"), ("1", "O")])
    data = anndata.AnnData(np.ones((2, 2)), uns={"names": names})
    data.write_h5ad(tmp_path / "a.h5ad")
    data.write_zarr(tmp_path / "want.zarr")
    ndslab.copy(tmp_path / "a.h5ad", tmp_path / "a.zarr", settings={"version": version})
    got, want = (zarr.open_array(tmp_path / name / "uns/names")[...] for name in ("a.zarr", "want.zarr"))
    np.testing.assert_array_equal(got, want, strict=True)
    assert anndata.read_zarr(tmp_path / "a.zarr").uns["names"].tolist() == names.tolist()
    assert ndslab.diff(tmp_path / "a.h5ad", tmp_path / "a.zarr") == []


def test_a_copy_back_restores_the_type(tmp_path):
    kind = np.dtype([("word", TEXT), ("in", [("ascii", h5py.string_dtype("ascii")), ("n", "i2")]), ("blank", TEXT)])
    cells = np.array([("é" * i, ("x" * (i % 3), i), "") for i in range(50)], kind)
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", data=cells, chunks=(7,))
        f.create_dataset("none", (0,), kind)
    for source, copy in [("a.h5", "b.zarr"), ("b.zarr", "c.zarr"), ("c.zarr", "d.h5")]:
        ndslab.copy(tmp_path / source, tmp_path / copy)
    assert zarr.open_array(tmp_path / "c.zarr/x")[...]["word"].tolist() == cells["word"].tolist()
    with h5py.File(tmp_path / "a.h5") as a, h5py.File(tmp_path / "d.h5") as d:
        assert d["x"][...].tolist() == a["x"][...].tolist()
        assert (d["x"].id.get_type(), list(d["x"].attrs), d["none"].dtype) == (a["x"].id.get_type(), [], kind)


def test_text_that_is_not_unicode_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["x"] = np.array([(b"\xff", 1)], [("word", h5py.string_dtype("ascii")), ("n", "i2")])
    with pytest.raises(ndslab.Error, match="/x"):
        ndslab.copy(tmp_path / "a.h5", tmp_path / "b.zarr")
    assert not (tmp_path / "b.zarr").exists()
