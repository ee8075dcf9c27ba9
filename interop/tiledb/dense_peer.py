"""Reads and writes dense arrays through libtiledb, in the form that ndslab gives them.

TileDB-Py's indexing drops null masks and misreads negative coordinates, so boxes go to its queries as subarrays.
"""

import functools

import numpy as np
import tiledb
import tiledb.libtiledb as lt

KEY = "0123456789abcdef0123456789ABCDEF"


def settings(key=None):
    return {"sm.encryption_key": key, "sm.encryption_type": "AES_256_GCM"} if key else {}


@functools.cache
def context(key=None):
    return tiledb.Ctx(settings(key))


def maintain(step, path, mode, key=None):
    """Runs tiledb.consolidate or tiledb.vacuum."""
    config = settings(key) | {"sm.consolidation.mode": mode, "sm.vacuum.mode": mode, "sm.mem.total_budget": 1 << 25}
    step(str(path), ctx=context(key), config=tiledb.Config(config))


def low_corner(array):
    return [int(np.asarray(dim.domain[0]).astype("i8" if dim.dtype.kind != "u" else "u8")) for dim in array.domain]


def subarray(array, box):
    """The subarray of a box of indexes."""
    sub = tiledb.Subarray(array, array.ctx)
    for axis, (low, part) in enumerate(zip(low_corner(array), box, strict=True)):
        sub.add_dim_range(axis, (low + part.start, low + part.stop - 1))
    return sub


def whole(shape):
    return tuple(slice(0, n) for n in shape)


def read(array, box):
    """The cells of a box, by attribute."""
    names = [attr._internal_name for attr in array.schema]
    stored = array._read_dense_subarray(subarray(array, box), names, None, lt.LayoutType.ROW_MAJOR, False)
    return {attr.name: stored[attr._internal_name] for attr in array.schema}


def write(array, box, columns):
    """Writes the cells of a box, by attribute."""
    query, kept = lt.Query(array.ctx, array.array, lt.QueryType.WRITE), []
    query.layout = lt.LayoutType.ROW_MAJOR
    query.set_subarray(subarray(array, box))
    for attr in array.schema:
        name, cells = attr._internal_name, columns[attr.name]
        data = np.ascontiguousarray(np.ma.getdata(cells)).ravel()
        if attr.isvar:
            values = [v.encode() if isinstance(v, str) else v.tobytes() for v in data]
            offsets = np.cumsum([0] + [len(v) for v in values[:-1]], dtype="u8")
            query.set_offsets_buffer(name, offsets, offsets.size)
            joined = b"".join(values)
            data, size = np.frombuffer(joined + bytes(8), "u1"), len(joined)
            kept.append(offsets)
        else:
            size = data.nbytes
        query.set_data_buffer(name, data, size // tiledb.main.datatype_size(attr._tiledb_dtype))
        kept.append(data)
        if attr.isnullable:
            kept.append((~np.ma.getmaskarray(cells)).astype("u1").ravel())
            query.set_validity_buffer(name, kept[-1], kept[-1].size)
    query._submit()
    query.finalize()


def plain(value):
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return value if isinstance(value, str) else np.asarray(value).tobytes()


def assert_same(got, want, what=""):
    """Equal shapes, masks and bits. Text compares as text, however it is held."""
    assert got.shape == want.shape, what
    mask = np.ma.getmaskarray(want)
    np.testing.assert_array_equal(np.ma.getmaskarray(got), mask, err_msg=f"{what}: nulls")
    present = ~mask if mask.dtype == bool else np.ones(want.shape, bool)
    got, want = np.ma.getdata(got)[present], np.ma.getdata(want)[present]
    if want.dtype.kind in "OU" or got.dtype.kind == "O":
        assert [plain(v) for v in got] == [plain(v) for v in want], what
    else:
        assert got.dtype == want.dtype, what
        if got.tobytes() != want.tobytes():
            np.testing.assert_array_equal(got, want, err_msg=what)


def assert_same_attrs(ours, meta):
    assert sorted(ours) == sorted(meta)
    for name in meta:
        got, want = ours[name], meta[name]
        if isinstance(want, bytes | str):
            assert plain(bytes(got) if isinstance(got, np.void) else got) == plain(want), name
        else:
            np.testing.assert_array_equal(got, want, err_msg=name)
            assert np.shape(got) == np.shape(want), name
