"""Each public file, copied to each format and back, is equal under its own library, or is refused by name.

A seeded sample runs by default. NDSLAB_WHOLE_CORPUS=1 runs every file, and -s prints what became of each.
"""

import os
import random
import shutil
from pathlib import Path

import copy_judges as judges
import pytest

import ndslab

CORPUS = Path(os.environ.get("NDSLAB_CORPUS", Path(__file__).resolve().parents[3] / "shared" / "corpus"))
ENDINGS = {"hdf5": ".h5", "zarr": ".zarr", "tiledb": ".tdb"}
# Beyond this, a file is nearly all fill values, and no peer could hold it to judge it.
MOST_BYTES = 256 << 20
ALWAYS = [
    "hdf5/anndata/v0.5.0_adata.h5ad",
    "hdf5/matlab/complex.mat",
    "hdf5/nwb/2.2.0_subject_no_age__reference.nwb",
    "zarr/pizzarr/bcsd.zarr",
    "zarr/zarr-java/v0.4_hcs",
]
SWAPPED = "h5py does not swap the bytes of the original's big-endian lists"
KNOWN = {
    "hdf5/pyfive/attr_datatypes.hdf5": SWAPPED,
    "hdf5/pytables/vlunicode_endian.h5": SWAPPED,
    "tiledb/bioimaging/2022-09-l_1": "an attribute of several values comes back under another name",
}


def sources():
    found = [p for p in CORPUS.glob("hdf5/*/**/*") if p.is_file()] + [
        *CORPUS.glob("zarr/*/*"),
        *CORPUS.glob("tiledb/*/*"),
    ]
    names = sorted(str(p.relative_to(CORPUS)) for p in found)
    if os.environ.get("NDSLAB_WHOLE_CORPUS"):
        return [
            pytest.param(n, marks=pytest.mark.xfail(reason=KNOWN[n], strict=True)) if n in KNOWN else n for n in names
        ]
    small = [
        n
        for n in names
        if n not in [*ALWAYS, *KNOWN]
        and sum(p.stat().st_size for p in [CORPUS / n, *(CORPUS / n).rglob("*")]) < 64 << 10
    ]
    return ALWAYS + random.Random(0).sample(small, min(len(small), 10))


def is_netcdf(source):
    return source.suffix == ".nc" or "netcdf" in source.name


def judges_of(source, kind):
    found = [{"hdf5": judges.by_h5py, "zarr": judges.by_zarr, "tiledb": judges.by_tiledb}[kind]]
    if is_netcdf(source):  # another format gets it as netCDF shows it, without HDF5's bookkeeping
        return [judges.by_xarray]
    if source.suffix == ".nwb":
        found.append(judges.by_pynwb)
    if source.suffix == ".h5ad" or (source / "obs/.zattrs").exists():
        found.append(judges.by_anndata)
    if (source / ".zgroup").exists() or (source / "zarr.json").exists():
        found.append(judges.by_xarray)
    return found


def size_of(path):
    """The bytes of the cells of a tree, as far as it can be read."""
    seen = 0

    def size(obj, depth):
        nonlocal seen
        seen += 1
        if isinstance(obj, ndslab.Array):
            return obj.size * obj.dtype.itemsize
        if not isinstance(obj, ndslab.Group) or depth > 8 or seen > 5000:
            return 0
        sizes = [judges.attempt(lambda name: size(obj[name], depth + 1), name) for name in obj]
        return sum(n for n in sizes if isinstance(n, int))

    with ndslab.open(path) as obj:
        return size(obj, 0), isinstance(obj, ndslab.Group)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", sources())
def test_there_and_back(corpus, tmp_path, name):
    source, kind = corpus / name, name.split("/")[0]
    try:
        size, is_group = size_of(source)
    except (ndslab.Error, OSError) as error:
        assert source.name in str(error)
        print(f"\nOUTCOME unopened {name}: {error}")
        return
    if size > MOST_BYTES:
        print(f"\nOUTCOME large {name}")
        return
    if kind == "hdf5":  # the files that its external links lead to
        for other in source.parent.iterdir():
            (tmp_path / other.name).symlink_to(other)
    wanted, faults = {}, []
    for via, ending in ENDINGS.items():
        middle, back = tmp_path / f"via{ending}", tmp_path / f"back-{via}{ENDINGS[kind]}"
        there = middle / "x" if via == "hdf5" and not is_group else middle
        try:
            ndslab.copy(source, there)
        except (ndslab.Error, OSError) as error:
            assert source.name in str(error) or middle.name in str(error)
            assert not middle.exists()
            print(f"\nOUTCOME refused {name} {via}: {error}")
            continue
        try:
            ndslab.copy(there, back)
        except ndslab.Error as error:
            faults.append(f"{via}: the way back: {error}")
            continue
        found = []
        # netCDF comes back with the names of its axes, and without its dimension scales.
        for copy in (there,) if is_netcdf(source) and via != "hdf5" else (there, back):
            ours = judges.attempt(ndslab.diff, source, copy)
            # A chunk that nothing here can decode is moved as it is, and cannot be compared.
            if not isinstance(ours, judges.Unreadable) or judges.attempt(ndslab.diff, source, source) == []:
                found += judges.differences([], ours, "diff")
        for judge in judges_of(source, kind):
            if judge not in wanted:
                wanted[judge] = judges.attempt(judge, source)
            found += judges.differences(wanted[judge], judges.attempt(judge, back), judge.__name__)
            if judge is judges.by_anndata and via != "tiledb" and kind == "zarr":
                found += judges.differences(wanted[judge], judges.attempt(judge, middle), "anndata, there")
        faults += [f"{via}: {fault}" for fault in found[:3]]
        judged = not all(isinstance(want, judges.Unreadable) for want in wanted.values())
        print(f"\nOUTCOME {'differs' if found else 'equal' if judged else 'unjudged'} {name} {via}")
    shutil.rmtree(tmp_path)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("source", sorted([*CORPUS.glob("**/*.h5ad"), *CORPUS.glob("**/*.nwb")]), ids=lambda p: p.name)
def test_anndata_and_nwb_through_zarr(tmp_path, source):
    """None is refused, and each opens again in its own library."""
    middle, back = tmp_path / "via.zarr", tmp_path / f"back{source.suffix}"
    ndslab.copy(source, middle)
    ndslab.copy(middle, back)
    judge = judges.by_anndata if source.suffix == ".h5ad" else judges.by_pynwb
    want = judges.attempt(judge, source)
    assert not isinstance(want, judges.Unreadable), want.error
    assert judges.differences(want, judges.attempt(judge, back)) == []
    assert judges.differences(judges.read_hdf5(source), judges.read_hdf5(back)) == []
    if source.name == "adata.h5ad":  # the others have layouts of before anndata 0.8, which differed in Zarr
        assert judges.differences(want, judges.attempt(judge, middle)) == []
