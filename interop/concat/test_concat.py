"""Joins of files that netCDF4, h5py and zarr-python wrote, judged by xarray and NumPy."""

import os
import pickle
import resource

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import ndslab
import ndslab.dask
from ndslab._xarray import Backend

CALENDARS = ["standard", "proleptic_gregorian", "noleap", "360_day", "julian", "all_leap"]
DATES = xr.coders.CFDatetimeCoder(use_cftime=True)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(source, engine=None):
    return xr.load_dataset(source, engine=engine, decode_times=DATES)


def day(name, first, count=1, units="hours since 2023-01-01", packing=None, lat=(1.0, 2.0), **attrs):
    sst = 280.0 + first + np.arange(2.0 * count).reshape(count, 2)
    times = np.datetime64("2023-01-01", "ns") + np.arange(first, first + count) * np.timedelta64(1, "D")
    data = xr.Dataset({"sst": (("time", "lat"), sst, {"units": "K"} | attrs)}, {"time": times, "lat": list(lat)})
    data.to_netcdf(name, engine="netcdf4", encoding={"time": {"units": units, "dtype": "i4"}, "sst": packing or {}})
    return name


def random_files(seed):
    """Files of a run, in no order, that differ in length, chunks, codec, format, packing and time units."""
    random = np.random.default_rng(seed)
    calendar, alike = CALENDARS[seed % 6], seed % 4 == 0
    hours, names, mask = int(random.integers(10**4)), [], random.integers(2, size=(20, 30)).astype("i1")

    def date(offset):
        return cftime.num2date(offset, "hours since 1899-11-20", calendar)

    for i in random.permutation(random.integers(1, 7)):
        count = int(random.integers(1, 6))
        steps = hours + 6 * np.arange(count)
        hours += 6 * count + 24 * int(random.integers(500))
        sst = random.normal(280 + i, 3, (count, 20, 30))
        sst[random.random(sst.shape) < 0.1] = np.nan
        data = xr.Dataset(
            {
                "sst": (("time", "lat", "lon"), sst, {"units": "K", "made": int(i)}),
                "hits": (("lat", "time"), random.integers(100, size=(20, count))),
                "note": ("time", np.array([f"n{s}" for s in steps], object)),
                "time_bnds": (("time", "nv"), date(np.stack([steps - 3, steps + 3], 1))),
                "mask": (("lat", "lon"), mask),
                "height": ((), 2.0),
            },
            {"time": ("time", date(steps), {"bounds": "time_bnds"}), "lat": np.arange(20.0), "lon": np.arange(30.0)},
            {"title": "run", "history": f"file {i}"},
        )
        own = np.random.default_rng(seed) if alike else random
        unit, epoch = own.choice(["hours", "minutes", "seconds"]), date(0 if alike else steps[0] - 5)
        clock = {"units": f"{unit} since {epoch}", "calendar": calendar, "dtype": own.choice(["i8", "f8"])}
        packed = {"dtype": "i2", "scale_factor": own.uniform(0.01, 0.02), "add_offset": 280.0, "_FillValue": -32767}
        encoding = {
            "time": clock,
            "time_bnds": dict(clock),
            "sst": [packed, {"dtype": "f4", "_FillValue": -999.0}, {}][0 if alike else own.integers(3)],
            "hits": {"dtype": random.choice(["u1", "i1", "i4"])},
        }
        if random.random() < 0.25:
            names.append(f"part{i}.zarr")
            data.to_zarr(names[-1], encoding=encoding, zarr_format=int(random.integers(2, 4)), consolidated=False)
        else:
            names.append(f"part{i}.nc")
            if random.random() < 0.7:
                encoding["sst"] = encoding["sst"] | {"zlib": True, "chunksizes": (count, random.choice([7, 20]), 30)}
            data.to_netcdf(names[-1], engine="netcdf4", encoding=encoding, unlimited_dims=["time"] * int(i % 2))
    return sorted(names)


def combined(names):
    with xr.open_mfdataset(names, data_vars="minimal", coords="minimal", compat="equals", decode_times=DATES) as joined:
        return joined.load()


def assert_same(got, want):
    xr.testing.assert_equal(got.drop_vars("sst"), want.drop_vars("sst"))
    xr.testing.assert_allclose(got.sst, want.sst, rtol=1e-12)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(18))
def test_random_sets_equal_open_mfdataset(cli, seed):
    names = random_files(seed)
    want = combined(names)
    with ndslab.concat("part*", along="time") as joined:
        got = load(joined, Backend)
        assert (joined["sst"].dtype == "i2") >= (seed % 4 == 0)
    assert_same(got, want)
    assert got.sst.attrs["units"] == "K"
    assert set(got.attrs) == {"title"} | ({"history"} if len(names) == 1 else set())
    chunks = ["--chunks", "64,4,4", "--memory", "8MiB"] * (seed % 2)
    cli("concat", *names, "--along", "time", "-o", "all.zarr", *chunks)
    assert_same(load("all.zarr"), want)
    cli("concat", *names, "--along", "time", "-o", "all.nc")
    assert_same(load("all.nc", "netcdf4"), want)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_of_an_array_in_every_format(axis):
    random = np.random.default_rng(1)
    parts = [np.moveaxis(random.integers(99, size=(n, 9, 9)), 0, axis) for n in (20, 0, 20, 7, 3)]
    for i in 0, 1:
        with h5py.File(f"{i}.h5", "w") as f:
            f.create_dataset("d", data=parts[i].astype(">u2"), **[{"chunks": (3, 4, 5), "compression": "gzip"}, {}][i])
    zarr.create_array("2.zarr", data=parts[2].astype("i1"), chunks=(4, 4, 4))
    np.save("3.npy", parts[3].astype("f4"))
    ndslab.save("4.tdb", parts[4].astype("u1"))
    joined = ndslab.concat(["0.h5/d", "1.h5/d", "2.zarr", "3.npy", "4.tdb"], along=axis)
    want = np.concatenate(parts, axis).astype("f4")
    np.testing.assert_array_equal(joined[...], want, strict=True)
    for _ in range(60):
        index = tuple(slice(*random.integers(-n, n, 2), random.choice([-7, -1, 1, 2, 21])) for n in want.shape)
        np.testing.assert_array_equal(joined[index], want[index])
    np.testing.assert_array_equal(joined[[8, 0, 8]], want[[8, 0, 8]])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(joined))[2], want[2])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ndslab.dask.read(joined, 13))).compute(), want)


def frames(count=3):
    want = np.random.default_rng(0).integers(9, size=(count, 5, 64, 64), dtype="u2")
    for i, part in enumerate(want):
        with h5py.File(f"run{9 + i}.h5", "w") as f:
            f.create_dataset("d", data=part, chunks=(1, 64, 64), compression="gzip", fletcher32=True)
    return want.reshape(-1, 64, 64)


def test_chunks_that_fit_move_undecoded(cli):
    want = frames()
    cli("concat", "run*.h5", "--path", "d", "--along", "0", "-o", "all.h5/d")
    with h5py.File("all.h5") as joined, h5py.File("run10.h5") as part:
        np.testing.assert_array_equal(joined["d"], want)
        assert joined["d"].id.read_direct_chunk((6, 0, 0)) == part["d"].id.read_direct_chunk((1, 0, 0))


@pytest.mark.parametrize("index", [np.s_[...], np.s_[6, 0]])
def test_damage_names_its_file(index):
    frames()
    with h5py.File("run10.h5") as f:
        offset = f["d"].id.get_chunk_info(1).byte_offset
    with open("run10.h5", "r+b") as f:
        f.seek(offset + 20)
        f.write(b"damage")
    with pytest.raises(ndslab.Error, match=r"run10\.h5/d: .*checksum"):
        ndslab.concat("run*.h5", 0, "d")[index]


def test_a_join_is_one_version():
    frames()
    joined = ndslab.concat("run*.h5", 0, "d")
    pickle.loads(pickle.dumps(joined))[0]
    ndslab.save("run10.h5/d", np.ones((5, 64, 64), "u2"), overwrite=True)
    with pytest.raises(ndslab.errors.ChangedError, match="run10"):
        joined[6]
    assert pickle.loads(pickle.dumps(joined.refresh()))[6].min() == joined[6].max() == 1


@pytest.mark.parametrize("read_first", [False, True])
def test_a_file_that_netcdf_rewrites_is_noticed(read_first):
    joined = ndslab.concat([day("a.nc", 0), day("b.nc", 1)], "time")
    if read_first:
        joined["lat"][...]
    day("a.nc", 5, 300)
    with pytest.raises(ndslab.errors.ChangedError, match=r"a\.nc"):
        joined["sst"][...]


def test_a_join_leaves_no_file_open(tmp_path):
    def open_files():
        return [
            name
            for fd in os.listdir("/proc/self/fd")
            if str(tmp_path) in (name := os.path.realpath(f"/proc/self/fd/{fd}"))
        ]

    names = [day(f"{i}.nc", i) for i in range(4)]
    with ndslab.concat(names, "time") as joined, joined["sst"] as sst:
        assert sst[...].shape == (4, 2)
        assert len(open_files()) == 4
    for other in day("same.nc", 2), day("lat.nc", 9, lat=(5.0, 6.0)), "none.nc":
        with pytest.raises(ndslab.Error):
            ndslab.concat([*names, other], "time")
    assert not open_files()


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"first": 1}, "overlap"),
        ({"first": 0, "units": "days since 2022-12-25"}, "overlap"),
        ({"first": 5, "lat": (1.0, 2.5)}, '"lat", different values'),
    ],
)
@pytest.mark.parametrize("path", ["", "sst"])
def test_mismatches_name_both_files(other, words, path):
    with pytest.raises(ndslab.Error, match=rf"a\.nc\S* and \S*b\.nc.*{words}"):
        ndslab.concat([day("a.nc", 0, 2), day("b.nc", **other)], "time", path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: f["sst"].attrs.create("units", "degC"), "units"),
        (lambda f: f["time"].attrs.create("calendar", "noleap"), "calendars"),
        (lambda f: f["time"].attrs.create("units", "months since 2023-01-01"), "months"),
        (lambda f: f["sst"].attrs.create("flag_meanings", "good bad"), "flags"),
        (lambda f: f.create_dataset("more", data=1), "has not"),
    ],
)
def test_what_cannot_be_reconciled(change, words):
    with h5py.File(day("b.nc", 1), "r+") as f:
        change(f)
    with pytest.raises(ndslab.Error, match=words) as failure:
        ndslab.concat([day("a.nc", 0), "b.nc"], "time")
    assert all(name in str(failure.value).partition("): ")[2] for name in ("a.nc", "b.nc"))


def test_a_falling_coordinate():
    names = [day(f"{i}.nc", 0, lat=lat) for i, lat in enumerate([(2.0, 1.0), (9.0, 8.0), (4.0, 5.0)])]
    assert ndslab.concat(names[:2], "lat")["lat"][...].tolist() == [9, 8, 2, 1]
    with pytest.raises(ndslab.Error, match="rise in one and fall"):
        ndslab.concat(names, "lat")


@pytest.mark.parametrize("calendar", CALENDARS)
def test_epochs_agree_with_cftime(calendar):
    epochs = ["0001-01-01", "1582-10-04 12:30", "1582-10-15T00:00:00Z", "1900-2-28 1:2:3.5 -06:00", "2000-03-01"]
    for i, epoch in enumerate(epochs):
        ndslab.save(f"{i}.h5/t", [i], attrs={"units": f"days since {epoch}", "calendar": calendar})
    joined = ndslab.concat("?.h5", 0, "t")
    want = [cftime.num2date(i, f"days since {epoch.replace(':3.5', ':3')}", calendar) for i, epoch in enumerate(epochs)]
    half = np.array([0, 0, 0, 500, 0])
    assert joined.attrs["units"].startswith("milliseconds")
    assert list(cftime.num2date(joined[...] - half, joined.attrs["units"], calendar)) == want


def test_missing_cells_however_they_are_marked():
    marks = [{"_FillValue": np.int8(-1), "_Unsigned": "true"}, {"missing_value": [-2, 5]}, {"valid_range": [-1, 4]}]
    for i, attrs in enumerate(marks):
        ndslab.save(f"{i}.h5/v", np.array([-2, -1, 5], "i1"), attrs=attrs)
    want = [254, np.nan, 5, np.nan, -1, np.nan, np.nan, -1, np.nan]
    np.testing.assert_array_equal(ndslab.concat("?.h5", 0, "v")[...], want)
    ndslab.save("wide.h5/v", [2**60 + 1])
    with pytest.raises(ndslab.Error, match=r"wide\.h5.*exactly"):
        ndslab.concat(["1.h5", "wide.h5"], 0, "v")[...]


def packed(scale):
    return {"dtype": "i2", "scale_factor": np.float32(scale), "add_offset": np.float32(280), "_FillValue": -1}


@pytest.mark.parametrize("dst", ["all.zarr", "all.nc", "all.h5", "all.tdb"])
@pytest.mark.parametrize("scales", [(0.01, 0.01, 0.01, 0.01), (0.5, 0.25, 0.125, 0.5)])
def test_append(cli, dst, scales):
    names = [day(f"{i}.nc", 2 * i, 2, f"days since 2023-01-0{i + 1}", packed(s)) for i, s in enumerate(scales)]
    cli("concat", *names[:2], "--along", "time", "-o", dst)
    append = ["--along", "time", "-o", dst, "--append"]
    assert "overlap" in cli("concat", *names[1:], *append, status=2).stderr
    assert "comes before" in cli("concat", day("early.nc", -4, packing=packed(scales[0])), *append, status=2).stderr
    cli("concat", names[3], names[2], *append)
    xr.testing.assert_allclose(
        load(dst, {"all.zarr": "zarr", "all.nc": "netcdf4"}.get(dst, Backend)), combined(names), rtol=1e-7
    )


def test_append_refuses_what_the_result_cannot_hold(cli):
    names = [day("a.nc", 0, 1, "days since 2023-01-01", packed(0.5))]
    cli("concat", *names, "--along", "time", "-o", "all.zarr")
    append = ["--along", "time", "-o", "all.zarr", "--append"]
    assert "packing" in cli("concat", day("b.nc", 1, packing=packed(0.25)), *append, status=2).stderr
    noon = day("c.nc", 1, 1, "hours since 2023-01-01", packed(0.5))
    with h5py.File(noon, "r+") as f:
        f["time"][0] = 36
    assert "no whole" in cli("concat", noon, *append, status=2).stderr
    xr.testing.assert_allclose(load("all.zarr"), combined(names))


def test_append_with_no_coordinate_knows_its_files(cli):
    want = frames()
    common = ["--path", "d", "--along", "0", "-o", "all.h5/d"]
    cli("concat", "run9.h5", *common)
    cli("concat", "run1?.h5", *common, "--append")
    assert "already holds" in cli("concat", "./run11.h5", *common, "--append", status=2).stderr
    with h5py.File("all.h5") as f:
        np.testing.assert_array_equal(f["d"], want)


def test_no_source_is_replaced(cli):
    frames()
    for dst in "run9.h5/d", "run11.h5/d":
        failed = cli("concat", "run*.h5", "--path", "d", "--along", "0", "-o", dst, "--overwrite", status=2)
        assert "another name" in failed.stderr


def test_ten_thousand_files_under_a_low_open_file_limit(cli, tmp_path):
    with h5py.File("model.hdf", "w") as f:
        f["d"] = np.full((2, 2), 0x5A5A, "u2")
    content = (tmp_path / "model.hdf").read_bytes()
    for i in range(10_000):
        (tmp_path / f"{i}.h5").write_bytes(content.replace(b"Z" * 8, np.full(4, i, "u2").tobytes()))
    cli(
        *("concat", "*.h5", "--path", "d", "--along", 0, "--workers", 64, "-o", "all.hdf5/d"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)),
    )
    with h5py.File("all.hdf5") as f:
        np.testing.assert_array_equal(f["d"][:, 1], np.arange(10_000).repeat(2))
        assert len(f["d"].attrs["NDSLAB_FILES"]) == 10_000


def test_zeros_stay_zeros_in_zarr_2(cli):
    names = [day("a.nc", 0, 2, lat=(0.0, 1.0)), day("b.nc", 2, units="days since 2023-01-02", lat=(0.0, 1.0))]
    cli("concat", *names, "--along", "time", "-o", "all.zarr", "--set", "version=2")
    xr.testing.assert_equal(load("all.zarr"), combined(names))
    cli("stack", *names, "--path", "lat", "-o", "stack.zarr/lats", "--set", "version=2")
    assert load("stack.zarr").lats.values.tolist() == [[0, 1], [0, 1]]


def test_classic_files(cli):
    names = [day(f"{i}.nc", i, 1, f"days since 2023-01-0{i + 1}", packed(0.5 / (i + 1))) for i in range(2)]
    want = combined(names)
    for name in names:
        xr.load_dataset(name).to_netcdf(f"old{name}", format="NETCDF3_CLASSIC", unlimited_dims=["time"])
    xr.testing.assert_equal(load(ndslab.concat(["old0.nc", "1.nc"], "time"), Backend), want)
    cli("concat", "old?.nc", "--along", "time", "-o", "all.nc")
    xr.testing.assert_equal(load("all.nc", "netcdf4"), want)
    np.testing.assert_array_equal(ndslab.stack("old?.nc", "sst", index=0, decode=True).data, want.sst)
    assert ndslab.concat("old?.nc", "time")["sst"].reduce("max") == want.sst.max()


def test_an_append_that_was_cut_short_is_not_built_on(cli):
    frames()
    day("a.nc", 0), day("b.nc", 1)
    for first, second, grown, common in (
        ("a.nc", "b.nc", "all.zarr/sst", ["--along", "time", "-o", "all.zarr"]),
        ("run9.h5/d", "run10.h5/d", "d.zarr", ["--along", "0", "-o", "d.zarr"]),
    ):
        cli("concat", first, *common)
        shape = ndslab.open(grown).shape
        for rows, status in (2 * shape[0], 2), (shape[0], 0):
            with ndslab.edit(grown) as w:
                w.resize((rows, *shape[1:]))
            cli("concat", second, *common, "--append", status=status)
        assert ndslab.open(grown).shape[0] == 2 * shape[0]


def test_copy_takes_a_join():
    names = [day(f"{i}.nc", i) for i in range(3)]
    ndslab.copy(ndslab.concat(names, "time"), "all.zarr", include=["sst"])
    xr.testing.assert_equal(load("all.zarr"), combined(names))
    with pytest.raises(ndslab.Error, match="give a location"):
        ndslab.copy(ndslab.open("0.nc"), "one.zarr")


def records(name, times, rows, dtype="f4", fill=None, format="NETCDF4", time_attrs=None, **attrs):
    """A file whose variable may have fewer records than there are times."""
    with netCDF4.Dataset(name, "w", format=format) as f:
        f.createDimension("time", None)
        time = f.createVariable("time", "f8", ["time"])
        time.setncatts(time_attrs or {})
        time[:] = times
        v = f.createVariable("v", dtype, ["time"], fill_value=fill)
        v[: len(rows)] = rows
        v.setncatts(attrs)
    return name


def test_one_fill_value_in_two_precisions():
    files = [records(f"{i}.nc", [2 * i, 2 * i + 1], [i, 1e20], t, fill=1e20) for i, t in enumerate(["f4", "f8"])]
    ndslab.copy(ndslab.concat(files, along="time"), "all.nc")
    np.testing.assert_array_equal(load("all.nc").v, [0, np.nan, 1, np.nan])


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_cells_never_written_stay_missing_when_unpacked(format):
    files = [
        records("a.nc", [0, 1], [2], "i2", format=format, scale_factor=0.5),
        records("b.nc", [2, 3], [7], "f8", format=format),
    ]
    np.testing.assert_array_equal(ndslab.concat(files, along="time")["v"][...], [1, np.nan, 7, np.nan])
    np.testing.assert_array_equal(ndslab.stack(files, "v", decode=True).data, [[1, np.nan], [7, np.nan]])


def test_a_range_of_times_does_not_outlive_its_epoch():
    attrs = [{"units": f"days since 2000-0{month}-01", "actual_range": [0, 1]} for month in (1, 2)]
    files = [records(f"{i}.nc", [0, 1], [1, 2], time_attrs=a) for i, a in enumerate(attrs)]
    time = ndslab.concat(files, along="time")["time"]
    assert time[...].tolist() == [0, 1, 31, 32] and "actual_range" not in time.attrs


def test_append_to_a_variable_that_is_shorter_than_its_dimension():
    records("all.nc", [0, 1], [5], fill=-1)
    more = records("more.nc", [2], [7], fill=-1)
    with pytest.raises(ndslab.Error, match="resize it"):
        ndslab.append_concat([more], "all.nc", "time")
    with ndslab.edit("all.nc/v") as w:
        w.resize((2,))
    ndslab.append_concat([more], "all.nc", "time")
    np.testing.assert_array_equal(load("all.nc").v, [5, np.nan, 7])


def test_the_command_takes_chunks_by_dimension(cli):
    cli("concat", day("a.nc", 0, 2), day("b.nc", 2, 2), "--along", "time", "-o", "all.zarr", "--chunks", "time=3,lat=1")
    assert zarr.open("all.zarr")["sst"].chunks == (3, 1)
