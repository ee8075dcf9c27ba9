"""The notebook view. It reads metadata alone, and escapes all that a file holds."""

from __future__ import annotations

import collections
import itertools
import reprlib
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np

from ._array import Array
from ._group import Group
from ._object import Object
from ._progress import size
from .errors import Error

# A view lists at most this many members in all, and this many of a group or of its attributes.
_MEMBERS, _ROWS = 200, 50

_INDENT = 'style="margin-left:1.2em"'
_CELL = 'style="text-align:left;padding:0.1em 0.8em 0.1em 0"'


def view(item: Object) -> str:
    title = f"<b>ndslab.{type(item).__name__}</b> {_code(item.location)} {_faint(item.format)}"
    if isinstance(item, Group):
        return f"<div>{title}{_attrs(item)}{_render(_tree(item))}</div>"
    facts = _array_facts(item) if isinstance(item, Array) else item.details
    return f"<div>{title}{_table(facts.items())}{_attrs(item)}</div>"


def _text(value: object) -> str:
    return escape("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)))


def _code(value: object) -> str:
    return f"<code>{_text(value)}</code>"


def _faint(value: object) -> str:
    return f'<span style="opacity:0.65">{_text(value)}</span>'


def _table(rows: Iterable[tuple[str, object]]) -> str:
    cells = (f"<tr><th {_CELL}>{_text(name)}</th><td {_CELL}>{_code(value)}</td></tr>" for name, value in rows)
    return f"<table {_INDENT}>{''.join(cells)}</table>"


def _array_facts(array: Array) -> dict[str, object]:
    facts = {
        "shape": array.shape,
        "dtype": f"{array.dtype}, nullable" if array.nullable else array.dtype,
        "size": size(array.nbytes),
        "dims": array.dims,
        "origin": array.origin if any(array.origin) else None,
        "chunks": array.chunks,
        "shards": array.shards,
        "codec": array.codec,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}


def _attrs(item: Object) -> str:
    try:
        attrs = item.attrs
    except Error as error:
        return f"<div {_INDENT}>{_faint(error)}</div>"
    if not attrs:
        return ""
    rows = [(name, _brief(attrs, name)) for name in itertools.islice(attrs, _ROWS)]
    summary = _faint(f"attributes ({len(attrs)})")
    return f"<details {_INDENT}><summary>{summary}</summary>{_table(rows)}{_more(len(attrs) - len(rows))}</details>"


def _brief(attrs: Any, name: str) -> str:
    try:
        value = attrs[name]
    except Error as error:
        return str(error)
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 200
    with np.printoptions(threshold=12, linewidth=1000):
        return str(value)[:200] if isinstance(value, np.ndarray | np.generic) else shortener.repr(value)


def _more(count: int) -> str:
    return f"<div {_INDENT}>{_faint(f'… and {count} more')}</div>" if count else ""


_Tree = list["str | _Tree"]


def _tree(root: Group) -> _Tree:
    """HTML for the members, nearest first, so that neither a deep branch nor a cycle takes all the room."""
    tree: _Tree = []
    queue, room = collections.deque([(root, tree)]), _MEMBERS
    while queue:
        group, lines = queue.popleft()
        try:
            links = group.links
        except Error as error:
            lines.append(f"<div {_INDENT}>{_faint(error)}</div>")
            continue
        shown = list(itertools.islice(links.items(), min(room, _ROWS)))
        room -= len(shown)
        for name, link in shown:
            if link.kind != "hard":
                target = f"{link.file}:{link.target}" if link.file else link.target
                lines.append(f"<div {_INDENT}>{_code(name)} {_faint(f'→ {target}')}</div>")
                continue
            try:
                member = group[name]
                about = _about(member)
            except Error as error:
                lines.append(f"<div {_INDENT}>{_code(name)} {_faint(error)}</div>")
                continue
            inside: _Tree = [_attrs(member)]
            if isinstance(member, Group):
                queue.append((member, inside))
            elif isinstance(member, Array):
                inside.insert(0, _table(_array_facts(member).items()))
            lines += [f"<details {_INDENT}><summary>{_code(name)} {_faint(about)}</summary>", inside, "</details>"]
        lines.append(_more(len(links) - len(shown)))
    return tree


def _about(member: Object) -> str:
    if isinstance(member, Array):
        return f"{member.shape} {member.dtype}"
    return "group" if isinstance(member, Group) else type(member).__name__


def _render(tree: _Tree) -> str:
    return "".join(part if isinstance(part, str) else _render(part) for part in tree)
