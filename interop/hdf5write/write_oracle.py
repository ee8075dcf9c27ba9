"""What libhdf5 makes of a file. Nothing here uses ndslab."""

import collections
import hashlib
import math
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

PEER_ERRORS = (OSError, KeyError, TypeError, ValueError, RuntimeError)
LARGEST = 1 << 24  # cells; of a larger dataset, both ends are taken


def h5dumps():
    """Debian's h5dump 1.10, and a current one: $NDSLAB_H5DUMP, or the first on the path."""
    tools = ["/usr/bin/h5dump", os.environ.get("NDSLAB_H5DUMP") or shutil.which("h5dump")]
    versions = [subprocess.check_output([tool, "-V"], text=True).split()[-1] for tool in tools]
    assert versions[0].startswith("1.10"), versions
    assert versions[1].startswith("2."), "set NDSLAB_H5DUMP to the h5dump of HDF5 2"
    return tools


def dump(tool, path, *args):
    """h5dump's result. The plugins of hdf5plugin load only beside h5py, so it has none."""
    return subprocess.run(
        [tool, *args, Path(path).name],
        cwd=Path(path).parent,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=False,
    )


def assert_dumps(tools, path, *args):
    for tool in tools:
        result = dump(tool, path, *args)
        assert result.returncode == 0, (tool, result.stderr[-2000:])


def as_bytes(name):
    return name.encode(errors="surrogateescape")


def attempt(read):
    try:
        return read()
    except PEER_ERRORS:
        return "unreadable"


def crashes_h5py(dtype):
    inner = h5py.check_vlen_dtype(dtype)
    return isinstance(inner, np.dtype) and h5py.check_ref_dtype(inner) is h5py.RegionReference


class Snapshot(dict):
    """Every fact about a file, by (path, aspect). Objects with several names are described under the first."""

    def __init__(self, path):
        assert hdf5plugin.FILTERS  # the import has added them to h5py
        self.names, self.counts, self.uses = {}, {}, collections.Counter()
        with h5py.File(path) as self.file:
            objects = [*self._walk(b"/", self.file["/"])]
            for where, item in objects:
                self._describe(where, item)
            self["/", "user block"] = np.fromfile(path, "u1", self.file.userblock_size).tobytes()

    def miscounted(self):
        """The objects whose reference count is not the number of their links and uses."""
        counts = {self.names[addr]: (count, self.uses[addr]) for addr, count in self.counts.items()}
        return {where: pair for where, pair in counts.items() if pair[0] != pair[1]}

    def _walk(self, path, item):
        info, where = h5py.h5o.get_info(item.id), path.decode(errors="surrogateescape")
        self.uses[info.addr] += 1
        if info.addr in self.names:
            self[where, "same as"] = self.names[info.addr]
            return
        self.names[info.addr], self.counts[info.addr] = where, info.rc
        yield where, item
        if not isinstance(item, h5py.Group):
            return
        names, links = [], item.id.links
        links.iterate(names.append)
        if item.id.get_create_plist().get_link_creation_order():
            self[where, "link order"] = sorted(names, key=lambda name: links.get_info(name).corder)
        for name in names:
            member = path.rstrip(b"/") + b"/" + name
            if links.get_info(name).type != h5py.h5l.TYPE_HARD:
                self[member.decode(errors="surrogateescape"), "link"] = attempt(lambda name=name: links.get_val(name))
            elif (child := attempt(lambda name=name: item[name])) != "unreadable":
                yield from self._walk(member, child)

    def _describe(self, where, item):
        self[where, "kind"], self[where, "comment"] = (
            type(item).__name__,
            self.file.id.get_comment(as_bytes(where)),
        )
        attrs = [h5py.h5a.open(item.id, index=i) for i in range(h5py.h5a.get_num_attrs(item.id))]
        if not isinstance(item, h5py.Datatype) and item.id.get_create_plist().get_attr_creation_order():
            self[where, "attribute order"] = names = []
            h5py.h5a.iterate(item.id, names.append, index_type=h5py.h5.INDEX_CRT_ORDER)
        for a in attrs:
            value = attempt(lambda a=a: crashes_h5py(a.dtype) or self._value(item.attrs[a.name]))
            self[where, b"@" + a.name] = self._type(a.get_type()), a.shape, value
        if isinstance(item, h5py.Datatype):
            self[where, "type"] = item.id.copy().encode()
        elif isinstance(item, h5py.Dataset):
            self._dataset(where, item)

    def _type(self, tid):
        name = None
        if tid.committed():
            addr = h5py.h5o.get_info(tid).addr
            self.uses[addr], name = self.uses[addr] + 1, self.names.get(addr)
        # The encoded form of a type with addresses in it depends on the file.
        dtype = attempt(lambda: tid.dtype)
        return name, repr(dtype), dtype != "unreadable" and not dtype.hasobject and tid.copy().encode()

    def _dataset(self, where, data):
        plist = data.id.get_create_plist()
        self[where, "type"] = self._type(data.id.get_type())
        self[where, "shape"] = (
            data.shape,
            [None if n == 2**32 - 1 else n for n in data.maxshape or ()],
        )  # narrow lengths
        self[where, "fill"] = attempt(lambda: self._value(data.fillvalue))
        filters = [plist.get_filter(i)[:3] for i in range(plist.get_nfilters())]
        self[where, "storage"] = "elsewhere" if data.is_virtual or data.external else (data.chunks, filters)
        indexes = [()]
        if math.prod(data.shape or ()) > LARGEST:
            side = int((LARGEST / 8) ** (1 / data.ndim))
            indexes = [(slice(side),) * data.ndim, (slice(-side, None),) * data.ndim]
        self[where, "cells"] = attempt(lambda: [self._value(data[index]) for index in indexes])
        if self[where, "cells"] == "unreadable" and data.chunks and attempt(lambda: data.dtype.hasobject) is not True:
            self[where, "chunks"] = attempt(lambda: self._chunks(data.id))

    def _chunks(self, data):
        corners = sorted(data.get_chunk_info(i).chunk_offset for i in range(data.get_num_chunks()))
        return [(corner, data.read_direct_chunk(corner)) for corner in corners]

    def _value(self, value):
        if isinstance(value, h5py.Reference):
            return (value and self._reference(value)) or None
        if not isinstance(value, np.ndarray | np.generic):
            return repr(value)
        if value.dtype.names:
            return [self._value(value[name]) for name in value.dtype.names]
        if value.dtype == object:
            return value.shape, [self._value(cell) for cell in value.flat]
        if value.dtype.char in "gG":  # they have padding
            return repr(value.tolist())
        return value.shape, hashlib.sha1(np.ascontiguousarray(value).tobytes()).hexdigest()

    def _reference(self, reference):
        target = self.names.get(attempt(lambda: h5py.h5o.get_info(self.file[reference].id).addr))
        if target is None or not isinstance(reference, h5py.RegionReference):
            return target
        space = h5py.h5r.get_region(reference, self.file.id)
        lists = {
            h5py.h5s.SEL_POINTS: space.get_select_elem_pointlist,
            h5py.h5s.SEL_HYPERSLABS: space.get_select_hyper_blocklist,
        }
        return target, space.get_select_npoints(), np.asarray(lists.get(space.get_select_type(), list)()).tolist()


def differences(before, after):
    """What changed between two snapshots, as short text."""
    keys = before.keys() | after.keys()
    return {
        key: f"{before.get(key)!r:.300} != {after.get(key)!r:.300}" for key in keys if before.get(key) != after.get(key)
    }


def churn(path):
    """Has libhdf5 add to, rewrite and delete from everything in a file, and checks what is left."""
    with h5py.File(path, "r+") as f:
        items = [f["/"]]
        f.visit(lambda name: items.append(f[name]))
        for item in items[:40]:
            churn_members(item.attrs, 7)
            if isinstance(item, h5py.Group):
                churn_members(item, h5py.SoftLink("/"), keep=True)
            elif isinstance(item, h5py.Dataset) and item.size:
                churn_cells(item)
    Snapshot(path)
    with h5py.File(path, "r+") as f:
        for name in list(f):
            del f[name]
        f["again"] = np.arange(1000)
    with h5py.File(path) as f:
        assert list(f) == ["again"]
        assert np.array_equal(f["again"], np.arange(1000))


def churn_members(members, value, keep=False):
    old, new = list(members), [f"added by libhdf5 {i}" for i in range(30)]
    for name in new:
        members[name] = value
    assert sorted(members) == sorted(old + new)
    for name in new[::2] + ([] if keep else old[::2]):
        del members[name]
    assert sorted(members) == sorted(new[1::2] + (old if keep else old[1::2]))


def churn_cells(data):
    cells = data[...]
    if (data.dtype.hasobject and not h5py.check_string_dtype(data.dtype)) or data.dtype.subdtype:
        return
    data[...] = cells
    if data.ndim and data.maxshape[0] is None:
        data.resize(2 * len(cells), axis=0)
        data[len(cells) :] = cells
        assert np.array_equal(data[...], np.concatenate([cells, cells]))
        data.resize(len(cells) // 2, axis=0)
        assert np.array_equal(data[...], cells[: len(cells) // 2])
