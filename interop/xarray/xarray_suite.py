"""xarray's own backend tests, with every file that they open by its path opened by the engine "ndslab".

xarray's engines still write the files. It takes minutes, so pytest runs it only by name, as `scripts/prove` does.
"""

import fnmatch
import functools
import os

import pytest
import xarray as xr
from xarray.tests import test_backends as datasets
from xarray.tests import test_backends_datatree as trees
from xarray.tests.conftest import *  # noqa: F403
from xarray.tests.test_backends import *  # noqa: F403
from xarray.tests.test_backends_datatree import *  # noqa: F403

from ndslab._xarray import Backend

# The classes that write local files. The others test servers, files in memory, or only the writers.
CLASSES = {
    datasets: [
        "TestNetCDF4Data",
        "TestNetCDF4ViaDaskData",
        "TestH5NetCDFData",
        "TestNetCDF3ViaNetCDF4Data",
        "TestNetCDF4ClassicViaNetCDF4Data",
        "TestScipyFilePath",
        "TestZarrDirectoryStore",
        "TestOpenMFDatasetWithDataVarsAndCoordsKw",
        "TestDask",
        "TestDataArrayToNetCDF",
    ],
    trees: ["TestNetCDF4DatatreeIO", "TestH5NetCDFDatatreeIO", "TestZarrDatatreeIO"],
}
# Only the fixtures of those modules are wanted, beside these classes.
for name in [name for name in globals() if name.lower().startswith("test")]:
    del globals()[name]
globals().update({name: getattr(module, name) for module, names in CLASSES.items() for name in names})

# Each reason, and the tests that must fail for it.
EXCEPTIONS = {
    "bytes of an attribute that are not UTF-8 are kept as surrogates, where netCDF4 replaces them": [
        "TestNetCDF4*::test_byte_attrs",
    ],
    "szip and Blosc are named in encoding['codec'], and not in netCDF4's keys, which would not write them again": [
        "TestNetCDF4*::test_compression_encoding?szip?",
        "TestNetCDF4*::test_compression_encoding?blosc_*",
    ],
    "the codec is text in encoding['codec'], and not zarr-python's objects, which ndslab does not import": [
        "TestZarr*::test_compressor_encoding*",
        "TestZarr*::test_check_encoding_is_consistent_after_append*",
        "TestZarr*::test_zarr_encoding*",
    ],
    "use_zarr_fill_value_as_mask is refused": [
        "TestZarr*::test_zarr_fill_value_setting*",
        "TestZarr*::test_zarr_fill_value_in_encoding_on_read*",
    ],
    "it expects a warning, or the words of an error, that are particular to the other engine": [
        "TestH5NetCDFData::test_decode_utf8_warning",
        "TestH5NetCDF*::test_phony_dims_warning",
        "TestZarr*::test_read_non_consolidated_warning*",
        "TestZarr*::test_to_zarr_not_consolidated*",
        "TestZarr*::test_non_existent_store*",
    ],
    "it expects netCDF-4 to be refused, as SciPy cannot read it": ["TestScipyFilePath::test_nc4_scipy"],
    "a file that is gzipped as a whole is refused": ["TestScipyFilePath::test_roundtrip_example_1_netcdf_gz"],
    "it reads a file that libhdf5 has open and has not flushed, which only that library can": [
        "TestH5NetCDFDatatreeIO::test_compute_false",
    ],
}


def redirected(own, ours):
    @functools.wraps(own)
    def open_(entrypoint, source, **keywords):
        if not isinstance(source, str | os.PathLike):
            return own(entrypoint, source, **keywords)
        return ours(Backend(), source, **keywords)

    return open_


@pytest.fixture(autouse=True)
def on_our_engine(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("NetCDF4", "H5netcdf", "Scipy", "Zarr"):
        engine = getattr(xr.backends, f"{name}BackendEntrypoint")
        for method in ("open_dataset", "open_datatree", "open_groups_as_dict"):
            monkeypatch.setattr(engine, method, redirected(getattr(engine, method), getattr(Backend, method)))
    test = request.node.nodeid.split("::", 1)[1]
    if test == "TestDask::test_open_mfdataset_no_files":
        pytest.skip("it asks a remote host, through fsspec")
    if request.node.get_closest_marker("asyncio"):
        pytest.skip("the engine has no asynchronous reads")
    # xarray's repository has the code for this mark, and its package does not.
    for mark in request.node.iter_markers("skip_if_param"):
        case = dict(mark.kwargs)
        reason, holds = case.pop("reason"), case.pop("condition", True)
        if holds and case.items() <= request.node.callspec.params.items():
            pytest.skip(reason)
    for reason, patterns in EXCEPTIONS.items():
        if any(fnmatch.fnmatchcase(test, pattern) for pattern in patterns):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
