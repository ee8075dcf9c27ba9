"""xarray's engine "ndslab". xarray finds it by the package's entry point."""

from __future__ import annotations

import posixpath
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from xarray import Dataset, DataTree, Variable
from xarray.backends import AbstractDataStore, BackendArray, BackendEntrypoint, StoreBackendEntrypoint
from xarray.core import indexing

from ._array import Array
from ._group import Group, NamedType
from ._object import Object
from ._open import open
from ._snapshot import Snapshot, snapshot_in
from ._xarray_keywords import codec_encoding, take_options
from .errors import BadIndexError, InvalidError, NoObjectError

# In attributes whose names begin so, a copy or a join keeps records for ndslab's own use.
_OWN_ATTRS = "NDSLAB_"
_JSON_TYPES = tuple(map(np.dtype, ("bool", "int64", "uint64", "float64")))


class _NoGroupError(NoObjectError, OSError):
    """xarray's own engines raise one or the other."""


class Backend(BackendEntrypoint):
    """Opens a group lazily. Beside xarray's keywords it takes `group`, and the options of `ndslab.open`."""

    description = "Open netCDF, HDF5, Zarr and TileDB groups with ndslab"
    supports_groups = True
    open_dataset_parameters = (
        "filename_or_obj",
        "drop_variables",
        "mask_and_scale",
        "decode_times",
        "concat_characters",
        "decode_coords",
        "use_cftime",
        "decode_timedelta",
    )

    def guess_can_open(self, filename_or_obj: object) -> bool:
        """Only ndslab's own groups: installing the package must not change which engine opens a file."""
        return isinstance(filename_or_obj, Group)

    def open_dataset(self, filename_or_obj: Any, *, group: str | None = None, **keywords: Any) -> Dataset:
        return _dataset(_open_group(filename_or_obj, group, keywords), **keywords)

    def open_groups_as_dict(
        self, filename_or_obj: Any, *, group: str | None = None, **keywords: Any
    ) -> dict[str, Dataset]:
        found = _walk(_open_group(filename_or_obj, group, keywords), "/")
        keywords["drop_variables"] = _names(keywords.get("drop_variables"))
        # Below a chosen group, xarray's own engines give relative paths.
        return {(path[1:] or ".") if group else path: _dataset(member, **keywords) for path, member in found}

    def open_datatree(self, filename_or_obj: Any, **keywords: Any) -> DataTree:
        datasets = self.open_groups_as_dict(filename_or_obj, **keywords)
        tree = DataTree.from_dict(datasets)
        for path, dataset in datasets.items():
            tree[path].set_close(dataset.close)
        return tree


def _open_group(source: Any, path: str | None, keywords: dict[str, Any]) -> Group:
    """Leaves only the keywords of xarray's decoding in `keywords`."""
    options = take_options(keywords, Backend.open_dataset_parameters)
    if isinstance(source, bytes | bytearray | memoryview):  # to xarray a file's content, and to `open` its name
        raise TypeError('the engine "ndslab" opens a path, a URL or an open file, and not bytes: use io.BytesIO')
    if isinstance(source, Object) and options:
        raise TypeError(f"an open group keeps its own options, and cannot take {', '.join(options)}")
    if not isinstance(path, str | None):
        raise InvalidError(f"group must be a string or None, not {path!r}")
    found = source if isinstance(source, Object) else open(source, **options)
    if isinstance(found, Group) and path and path.strip("/"):
        try:
            found = found[path.strip("/")]
        except NoObjectError as error:
            raise _NoGroupError(*error.args) from None
    if not isinstance(found, Group):
        raise InvalidError(f"{found.location} is not a group: open the group that holds it")
    return found.netcdf()


def _walk(group: Group, path: str) -> Iterator[tuple[str, Group]]:
    # Hard links can make a cycle, which netCDF never does.
    if path.count("/") > 64:
        raise InvalidError(f"{group.location}: groups lie more than 64 deep, or one holds itself")
    yield path, group
    for name, link in group.links.items():
        if link.kind == "hard" and isinstance(member := group[name], Group):
            yield from _walk(member, posixpath.join(path, name))


def _names(given: str | Iterable[str] | None) -> set[str]:
    return {given} if isinstance(given, str) else set(() if given is None else given)


def _dataset(group: Group, drop_variables: str | Iterable[str] | None = None, **decoders: Any) -> Dataset:
    dataset = StoreBackendEntrypoint().open_dataset(_Store(group, _names(drop_variables)), **decoders)
    for variable in dataset.variables.values():
        if type(variable) is Variable:
            variable.__class__ = _Versioned
    return dataset


class _Versioned(Variable):
    """xarray names the tasks of what it opens by the path and its time, which a write need not move.

    An engine has no say in that but here, where the name gains the state of the array.
    """

    __slots__ = ()

    def chunk(self, *args: Any, **keywords: Any) -> Any:
        given = keywords.get("from_array_kwargs") or {}
        if str(given.get("name")).startswith("open_dataset-") and (snapshot := snapshot_in(self._data)):
            keywords["from_array_kwargs"] = given | {"name": f"{given['name']}-{snapshot.__dask_tokenize__()}"}
        return Variable(self.dims, self._data, self.attrs, self.encoding, fastpath=True).chunk(*args, **keywords)


_Versioned.__name__ = "Variable"  # which is what its repr shows


class _Store(AbstractDataStore):
    """A group's arrays, before xarray decodes them. Those that are dropped are not opened."""

    def __init__(self, group: Group, dropped: set[str]) -> None:
        members = {name: group[name] for name in group if name not in dropped}
        self._group = group
        self._arrays = {name: member for name, member in members.items() if isinstance(member, Array)}
        self._types = {name: member.dtype for name, member in members.items() if isinstance(member, NamedType)}
        self._cells = {name: _Cells(array) for name, array in self._arrays.items() if not _is_small_axis(name, array)}

    def get_variables(self) -> dict[str, Variable]:
        return {name: _variable(array, self._cells.get(name), self._types) for name, array in self._arrays.items()}

    def get_attrs(self) -> dict[str, Any]:
        return _attrs(self._group)

    def get_encoding(self) -> dict[str, Any]:
        if not self._group._ask("layout")["scales"]:
            return {}
        layouts = [array._ask("layout") for array in self._arrays.values()]
        axes = (axis for one in layouts for axis in zip(one["dims"] or (), one["maxshape"] or (), strict=False))
        return {"unlimited_dims": {dim for dim, most in axes if most < 0}}

    def close(self) -> None:
        """Releases the files, once the reads under way have ended. A later read opens its array again."""
        self._group.close()
        self._arrays.clear()
        for cells in self._cells.values():
            cells.close()


def _is_small_axis(name: str, array: Array) -> bool:
    """Whether an array is a few coordinates. xarray reads those as it opens, and lazy reads cost more than they do."""
    is_numbers = array.dtype.kind in "iuf" and not array.dtype.metadata and not array.nullable
    return array._ask("layout")["dims"] == [name] and is_numbers and array.nbytes <= 64 << 10


def _variable(array: Array, lazy: _Cells | None, types: dict[str, np.dtype[Any]]) -> Variable:
    layout, dtype, chunks = array._ask("layout"), array.dtype, array.chunks
    cells = array[...] if lazy is None else lazy
    dims, attrs = tuple(layout["dims"] or ()), _attrs(array)
    if len(dims) != len(cells.shape) or not all(dims):
        raise InvalidError(f"{array.location} has axes with no names, which xarray needs: put it in drop_variables")
    encoding: dict[str, Any] = {"dtype": cells.dtype, "source": layout["location"], "codec": layout["codec"]}
    if chunks:
        encoding["preferred_chunks"] = dict(zip(dims, chunks, strict=True))
    if layout["scales"]:
        encoding |= {"chunksizes": chunks, "contiguous": not chunks, "original_shape": array.shape}
        encoding |= codec_encoding("none" if _is_text(dtype) else layout["codec"])  # netCDF-C compresses no strings
        if "least_significant_digit" in attrs:
            encoding["least_significant_digit"] = attrs.pop("least_significant_digit")
        if dtype.kind == "S" and isinstance(attrs.get("_FillValue"), str):
            attrs["_FillValue"] = np.bytes_(attrs["_FillValue"].encode("utf-8", "surrogateescape"))
        if _is_text(dtype):
            encoding["dtype"] = str
        elif labels := dtype.metadata and dtype.metadata.get("enum"):
            encoding["dtype"] = np.dtype(
                dtype.str, metadata={"enum": dict(labels), "enum_name": _enum_name(dtype, types)}
            )
            cells.dtype = np.dtype(dtype.str)
    elif layout["json_attrs"]:
        encoding |= {"chunks": chunks, "shards": array.shards}
        if layout["fill_masks"]:
            attrs["_FillValue"] = array.fill
        elif dtype.kind == "c" and np.shape(attrs.get("_FillValue", 0)) == (2,):  # JSON has no complex numbers
            attrs["_FillValue"] = complex(*attrs["_FillValue"])
    return Variable(dims, cells if lazy is None else indexing.LazilyIndexedArray(lazy), attrs, encoding, fastpath=True)


def _enum_name(dtype: np.dtype[Any], types: dict[str, np.dtype[Any]]) -> str:
    """That of an equal type of the group, as netCDF-C finds it, or else one that equal enums share."""
    equal = (name for name, known in types.items() if known == dtype and known.metadata == dtype.metadata)
    return next(equal, f"enum_{zlib.crc32(repr((dtype.str, dtype.metadata)).encode()):08x}")


def _is_text(dtype: np.dtype[Any]) -> bool:
    metadata: Any = dtype.metadata
    return bool(metadata) and metadata.get("vlen") in (str, bytes)


def _attrs(found: Object) -> dict[str, Any]:
    """Attributes as xarray's own engine for the format gives them: JSON's values for Zarr, else NumPy's."""

    def plain(value: Any) -> Any:
        is_numpy = isinstance(value, np.ndarray | np.generic)
        return value.tolist() if is_numpy and (value.dtype.kind == "O" or value.dtype in json_types) else value

    attrs, json_types = found.attrs, _JSON_TYPES if found._ask("layout")["json_attrs"] else ()
    return {name: plain(attrs[name]) for name in attrs if not name.startswith(_OWN_ATTRS)}


class _Cells(BackendArray):
    def __init__(self, array: Array) -> None:
        self._snapshot, dtype = Snapshot(array, keep=True), array.dtype
        self.shape, self.dtype = self._snapshot.shape, self._snapshot.dtype
        self._pointwise = not dtype.shape  # the axes of a subarray type are not the library's to index
        if self._snapshot.nullable:
            raise InvalidError(f"{array.location} may hold nulls, and xarray has no masks: put it in drop_variables")
        if _is_text(dtype):
            # zarr-python gives NumPy 2's strings, and netCDF4 objects.
            native = array._ask("layout")["json_attrs"] and hasattr(np.dtypes, "StringDType")
            self.dtype = np.dtype("T") if native else np.dtype(object, metadata={"element_type": str})

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        if isinstance(key, indexing.BasicIndexer):  # which needs no help, and is most of what is asked
            return self._read(key.tuple)
        key = type(key)(tuple(self._checked(part, axis) for axis, part in enumerate(key.tuple)))
        support = indexing.IndexingSupport
        if self._pointwise and isinstance(key, indexing.VectorizedIndexer):
            return indexing.explicit_indexing_adapter(key, self.shape, support.VECTORIZED, self._read_points)
        return indexing.explicit_indexing_adapter(key, self.shape, support.OUTER, self._read)

    def close(self) -> None:
        self._snapshot.close()

    def _checked(self, part: Any, axis: int) -> Any:
        """xarray's adapter fails on an empty slice that runs down, and does not check an integer."""
        length = self.shape[axis]
        if isinstance(part, slice):
            return part if range(length)[part] else slice(0, 0)
        if isinstance(part, int | np.integer) and not -length <= part < length:
            raise BadIndexError(f"index {part} is out of bounds for axis {axis} with size {length}")
        return part

    def _read(self, index: tuple[Any, ...]) -> Any:
        return self._snapshot[index].astype(self.dtype, copy=False)

    def _read_points(self, index: tuple[Any, ...]) -> Any:
        return self._snapshot.points(index).astype(self.dtype, copy=False)

    def __dask_tokenize__(self) -> str:
        return self._snapshot.__dask_tokenize__()
