"""Seeded meshes and timesteps that any number of ranks write, and what h5py must then find."""

import h5py
import numpy as np

import ndslab


def decompose(rng, shape, ranks):
    """Cuts a shape into a box for each rank, in any order. Some have none, which may leave holes."""
    boxes = [[slice(0, n) for n in shape]]
    while len(boxes) < ranks:
        low = boxes[rng.integers(len(boxes))]
        high, axis = list(low), rng.integers(len(shape))
        start, stop = low[axis].start, low[axis].stop
        cut = int(rng.integers(start, stop + 1))
        low[axis], high[axis] = slice(start, cut), slice(cut, stop)
        boxes.append(high)
    return [tuple(boxes[i]) if rng.random() > 0.15 else None for i in rng.permutation(ranks)]


def meshes(ranks, count):
    for seed in range(count):
        rng = np.random.default_rng([ranks, seed])
        rank = 1 + seed % 4
        shape = tuple(rng.integers(1, [3000, 200, 40, 14][rank - 1], rank).tolist())
        cells, layout = rng.integers(1, 1000, shape).astype(["f4", "i8", ">u2"][seed % 3]), {"fill": 7 * (seed % 2)}
        if seed % 6 == 4:
            layout["settings"] = {"layout": "contiguous"}
        elif seed % 6 == 2 and seed % 7 != 1:
            layout |= {"chunks": [n // 4 + 1 for n in shape], "codec": "fletcher32"}
        elif seed % 6 != 5:
            layout |= {"chunks": [int(rng.integers(n // 6 + 1, n + 1)) for n in shape], "codec": "shuffle,gzip:1"}
        if seed % 7 == 1:
            cells, layout["fill"] = cells.astype(str).astype(object), None
        yield f"mesh{seed}", cells, decompose(rng, shape, ranks), layout


def write_meshes(comm, count=24):
    for name, cells, boxes, layout in meshes(comm.Get_size(), count):
        box = boxes[comm.Get_rank()]
        block, start = (None, None) if box is None else (cells[box], [axis.start for axis in box])
        dtype = str if cells.dtype == object else cells.dtype
        memory = "128KiB" if layout.get("codec") == "fletcher32" else None  # so small that cells travel in waves
        with ndslab.collective("mesh.properties.0", comm, append=True, memory=memory) as f:
            f.write_block(name, block, cells.shape, start, dtype=dtype, **layout)


def check_meshes(folder, ranks, count=24):
    with h5py.File(folder / "mesh.properties.0") as f:
        for name, cells, boxes, layout in meshes(ranks, count):
            text = cells.dtype == object
            want = np.full_like(cells, "" if text else layout["fill"])
            for box in filter(None, boxes):
                want[box] = cells[box]
            np.testing.assert_array_equal((f[name].asstr() if text else f[name])[...], want, name)


def halos(step, rank):
    rng = np.random.default_rng([step, rank])
    return rng.integers(0, 99, (rng.integers(0, 40) * (step != 2) * (rank != 1), 3))


def write_steps(comm):
    rank = comm.Get_rank()
    for steps in (range(4), range(4, 6)):
        with ndslab.collective("steps.h5", comm, append=True) as f:
            for step in steps:
                mine = halos(step, rank)
                f.append("halos/position", mine, chunks=(16, 2), codec="gzip", dtype="f4", attrs={"step": step})
                f.append("halos/id", mine[:, 0].tolist(), dtype="i8")
                f.append("halos/name", mine[:, 0].astype(str), chunks=10)
                f.append("halos/run", mine, settings={"layout": "contiguous"})
                if step % 2:
                    f.flush()
    with ndslab.collective("steps.h5", comm, append=True) as f:
        f.group("halos")
        f.group("old", {"a": 1, "b": 2})
        f.remove_attrs("old", "a")
        f.move("old", "new")
        f.write("scratch", [rank])
        f.remove("scratch")
        f.link("latest", "/halos/position")
        f.link("id", "/halos/id", "hard")
        f.flush()
        f.append("halos/id", [1])
        f.abort()


def check_steps(folder, ranks):
    want = np.concatenate([halos(step, rank) for step in range(6) for rank in range(ranks)])
    with h5py.File(folder / "steps.h5") as f:
        np.testing.assert_array_equal(f["latest"], want.astype("f4"), strict=True)
        np.testing.assert_array_equal(f["halos/run"], want)
        np.testing.assert_array_equal(f["id"], want[:, 0])
        assert f["halos/name"].asstr()[...].tolist() == want[:, 0].astype(str).tolist()
        assert (sorted(f), dict(f["new"].attrs), f["latest"].attrs["step"]) == (
            ["halos", "id", "latest", "new"],
            {"b": 2},
            5,
        )
