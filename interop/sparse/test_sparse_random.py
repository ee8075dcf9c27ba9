"""Seeded schemas, histories and queries, with ndslab and libtiledb each reading what either wrote."""

import math
import os

import pytest
import tiledb
from sparse_peer import Random, context, ours, theirs, unordered

import ndslab

SEEDS = int(os.environ.get("NDSLAB_SEEDS", "12"))


def compare(r, uri, last):
    order = r.pick("any", "global", "row", "col")
    query = {
        "order": order,
        "ranges": r.ranges(1 if order == "global" else 4),
        "where": r.pick(None, r.condition(), r.condition()),
        "at": r.pick(None, None, int(r.rng.integers(1, last + 1))),
        "key": r.key,
    }
    got = ours(uri, memory=r.pick(1 << 20, 1 << 30), workers=r.pick(1, 3), **query)
    # libtiledb's reader for row and column order is an older one, which mishandles conditions on rewritten cells.
    assert unordered(got) == unordered(theirs(uri, **query | {"order": "global" if order == "global" else "any"})), (
        query
    )
    if order != "any":
        rank, query["where"] = len(r.dims), query["where"] if order == "global" else None
        places = [cell[:rank] for cell in got]
        if order == "global":
            assert places == [cell[:rank] for cell in theirs(uri, **query)], query
        else:
            assert places == sorted(places, key=lambda place: place[:: 1 if order == "row" else -1]), query


def check_aggregates(r, uri):
    """libtiledb answers these from the statistics of whole tiles, and so checks them."""
    cells = ours(uri, key=r.key)
    with tiledb.open(uri, ctx=context(r.key)) as array:
        for i, a in enumerate(r.attrs, len(r.dims)):
            values = [cell[i] for cell in cells if cell[i] is not None]
            if not values or "nan" in values or "labels" in a or a["type"] in ("str", "bool", "datetime64[ms]"):
                continue
            wanted = {"sum": math.fsum(values), "min": min(values), "max": max(values), "count": len(cells)}
            if a["nullable"]:
                wanted["null_count"] = len(cells) - len(values)
            got = array.query().agg({a["name"]: list(wanted)}).multi_index[:]
            assert got == pytest.approx(wanted, abs=1e-9), a


def step(r, uri, writer, at):
    action = "write" if at == 1 else r.pick("write", "write", "write", "delete", "consolidate")
    if action == "write" and writer == "ndslab":
        ndslab.ingest(r.table(), uri, append=True, at=at, key=r.key)
    elif action == "write":
        r.write(uri, r.table(), at)
    elif action == "delete" and writer == "ndslab":
        where = r.condition(1)
        before, matches = theirs(uri, key=r.key), theirs(uri, where=where, key=r.key)
        assert ndslab.delete(uri, where, at=at, key=r.key) == len(matches), where
        assert unordered(theirs(uri, key=r.key) + matches) == unordered(before), where
    elif action == "delete":
        with tiledb.open(uri, "d", timestamp=at, ctx=context(r.key)) as array:
            array.query(cond=r.condition(1, deleting=True)).submit()
    else:
        before = unordered(theirs(uri, key=r.key))
        if writer == "ndslab":
            ndslab.consolidate(uri, key=r.key)
        else:
            ctx = context(r.key, **{"sm.consolidation.buffer_size": 1 << 16})
            tiledb.consolidate(uri, ctx=ctx, config=ctx.config())
        if r.pick(True, False):
            tiledb.vacuum(uri, ctx=context(r.key))
        assert writer != "ndslab" or unordered(theirs(uri, key=r.key)) == before


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("writers", ["libtiledb", "ndslab", "libtiledb ndslab"])
def test_history(tmp_path, writers, seed):
    r, uri = Random([seed, len(writers)]), str(tmp_path / "a.tdb")
    if r.pick(*writers.split()) == "ndslab":
        ndslab.ingest(r.table().slice(0, 0), uri, schema=r.schema, at=1, key=r.key)
    else:
        r.create(uri)
    for at in range(1, r.pick(2, 5, 8)):
        step(r, uri, r.pick(*writers.split()), at)
        compare(r, uri, at)
    check_aggregates(r, uri)
    copy = str(tmp_path / "copy.tdb")
    ndslab.copy(uri, copy, key=r.key)
    assert unordered(theirs(copy, key=r.key)) == unordered(theirs(uri, key=r.key))
    # With one fragment, libtiledb trusts the stored order, and so do we. Sorting it afresh checks it.
    places = [cell[: len(r.dims)] for cell in theirs(copy, order="global", key=r.key)]
    if places:
        fresh = str(tmp_path / "fresh.tdb")
        r.create(fresh)
        r.write(fresh, ndslab.query(copy, key=r.key).read_all().cast(r.table().schema), 1)
        assert places == [cell[: len(r.dims)] for cell in theirs(fresh, order="global", key=r.key)]
    assert ndslab.verify(uri, key=r.key) == []
