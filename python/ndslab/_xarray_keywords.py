"""The words of xarray's own engines: their keywords, and the keys of a variable's encoding."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from typing import Any

from ._options import Options

# These tune another library's locks, caches and searches, or say what a file says itself. No value depends on them.
_NEEDLESS = frozenset(
    {
        "autoclose",
        "cache_members",
        "clobber",
        "consolidated",
        "diskless",
        "format",
        "invalid_netcdf",
        "lock",
        "mmap",
        "persist",
        "zarr_format",
        "zarr_version",
    }
)

# The values of each keyword, beside None, that ask for what the engine does, and what that is.
_FIXED: dict[str, tuple[tuple[object, ...], str]] = {
    "mode": (("r",), "it only reads"),
    "phony_dims": (("sort", "access"), "it names such axes for their length"),
    "decode_vlen_strings": ((True,), "it always gives strings as str"),
    "auto_complex": ((True,), "it always gives pairs of real and imaginary parts as complex numbers"),
    "use_zarr_fill_value_as_mask": ((), "a fill value masks cells in Zarr 2, and not in Zarr 3"),
    "chunk_store": ((), "it reads chunks from where their metadata is"),
    "synchronizer": ((), "reading takes no lock"),
    "driver": ((), "it opens URLs by itself, with storage_options"),
    "driver_kwds": ((), "it opens URLs by itself, with storage_options"),
}


def take_options(keywords: dict[str, Any], decoders: Collection[str]) -> dict[str, Any]:
    """Removes all but `decoders` from `keywords`, and gives those that are options of `ndslab.open`."""
    options = {}
    for name in [name for name in keywords if name not in decoders]:
        value = keywords.pop(name)
        if name in Options.__optional_keys__:
            options[name] = value
        elif name in _FIXED:
            if value is not None and value not in _FIXED[name][0]:
                raise ValueError(f'the engine "ndslab" cannot take {name}={value!r}: {_FIXED[name][1]}')
        elif name not in _NEEDLESS:
            own = ", ".join(sorted(Options.__optional_keys__))
            raise TypeError(f'the engine "ndslab" has no keyword {name!r}; its own are group, {own}')
    return {name: value for name, value in options.items() if value is not None}


@functools.lru_cache(maxsize=64)
def codec_encoding(codec: str) -> Mapping[str, Any]:
    """A codec chain in the keys of the netCDF4 engine, so that `to_netcdf` compresses as the source did."""
    steps = {name: args for name, *args in (step.split(":") for step in codec.replace("gzip", "zlib").split(","))}
    level = next((steps[name][0] for name in ("zlib", "zstd", "bzip2") if steps.get(name)), 0)
    flags = {name: name in steps for name in ("zlib", "zstd", "bzip2", "shuffle", "fletcher32")}
    encoding: dict[str, Any] = {**flags, "complevel": int(level)}
    if "lzf" in steps:  # which only h5netcdf writes
        encoding |= {"compression": "lzf", "compression_opts": None}
    return encoding
