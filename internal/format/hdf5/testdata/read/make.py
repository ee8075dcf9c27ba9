"""Writes the reader's fixtures beside itself. It needs h5py on HDF5 2.0 or later.

A numeric dataset counts from 0 in C order, unless its attribute `expected` holds
what libhdf5 reads from it. What h5py cannot ask for is done through libhdf5's C API.
"""

import ctypes
import math
import os
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5f, h5g, h5p, h5s, h5t

LIB = ctypes.CDLL(h5t.__file__)
FOREVER = h5s.UNLIMITED
DEFAULT = ctypes.c_int64(0)


def call(name, *args):
    function = getattr(LIB, name)
    function.restype = ctypes.c_int64 if name == "H5Tcopy" else ctypes.c_int
    result = function(*(ctypes.c_int64(arg.id) if hasattr(arg, "id") else arg for arg in args))
    assert result >= 0, name
    return result


def builtin_type(name):
    return h5t.typewrap(call("H5Tcopy", ctypes.c_int64.in_dll(LIB, f"H5T_{name}_g")))


def counting(*shape, dtype="i2"):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def expect(dataset):
    file, name = dataset.file, dataset.name
    dataset.id.close()  # or the values would come from the chunk cache, unfiltered
    file[name].attrs["expected"] = file[name][...].astype("f8")


def create(name, creation=None, low=h5f.LIBVER_EARLIEST):
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(low, h5f.LIBVER_LATEST)
    creation = creation or h5p.create(h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    return h5py.File(h5f.create(name.encode(), h5f.ACC_TRUNC, fcpl=creation, fapl=access))


def properties(chunks=None):
    plist = h5p.create(h5p.DATASET_CREATE)
    plist.set_obj_track_times(False)
    if chunks:
        plist.set_chunk(chunks)
    return plist


def typed(group, name, stored, values, plist=None, memory=None):
    values = np.asarray(values)
    dataset = h5d.create(group.id, name.encode(), stored, h5s.create_simple(values.shape), plist or properties())
    dataset.write(h5s.ALL, h5s.ALL, values, memory)
    return h5py.Dataset(dataset)


def layouts(f):
    """Every layout and chunk index that the file's version allows."""
    f["contiguous"], f["scalar"], f["null"] = counting(6, 5), np.int16(0), h5py.Empty("i2")
    compact, early, edges = properties(), properties((4, 2)), properties((4, 2))
    compact.set_layout(h5d.COMPACT)
    early.set_alloc_time(h5d.ALLOC_TIME_EARLY)
    edges.set_deflate(1)
    call("H5Pset_chunk_opts", edges, 2)
    for name, plist in {"compact": compact, "early": early, "plain_edges": edges}.items():
        typed(f, name, h5t.STD_I16BE, counting(6, 5), plist)
    f.create_dataset("single", data=counting(6, 5), chunks=(6, 5), compression="gzip")
    for name, most in {"fixed": (9, 7), "rows": (None, 7), "columns": (9, None), "both": (None, None)}.items():
        f.create_dataset(name, data=counting(6, 5), chunks=(4, 2), maxshape=most, shuffle=True, fletcher32=True)
    holes = f.create_dataset("holes", (9, 8, 7), "i2", chunks=(2, 3, 2), fillvalue=-1, maxshape=(None, 8, 7))
    holes[2, 4, 3], holes[8, 7, 6], holes[3, 0, :] = 1, 2, 3
    expect(holes)
    expect(f.create_dataset("unwritten", (3, 2), "i2", fillvalue=7))
    skipped = f.create_dataset("skipped", data=counting(8), chunks=(4,), shuffle=True, compression="gzip")
    skipped.id.write_direct_chunk((4,), counting(8)[4:].tobytes(), filter_mask=3)


def groups(f, ordered):
    many = f.create_group("many", track_order=ordered)
    many["d39"] = counting(2)
    for i in reversed(range(39)):
        many[f"d{i:02}"] = many["d39"]
    for i in reversed(range(12)):
        many.attrs[f"a{i:02}"] = i
    many.attrs["large"] = counting(2500)
    f["soft"], f["loop"], f["dangling"] = h5py.SoftLink("many/d07"), h5py.SoftLink("loop"), h5py.SoftLink("/nothing")
    f["links/up"], f["links/out"] = f["/"], h5py.ExternalLink("sources/a.h5", "back")


def versions():
    small = h5p.create(h5p.FILE_CREATE)
    small.set_userblock(512)
    small.set_sizes(4, 4)
    call("H5Pset_istore_k", small, 2)
    call("H5Pset_sym_k", small, 2, 2)
    with create("old.h5", small) as f:
        layouts(f)
        groups(f, ordered=False)
    shared = h5p.create(h5p.FILE_CREATE)
    call("H5Pset_shared_mesg_nindexes", shared, 1)
    call("H5Pset_shared_mesg_index", shared, 0, 0x182A, 1)
    with create("new.h5", shared, h5f.LIBVER_V110) as f:
        layouts(f)
        groups(f, ordered=True)
    with create("v2.h5", low=h5f.LIBVER_V200) as f:
        layouts(f)
        squeezed = h5p.create(h5p.GROUP_CREATE)
        squeezed.set_obj_track_times(False)
        call("H5Pset_deflate", squeezed, 6)
        group = h5py.Group(h5g.create(f.id, b"compressed", gcpl=squeezed))
        for i in range(60):
            group[f"d{i:02}"] = f["contiguous"]


def numbers(f):
    for name in ("FLOAT_BFLOAT16LE", "FLOAT_BFLOAT16BE", "FLOAT_F8E4M3", "IEEE_F16BE", "NATIVE_LDOUBLE"):
        typed(f, name.lower(), builtin_type(name), counting(16, dtype="f8"))
    odd = h5t.IEEE_F32BE.copy()
    odd.set_fields(26, 20, 6, 7, 13)
    odd.set_offset(7)
    odd.set_precision(20)
    odd.set_size(4)
    odd.set_ebias(31)
    twelve = h5t.STD_I16BE.copy()
    twelve.set_precision(12)
    twelve.set_offset(3)
    three = h5t.STD_U32LE.copy()
    three.set_size(3)
    typed(f, "three_bytes", three, counting(300, dtype="u4"))
    values = {"odd_float": [0, -1.5, 2.0**-40, 2.0**31, np.inf, -0.0], "twelve_bits": [-2048, -1, 0, 2047, 5, 6]}
    for name, stored in {"odd_float": odd, "twelve_bits": twelve}.items():
        packed = properties((4,))
        packed.set_filter(5)
        expect(typed(f, name, stored, values[name], packed))
    expect(f.create_dataset("scaled", data=counting(5, 7, dtype=">f4") / 7 - 2, chunks=(3, 4), scaleoffset=2))
    expect(f.create_dataset("offset", data=counting(5, 7) - 9, chunks=(3, 4), scaleoffset=0, fillvalue=3))


def others(f):
    for name in ("F16LE", "F32LE", "F64BE"):
        values = np.array([1 + 2j, -3j])
        typed(f, "complex_" + name.lower(), getattr(h5t, "COMPLEX_IEEE_" + name), values, memory=h5t.COMPLEX_IEEE_F64LE)
    f["matlab"] = np.array([(1, 2), (3, 4)], [("real", "f8"), ("imag", "f8")])
    f["swapped"] = np.array([(2, 1), (4, 3)], [("Im", ">f4"), ("Re", ">f4")])
    f["bool"] = [True, False]
    f["enum"] = np.array([5, -1], h5py.enum_dtype({"on": 5, "off": -1}, basetype=">i2"))
    f["times"] = np.array(["2001-02-03"], "M8[D]").astype(h5py.opaque_dtype(np.dtype("M8[D]")))
    for name, pad, cells in (("spaces", h5t.STR_SPACEPAD, b"a b  "), ("terminated", h5t.STR_NULLTERM, b"ab\0xy")):
        stored = h5t.C_S1.copy()
        stored.set_size(5)
        stored.set_strpad(pad)
        typed(f, name, stored, np.array([cells]), memory=stored)
    f.create_dataset("texts", (4,), h5py.string_dtype(), chunks=(2,), fillvalue="none")[:2] = ["é", ""]
    f.create_dataset("lists", (2,), h5py.vlen_dtype("i2"))[0] = [1, 2, 3]
    f["record_type"] = np.dtype([("n", "i1"), ("name", h5py.string_dtype()), ("to", h5py.ref_dtype), ("v", "f4", 2)])
    f.create_dataset("records", (1,), f["record_type"])[0] = (1, "one", f["bool"].ref, [2, 3])
    f["grid"] = counting(4, 4)
    f["grid"].dims[0].label, f["grid"].dims[1].label = "y", "x"
    region = f["grid"].regionref
    f["regions"] = np.array([region[1:3, 2], region[::3, 1:2], region[np.eye(4) > 0]], h5py.regionref_dtype)
    f["objects"] = np.array([f.ref, f["grid"].ref, h5py.Reference()], h5py.ref_dtype)
    f.attrs["empty"], f.attrs["null"] = "", h5py.Empty("f4")


def references(f):
    """HDF5 1.12's, to an object, a region, an attribute and an object in another file."""
    cells = np.zeros((5, 64), "u1")
    at = [ctypes.c_void_p(cell.ctypes.data) for cell in cells]
    space = f["grid"].id.get_space()
    space.select_hyperslab((0, 1), (2, 2), (2, 2))
    call("H5Rcreate_object", f.id, b"grid", DEFAULT, at[0])
    call("H5Rcreate_region", f.id, b"grid", space, DEFAULT, at[1])
    call("H5Rcreate_attr", f.id, b"/", b"empty", DEFAULT, at[2])
    with h5py.File("sources/a.h5") as other:
        call("H5Rcreate_object", other.id, b"data", DEFAULT, at[3])
        stored = builtin_type("STD_REF")
        dataset = h5d.create(f.id, b"references", stored, h5s.create_simple((5,)), properties())
        call("H5Dwrite", dataset, stored, DEFAULT, DEFAULT, DEFAULT, at[0])
        for cell in at[:4]:
            call("H5Rdestroy", cell)


def sources():
    for name, values in {"a": [1, 2], "b": [3, 4], "n0": [5, 6], "n1": [7, 8]}.items():
        with create(f"sources/{name}.h5", low=h5f.LIBVER_V18) as f:
            f["data"] = np.array(values, "i2")
            f["back"] = h5py.ExternalLink("../old.h5", "/contiguous")


def slab(shape, start=None, count=None, stride=None, block=None):
    space = h5s.create_simple(shape, (FOREVER,) * len(shape))
    if start:
        space.select_hyperslab(start, count or (1,) * len(shape), stride, block)
    return space


def virtual(f, name, shape, *mappings):
    plist = properties()
    plist.set_fill_value(np.array(-1, "i2"))
    for to, file, path, source in mappings:
        plist.set_virtual(to, file.encode(), path.encode(), source)
    return h5py.Dataset(h5d.create(f.id, name.encode(), h5t.STD_I16LE, slab(shape), plist))


def virtuals(f):
    f["grid"] = counting(4, 6)
    halves = [(slab((4,), (2 * i,), (2,)), f"sources/{n}.h5", "data", slab((2,))) for i, n in enumerate("ab")]
    every_other = slab((8,), (1,), (FOREVER,), (2,))
    corner = slab((4, 6), (0, 0), block=(1, 6))
    corner.select_hyperslab((1, 0), (3, 2), op=h5s.SELECT_OR)
    for dataset in (
        virtual(f, "joined", (4,), *halves),
        virtual(f, "reshaped", (2, 3, 4), (slab((2, 3, 4)), ".", "grid", slab((4, 6)))),
        virtual(f, "irregular", (4, 6), (corner, ".", "grid", slab((4, 6), (1, 1), (3, 4)))),
        virtual(
            f,
            "overlapping",
            (5, 7),
            (slab((5, 7), (0, 0), (4, 6)), ".", "grid", slab((4, 6))),
            (slab((5, 7), (1, 0), (2, 2), (3, 5)), ".", "joined", slab((4,))),
        ),
        virtual(f, "growing", (8,), (every_other, "sources/b.h5", "data", slab((2,), (0,), block=(FOREVER,)))),
        virtual(f, "numbered", (0,), (slab((0,), (0,), (FOREVER,), (3,), (2,)), "sources/n%b.h5", "data", slab((2,)))),
    ):
        expect(dataset)
    virtual(f, "cycle", (2,), (slab((2,)), ".", "cycle", slab((2,))))
    virtual(f, "short", (4,), (slab((4,)), "sources/a.h5", "data", slab((5,), (1,), (4,))))
    f.create_dataset("external", data=counting(3, 4), external=[("sources/raw", 16, 10), ("sources/raw", 1, 14)])
    f.create_dataset("outside", (2,), "i2", external=[("../secret", 0, 4)])


def main():
    os.chdir(Path(__file__).parent)
    Path("sources").mkdir(exist_ok=True)
    sources()
    versions()
    with create("types.h5", low=h5f.LIBVER_V200) as f:
        numbers(f)
        others(f)
        references(f)
    for name, low in {"virtual.h5": h5f.LIBVER_EARLIEST, "virtual2.h5": h5f.LIBVER_V200}.items():
        with create(name, low=low) as f:
            virtuals(f)


if __name__ == "__main__":
    main()
