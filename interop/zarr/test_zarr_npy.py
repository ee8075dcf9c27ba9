"""NumPy reads our .npy files, and we read its."""

import numpy as np
import pytest
from zarr_cases import NUMBERS, OTHERS, assert_same, geometry, pick, pick_dtype, region, values

import ndslab

PADDED = np.dtype([("it's", "u1"), ("温", ">f4", (2, 3)), ("t", "<M8[s]")], align=True)
DTYPES = [*NUMBERS, *(t for t in OTHERS if t != "str")]


@pytest.mark.parametrize("seed", range(100))
def test_random(tmp_path, seed):
    rng = np.random.default_rng([5, seed])
    want = values(rng, pick_dtype(rng, DTYPES), geometry(rng, False)[0])
    with open(tmp_path / "theirs.npy", "wb") as file:
        np.lib.format.write_array(file, want.copy(pick(rng, "CF")), (pick(rng, [1, 2, 3]), 0))
    index = (*region(rng, want.shape, (1, 2, -1)), ...)
    assert_same(ndslab.open(tmp_path / "theirs.npy")[index], want[index])
    ndslab.copy(tmp_path / "theirs.npy", tmp_path / "copy.npy")
    ndslab.save(tmp_path / "ours.npy", want)
    assert_same(np.load(tmp_path / "copy.npy"), want)
    assert_same(np.load(tmp_path / "ours.npy"), want)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("dtype", [PADDED, np.dtype("g"), np.dtype([(f"field{i}", "u1") for i in range(4000)])])
def test_unusual_types(tmp_path, dtype):
    want = np.ones(3, dtype)
    np.save(tmp_path / "theirs.npy", want)
    ndslab.copy(tmp_path / "theirs.npy", tmp_path / "ours.npy")
    got = np.load(tmp_path / "ours.npy", max_header_size=1 << 20)
    assert got.dtype == dtype
    assert (got == want).all()


def test_gaps_and_appended_rows(tmp_path):
    want = np.full((70_003, 5), 7, "i4")
    with ndslab.create(tmp_path / "a.npy", (70_000, 5), "i4", fill=7, memory="1MiB") as writer:
        writer[30_000:, 1:] = want[30_000:70_000, 1:] = 1
        writer.append(want[70_000:])
    assert_same(np.load(tmp_path / "a.npy"), want)


def test_refusals_name_the_cause(tmp_path):
    with pytest.raises(ndslab.Error, match='attribute "units"'):
        ndslab.save(tmp_path / "a.npy", [1], attrs={"units": "m"})
    with pytest.raises(ndslab.Error, match="type str"):
        ndslab.save(tmp_path / "a.npy", np.array(["a"], object))
    assert list(tmp_path.iterdir()) == []
    np.save(tmp_path / "objects.npy", np.array([None]))
    with pytest.raises(ndslab.Error, match="Python objects"):
        ndslab.open(tmp_path / "objects.npy")
    np.save(tmp_path / "cut.npy", np.arange(9))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-1])
    with pytest.raises(ndslab.Error, match="cut short"):
        ndslab.open(tmp_path / "cut.npy")
