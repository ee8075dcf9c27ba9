"""Other tools' filters as conditions.

A condition from here passes at least every row that its filter does, and the filter is
still applied afterwards. So whatever is in doubt becomes None, which passes all rows.
"""

from __future__ import annotations

import ctypes
import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_DEEPEST = 50


def _join(word: str, parts: list[str | None]) -> str | None:
    known = [f"({part})" for part in parts if part is not None]
    return f" {word} ".join(known) if known and (word == "and" or len(known) == len(parts)) else None


def _is_text(type: pa.DataType) -> bool:
    return bool(pa.types.is_string(type) or pa.types.is_large_string(type) or type == "string_view")


class _Writer:
    """Writes the tests of one table's columns."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self.names = {name: f"col({name!r})" for name in schema.names if name.isprintable()}

    def literal(self, column: str, value: pa.Scalar) -> str | None:
        """A value, if it compares with the column's in the same way here as there."""
        ours, theirs, types = self.schema.field(column).type, value.type, pa.types
        ours = ours.value_type if types.is_dictionary(ours) else ours
        if not value.is_valid:
            return None
        if types.is_floating(ours) and (types.is_floating(theirs) or types.is_integer(theirs)):
            number = value.as_py()
            with np.errstate(over="ignore"):
                exact = float(np.dtype(f"f{ours.bit_width // 8}").type(number)) == number
            return repr(float(number)) if exact and math.isfinite(number) else None
        if types.is_timestamp(ours) and types.is_timestamp(theirs) and theirs.tz is None:
            return _date(value.value, theirs.unit)
        if types.is_date32(ours) and types.is_date32(theirs):
            return _date(value.value, "D")
        alike = any(test(ours) and test(theirs) for test in (types.is_integer, types.is_boolean, _is_text))
        return repr(value.as_py()) if alike else None

    def compare(self, column: str, sign: str, value: pa.Scalar) -> str | None:
        if column not in self.names or not self._testable(column, sign in ("==", "!=")):
            return None
        literal = self.literal(column, value)
        return literal and f"{self.names[column]} {sign} {literal}"

    def _testable(self, column: str, equality: bool) -> bool:
        """Labels have an order of their own here, and match by their bits."""
        type = self.schema.field(column).type
        return not pa.types.is_dictionary(type) or (equality and not pa.types.is_floating(type.value_type))

    def member(self, column: str, values: pa.Array, negated: bool) -> str | None:
        if column not in self.names or not self._testable(column, True):
            return None
        literals = [self.literal(column, value) for value in values]
        if None in literals or (negated and self.is_float(column)):  # some tell the two zeros apart
            return None
        name, listed = self.names[column], ", ".join(filter(None, literals))
        if len(listed) > 1 << 20:
            return None
        return f"{name} not in [{listed}] or {name} == None" if negated else f"{name} in [{listed}]"

    def null(self, column: str, negated: bool) -> str | None:
        return f"{self.names[column]} {'!=' if negated else '=='} None" if column in self.names else None

    def is_float(self, column: str) -> bool:
        return column in self.names and bool(pa.types.is_floating(self.schema.field(column).type))


def _date(count: int, unit: Any) -> str | None:
    text = str(np.datetime64(count, unit))
    return repr(text) if text[:4].isdigit() and text[4] == "-" else None


class _Call(NamedTuple):
    """A node of a pyarrow expression. Its arguments are nodes, names of columns, scalars or None."""

    function: str
    args: list[Any]
    options: pa.StructScalar | None = None


def _metadata(schema: pa.Schema) -> Iterator[tuple[bytes, bytes]]:
    """A schema's metadata with its repeated keys, which only the C data interface shows."""
    capsule = schema.__arrow_c_schema__()
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"arrow_schema")
    at = (ctypes.c_size_t * 3).from_address(address)[2]
    pairs, at, texts = ctypes.c_int32.from_address(at).value, at + 4, []
    for _ in range(2 * pairs):
        size = ctypes.c_int32.from_address(at).value
        texts.append(ctypes.string_at(at + 4, size))
        at += 4 + size
    return zip(texts[::2], texts[1::2], strict=True)


def _parse(expression: Any) -> tuple[Any, set[str] | None]:
    """An expression's tree, and the columns that it reads if those are certain.

    pyarrow shows the tree only when pickling: as an Arrow file whose metadata lists the nodes.
    """
    try:
        file = pa.ipc.open_file(expression.__reduce__()[1][0])
    except pa.ArrowNotImplementedError:  # as for a column given by its number
        return None, None
    values, calls, columns = file.get_batch(0), [_Call("", [])], set()
    for key, value in _metadata(file.schema):
        if key == b"call":
            calls.append(_Call(value.decode(), []))
        elif key == b"options":
            calls[-1] = calls[-1]._replace(options=values.column(int(value))[0])
        elif key == b"end":
            done = calls.pop()
            calls[-1].args.append(done)
        elif key == b"literal":
            calls[-1].args.append(values.column(int(value))[0])
        elif key == b"field_ref":
            calls[-1].args.append(value.decode())
            columns.add(value.decode())
        else:
            return None, None
    return calls[0].args[0], columns


def columns_of(expression: Any) -> set[str] | None:
    """The columns that a pyarrow expression reads, or None if it may read any."""
    return _parse(expression)[1]


_ARROW_SIGNS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}


def from_arrow(expression: Any, schema: pa.Schema) -> str | None:
    """The condition for a pyarrow expression."""
    writer = _Writer(schema)

    def visit(node: Any, negated: bool, depth: int) -> str | None:
        if depth > _DEEPEST:
            return None
        match node:
            case str():
                return writer.compare(node, "==", pa.scalar(not negated))
            case _Call("invert", [inner]):
                return visit(inner, not negated, depth + 1)
            case _Call("and_kleene" | "or_kleene" as function, args):
                word = "and" if (function == "and_kleene") != negated else "or"
                return _join(word, [visit(arg, negated, depth + 1) for arg in args])
            case _Call("if_else", [_, inner, pa.Scalar() as otherwise]) if not otherwise.is_valid:  # DuckDB's IN
                return visit(inner, negated, depth + 1)
            case _Call("is_valid", [str() as column]):
                return writer.null(column, not negated)
            case _Call("is_null", [str() as column], options) if not (options and options["nan_is_null"].as_py()):
                return writer.null(column, negated)
            case _Call("is_in", [str() as column], options) if options:
                values = options["value_set"].values
                rounded = pa.types.is_timestamp(values.type) and values.type != schema.field(column).type
                return None if rounded else writer.member(column, values, negated)
            case _Call(function, [str() as column, pa.Scalar() as value]) if function in _ARROW_SIGNS:
                return compare(column, _ARROW_SIGNS[function], value, negated)
            case _Call(function, [pa.Scalar() as value, str() as column]) if function in _ARROW_SIGNS:
                return compare(column, _MIRRORED[_ARROW_SIGNS[function]], value, negated)
        return None

    def compare(column: str, sign: str, value: pa.Scalar, negated: bool) -> str | None:
        if negated and writer.is_float(column) and sign not in ("==", "!="):  # which a NaN passes
            return None
        return writer.compare(column, _OPPOSITE[sign] if negated else sign, value)

    return visit(_parse(expression)[0], False, 0)


_POLARS_SIGNS = {"Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">=", "Eq": "==", "NotEq": "!="}
_POLARS_ENDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}


def from_polars(expression: Any, schema: pa.Schema) -> str | None:
    """The condition for a Polars expression, in which NaN is the greatest float."""
    import polars as pl

    writer, types = _Writer(schema), pl.DataFrame(schema.empty_table()).schema

    def values(column: str, node: Any, listed: bool = False) -> pa.Array | None:
        """A literal's values. Polars evaluates it, so that its form does not matter."""
        if not isinstance(node, dict) or list(node) != ["Literal"] or "Series" in node["Literal"]:
            return None
        series = pl.select(pl.Expr.deserialize(json.dumps(node).encode(), format="json")).to_series()
        if len(series) != 1 or listed != (series.dtype == pl.List) or series.null_count():
            return None
        series = series[0] if listed else series
        return None if series.dtype.is_temporal() and series.dtype != types.get(column) else series.to_arrow()

    def compare(column: str, sign: str, node: Any, negated: bool) -> str | None:
        value = values(column, node)
        return None if value is None else writer.compare(column, _OPPOSITE[sign] if negated else sign, value[0])

    def visit(node: Any, negated: bool, depth: int) -> str | None:
        if depth > _DEEPEST:
            return None
        match node:
            case {"Column": str() as column}:
                return writer.compare(column, "==", pa.scalar(not negated))
            case {"BinaryExpr": {"left": left, "op": "And" | "Or" | "LogicalAnd" | "LogicalOr" as op, "right": right}}:
                word = "and" if op.endswith("And") != negated else "or"
                return _join(word, [visit(side, negated, depth + 1) for side in (left, right)])
            case {"BinaryExpr": {"left": {"Column": column}, "op": str() as op, "right": value}} if op in _POLARS_SIGNS:
                return compare(column, _POLARS_SIGNS[op], value, negated)
            case {"BinaryExpr": {"left": value, "op": str() as op, "right": {"Column": column}}} if op in _POLARS_SIGNS:
                return compare(column, _MIRRORED[_POLARS_SIGNS[op]], value, negated)
            case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
                return visit(inner, not negated, depth + 1)
            case {"Function": {"input": [{"Column": column}, *args], "function": {"Boolean": test}}}:
                return boolean(column, test, args, negated)
        return None

    def boolean(column: str, test: Any, args: list[Any], negated: bool) -> str | None:
        match test, args:
            case (("IsNull" | "IsNotNull"), []):
                return writer.null(column, negated == (test == "IsNull"))
            case {"IsIn": _}, [members] if (listed := values(column, members, True)) is not None:
                return writer.member(column, listed, negated)
            case {"IsBetween": {"closed": str() as closed}}, [_, _] if closed in _POLARS_ENDS:
                ends = [compare(column, *end, negated) for end in zip(_POLARS_ENDS[closed], args, strict=True)]
                return _join("or" if negated else "and", ends)
        return None

    try:
        return visit(json.loads(expression.meta.serialize(format="json")), False, 0)
    except (pl.exceptions.PolarsError, RecursionError):  # JSON has no form for a function, or for NaN
        return None
