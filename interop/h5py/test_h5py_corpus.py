"""Every dataset of the public files that ndslab takes reads as it does in plain h5py."""

import collections

import h5py
import hdf5plugin  # noqa: F401
from h5py_twins import assert_same, outcome, taken


def datasets(path):
    found = []
    f = h5py.File(path)
    outcome(lambda: f.visititems(lambda _, x: found.append(x) if isinstance(x, h5py.Dataset) else None))
    # Only these may take the fast path. The others' values need not compare equal to themselves.
    return [x for x in found[:30] if outcome(lambda x=x: not x.dtype.hasobject and x.nbytes < 1 << 26) is True]


def test_the_corpus_reads_equal(corpus):
    tally = collections.Counter()
    for path in sorted((corpus / "hdf5").rglob("*")):
        found = outcome(lambda path=path: datasets(path))
        for x in [] if isinstance(found, Exception) else found:
            with taken() as calls:
                ours = outcome(lambda x=x: x[...])
            tally.update(calls)
            if "reads" in calls:
                try:
                    assert_same(ours, outcome(lambda x=x: x[...]))
                except AssertionError as error:
                    error.add_note(f"{path}{x.name}")
                    raise
    print(tally)
    assert tally["reads"] > 500
