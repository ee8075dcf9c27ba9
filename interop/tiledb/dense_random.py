"""Seeded random dense schemas and cells."""

import numpy as np
import tiledb

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
WORDS = ["", "a", "zebra", "Ab", "longer " * 45, "x y"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def compressors(rng):
    return [
        tiledb.GzipFilter(pick(rng, [-1, 1, 6])),
        tiledb.ZstdFilter(pick(rng, [-1, 3])),
        tiledb.LZ4Filter(),
        tiledb.Bzip2Filter(1),
    ]


def filters(rng, dtype, var):
    """A pipeline that libtiledb takes for any values of the type."""
    first = [None, tiledb.ByteShuffleFilter(), tiledb.BitShuffleFilter()]
    if dtype in ("U", "ascii"):
        first += [tiledb.DictionaryFilter()]
    elif not var:
        first += [tiledb.RleFilter(), tiledb.XORFilter()]
        if dtype in INTEGERS or dtype == "M8[s]":
            first += [
                tiledb.BitWidthReductionFilter(pick(rng, [16, 256])),
                tiledb.DeltaFilter(),
                tiledb.DoubleDeltaFilter(),
            ]
        elif dtype == "f8":
            first += [tiledb.DeltaFilter(reinterp_dtype=np.int32)]
    checksums = [None, None, tiledb.ChecksumMD5Filter(), tiledb.ChecksumSHA256Filter()]
    chain = [pick(rng, first), pick(rng, checksums), pick(rng, [None, *compressors(rng)]), pick(rng, checksums)]
    return [f for f in chain if f is not None]


def attribute(rng, name):
    dtype = pick(
        rng,
        [*INTEGERS, "f4", "f8", "f4", "f8", "?", "M8[s]", "m8[ms]", "c8", "S3", "i2,i2,i2", "U", "U", "ascii", "list"],
    )
    var = dtype in ("U", "ascii", "list")
    fill = 7 if dtype in INTEGERS and rng.random() < 0.5 else None
    nullable = rng.random() < 0.3 and "," not in dtype
    return tiledb.Attr(
        name,
        "i4" if dtype == "list" else dtype,
        var=var,
        nullable=nullable,
        fill=fill,
        filters=filters(rng, dtype, var),
    )


def schema(rng):
    rank, dtype = rng.integers(1, 4), pick(rng, [*INTEGERS, "M8[D]"])
    longest = [100, 30, 9][rank - 1] if dtype in ("i1", "u1") or rng.random() < 0.8 else [30000, 200, 36][rank - 1]
    dims = []
    for axis in range(rank):
        length = int(rng.integers(1, longest + 1))
        low = int(rng.integers(-90 if dtype[0] != "u" else 0, -80 if dtype == "i1" else 20))
        domain, tile = (low, low + length - 1), int(rng.integers(max(length // 8, 1), length + 1))
        if dtype == "M8[D]":
            domain = tuple(np.datetime64(end, "D") for end in domain)
        dims.append(tiledb.Dim(f"d{axis}", domain, tile, dtype=dtype))
    names = pick(rng, [[""], ["a"], ["a"], ["a", "b"], ["a", "b", "c"]])
    offsets = pick(
        rng,
        [
            [],
            [tiledb.ZstdFilter()],
            [tiledb.DoubleDeltaFilter(), tiledb.BitWidthReductionFilter(), tiledb.ZstdFilter()],
        ],
    )
    return tiledb.ArraySchema(
        tiledb.Domain(*dims),
        [attribute(rng, name) for name in names],
        cell_order=pick(rng, ["row-major", "col-major"]),
        tile_order=pick(rng, ["row-major", "col-major"]),
        offsets_filters=offsets,
    )


def shape_of(schema):
    return tuple(
        int((dim.domain[1] - dim.domain[0]).astype("i8")) + 1
        if dim.dtype.kind == "M"
        else int(dim.domain[1]) - int(dim.domain[0]) + 1
        for dim in schema.domain
    )


def box(rng, shape):
    if rng.random() < 0.2:
        return tuple(slice(0, n) for n in shape)
    ends = [sorted(rng.integers(0, n, 2).tolist()) for n in shape]
    return tuple(slice(a, b + 1) for a, b in ends)


def cells(rng, attr, shape):
    count, dtype = int(np.prod(shape)), attr.dtype
    if attr.isvar:
        choices = (
            WORDS + ["größe"] * (dtype.kind == "U")
            if dtype.kind in "SU"
            else [np.arange(n, dtype="i4") for n in (1, 2, 5)]
        )
        values = np.empty(count, object)
        for i, choice in enumerate(rng.integers(len(choices), size=count)):
            values[i] = choices[choice]
    elif dtype.kind in "fc":
        values = (rng.integers(-4000, 4000, count) / 8).astype(dtype)
    elif dtype.kind == "b":
        values = rng.random(count) < 0.5
    elif dtype.kind == "S":
        values = np.array([b"", b"ab", b"xyz", b"B"], dtype)[rng.integers(4, size=count)]
    elif dtype.kind == "V":
        values = rng.integers(-9, 9, 3 * count).astype("i2").view(dtype)
    else:
        top = pick(rng, [3, 100, 2 ** min(8 * dtype.itemsize - 1, 40)])
        values = rng.integers(0 if dtype.kind == "u" else -top, top, count).astype(dtype)
    values = values.reshape(shape)
    return np.ma.array(values, mask=rng.random(shape) < pick(rng, [0, 0.3, 1])) if attr.isnullable else values
