"""Writes the arrays beside this file with libtiledb. Run it in a folder that has none of them."""

import numpy as np
import tiledb

RISING = np.arange(300, dtype="i8") ** 2 // 7
WORDS = np.array(["red", "red", "", "green"] * 75, object)


def create(name, attrs, ctx=None, **options):
    domain = tiledb.Domain(tiledb.Dim("x", (0, 299), 150, dtype="i4"))
    tiledb.Array.create(name, tiledb.ArraySchema(domain, attrs, **options), ctx=ctx)


PIPELINES = {
    "gzip": [tiledb.ByteShuffleFilter(), tiledb.GzipFilter()],
    "zstd": [tiledb.BitShuffleFilter(), tiledb.ZstdFilter()],
    "lz4": [tiledb.XORFilter(), tiledb.LZ4Filter(), tiledb.ChecksumMD5Filter()],
    "bzip2": [tiledb.DeltaFilter(), tiledb.Bzip2Filter()],
    "rle": [tiledb.RleFilter(), tiledb.ChecksumSHA256Filter()],
    "doubledelta": [tiledb.DoubleDeltaFilter()],
    "windows": [tiledb.PositiveDeltaFilter(), tiledb.BitWidthReductionFilter()],
}
attrs = [tiledb.Attr(name, "i8", filters=filters) for name, filters in PIPELINES.items()]
attrs += [
    tiledb.Attr("floatscale", "f8", filters=[tiledb.FloatScaleFilter(0.5, 0, 2)]),
    tiledb.Attr("runs", "ascii", filters=[tiledb.RleFilter()]),
    tiledb.Attr("dictionary", str, filters=[tiledb.DictionaryFilter(), tiledb.ZstdFilter()]),
]
create("filters.tdb", attrs)
with tiledb.open("filters.tdb", "w", timestamp=1) as array:
    array[:] = dict.fromkeys([*PIPELINES, "floatscale"], RISING) | {"runs": WORDS, "dictionary": WORDS}

# Three overlapping writes, whose commits and footers are consolidated, with an enumeration and metadata.
colours = tiledb.Enumeration("colours", False, np.array(["red", "green", "blue"]))
create("history.tdb", [tiledb.Attr("a", "i1", enum_label="colours", fill=0)], enums=[colours])
for time, (start, stop) in enumerate([(0, 200), (100, 300), (140, 160)]):
    with tiledb.open("history.tdb", "w", timestamp=10 * (time + 1)) as array:
        array[start:stop] = np.full(stop - start, time, "i1")
        array.meta["grid"] = np.full((1, 2), time)
for mode in ("commits", "fragment_meta"):
    tiledb.consolidate("history.tdb", config=tiledb.Config({"sm.consolidation.mode": mode}))
tiledb.vacuum("history.tdb", config=tiledb.Config({"sm.vacuum.mode": "commits"}))

secret = tiledb.Ctx({"sm.encryption_key": "0123456789abcdef0123456789ABCDEF", "sm.encryption_type": "AES_256_GCM"})
create("secret.tdb", [tiledb.Attr("", "i8", filters=PIPELINES["gzip"])], secret)
with tiledb.open("secret.tdb", "w", timestamp=1, ctx=secret) as array:
    array[:] = RISING
