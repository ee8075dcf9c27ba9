"""Every public sparse array reads as in TileDB-Py, and so does a copy of it."""

import os

import numpy as np
import tiledb
from sparse_peer import context, names_of, ours, plain, unordered

import ndslab


def sparse_arrays(folder):
    for root, folders, _ in os.walk(folder):
        if tiledb.object_type(root) == "array":
            folders.clear()
            if tiledb.ArraySchema.load(root).sparse:
                yield root


def peer_cells(uri):
    """The stored values, in global order: times as counts, and labels as indexes."""
    with tiledb.open(uri, ctx=context()) as array:
        if array.nonempty_domain() is None:
            return []
        values = array.query(order="G").multi_index[:]
        nullable = [a.name for a in array.schema if a.isnullable]
        if nullable:
            table = array.query(attrs=nullable, order="G", use_arrow=True, return_arrow=True, index_col=[]).df[:]
        columns = []
        for name in names_of(array.schema):
            column = values[name]
            if array.schema.has_attr(name) and array.attr(name).enum_label:
                index = {label: i for i, label in enumerate(array.enum(array.attr(name).enum_label).values())}
                column = np.array([index[label] for label in column])
            if column.dtype.kind in "Mm":
                column = column.view("int64")
            if column.dtype.kind == "c":
                column = np.stack([column.real, column.imag], axis=1)
            column = [plain(value) for value in column.tolist()]
            if name in nullable:
                column = [
                    None if null else v for v, null in zip(column, table[name].is_null().to_pylist(), strict=True)
                ]
            columns.append(column)
        return list(zip(*columns, strict=True))


def test_every_sparse_array(corpus, tmp_path):
    arrays, cells = list(sparse_arrays(corpus / "tiledb")), 0
    assert len(arrays) >= 50
    for i, uri in enumerate(arrays):
        wanted = peer_cells(uri)
        assert ours(uri, order="global", raw=True) == wanted, uri
        table = ndslab.query(uri).read_all()
        table.validate(full=True)
        assert table.num_rows == len(wanted), uri
        assert ndslab.verify(uri) == [], uri
        copy = str(tmp_path / f"{i}.tdb")
        ndslab.copy(uri, copy)
        copied = peer_cells(copy)
        assert copied == wanted or unordered(copied) == unordered(wanted), uri
        assert ndslab.diff(uri, copy) == [], uri
        cells += len(wanted)
    print(f"{len(arrays)} arrays, {cells} cells")
