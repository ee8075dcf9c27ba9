"""TileDB arrays of kinds that public archives hold: WebP images, frames on a full domain, and dimension labels."""

import itertools

import dask.array
import numpy as np
import pandas as pd
import pytest
import tiledb

import ndslab
import ndslab.dask


def picture(height, width, channels):
    rng = np.random.default_rng(0)
    y, x, c = np.ogrid[:height, :width, :channels]
    smooth = 128 + 140 * np.sin(y / (3 + c) + x / (7 - c)) + rng.normal(size=(height, width, channels)) * (x % 40)
    return smooth.clip(0, 255).astype("u1").reshape(height, -1)


@pytest.mark.parametrize("layout", ["RGB", "BGR", "RGBA", "BGRA"])
def test_webp(tmp_path, layout):
    channels, kind = len(layout), getattr(tiledb.libtiledb.WebpInputFormat, f"WEBP_{layout}")
    for i, (tile, quality) in enumerate(itertools.product([(1, 1), (2, 7), (33, 18), (160, 171)], [None, 10.0, 90.0])):
        path, cells = str(tmp_path / f"{i}.tdb"), picture(2 * tile[0], tile[1] + 1, channels)
        extents = tile[0], tile[1] * channels
        dims = [tiledb.Dim(n, (0, cells.shape[a] - 1), extents[a], dtype="u4") for a, n in enumerate("yx")]
        webp = tiledb.WebpFilter(input_format=kind, quality=quality or 0.0, lossless=quality is None)
        tiledb.Array.create(path, tiledb.ArraySchema(tiledb.Domain(*dims), [tiledb.Attr("a", "u1", filters=[webp])]))
        with tiledb.open(path, "w") as array:
            array[:] = cells
        with tiledb.open(path) as array:
            want = array[:]["a"]
        assert np.array_equal(ndslab.open(path)[...], want), (tile, quality)
    ndslab.copy(path, tmp_path / "copy.tdb")
    with tiledb.open(str(tmp_path / "copy.tdb")) as array:
        assert np.array_equal(array[:]["a"], want)
    with pytest.raises(ndslab.Error, match="WebP"), ndslab.edit(path) as w:
        w[0, 0] = 1


@pytest.mark.parametrize("start", [0, 12_345])
def test_a_frame_on_a_full_domain(tmp_path, start):
    path, frame = str(tmp_path / "a.tdb"), pd.DataFrame({"v": [1.0, 2, 3]})
    tiledb.from_pandas(path, frame, full_domain=True, row_start_idx=start)
    assert ndslab.open(path)[start:].tolist() == [1, 2, 3]
    with ndslab.edit(path) as w:
        w[start] = 0
        w.append([4.0])
    ndslab.copy(path, tmp_path / "b.tdb")
    ndslab.copy(path, tmp_path / "b.zarr")
    assert ndslab.diff(path, tmp_path / "b.zarr") == []
    for uri in path, str(tmp_path / "b.tdb"):
        with tiledb.open(uri) as array:
            assert array.df[start : start + 3]["v"].to_dict() == dict(enumerate([0, 2, 3, 4], start))
            assert array.nonempty_domain()[0][1] == start + 3
            assert array.dim(0).domain[0] == -(2**63)


def test_a_full_domain_is_written_in_parts(tmp_path):
    path = str(tmp_path / "a.tdb")
    tiledb.from_pandas(path, pd.DataFrame({"v": np.zeros(12)}), full_domain=True, tile=7)
    ndslab.dask.store(dask.array.arange(1.0, 9, chunks=3), path, region=np.s_[2:10])
    with tiledb.open(path) as array:
        assert array.df[:]["v"].to_dict() == dict(enumerate([0, 0, *range(1, 9), 0, 0]))


def test_a_current_domain_within_a_full_one(tmp_path):
    path, domain = str(tmp_path / "a.tdb"), tiledb.Domain(tiledb.Dim("x", (-(2**63), 2**63 - 101), 100, dtype="i8"))
    schema, box = (
        tiledb.ArraySchema(domain, [tiledb.Attr("a", "i8", fill=-1)]),
        tiledb.NDRectangle(tiledb.default_ctx(), domain),
    )
    box.set_range(0, 0, 3)
    current = tiledb.CurrentDomain(tiledb.default_ctx())
    current.set_ndrectangle(box)
    schema.set_current_domain(current)
    tiledb.Array.create(path, schema)
    with tiledb.open(path, "w") as array:
        array[1:3] = np.array([5, 6])
    with ndslab.edit(path) as w:
        w.append([7])
    assert ndslab.open(path)[...].tolist() == [-1, 5, 6, -1, 7]
    with tiledb.open(path) as array:
        assert array[0:5]["a"].tolist() == [-1, 5, 6, -1, 7]


def labelled(path):
    dim = tiledb.Dim("x", (0, 2), 3, dtype="u8")
    labels = {0: {"l": dim.create_label_schema("increasing", np.float64)}}
    tiledb.Array.create(path, tiledb.ArraySchema(tiledb.Domain(dim), [tiledb.Attr("a", "i8")], dim_labels=labels))
    with tiledb.open(path, "w") as array:
        array[:] = {"a": np.arange(3), "l": np.array([0.5, 1, 2])}
    return path


@pytest.mark.parametrize("via", ["b.tdb", "b.zarr", "b.h5/x"])
def test_dimension_labels_are_copied(tmp_path, via):
    path = labelled(str(tmp_path / "a.tdb"))
    ndslab.copy(path, tmp_path / via)
    ndslab.copy(tmp_path / via, tmp_path / "c.tdb", chunks=(2,))
    assert ndslab.diff(path, tmp_path / via) == ndslab.diff(path, tmp_path / "c.tdb") == []
    with tiledb.open(str(tmp_path / "c.tdb")) as array:
        found = array.label_index(["l"])[0.75:2.0]
        assert (found["a"].tolist(), found["l"].tolist()) == ([1, 2], [1, 2])
    with tiledb.open(str(tmp_path / "c.tdb"), "w") as array:
        array[:] = {"a": np.arange(3), "l": np.array([3.0, 4, 5])}
    assert ndslab.open(tmp_path / "c.tdb/__labels/l0")[:].tolist() == [3, 4, 5]


def test_dimension_labels_are_left_out_or_refused(tmp_path):
    path = labelled(str(tmp_path / "a.tdb"))
    for name, options in {"slice": {"index": np.s_[0:3]}, "without": {"exclude": ["__labels"]}}.items():
        ndslab.copy(path, tmp_path / f"{name}.tdb", **options)
        with tiledb.open(str(tmp_path / f"{name}.tdb")) as array:
            assert array[:]["a"].tolist() == [0, 1, 2]
            assert not array.schema.has_dim_label("l")
    with pytest.raises(ndslab.Error, match="dimension labels are for another domain"):
        ndslab.copy(path, tmp_path / "moved.tdb", origin=(5,))
    with pytest.raises(ndslab.Error, match="since the array has dimension labels"), ndslab.edit(path) as w:
        w.resize((5,))
    with ndslab.edit(tmp_path / "without.tdb") as w:
        w.resize((5,))
    with pytest.raises(ndslab.Error, match='dimension labels, such as "l"'):
        ndslab.concat([path, labelled(str(tmp_path / "b.tdb"))], along=0)
