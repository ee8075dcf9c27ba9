"""Compares a call under ndslab.h5py with the same call under plain h5py."""

import collections
import contextlib
import re

import numpy as np

import ndslab.h5py


@contextlib.contextmanager
def taken(min_bytes=0, **options):
    """Accelerates a block, and then gives how many of its calls went each way."""

    def flat():
        counts = ndslab.h5py.counts()
        return collections.Counter(counts.pop("fallbacks") | counts)

    before, calls = flat(), {}
    with ndslab.h5py.accelerate(min_bytes, **options):
        yield calls
    calls.update(flat() - before)


def outcome(call):
    try:
        return call()
    except Exception as error:
        return error


def values(cells):
    """The bytes of cells, less the padding of records."""
    return [values(cells[name]) for name in cells.dtype.names] if cells.dtype.names else cells.tobytes()


def assert_same(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, Exception):
        assert re.sub(r"\d{6,}", "", str(ours)) == re.sub(r"\d{6,}", "", str(theirs))
    elif isinstance(theirs, np.ndarray | np.generic):
        assert (ours.dtype, ours.dtype.byteorder, ours.shape) == (theirs.dtype, theirs.dtype.byteorder, theirs.shape)
        assert ours.dtype.metadata == theirs.dtype.metadata
        assert ours.flags.writeable == theirs.flags.writeable
        assert values(ours) == values(theirs)
    else:
        assert ours == theirs
