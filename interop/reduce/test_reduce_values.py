"""Reductions give what NumPy gives for the cells that count."""

import json
import math
import warnings

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr
from reduce_peers import FORMATS, random_slice, store

import ndslab
from ndslab.errors import BadIndexError, ConvertError, InvalidError, UnsupportedError

OPS = ["sum", "mean", "std", "min", "max", "count"]


def expected(cells, op, axes, bin, valid):
    """Pads each axis to whole bins with NaN, and reduces by NumPy's functions that leave NaN out."""
    cells = cells.astype(np.result_type(cells, "f8"))
    if valid:
        cells = np.where((cells >= valid[0]) & (cells <= valid[1]), cells, np.nan)
    widths = [n if i in axes else bin[i] for i, n in enumerate(cells.shape)]
    pads = [(0, -n % w) for n, w in zip(cells.shape, widths, strict=True)]
    cells = np.pad(cells, pads, constant_values=np.nan) if pads else cells
    cells = cells.reshape([k for n, w in zip(cells.shape, widths, strict=True) for k in (n // w, w)])
    within = tuple(range(1, cells.ndim, 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        found = (~np.isnan(cells)).sum(within) if op == "count" else getattr(np, "nan" + op)(cells, within)
    return np.squeeze(found, tuple(axes))


def result_type(dtype, op, valid):
    if op == "count" or (op == "sum" and dtype.kind in "bi"):
        return np.int64
    if op == "sum" and dtype.kind == "u":
        return np.uint64
    return dtype if op in ("min", "max") and (dtype.kind == "f" or not valid) else np.float64


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "f4", "f8"])
def test_random_reductions(tmp_path, format, dtype):
    rng = np.random.default_rng([FORMATS.index(format), *dtype.encode()])
    for shape, chunks in ((9, 26, 31), (2, 8, 6)), ((61, 150), (7, 16)), ((700,), None), ((900, 3), (70, 3)):
        model = rng.uniform(0 if dtype[0] == "u" else -100, 100, shape).astype(dtype)
        if dtype[0] == "f":
            model[rng.random(shape) < 0.1] = np.nan
        fill = [0, 3, np.nan if dtype[0] == "f" else 99][rng.integers(3)]
        location = store(format, tmp_path, model, chunks, fill, np.s_[: shape[0] // 2])
        # The small budget cuts the work into many blocks and tiles.
        arrays = [ndslab.open(location), ndslab.open(location, memory=48 << 10)]
        for _ in range(30):
            index = tuple(int(rng.integers(n)) if rng.random() < 0.15 else random_slice(rng, n) for n in shape)
            cells = np.asarray(model[index])
            axes = rng.permutation(cells.ndim)[: rng.integers(cells.ndim + 1)].tolist()
            bin = rng.choice([1, 1, 2, 3, 8, 50], cells.ndim) if rng.random() < 0.5 else None
            op, valid = OPS[rng.integers(6)], (-20.5, 60) if rng.random() < 0.4 else None
            if not cells.size:
                continue
            got = arrays[rng.integers(2)].reduce(op, axes, index=index, bin=bin, valid=valid)
            want = expected(cells, op, axes, [1] * cells.ndim if bin is None else bin, valid)
            about = str((shape, fill, op, index, axes, bin, valid))
            assert (got.shape, got.dtype) == (want.shape, result_type(model.dtype, op, valid)), about
            np.testing.assert_allclose(got, want, 1e-12, 1e-10, err_msg=about)


@pytest.fixture
def saved(tmp_path):
    def save(values, name="a.h5/x", **spec):
        ndslab.save(tmp_path / name, values, overwrite=True, **spec)
        return ndslab.open(tmp_path / name)

    return save


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_do_not_depend_on_the_workers(saved, dtype):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(90, 40, 50)) * 10.0 ** rng.integers(-12, 12, (90, 40, 50))).astype(dtype)
    location = saved(values, chunks=(1, 20, 50)).location
    for op, axis in ("sum", 0), ("mean", None), ("std", (0, 2)):
        found = [ndslab.open(location, workers=n, memory=256 << 10).reduce(op, axis) for n in (1, 2, 7)]
        assert len({result.tobytes() for result in found}) == 1


def test_integer_sums_are_exact_or_an_error(saved):
    most = 2**63 - 1
    assert saved(np.array([most, most, -most, -5])).reduce("sum") == most - 5
    assert saved(np.array([most, most, 1], "u8")).reduce("sum") == 2**64 - 1
    for values in np.array([most, 1]), np.array([-most, -2]), np.array([2**64 - 1, 1], "u8"):
        array = saved(values)
        assert array.reduce("mean") == sum(values.tolist()) / 2
        with pytest.raises(ConvertError, match="does not fit"):
            array.reduce("sum")


def test_large_numbers_keep_their_last_digits(saved):
    assert saved([1e16, 1, -1e16, 1]).reduce("mean") == 0.5
    array = saved(np.array([[2**62 + 1] * 2, [2**62 + 3] * 2]))
    assert (array.reduce("std"), *array.reduce("std", 0), array.reduce("max")) == (1, 1, 1, 2**62 + 3)
    assert array.reduce("count", valid=(2**62 + 2, None)) == 2
    with pytest.raises(ConvertError):
        array.reduce("max", valid=(0, None))


def test_valid_ranges(saved):
    frames = saved(np.array([[1, 2**32 - 1], [4, 2**32 - 1]], "u4"))
    np.testing.assert_array_equal(frames.reduce("max", 0, valid=(0, 2**32 - 2)), [4, np.nan])
    counts = {(None, None): 4, (-math.inf, 1e30): 4, (1.5, 3.5): 0, (1, 4): 2, (-5, -1): 0, (2**32, None): 0}
    assert {valid: frames.reduce("count", valid=valid) for valid in counts} == counts
    floats = saved(np.array([0.1, np.inf, np.nan], "f4"))
    assert [floats.reduce("count", valid=(0, top)) for top in (0.1, 1e300, None)] == [1, 1, 2]
    halves = saved(np.array([0.1, 0.2, 0.3, 65504, np.inf], "f2"))
    assert [halves.reduce("count", valid=(0.1, top)) for top in (0.3, 1e300, None)] == [3, 4, 5]
    assert saved([1.0, np.inf]).reduce("sum") == np.inf


def test_chunks_that_were_never_written_are_not_filled(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        f.create_dataset("x", (1 << 20, 1 << 20), "i2", chunks=(1 << 14, 1 << 13), fillvalue=-3)
    array = ndslab.open(tmp_path / "a.h5/x")
    assert [array.reduce(op) for op in OPS] == [-3 << 40, -3, 0, -3, -3, 1 << 40]


@pytest.mark.parametrize("op", OPS)
def test_other_kinds_of_number(saved, op):
    rng = np.random.default_rng(0)
    numbers = rng.integers(9, size=(6, 7))
    nulls = np.ma.masked_where(numbers < 4, numbers)
    cases = [(numbers > 4, "a.h5/x"), (numbers.astype("f2"), "a.h5/x"), (nulls, "a.tdb")]
    if op not in ("min", "max"):
        cases.append(((numbers + 1j * numbers[::-1]).astype("c8"), "a.h5/x"))
    for values, name in cases:
        model = values.astype("f8").filled(np.nan) if values is nulls else values
        got = saved(values, name, chunks=(4, 3)).reduce(op, 0, bin=(1, 2))
        np.testing.assert_allclose(got, expected(model, op, [0], (1, 2), None), 1e-12)


@pytest.mark.parametrize("engine", ["netcdf4", "zarr"])
@pytest.mark.parametrize(
    "encoding",
    [
        {"dtype": "i2", "scale_factor": -0.01, "add_offset": 280.0, "_FillValue": -32768},
        {"dtype": "f4", "_FillValue": 1e20},
        {"dtype": "i4", "_FillValue": -1},
    ],
    ids=str,
)
def test_the_values_meant(tmp_path, cli, engine, encoding):
    values = np.random.default_rng(0).integers(270, 300, (5, 6, 7)).astype("f8")
    values[values > 290] = values[:, 0, 0] = values[4] = np.nan
    path, dataset = tmp_path / "a", xr.Dataset({"v": (("t", "y", "x"), values)})
    if engine == "zarr":
        dataset.to_zarr(path, encoding={"v": encoding | {"chunks": (2, 4, 4)}}, consolidated=False)
    else:
        dataset.to_netcdf(path, engine=engine, encoding={"v": encoding})
    for op in OPS:
        got = ndslab.open(path / "v").reduce(op, 0, valid=(272.5, None))
        np.testing.assert_allclose(got, expected(values, op, [0], (1, 1, 1), (272.5, np.inf)), atol=1e-9)
    stats = json.loads(cli("stats", path / "v", "--json").stdout)
    assert (stats["mean"], stats["nans"]) == (pytest.approx(np.nanmean(values)), np.isnan(values).sum())


def test_no_cells_and_one(saved):
    empty = saved(np.zeros((0, 3), "i4"))
    np.testing.assert_array_equal([empty.reduce(op, 0)[2] for op in OPS], [0, np.nan, np.nan, np.nan, np.nan, 0])
    assert (empty.reduce("max", 1).shape, empty.reduce("sum", bin=(2, 2)).shape) == ((0,), (0, 2))
    assert [saved(np.int8(5)).reduce(op) for op in OPS] == [5, 5, 0, 5, 5, 1]


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (InvalidError, {"op": "median"}),
        (InvalidError, {"axis": (0, -2)}),
        (InvalidError, {"bin": (2,)}),
        (InvalidError, {"bin": (2, 0)}),
        (InvalidError, {"valid": (2, 1)}),
        (InvalidError, {"valid": (0, math.nan)}),
        (InvalidError, {"valid": (0,)}),
        (BadIndexError, {"axis": 1, "index": 0}),
        (BadIndexError, {"index": [0, 1]}),
    ],
    ids=str,
)
def test_bad_arguments(saved, error, arguments):
    with pytest.raises(error):
        saved(np.ones((3, 4))).reduce(**{"op": "sum", **arguments})


def test_cells_that_cannot_be_reduced(saved):
    for values in np.array(["a"]), np.array([1j]), np.zeros(2, "i4,f4"):
        with pytest.raises(UnsupportedError):
            saved(values).reduce("max")


def test_the_command(tmp_path, cli):
    values = np.random.default_rng(0).integers(1000, size=(40, 101, 120), dtype="u2")
    ndslab.save(tmp_path / "a.h5/x", values, chunks=(1, 64, 64))
    source = tmp_path / "a.h5/x"
    cli("reduce", source, "--op", "mean", "--axis", "0", "--slice", "3:", "--valid", ":500", "-o", tmp_path / "a.h5/m")
    cli(
        "reduce",
        source,
        "--op",
        "sum",
        "--bin",
        "1,2,2",
        "--dtype",
        "uint16",
        "--memory",
        "2MiB",
        "-o",
        tmp_path / "b.zarr",
    )
    cli("reduce", source, "--op", "max", "-o", tmp_path / "c.npy")
    cli("reduce", source, "--op", "max", "--overwrite", "-o", source, status=2)
    with h5py.File(tmp_path / "a.h5") as f:
        np.testing.assert_allclose(f["m"], expected(values[3:], "mean", [0], (1, 1, 1), (0, 500)))
        np.testing.assert_array_equal(f["x"], values)
    binned = expected(values, "sum", [], (1, 2, 2), None).astype("u2")
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "b.zarr")[...], binned, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), values.max(), strict=True)


def test_files_that_are_packed_differently_reduce_as_one(tmp_path):
    values = np.arange(24.0).reshape(4, 6)
    for i, scale in enumerate([0.5, 0.25]):
        part = xr.Dataset({"v": (("t", "x"), values[2 * i : 2 * i + 2])}, {"t": [2 * i, 2 * i + 1]})
        part.to_netcdf(tmp_path / f"{i}.nc", encoding={"v": {"dtype": "i2", "scale_factor": scale, "_FillValue": -1}})
    joined = ndslab.concat([tmp_path / "0.nc", tmp_path / "1.nc"], along="t")["v"]
    np.testing.assert_array_equal(joined.reduce("mean", 0), values.mean(0))
    np.testing.assert_array_equal(joined[[3, 0], [1, 5]], values[[3, 0], [1, 5]])


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_complex_number_with_a_nan_is_left_out_beside_an_infinity(tmp_path, dtype):
    cells = np.array([1 + 1j, complex(np.nan, np.inf), 3 + 3j, complex(-np.inf, np.nan)] * 20, dtype)
    ndslab.save(tmp_path / "a.h5/a", cells)
    array = ndslab.open(tmp_path / "a.h5/a")
    assert [array.reduce(op) for op in ("sum", "mean", "count")] == [np.nansum(cells), np.nanmean(cells), 40]
    assert array.reduce("std") == pytest.approx(np.nanstd(cells))
