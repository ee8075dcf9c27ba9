"""Arrays that the peers write, for reductions and indexes to be compared with NumPy's."""

import h5py
import tiledb
import zarr

FORMATS = ["hdf5", "zarr", "tiledb"]


def store(format, folder, model, chunks, fill=0, written=...):
    """Writes the part `written` of a model, sets the rest of that to `fill`, and gives the location."""
    part = model[written].copy()
    model[...] = fill
    model[written] = part
    path = folder / f"{len(list(folder.iterdir()))}.{format}"
    if format == "hdf5":
        with h5py.File(path, "w") as f:
            big = model.dtype.newbyteorder(">")
            made = f.create_dataset("x", model.shape, big, chunks=chunks, compression=chunks and "gzip", fillvalue=fill)
            made[written] = part
        return f"{path}/x"
    chunks = chunks or model.shape
    if format == "zarr":
        zarr.create_array(path, shape=model.shape, dtype=model.dtype, chunks=chunks, fill_value=fill)[written] = part
        return str(path)
    axes = enumerate(zip(model.shape, chunks, strict=True))
    domain = tiledb.Domain(*(tiledb.Dim(f"d{i}", (0, n - 1), tile, dtype="i8") for i, (n, tile) in axes))
    attr = tiledb.Attr("v", model.dtype, fill=fill, filters=[tiledb.ZstdFilter()])
    tiledb.Array.create(str(path), tiledb.ArraySchema(domain, [attr]))
    with tiledb.open(str(path), "w") as array:
        array[written] = part
    return str(path)


def random_slice(rng, n):
    if rng.random() < 0.4:
        return slice(None)
    start, stop = sorted(rng.integers(n + 1, size=2).tolist())
    step = [1, 1, 1, 2, 3, -1, -2][rng.integers(7)]
    return slice(start, stop + 1, step) if step > 0 else slice(stop, start - 1 if start else None, step)
