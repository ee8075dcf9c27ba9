"""Groups, and the other objects that they hold beside dense arrays."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator, Mapping
from ctypes import POINTER, c_uint64
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from ._abi import Bytes, Function, ask, encode
from ._matlab import decoded
from ._object import Object
from .errors import Error

_walk = Function("ndslab_walk", c_uint64, POINTER(Bytes))


class Link(NamedTuple):
    """How a group holds a member. `target` is the path that a soft or external link names."""

    kind: Literal["hard", "soft", "external"]
    target: str | None = None
    file: str | None = None


class Group(Object, Mapping[str, Any], kind=2):
    """A group: a read-only mapping from names to arrays and groups. A key may be a path, such as "entry/data"."""

    @property
    def links(self) -> Mapping[str, Link]:
        """How each member is linked. It opens none of them."""
        answers = self._live().answers
        if "by name" not in answers:
            answers["by name"] = {
                link["name"]: Link(link["kind"], link.get("target"), link.get("file")) for link in self._ask("links")
            }
        return MappingProxyType(answers["by name"])

    def netcdf(self) -> Group:
        """The group as netCDF-4 shows it: its arrays have `dims`, and the bookkeeping is hidden."""
        view: Group = self._step("netcdf", b"")
        return view

    def walk(self) -> Iterator[tuple[str, Any]]:
        """Yields the path and the object of everything beneath the group, each group before its members.

        As h5py's `visititems` does, it follows no soft or external link, and gives an
        object that has several names once.
        """
        for path in ask(_walk, self._live().handle):
            yield path, self[path]

    def __getitem__(self, path: str) -> Any:
        if not isinstance(path, str):
            raise TypeError(f"{self.location} is a group: index it by a member's name, not by {type(path).__name__}")
        return decoded(self._source, self._step("member", encode(path)))

    def __contains__(self, path: object) -> bool:
        """Whether there is a link at `path`, even one that leads nowhere."""
        if not isinstance(path, str) or not path:
            return False
        parent, slash, name = path.rpartition("/")
        if slash or name == "." or "links" not in self._live().answers:
            with contextlib.suppress(Error), self._step("member", encode(path)):  # quicker than listing a large group
                return True
        group = self.get(parent or "/") if slash else self
        return isinstance(group, Group) and name in group.links

    def __iter__(self) -> Iterator[str]:
        names: list[str] = self._ask("names")
        return iter(names)

    def __len__(self) -> int:
        return len(self._ask("names"))

    def __bool__(self) -> bool:
        return not self._closed

    # A Mapping would compare by opening every member.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __dask_tokenize__(self) -> str:
        """Always a new name: the members may have changed, and xarray names its tasks by this alone."""
        return uuid.uuid4().hex

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)


class NamedType(Object, kind=3):
    """An HDF5 type that is stored as an object of its own."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._live().type.dtype

    def _summary(self) -> str:
        return f" dtype={self.dtype}"
