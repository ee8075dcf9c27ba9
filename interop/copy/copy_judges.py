"""Says how two files differ under the libraries that they were made for."""

import faulthandler
import gc
import json
import os
import pickle
import warnings

import anndata
import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pandas as pd
import pynwb
import scipy.sparse
import tiledb
import xarray as xr
import zarr

from ndslab._xarray import Backend

UNNAMED = "NDSLAB_UNNAMED"


class Unreadable:
    """What a peer cannot read in the original, it cannot judge in the copy."""


def attempt(read, *args):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return read(*args)
    except Exception as error:
        found = Unreadable()
        found.error = repr(error)
        return found


def differences(want, got, where=""):
    """Compares trees of dicts, lists and arrays."""
    if isinstance(want, Unreadable):
        return []
    if isinstance(got, Unreadable):
        return [f"{where}: {got.error:.200}"]
    if isinstance(want, dict) and isinstance(got, dict):
        only = [f"{where}/{name}: on one side only" for name in want.keys() ^ got.keys()]
        return only + [
            d for name in want.keys() & got.keys() for d in differences(want[name], got[name], f"{where}/{name}")
        ]
    if isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        return [d for a, b in zip(want, got, strict=True) for d in differences(a, b, where)][:1]
    if isinstance(want, np.ndarray) and isinstance(got, np.ndarray):
        same = want.shape == got.shape and want.dtype.newbyteorder("=") == got.dtype.newbyteorder("=")
        same = same and np.array_equal(want, got, equal_nan=want.dtype.kind in "fcmM")
    else:
        same = type(want) is type(got) and (want == got or (want != want and got != got))
    return [] if same else [f"{where}: {want!r:.100} against {got!r:.100}"]


def plain(value, file=None):
    """A value as dicts, lists and arrays of fixed size."""
    if isinstance(value, h5py.Empty):
        return ["empty", value.dtype.kind]
    if isinstance(value, h5py.Reference):
        return referent(value, file) if value else None
    if isinstance(value, np.ma.MaskedArray):
        return [np.ma.getmaskarray(value), plain(value.compressed())]
    if isinstance(value, np.generic):
        value = np.asarray(value)
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        return {name: plain(value[name], file) for name in value.dtype.names}
    if value.dtype.kind in "OTSU":
        return [value.shape, value.dtype.kind, [plain(v, file) for v in value.ravel().tolist()]]
    return value


def referent(reference, file):
    target = file[reference]
    if not target.name or target.name.startswith(f"/{UNNAMED}/"):  # it goes by what it holds
        return ["unnamed", plain(target[()], file) if isinstance(target, h5py.Dataset) else None]
    names = []
    if h5py.h5o.get_info(target.id).rc > 1:  # it has several names, and h5py gives any of them
        file.visit_links(lambda n: names.append(n) if file.get(n) == target else None)
    name = min(names, default=target.name).lstrip("/")
    return [name, plain(target[reference], file)] if isinstance(reference, h5py.RegionReference) else name


def by_h5py(path):
    """In a process of its own, since some public files crash libhdf5."""
    reader, writer = os.pipe()
    gc.freeze()  # a child that collected one of libtiledb's contexts would wait for ever for its threads
    if not (child := os.fork()):
        try:
            faulthandler.disable()
            with open(writer, "wb") as out:
                pickle.dump(attempt(read_hdf5, path), out)
        finally:
            os._exit(0)
    gc.unfreeze()
    os.close(writer)
    with open(reader, "rb") as answer:
        data = answer.read()
    os.waitpid(child, 0)
    return pickle.loads(data)


def read_hdf5(path):
    seen = {}

    def describe(obj, name):
        if seen.setdefault(obj.id, name) != name:
            return {"same as": seen[obj.id]}
        found = {"attrs": {key: attempt(lambda k: plain(obj.attrs[k], obj.file), key) for key in obj.attrs}}
        if isinstance(obj, h5py.Dataset):
            found["cells"] = attempt(lambda: plain(obj[()], obj.file))
        elif isinstance(obj, h5py.Group):
            found["members"] = {key: attempt(member, obj, key, f"{name}/{key}") for key in sorted(obj, key=str)}
            found["members"].pop(UNNAMED, None)
        return found

    def member(group, key, name):
        link = group.get(key, getlink=True)
        if isinstance(link, h5py.SoftLink):
            return {"soft": link.path}
        if isinstance(link, h5py.ExternalLink):
            return {"external": [link.filename, link.path]}
        return describe(group[key], name)

    with h5py.File(path) as f, open(path, "rb") as raw:
        return describe(f["/"], "") | {"user block": raw.read(f.userblock_size)}


def by_zarr(path):
    def describe(node):
        attrs = {k: v for k, v in node.attrs.items() if k not in ("_ndslab", "_ARRAY_DIMENSIONS", "_FillValue")}
        found = {"attrs": json.loads(json.dumps(attrs), parse_int=float)}
        if isinstance(node, zarr.Array):
            return found | {"cells": attempt(lambda: plain(node[...]))}
        return found

    # By their documents, since zarr-python does not list what lies beneath a bare folder.
    folders = {p.parent for name in ("zarr.json", ".zarray", ".zgroup") for p in path.rglob(name)}
    found = {str(f.relative_to(path)): attempt(lambda f: describe(zarr.open(f, mode="r")), f) for f in folders}
    return {name: node for name, node in found.items() if node != {"attrs": {}} or not any((path / name).glob("*/"))}


def by_tiledb(path):
    if tiledb.object_type(str(path)) == "group":
        with tiledb.Group(str(path)) as g:
            members = {m.name or m.uri.rsplit("/", 1)[-1]: attempt(by_tiledb, m.uri) for m in g}
            return {"meta": {k: plain(g.meta[k]) for k in g.meta.keys()}, "members": members}  # noqa: SIM118
    with tiledb.open(str(path)) as a:
        meta = {k: plain(v) for k, v in a.meta.items()}
        cells = attempt(lambda: {k: plain(v) for k, v in a.query(order="C").multi_index[:].items()})
        return {"meta": meta, "dims": [d.name for d in a.domain], "cells": cells}


def by_xarray(path):
    # ndslab writes axis names to HDF5, and not yet the dimensions that the netCDF library needs.
    engine = "zarr" if path.is_dir() else Backend
    with xr.open_dataset(path, engine=engine, decode_times=False, decode_timedelta=False) as data:
        return {name: [v.dims, attempt(lambda v: plain(v.values), v)] for name, v in data.variables.items()}


def by_anndata(path):
    def describe(value):
        if isinstance(value, pd.DataFrame):
            return {"index": list(value.index)} | {name: [str(c.dtype), list(c)] for name, c in value.items()}
        if scipy.sparse.issparse(value):
            return value.toarray()
        if hasattr(value, "keys"):
            return {name: describe(value[name]) for name in value}
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    data = anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
    return {
        part: describe(getattr(data, part)) for part in ("X", "obs", "var", "obsm", "varm", "obsp", "layers", "uns")
    }


def by_pynwb(path):
    with pynwb.NWBHDF5IO(path, "r") as io:
        nwb = io.read()
        return [nwb.identifier, sorted([type(o).__name__, o.name, sorted(o.fields)] for o in nwb.all_children())]
