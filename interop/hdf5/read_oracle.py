"""Compares what ndslab reads from an HDF5 file with what h5py does."""

import collections
import math
import re
import traceback

import h5py
import hdf5plugin  # noqa: F401 - it adds its filters to h5py
import numpy as np
import vbz_h5py_plugin  # noqa: F401 - likewise

import ndslab

LARGEST = 1 << 24  # cells; of a larger dataset, both ends are compared
PEER_ERRORS = (OSError, KeyError, TypeError, ValueError, RuntimeError)


def assert_same(mine, theirs, file):
    """Values and types must agree, but for the differences that docs/hdf5.md lists."""
    if isinstance(theirs, h5py.Empty):
        assert mine.shape[0] == 0
    elif isinstance(theirs, h5py.Reference):
        assert_same_target(mine, theirs, file)
    elif isinstance(theirs, str | bytes):
        assert as_bytes(mine) == as_bytes(theirs)
    else:
        assert_same_array(np.asarray(mine), np.asarray(theirs), file)


def as_bytes(text):
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else bytes(text)


def assert_same_array(mine, theirs, file):
    assert mine.shape == theirs.shape
    if theirs.dtype.names and mine.dtype.kind == "c":
        real, imag = sorted(theirs.dtype.names, key=str.lower, reverse=True)
        assert_same_array(np.stack([mine.real, mine.imag]), np.stack([theirs[real], theirs[imag]]), file)
    elif theirs.dtype.names:
        assert mine.dtype.names == theirs.dtype.names
        for name in theirs.dtype.names:
            assert_same_array(mine[name], theirs[name], file)
    elif mine.dtype == object:
        for a, b in zip(mine.flat, theirs.flat, strict=True):
            assert_same(a, b, file)
    else:
        assert mine.dtype == theirs.dtype.newbyteorder("=")
        assert np.array_equal(mine, theirs, equal_nan=mine.dtype.kind in "fcmM"), f"{mine} != {theirs}"
        if mine.dtype.kind == "f":
            assert np.array_equal(np.signbit(mine), np.signbit(theirs))


def assert_same_target(text, reference, file):
    assert bool(text) == bool(reference)
    if not reference:
        return
    path, _, region = text[1:].partition("//")
    if text.startswith("#"):
        with np.testing.assert_raises((*PEER_ERRORS, AssertionError)):
            assert file[reference].name
        return
    target = file[reference]
    assert file[as_bytes("/" + path)] == target
    if isinstance(reference, h5py.RegionReference):
        space = h5py.h5r.get_region(reference, file.id)
        assert selected(region, target.shape) == selected_in(space, target.shape)


def cells_of(axes):
    return [tuple(axis[i] for axis, i in zip(axes, at, strict=True)) for at in np.ndindex(*map(len, axes))]


def selected(region, shape):
    """The cells of a region in ndslab's text, in the order that HDF5 reads them."""
    if region == "[...]":
        return list(np.ndindex(shape))
    groups = [[[*map(int, axis.split(":"))] for axis in g.split(",")] for g in re.findall(r"[\d:,]+", region)]
    if region[0] == "(":
        return [tuple(axis[0] for axis in group) for group in groups]
    if region[0] == "{":
        return cells_of([[a + i * s + j for i in range(c) for j in range(b)] for a, s, c, b in groups[0]])
    return sorted(cell for group in groups for cell in cells_of([range(*axis) for axis in group]))


def selected_in(space, shape):
    kind = space.get_select_type()
    if kind == h5py.h5s.SEL_POINTS:
        return [tuple(point) for point in space.get_select_elem_pointlist().tolist()]
    if kind == h5py.h5s.SEL_HYPERSLABS:
        blocks = space.get_select_hyper_blocklist().tolist()
        return sorted(cell for lo, hi in blocks for cell in cells_of([*map(range, lo, np.add(hi, 1))]))
    return list(np.ndindex(shape)) if kind == h5py.h5s.SEL_ALL else []


def read_attribute(owner, name):
    element = h5py.check_vlen_dtype(owner.attrs.get_id(name).dtype)
    if isinstance(element, np.dtype) and h5py.check_ref_dtype(element) is h5py.RegionReference:
        raise TypeError("h5py crashes on sequences of region references")
    return owner.attrs[name]


class Comparison:
    """Goes through a file. `counts` says what agreed, and `faults` what did not, by path."""

    def __init__(self, path, **options):
        self.counts, self.faults, self._seen = collections.Counter(), {}, set()
        with h5py.File(path) as theirs, ndslab.open(path, **options) as mine:
            self._check("/", "objects", lambda: theirs["/"], lambda root: self._object("", mine, root))

    def _check(self, where, what, peer, compare):
        try:
            theirs = peer()
        except PEER_ERRORS:
            self.counts[f"{what} that h5py cannot read"] += 1
            return
        try:
            compare(theirs)
            self.counts[what] += 1
        except (AssertionError, ndslab.Error) as error:
            self.faults[where] = f"{traceback.extract_tb(error.__traceback__)[-1].line}: {error}"[:500]

    def _object(self, where, mine, theirs):
        if theirs in self._seen:
            return
        self._seen.add(theirs)
        attrs, file = mine.attrs, theirs.file
        assert [*map(as_bytes, attrs)] == [*map(as_bytes, theirs.attrs)]
        for name in attrs:
            self._check(
                f"{where}@{name}",
                "attributes",
                lambda name=name: read_attribute(theirs, as_bytes(name)),
                lambda value, name=name: assert_same(attrs[name], value, file),
            )
        if isinstance(theirs, h5py.Group):
            self._group(where, mine, theirs)
        elif isinstance(theirs, h5py.Dataset):
            self._dataset(where, mine, theirs)
        else:
            assert isinstance(mine, ndslab.NamedType)

    def _group(self, where, mine, theirs):
        assert [*map(as_bytes, mine)] == [*map(as_bytes, theirs)]
        for name in mine:
            self._check(
                f"{where}/{name}",
                "objects",
                lambda name=name: theirs[as_bytes(name)],
                lambda member, name=name: self._object(f"{where}/{name}", mine[name], member),
            )

    def _dataset(self, where, mine, theirs):
        assert mine.null == (theirs.shape is None)
        # libhdf5 does not count what an implicit index sets aside for growth.
        assert mine.stored_size == theirs.id.get_storage_size() or mine.details["chunk index"] == "implicit"
        indexes = [...]
        if math.prod(theirs.shape or ()) > LARGEST:
            side = int((LARGEST / 8) ** (1 / theirs.ndim))
            indexes = [(slice(side),) * theirs.ndim, (slice(-side, None),) * theirs.ndim]

        def compare(values):
            for index, value in zip(indexes, values, strict=True):
                assert_same(mine[index], value, theirs.file)
            if mine.dtype.kind in "iu":
                assert h5py.check_enum_dtype(mine.dtype) == h5py.check_enum_dtype(theirs.dtype.base)

        self._check(where, "datasets", lambda: [theirs[index] for index in indexes], compare)
