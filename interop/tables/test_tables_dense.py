"""Dense tables and matrices that the peers wrote, and tables that come in several files or with decimals."""

import multiprocessing
import pickle
from decimal import Decimal

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import tiledb
import zarr

import ndslab

N = 5000


def records():
    rng = np.random.default_rng(0)
    cells = np.zeros(N, [("id", ">i4"), ("mass", "f8"), ("name", "S5"), ("half", "f2")])
    cells["id"], cells["mass"], cells["half"] = np.arange(N), rng.random(N), rng.integers(9, size=N)
    cells["name"] = rng.choice([b"a", b"bcdef", b""], N)
    return cells


def write(kind, folder, cells, frame):
    if kind == "tiledb":
        tiledb.from_pandas(str(folder / "a.tdb"), frame, tile=300)
        return folder / "a.tdb"
    if kind.startswith("zarr"):
        store, uri = zarr.open_group(folder / "a.zarr", zarr_format=2), folder / "a.zarr/t"
        create = store.create_array
    else:
        store, uri = h5py.File(folder / "a.h5", "w"), folder / "a.h5/t"
        create = store.create_dataset
    if kind.endswith("records"):
        create("t", data=cells, chunks=(300,))
    else:
        for i, name in enumerate(cells.dtype.names):
            create(f"t/{name}", data=cells[name], chunks=(200 + 70 * i,))
    if isinstance(store, h5py.File):
        store.close()
    return uri


@pytest.mark.parametrize("kind", ["tiledb", "hdf5 records", "hdf5 columns", "zarr records", "zarr columns"])
def test_dense_tables(kind, tmp_path, cli):
    cells = records()
    types = {"id": "i4", "mass": "f8", "name": "U", "half": "f4"}
    frame = pd.DataFrame({name: cells[name].astype(type) for name, type in types.items()})
    uri, row = write(kind, tmp_path, cells, frame), "__tiledb_rows" if kind == "tiledb" else "row"
    cli("query", uri, "-o", tmp_path / "a.parquet")
    read = pq.read_table(tmp_path / "a.parquet").to_pandas()
    pd.testing.assert_frame_equal(read[list(frame)], frame)
    assert read[row].tolist() == list(range(N))

    work = {}
    got = ndslab.query(uri, {row: (100, 999)}, "mass > 0.5 and name == 'a'", ["id"], memory="4MiB", stats=work.update)
    assert got.read_all()["id"].to_pylist() == frame[100:1000].query("mass > 0.5 and name == 'a'")["id"].tolist()
    assert work["tiles_pruned"] > 0
    sums = ndslab.aggregate(uri, {"id": "sum"}, by="name")
    assert dict(zip(*sums.to_pydict().values(), strict=True)) == frame.groupby("name")["id"].sum().to_dict()
    assert ndslab.scan_arrow(uri).count_rows() == len(ndslab.scan_polars(uri).collect()) == N


def test_nulls_origins_and_single_columns(tmp_path):
    frame = pd.DataFrame(
        {"n": pd.array([1, None, 3], "Int32"), "t": pd.to_datetime(["2024-01-01", None, "2024-01-03"])}
    )
    tiledb.from_pandas(str(tmp_path / "a"), frame)
    got = ndslab.query(tmp_path / "a", where="n == None").read_all()
    assert got.to_pylist() == [{"__tiledb_rows": 1, "n": None, "t": None}]
    domain = tiledb.Domain(tiledb.Dim("k", (-2, 1), 2, dtype="i4"))
    tiledb.Array.create(str(tmp_path / "b"), tiledb.ArraySchema(domain, [tiledb.Attr("v", "i8")]))
    with tiledb.open(str(tmp_path / "b"), "w") as array:
        array[:] = np.arange(4)
    assert ndslab.query(tmp_path / "b", {"k": (-1, 0)}).read_all().to_pydict() == {"k": [-1, 0], "v": [1, 2]}


def test_columns_of_other_kinds(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["t/row"], f["t/place"], f["t/z"] = [7, 8], np.arange(6.0).reshape(2, 3), [1j, 2j]
        f.create_dataset("t/chrom", data=[9, -4], dtype=h5py.enum_dtype({"chr1": -4, "chr2": 9}, "i1"))
        f.create_dataset("t/note", data=["é", ""], dtype=h5py.string_dtype())
        f["uneven/a"], f["uneven/b"], f["square"], f["empty/a"] = [1], [1, 2], np.eye(2), np.zeros(0)
    got = ndslab.query(tmp_path / "a.h5/t", where="chrom == 'chr1'", columns=["row_", "row", "place", "chrom", "note"])
    assert got.read_all().to_pylist() == [{"row_": 1, "row": 8, "place": [3, 4, 5], "chrom": "chr1", "note": ""}]
    assert ndslab.aggregate(tmp_path / "a.h5/empty", {"a": ["count", "sum"]}).to_pylist() == [
        {"a_count": 0, "a_sum": None}
    ]
    for path, message in {"t": '"z".*complex', "uneven": '"b" has shape', "square": "2 axes", "": "is a group"}.items():
        with pytest.raises(ndslab.Error, match=message):
            ndslab.query(tmp_path / "a.h5" / path).read_all()


def test_aggregates_go_by_the_values_meant(tmp_path):
    frame = pd.DataFrame({"packed": [1.5, np.nan, 4.0], "plain": [np.nan, 2.0, 3.0]})
    packing = {"packed": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -9}}
    frame.to_xarray().to_netcdf(tmp_path / "a.nc", encoding=packing)
    got = ndslab.aggregate(tmp_path / "a.nc", {"packed": ["sum", "null_count"], "plain": "mean"})
    assert got.to_pylist() == [{"packed_sum": 5.5, "packed_null_count": 1, "plain_mean": 2.5}]
    assert ndslab.query(tmp_path / "a.nc").read_all()["packed"].to_pylist() == [3, -9, 8]


def test_integers_with_a_fill_value_stay_exact(tmp_path):
    big = 2**60
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f["t/id"], f["t/byte"] = [big + 1, -1, big + 2], np.array([-2, -1, 3], "i1")
        f["t/id"].attrs["_FillValue"] = -1
        f["t/byte"].attrs.update(_FillValue=np.int8(-1), _Unsigned="true")
    got = ndslab.aggregate(tmp_path / "a.h5/t", {"byte": "sum"}, by="id")
    assert got.to_pydict() == {"id": [None, big + 1, big + 2], "byte_sum": [None, 254, 3]}
    got = ndslab.aggregate(tmp_path / "a.h5/t", {"id": ["count", "sum"]}, where=f"id != {big + 1}")
    assert got.to_pylist() == [{"id_count": 1, "id_sum": big + 2}]


def test_cells_that_were_never_written_are_no_rows(tmp_path):
    uri, domain = str(tmp_path / "a"), tiledb.Domain(tiledb.Dim("k", (-5, 94), 10, dtype="i4"))
    tiledb.Array.create(uri, tiledb.ArraySchema(domain, [tiledb.Attr("v", "i4")]))
    assert len(ndslab.query(uri).read_all()) == 0
    with tiledb.open(uri, "w") as array:
        array[2:5] = np.array([1, 2, 3], "i4")
    with tiledb.open(uri) as array:
        assert ndslab.query(uri).read_all().to_pydict() == array.df[:].to_dict("list")
    assert ndslab.aggregate(uri, {"v": "sum"})["v_sum"].to_pylist() == [6]


@pytest.mark.parametrize("start", [0, 12345])
def test_a_frame_with_room_to_append(start, tmp_path):
    uri, frame = str(tmp_path / "a"), pd.DataFrame({"v": np.arange(30)})
    tiledb.from_pandas(uri, frame[:20], full_domain=True, row_start_idx=start, tile=7)
    tiledb.from_pandas(uri, frame[20:25], mode="append", row_start_idx=start + 20)
    with ndslab.edit(uri) as writer:
        writer.append(np.arange(25, 30))
    ndslab.consolidate(uri)
    ndslab.copy(uri, tmp_path / "copy.tdb")
    rows = list(range(start, start + 30))
    assert ndslab.query(uri).read_all().to_pydict() == {"__tiledb_rows": rows, "v": list(range(30))}
    assert ndslab.open(uri).origin == (0,)
    for path in uri, str(tmp_path / "copy.tdb"):
        with tiledb.open(path) as array:
            assert array.multi_index[rows[0] : rows[-1]]["v"].tolist() == list(range(30))


def row_sum(matrix, results):
    results.put(float(matrix[[3, 1]].sum()))


@pytest.mark.parametrize("kind", ["gzip", "plain", "zarr", "tiledb"])
def test_matrix_rows(kind, tmp_path):
    rng = np.random.default_rng(1)
    x = scipy.sparse.csr_matrix(rng.random((300, 200), "f4") * (rng.random((300, 200)) < rng.random((300, 1)) - 0.2))
    if kind == "tiledb":
        uri, cells = str(tmp_path / "x"), x.tocoo()
        dims = [tiledb.Dim(f"soma_dim_{d}", (0, n - 1), 32, dtype="i8") for d, n in enumerate(x.shape)]
        tiledb.Array.create(
            uri, tiledb.ArraySchema(tiledb.Domain(dims), [tiledb.Attr("soma_data", "f4")], sparse=True, capacity=500)
        )
        with tiledb.open(uri, "w") as array:
            array[cells.row, cells.col] = cells.data
    elif kind == "zarr":
        anndata.AnnData(x).write_zarr(tmp_path / "a.zarr")
        uri = tmp_path / "a.zarr/X"
    else:
        anndata.AnnData(x).write_h5ad(tmp_path / "a.h5ad", compression="gzip" if kind == "gzip" else None)
        uri = tmp_path / "a.h5ad/X"
    matrix = pickle.loads(pickle.dumps(ndslab.matrix(uri)))
    assert (matrix.shape, matrix.dtype) == (x.shape, x.dtype)
    for rows in (rng.integers(-300, 300, 256), [], 7, slice(None), slice(9, 2, -3), rng.random(300) < 0.1):
        got = matrix[rows]
        got.check_format()
        np.testing.assert_array_equal(got.toarray(), x[rows].toarray(), strict=True)
    for rows in [300], True, None:
        with pytest.raises(IndexError):
            matrix[rows]
    assert matrix[...].shape == x.shape
    if kind == "gzip":
        fork = multiprocessing.get_context("fork")
        results = fork.Queue()
        child = fork.Process(target=row_sum, args=(matrix, results))
        child.start()
        assert results.get(timeout=60) == pytest.approx(x[[3, 1]].sum())
        child.join()


def test_what_is_no_matrix(tmp_path):
    x = scipy.sparse.eye(3, format="csr")
    anndata.AnnData(x, layers={"c": x.tocsc(), "p": x}).write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as f:
        f["X/indices"][1] = 3
        f["layers/p/indptr"][1] = 9
    for path, message in {
        "X": "outside its 3 columns",
        "layers/c": "csc_matrix",
        "layers/p": "indptr",
        "obs": "dataframe",
    }.items():
        with pytest.raises(ndslab.Error, match=message):
            ndslab.matrix(tmp_path / "a.h5ad" / path)[:]


def test_a_folder_of_parquet_files(tmp_path, cli):
    folder = tmp_path / "parts"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for i in range(12):
        pq.write_table(
            pa.table({"x": [i], "v": pa.array([i if i < 11 else None], pa.int8())}), folder / f"part.{i}.parquet"
        )
    cli("ingest", folder, tmp_path / "a.tdb")
    with tiledb.open(str(tmp_path / "a.tdb")) as array:
        assert array[:]["x"].tolist() == list(range(12))
    pq.write_table(pa.table({"x": [0.5], "v": [1]}), folder / "z.parquet")
    assert "z.parquet: its columns are" in cli("ingest", folder, tmp_path / "b.tdb", status=2).stderr
    (folder / "year=2024").mkdir()
    assert "year=2024" in cli("ingest", folder, tmp_path / "b.tdb", status=2).stderr
    assert not (tmp_path / "b.tdb").exists()


def test_decimals_need_a_stated_type(tmp_path):
    def ingest(values, type):
        table = pa.table({"d": pa.array([v and Decimal(v) for v in values], pa.decimal128(30, 2))})
        ndslab.ingest(
            table, tmp_path / "a.tdb", schema={"attrs": [{"name": "d", "type": type, "nullable": True}]}, overwrite=True
        )
        return ndslab.query(tmp_path / "a.tdb").read_all()["d"].to_pylist()

    assert ingest(["0.10", None, "-12.34"], "float64") == [0.1, None, -12.34]
    assert ingest(["0.10", "-12"], "str") == ["0.10", "-12.00"]
    assert ingest(["9007199254740993", None], "int64") == [2**53 + 1, None]
    for values, type, message in [(["9007199254740993.50"], "int64", "not a value"), (["1"], None, "state its type")]:
        with pytest.raises(ndslab.Error, match=message):
            ingest(values, type)
