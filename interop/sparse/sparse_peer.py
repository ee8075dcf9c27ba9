"""libtiledb as the judge of sparse arrays, and random arrays for it to judge."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute
import tiledb

import ndslab

KEY = "0123456789abcdef0123456789abcdef"
ORDERS = {"any": "U", "global": "G", "row": "C", "col": "F"}


def context(key=None, **settings):
    secret = {"sm.encryption_type": "AES_256_GCM", "sm.encryption_key": key} if key else {}
    threads = {"sm.compute_concurrency_level": 1, "sm.io_concurrency_level": 1}
    return tiledb.Ctx({"py.init_buffer_bytes": 1 << 20} | threads | secret | settings)


def plain(value):
    """A cell in a form that compares well: text as bytes, and NaN equal to itself."""
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and math.isnan(value):
        return "nan"
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(plain, value))
    return plain(value.item()) if isinstance(value, np.generic) else value


def rows(table, names):
    return [tuple(map(plain, row)) for row in zip(*(table[name].to_pylist() for name in names), strict=True)]


def names_of(schema):
    return [d.name for d in schema.domain] + [a.name for a in schema]


def theirs(uri, ranges=None, where=None, order="any", at=None, key=None):
    """libtiledb's answer, from its Arrow output, which alone keeps nulls."""
    with tiledb.open(str(uri), timestamp=at, ctx=context(key)) as array:
        index = tuple((ranges or {}).get(d.name, slice(None)) for d in array.domain)
        query = array.query(cond=where, order=ORDERS[order], use_arrow=True, return_arrow=True, index_col=[])
        table = query.df[index]
        return rows(table, names_of(array.schema)) if table.num_rows else []


def ours(uri, **keywords):
    table = ndslab.query(uri, **keywords).read_all()
    table.validate(full=True)
    return rows(table, table.column_names)


def unordered(cells):
    return sorted(cells, key=repr)


class Random:
    """A random schema, and cells and queries for it."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.key = self.pick(None, None, None, KEY)
        self.spread = self.pick(6, 30, 100)
        numbers = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
        self.dims = [self.dimension(f"d{i}", self.pick(*numbers, "str", "str")) for i in range(self.pick(1, 2, 2, 3))]
        kinds = [*numbers, "bool", "str", "str", "enum", "enum", "datetime64[ms]"]
        self.attrs = [self.attribute(f"a{i}", self.pick(*kinds)) for i in range(self.pick(1, 2, 3))]
        self.schema = {
            "dims": self.dims,
            "attrs": self.attrs,
            "cell_order": self.pick("row", "col", "hilbert"),
            "tile_order": self.pick("row", "col"),
            "capacity": self.pick(2, 7, 50),
            "duplicates": self.pick(False, False, True),
        }

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def dimension(self, name, kind):
        field = {"name": name, "type": kind, "codec": self.pick("zstd:1", "gzip:1", "lz4")}
        if kind == "str":
            return field | {"codec": self.pick("zstd:1", "dictionary")}
        extent = self.pick(0.1, 2.5, 16) if kind.startswith("f") else self.pick(1, 3, 16)
        return field | {"domain": (0 if kind.startswith("u") else -60, 110), "extent": extent}

    def attribute(self, name, kind):
        field = {"name": name, "type": kind, "nullable": self.pick(False, True), "codec": self.pick("none", "zstd:1")}
        if kind == "enum":
            return field | {"type": "int16", "labels": self.words(), "ordered": self.pick(False, True)}
        return field

    def words(self):
        return [f"{'zyxw'[n % 4] * (n % 11)}{n}" for n in range(self.spread)]

    def values(self, field, n):
        picks, kind = self.rng.integers(self.spread, size=n), field["type"]
        if kind == "str" or "labels" in field:
            return np.array(self.words(), object)[picks]
        if kind == "bool":
            return picks % 2 == 0
        if not kind.startswith("u"):
            picks -= self.spread // 2
        return (picks / 10 if kind.startswith("f") else picks).astype(kind)

    def table(self):
        n = self.pick(1, 10, 200)
        columns = {d["name"]: self.values(d, n) for d in self.dims}
        if not self.schema["duplicates"]:
            keep = list({place: i for i, place in enumerate(zip(*columns.values(), strict=True))}.values())
            columns, n = {name: column[keep] for name, column in columns.items()}, len(keep)
        for a in self.attrs:
            values = self.values(a, n)
            if a["type"].startswith("f"):
                values[self.rng.random(n) < 0.1] = np.nan
            kind = pa.string() if values.dtype == object else None
            columns[a["name"]] = pa.array(values, kind, mask=self.rng.random(n) < 0.3 * a["nullable"])
        return pa.table(columns)

    def literal(self, field):
        value = self.values(field, 1)[0]
        if isinstance(value, np.datetime64):
            return int(value.astype("int64"))
        return value if isinstance(value, str) else value.item()

    def condition(self, depth=2, deleting=False):
        """One that TileDB-Py takes: it negates only comparisons, has no sets of uint8, and deletes by no null."""
        if depth and self.pick(True, False):
            a, b = self.condition(depth - 1, deleting), self.condition(depth - 1, deleting)
            return self.pick(f"({a}) and ({b})", f"({a}) or ({b})", a if " in " in a or "(" in a else f"not ({a})")
        field = self.pick(*self.dims, *self.attrs, *self.attrs)
        name, op = field["name"], self.pick("<", "<=", ">", ">=", "==", "!=", "in", "not in", "null")
        if op == "null":
            if field.get("nullable") and not deleting:
                return f"{name} {self.pick('==', '!=')} None"
            op = "=="
        if "in" in op and field["type"] in ("uint8", "bool"):
            op = "!="
        if "in" in op:
            return f"{name} {op} {[abs(v) if isinstance(v, int | float) else v for v in self.literals(field)]}"
        return f"{name} {op if field.get('ordered', True) else '!='} {self.literal(field)!r}"

    def literals(self, field):
        return [self.literal(field) for _ in range(self.pick(1, 3, 20))]

    def ranges(self, most):
        """They never overlap, since libtiledb gives a cell once for each range that holds it."""
        ranges = {}
        for d in self.dims:
            ends = sorted({self.literal(d) for _ in range(2 * self.pick(0, 1, most))})
            if len(ends) > 1:
                ranges[d["name"]] = list(zip(ends[::2], ends[1::2], strict=False))
        return ranges

    def create(self, uri):
        """Has libtiledb create the array."""
        ctx = context(self.key)
        codecs = {
            "zstd:1": [tiledb.ZstdFilter(1)],
            "gzip:1": [tiledb.GzipFilter(1)],
            "lz4": [tiledb.LZ4Filter()],
            "dictionary": [tiledb.DictionaryFilter()],
            "none": [],
        }
        dims = [
            tiledb.Dim(
                d["name"],
                d.get("domain"),
                d.get("extent"),
                dtype=d["type"].replace("str", "ascii"),
                filters=codecs[d["codec"]],
                ctx=ctx,
            )
            for d in self.dims
        ]
        attrs = [
            tiledb.Attr(
                a["name"],
                a["type"],
                nullable=a["nullable"],
                filters=codecs[a["codec"]],
                enum_label=a["name"] if "labels" in a else None,
                ctx=ctx,
            )
            for a in self.attrs
        ]
        names = {"row": "row-major", "col": "col-major", "hilbert": "hilbert"}
        schema = tiledb.ArraySchema(
            tiledb.Domain(dims, ctx=ctx),
            attrs,
            sparse=True,
            cell_order=names[self.schema["cell_order"]],
            tile_order=names[self.schema["tile_order"]],
            capacity=self.schema["capacity"],
            allows_duplicates=self.schema["duplicates"],
            enums=[tiledb.Enumeration(a["name"], a["ordered"], a["labels"]) for a in self.attrs if "labels" in a],
            ctx=ctx,
        )
        tiledb.Array.create(uri, schema, ctx=ctx)

    def write(self, uri, table, at):
        """Has libtiledb write the cells."""
        cells = {}
        for a in self.attrs:
            column = table[a["name"]].combine_chunks()
            if "labels" in a:
                column = pa.compute.index_in(column, pa.array(a["labels"])).cast(a["type"])
            cells[a["name"]] = column.to_numpy(zero_copy_only=False) if not a["nullable"] else column
        with tiledb.open(uri, "w", timestamp=at, ctx=context(self.key)) as array:
            array[tuple(table[d["name"]].to_numpy() for d in self.dims)] = cells
