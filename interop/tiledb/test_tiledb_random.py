"""Seeded random schemas and write histories, written by ndslab and libtiledb in turn, and read by both."""

import os

import dense_peer as peer
import dense_random as random
import numpy as np
import pytest
import tiledb

import ndslab

# On a few later seeds, such as 129, TileDB-Py 0.36 crashes in reading a blank array of its own.
SEEDS = range(int(os.environ.get("NDSLAB_SEEDS", "30")))


class History:
    """An array, and what each attribute should hold after each write."""

    def __init__(self, rng, path):
        self.rng, self.path = rng, str(path)
        self.key = peer.KEY if rng.random() < 0.3 else None
        self.ctx = peer.context(self.key)
        self.schema = random.schema(rng)
        self.shape = random.shape_of(self.schema)
        tiledb.Array.create(self.path, self.schema, ctx=self.ctx)
        with self.open() as blank:
            self.states = {1: peer.read(blank, peer.whole(self.shape))}

    def open(self, mode="r", at=None, path=None):
        return tiledb.open(path or self.path, mode, timestamp=at, ctx=self.ctx)

    def write(self, ours):
        at, box = max(self.states) + 10, random.box(self.rng, self.shape)
        shape = tuple(part.stop - part.start for part in box)
        columns = {attr.name: random.cells(self.rng, attr, shape) for attr in self.schema}
        if ours:
            with ndslab.edit(self.path, at=at, key=self.key) as writer:
                writer[box] = side_by_side(columns, writer.dtype)
        else:
            with self.open("w", at) as array:
                peer.write(array, box, columns)
        self.states[at] = {name: cells.copy() for name, cells in self.states[max(self.states)].items()}
        for name, cells in columns.items():
            self.states[at][name][box] = cells
        self.check_aggregates(box)
        return box

    def check(self, at=None, path=None):
        want = self.states[at or max(self.states)]
        ours = ndslab.open(path or self.path, at=at, key=self.key)
        assert ours.shape == self.shape
        box = tuple(slice(s.start, s.stop, random.pick(self.rng, [1, 1, 3])) for s in random.box(self.rng, self.shape))
        with self.open(at=at, path=path) as array:
            theirs, together = peer.read(array, peer.whole(self.shape)), ours[...]
            for name, cells in want.items():
                peer.assert_same(theirs[name], cells, f"libtiledb reads {name!r} at {at}")
                peer.assert_same(ours.field(name)[box], cells[box], f"ndslab reads {name!r}{box} at {at}")
                peer.assert_same(together[name] if len(want) > 1 else together, cells, f"ndslab reads {name!r} at {at}")

    def check_aggregates(self, box, path=None):
        """libtiledb answers for whole tiles from their stored statistics. It may skip cells that were never written."""
        with self.open(path=path) as array:
            ranges = tuple(
                slice(*(np.array([low + part.start, low + part.stop - 1]).astype(dim.dtype)))
                for low, part, dim in zip(peer.low_corner(array), box, array.domain, strict=True)
            )
            for attr in self.schema:
                cells = np.ma.asarray(self.states[max(self.states)][attr.name][box])
                present = cells.compressed() if attr.dtype.kind in "iuf" and not attr.isvar else np.zeros(0)
                if attr.name == "" or present.size == 0 or not np.abs(present.astype(float)).max() < 2**41:
                    continue
                want = {"sum": sum(present.tolist()), "min": present.min(), "max": present.max()}
                if attr.isnullable:
                    want["null_count"] = cells.size - present.size
                assert array.query().agg({attr.name: list(want)}).multi_index[ranges] == want, attr.name


def side_by_side(columns, dtype):
    if len(columns) == 1:
        return next(iter(columns.values()))
    records = np.ma.zeros(next(iter(columns.values())).shape, dtype)
    records.mask = False
    for name, cells in columns.items():
        records[name] = cells
    return records


@pytest.mark.parametrize("seed", SEEDS)
def test_history(seed, tmp_path):
    rng = np.random.default_rng(seed)
    history = History(rng, tmp_path / "a.tdb")
    boxes = [history.write(ours=rng.random() < 0.5) for _ in range(rng.integers(2, 6))]
    history.check()
    past = max(random.pick(rng, list(history.states)), sorted(history.states)[1])  # the blank may be before the array
    history.check(at=past)

    copy = str(tmp_path / "copy.tdb")
    ndslab.copy(history.path, copy, key=history.key)
    history.check(path=copy)
    written = [slice(min(s.start for s in axis), max(s.stop for s in axis)) for axis in zip(*boxes, strict=True)]
    history.check_aggregates(tuple(written), path=copy)

    if rng.random() < 0.7:
        ndslab.consolidate(history.path, key=history.key)
    else:
        for mode in ("commits", "fragment_meta", "fragments"):
            peer.maintain(tiledb.consolidate, history.path, mode, history.key)
    history.check_aggregates(random.pick(rng, boxes))
    history.check()
    history.check(at=past)
    if rng.random() < 0.5:
        ndslab.vacuum(history.path, key=history.key)
    else:
        peer.maintain(tiledb.vacuum, history.path, "fragments", history.key)
    history.write(ours=True)
    history.check()
