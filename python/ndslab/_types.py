"""The library's types, and how their cells become NumPy's values and back.

Most cells are NumPy's own. A value that varies in length is a span of a heap in
the library and an object in NumPy. A null is a byte beside its value in the
library and a mask in NumPy.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._abi import decode, to_json, utf8
from ._exact import exactly
from .errors import ConvertError, UnsupportedError

Cells: TypeAlias = NDArray[Any]


def has_mask(value: object) -> bool:
    """Whether it is a masked array. NumPy takes 8 ms to import `numpy.ma`, which most programs never need."""
    return "numpy.ma" in sys.modules and np.ma.isMaskedArray(value)


_SPAN = np.dtype([("offset", "<u8"), ("size", "<u8")])


class Type:
    """A type whose cells NumPy reads as they are. Subclasses have spans or nulls."""

    plain = True
    nullable = False

    def __init__(self, wire: object, dtype: np.dtype[Any], raw: np.dtype[Any] | None = None) -> None:
        self.wire = wire  # as the library's JSON has it
        self.dtype = dtype  # of the values
        self.raw = dtype if raw is None else raw  # of the library's cells
        self.numeric = self.raw.kind in "fiucb"
        self.text = wire.encode() if isinstance(wire, str) else to_json(wire)

    def values(self, raw: Cells, heap: memoryview) -> Cells:
        """What cells from the library stand for. It may share `raw`, but not the heap."""
        data = self.decode(raw, heap)
        return np.ma.MaskedArray(data, self.mask(raw)) if self.nullable else data

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        return raw

    def mask(self, raw: Cells) -> Cells:
        return np.zeros(raw.shape, np.ma.make_mask_descr(self.dtype.base))

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        """Fills `raw` with cells for the library, adding to the heap."""
        raw[...] = values

    def gather(self, values: Cells) -> Cells:
        """`values` with an item for each cell, where NumPy took a list for a last axis."""
        return values


def _objects(items: Iterable[object], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Cells:
    return np.fromiter(items, object, math.prod(shape)).view(dtype).reshape(shape)


def _run(spans: Cells, heap: memoryview) -> memoryview:
    """The part of the heap that holds the values of some consecutive cells of a column."""
    (first, _), (last, size) = spans[0].item(), spans[-1].item()
    return heap[first : last + size]


# Text converts in batches, whose intermediate forms stay in the cache.
_BATCH = 4096


class Text(Type):
    """Strings, references and JSON."""

    plain = False

    def __init__(self, name: str, ascii: bool = False) -> None:
        metadata = {"vlen": str} if name == "str" else {"ndslab": name}
        super().__init__({"name": name, "ascii": True} if ascii else name, np.dtype(object, metadata=metadata), _SPAN)
        self.is_json = name == "json"

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        spans = raw.reshape(-1)
        batches = (_texts(spans[at : at + _BATCH], heap) for at in range(0, len(spans), _BATCH))
        texts: Iterable[str] = itertools.chain.from_iterable(batches)
        return _objects(
            (json.loads(text or "null") for text in texts) if self.is_json else texts, raw.shape, self.dtype
        )

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        flat, spans = values.reshape(-1), raw.reshape(-1)
        for at in range(0, len(flat), _BATCH):  # each pass over a batch finds its strings still in cache
            items = flat[at : at + _BATCH].tolist()
            if self.is_json:
                items = [json.dumps(item, ensure_ascii=False, default=_for_json) for item in items]
            data, ends = _joined(items)
            batch, sizes = spans[at : at + _BATCH], ends.copy()
            sizes[1:] -= ends[:-1] + 1
            batch["offset"], batch["size"] = ends - sizes + len(heap), sizes
            heap += data
        if not np.may_share_memory(spans, raw):
            raw[...] = spans.reshape(raw.shape)


def _joined(items: list[Any]) -> tuple[bytes, Cells]:
    """Some texts with a NUL after each, and where those NULs are."""
    with contextlib.suppress(TypeError):  # not all are str
        data = utf8("\0".join(items) + "\0")
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(ends) == len(items):
            return data, ends
    parts = [_text_bytes(item) for item in items]
    return b"\0".join(parts) + b"\0", np.cumsum([len(part) + 1 for part in parts], dtype=np.intp) - 1


def _texts(spans: Cells, heap: memoryview) -> list[str]:
    texts = decode(_run(spans, heap)).split("\0")
    if len(texts) == len(spans):
        return texts
    return [decode(heap[at : at + size]) for at, size in spans.tolist()]  # some hold a NUL of their own


def _text_bytes(item: object) -> bytes:
    if isinstance(item, str):
        return utf8(item)
    if isinstance(item, bytes):
        return item
    raise ConvertError(f"an array of text cannot hold a value of type {type(item).__name__}")


def _for_json(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ConvertError(f"a value of type {type(value).__name__} cannot be stored, even as JSON")


class List(Type):
    """Sequences of any length. Each value is a one-dimensional array."""

    plain = False

    def __init__(self, item: Type) -> None:
        super().__init__({"list": item.wire}, np.dtype(object, metadata={"vlen": item.dtype}), _SPAN)
        self.item = item

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        if raw.size == 0:
            return np.empty(raw.shape, self.dtype)
        spans = raw.reshape(-1)
        items = self.item.values(np.frombuffer(_run(spans, heap), self.item.raw).copy(), heap)
        ends = np.cumsum(spans["size"] // self.item.raw.itemsize).tolist()
        return _objects((items[start:end] for start, end in itertools.pairwise([0, *ends])), raw.shape, self.dtype)

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        if raw.size == 0:
            return
        lists = [self._items(value) for value in values.flat]
        join = np.ma.concatenate if self.item.nullable else np.concatenate
        items = join(lists)
        cells = np.zeros(len(items), self.item.raw)
        self.item.encode(items, cells, heap)
        sizes = np.fromiter(map(len, lists), np.intp, len(lists)) * self.item.raw.itemsize
        raw["offset"] = (np.cumsum(sizes) - sizes + len(heap)).reshape(raw.shape)
        raw["size"] = sizes.reshape(raw.shape)
        heap += cells.tobytes()

    def gather(self, values: Cells) -> Cells:
        if values.ndim == 0 or (values.dtype.kind == "O" and not _holds_text(values)):
            return values
        rank = max(values.ndim - 1 - self.item.dtype.ndim, 0)
        return _objects([values[at] for at in np.ndindex(values.shape[:rank])], values.shape[:rank], self.dtype)

    def _items(self, value: Any) -> Cells:
        dtype = self.item.dtype
        if value.__class__ is np.ndarray and value.ndim == 1 and value.dtype == dtype:
            return np.asarray(value)
        if has_mask(value) and not self.item.nullable and np.ma.flatten_mask(np.ma.getmaskarray(value)).any():
            raise ConvertError(f"a list of {dtype} cannot hold a masked value: fill it in first")
        if isinstance(value, bytes) and dtype.itemsize == 1:
            return np.frombuffer(value, dtype)
        if dtype.kind == "O" and not has_mask(value):
            return _objects(value, (len(value),), dtype)
        items = exactly(value, dtype.base)
        if (items.shape[1:] != dtype.shape and items.size) or items.ndim == 0:
            raise ConvertError(f"a list of {dtype} cannot hold a value of shape {items.shape}")
        return items.reshape(len(items), *dtype.shape)


def _holds_text(values: Cells) -> bool:
    return values.size > 0 and isinstance(values.flat[0], str)


class Vector(Type):
    """Fixed blocks, whose axes follow the array's own in NumPy."""

    def __init__(self, item: Type, dims: Sequence[int]) -> None:
        def block(dtype: np.dtype[Any]) -> np.dtype[Any]:
            return np.dtype((dtype.base, (*dims, *dtype.shape)))

        super().__init__({"vector": item.wire, "dims": list(dims)}, block(item.dtype), block(item.raw))
        self.item, self.plain, self.nullable = item, item.plain, item.nullable

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        return self.item.decode(raw, heap)

    def mask(self, raw: Cells) -> Cells:
        return self.item.mask(raw)

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        self.item.encode(values, raw, heap)


def offsets(record: np.dtype[Any]) -> list[int]:
    fields: Any = record.fields
    return [fields[name][1] for name in record.names or ()]


class Record(Type):
    """Named fields. Without `starts` they are packed."""

    def __init__(self, fields: dict[str, Type], starts: Sequence[int] | None = None, size: int = 0) -> None:
        self.fields, names = fields, list(fields)
        self.plain = all(field.plain for field in fields.values())
        self.nullable = any(field.nullable for field in fields.values())
        layout: Any = {"names": names, "formats": [field.raw for field in fields.values()]}
        raw = np.dtype(layout if starts is None else layout | {"offsets": starts, "itemsize": size})
        dtype = raw if self.plain else np.dtype(layout | {"formats": [field.dtype for field in fields.values()]})
        wire = [{"name": n, "offset": at, "type": fields[n].wire} for n, at in zip(names, offsets(raw), strict=True)]
        super().__init__({"fields": wire, "size": raw.itemsize}, dtype, raw)

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        if self.plain:
            return raw
        values = np.empty(raw.shape, self.dtype)
        for name, field in self.fields.items():
            values[name] = field.decode(raw[name], heap)
        return values

    def mask(self, raw: Cells) -> Cells:
        mask = super().mask(raw)
        for name, field in self.fields.items():
            mask[name] = field.mask(raw[name])
        return mask

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        for name, field in self.fields.items():
            field.encode(values[name], raw[name], heap)


class Nullable(Type):
    plain = False
    nullable = True

    def __init__(self, item: Type) -> None:
        super().__init__({"nullable": item.wire}, item.dtype, np.dtype([("value", item.raw), ("present", "u1")]))
        self.item = item

    def gather(self, values: Cells) -> Cells:
        return self.item.gather(values)

    def decode(self, raw: Cells, heap: memoryview) -> Cells:
        return self.item.decode(raw["value"].copy(), heap)

    def mask(self, raw: Cells) -> Cells:
        null: Cells = np.asarray(raw["present"] == 0)
        if self.item.numeric:
            return null
        mask = self.item.mask(raw["value"])
        mask[null] = True
        return mask

    def encode(self, values: Cells, raw: Cells, heap: bytearray) -> None:
        data, null = np.ma.getdata(values), np.ma.getmaskarray(values)
        if null.dtype.names:
            null = np.ma.flatten_mask(null).reshape(*null.shape, -1)
        null = null.reshape(*raw.shape, null.size // max(raw.size, 1) or 1)
        if (null.any(-1) != null.all(-1)).any():
            raise ConvertError(f"a cell of {self.dtype} is null as a whole, so its mask cannot be partly set")
        present = ~null.all(-1)  # what lies under the mask may be anything, and is not copied
        raw["present"] = present
        if self.item.numeric:
            np.copyto(raw["value"], data, where=present)
            return
        cells = np.zeros(np.count_nonzero(present), self.item.raw)
        self.item.encode(data[present], cells, heap)
        raw["value"][present] = cells


@functools.lru_cache(maxsize=1024)
def parse(text: bytes) -> Type:
    """The type that the library names with `text`."""
    return from_wire(json.loads(decode(text)) if text.startswith(b"{") else text.decode())


def from_wire(wire: Any) -> Type:
    parts: dict[str, Any] = {"name": wire} if isinstance(wire, str) else wire
    if "list" in parts:
        return List(from_wire(parts["list"]))
    if "vector" in parts:
        return Vector(from_wire(parts["vector"]), parts["dims"])
    if "nullable" in parts:
        return Nullable(from_wire(parts["nullable"]))
    if "fields" in parts:
        fields = {field["name"]: from_wire(field["type"]) for field in parts["fields"]}
        if len(fields) < len(parts["fields"]):
            raise UnsupportedError("NumPy cannot hold a record with two fields of one name")
        return Record(fields, [field["offset"] for field in parts["fields"]], parts["size"])
    if parts["name"] in ("str", "ref", "json"):
        return Text(parts["name"], parts.get("ascii", False))
    dtype = _named(parts["name"])
    if "labels" in parts:
        wrap = 2**64 if dtype.kind == "u" else 0
        labels = {label["name"]: label["value"] + wrap * (label["value"] < 0) for label in parts["labels"]}
        dtype = np.dtype(dtype.str, metadata={"enum": labels})
    return Type(wire, dtype.newbyteorder(">") if parts.get("big_endian") else dtype)


def _named(name: str) -> np.dtype[Any]:
    if name == "complex32":
        return np.dtype([("r", "f2"), ("i", "f2")])
    if name in ("float128", "complex256"):
        require_extended_precision()
    return np.dtype(name.removesuffix("[]"))


def require_extended_precision() -> None:
    if np.finfo(np.longdouble).nmant != 63:
        raise UnsupportedError("NumPy on this machine has no x87 extended precision: convert with dtype='float64'")
