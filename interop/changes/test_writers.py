"""Writers beside each other, and what repeated small writes cost. The races are tried several times."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tiledb
import zarr

import ndslab

APPEND = """
import sys, time, ndslab, numpy as np
for i in range(60):
    while True:
        try:
            with ndslab.edit(sys.argv[1]) as w:
                w.append(np.full((1, 8), int(sys.argv[2]) * 1000 + i))
            break
        except ndslab.errors.ChangedError:
            time.sleep(0.002)
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def together(*commands):
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
    return [process.wait() for process in running]


def test_two_deletes():
    Path("t.csv").write_text("x,v\n0,\n" + "".join(f"{i},{i}\n" for i in range(1, 200_000)))
    for path in (f"{i}.tdb" for i in range(3)):
        subprocess.run(["ndslab", "ingest", "t.csv", path, "--dims", "x"], check=True)
        codes = together(*(["ndslab", "delete", path, "--where", f"v == {k}"] for k in (1, 2)))
        left = ndslab.query(path, where="v in [1, 2]", order="row").read_all()["v"].to_pylist()
        assert left == [k for k, code in zip((1, 2), codes, strict=True) if code]


def test_two_consolidations():
    for path in (f"{i}.tdb" for i in range(3)):
        ndslab.ingest(
            {"x": np.arange(200_000), "v": np.arange(200_000)}, path, schema={"dims": ["x"], "duplicates": True}
        )
        ndslab.ingest({"x": [200_000], "v": [0]}, path, append=True)
        together(*[["ndslab", "consolidate", path]] * 2)
        ndslab.vacuum(path)
        assert ndslab.open(path).count() == 200_001


def test_four_appenders():
    for path in (f"{i}.zarr" for i in range(3)):
        ndslab.save(path, np.zeros((0, 8), "i8"))
        assert not any(together(*([sys.executable, "-c", APPEND, path, str(k)] for k in range(1, 5))))
        assert sorted(ndslab.open(path)[:, 0]) == [k * 1000 + i for k in range(1, 5) for i in range(60)]


def test_an_edit_that_lost_a_race_changed_nothing():
    ndslab.save("a.zarr", np.zeros((2, 300), "i8"), chunks=(1, 300))

    def edit(column):
        try:
            with ndslab.edit("a.zarr") as w:
                w[:, column] = 1
        except ndslab.errors.ChangedError:
            return 0
        return 1

    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(edit, range(300)))
    assert ndslab.open("a.zarr")[...].tolist() == [done, done]


def test_two_new_arrays_in_one_new_file():
    started = False
    try:
        with ndslab.create("a.h5/frames", (3,), "f8") as frames, ndslab.create("a.h5/theta", (3,), "f8") as theta:
            started = True
            frames[:], theta[:] = 1, 2
    except ndslab.Error:
        assert not started, "a refusal must come before the work"
    else:
        assert sorted(ndslab.open("a.h5")) == ["frames", "theta"]


def test_consolidated_metadata_follows_a_write_through_a_symbolic_link():
    zarr.open_group("a.zarr").create_array("x", data=np.arange(4), chunks=(2,))
    zarr.consolidate_metadata("a.zarr")
    os.symlink("a.zarr/x", "latest")
    with ndslab.edit("latest") as w:
        w.append([4, 5])
    assert zarr.open_group("a.zarr")["x"].shape == (6,)


def test_libtiledb_can_consolidate_commits_after_an_append():
    ndslab.save("a.tdb", [1])
    time.sleep(0.01)
    with ndslab.edit("a.tdb") as w:
        w.append([2])
    tiledb.consolidate(os.path.abspath("a.tdb"), config=tiledb.Config({"sm.consolidation.mode": "commits"}))
    assert tiledb.open(os.path.abspath("a.tdb"))[:].tolist() == [1, 2]


def test_a_log_of_small_appends_stays_small():
    rows = np.random.default_rng(0).random((1000, 1, 100))
    ndslab.save("a.h5/log", np.zeros((0, 100)))
    for row in rows:
        with ndslab.edit("a.h5/log") as w:
            w.append(row)
    assert np.array_equal(ndslab.open("a.h5/log")[...], rows[:, 0])
    assert os.path.getsize("a.h5") <= 3 * rows.nbytes + (2 << 20)


def test_small_edits_do_not_pile_up():
    ndslab.save("a.h5/x", np.random.default_rng(0).random((1000, 1000)))
    before = os.path.getsize("a.h5")
    for i in range(200):
        with ndslab.edit("a.h5/x") as w:
            w[i * 5, i] = -1
    assert os.path.getsize("a.h5") <= 2 * before


@pytest.mark.parametrize("path", ["a.zarr", "a.h5/x"])
def test_an_array_that_starts_short_gets_useful_chunks(path):
    ndslab.save(path, [0.0])
    with ndslab.edit(path) as w:
        w.append(np.arange(2000.0))
    assert ndslab.open(path).chunks[0] >= 256
    assert len(list(Path().rglob("*"))) < 100
