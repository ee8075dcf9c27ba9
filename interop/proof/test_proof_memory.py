"""The command's peak resident memory is at most its budget and 64 MiB, on data ten times the budget."""

import os
import shutil

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ndslab

BUDGET = 32 << 20
FRAMES = (80, 1024, 1024)  # of float32
WORDS, WORD = 8192, 40 << 10
CELLS = 10 * BUDGET // 96 + 1


@pytest.fixture
def within_budget(measure, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        used = measure(*args, "--memory", BUDGET, "--workers", 8)
        print(f"PEAK {used.peak >> 20} MiB, {used.seconds:.1f} s:", *(os.path.basename(str(arg)) for arg in args))
        assert used.status == 0, used.stderr
        assert used.peak <= BUDGET + (64 << 20)

    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("large")


@pytest.fixture(scope="module")
def frames(folder):
    frame = (np.arange(1 << 20) // 64).astype("f4").reshape(FRAMES[1:])
    with ndslab.create(folder / "frames.h5/a", FRAMES, "f4", chunks=(1, 256, 1024), codec="lz4") as w:
        for i in range(FRAMES[0]):
            w[i] = frame + i
    return folder / "frames.h5/a"


@pytest.mark.parametrize("to", ["a.h5/a", "a.tdb", "a.zarr"])
def test_copy_frames_to_pencils(within_budget, frames, to, long):
    within_budget("copy", frames, to, "--chunks", "80,1024,4", "--codec", "lz4")
    if long or to == "a.tdb":
        within_budget("diff", frames, to)
    assert np.array_equal(ndslab.open(to)[:, 1000, 1021], ndslab.open(frames)[:, 1000, 1021])


def test_stats(within_budget, frames):
    within_budget("stats", frames)


@pytest.mark.parametrize(("files", "rows"), [(80, 1), (2, 40)])
def test_stack(within_budget, frames, files, rows):
    ndslab.copy(frames, "one.h5/a", index=np.s_[:rows])
    names = [f"{i}.h5" for i in range(files)]
    for name in names:
        os.link("one.h5", name)
    within_budget("stack", "--path", "a", "-o", "all.zarr", "--codec", "lz4", *names)
    assert np.prod(ndslab.open("all.zarr").shape) == np.prod(FRAMES)


def test_consolidate_dense(within_budget, frames):
    ndslab.copy(frames, "a.tdb", codec="lz4")
    with ndslab.edit("a.tdb") as w:
        w[:, 100:200, 100:200] = -1
    within_budget("consolidate", "a.tdb")
    assert ndslab.vacuum("a.tdb")
    assert ndslab.open("a.tdb")[79, 199, 199] == -1


def word(i):
    """The first quarter are short, so that the start of the array says nothing of the rest."""
    return f"{i:08}" * (1 if i < WORDS // 4 else WORD // 6)


@pytest.fixture(scope="module")
def words(folder):
    with h5py.File(folder / "words.h5", "w") as f:
        contiguous = f.create_dataset("a", (WORDS,), h5py.string_dtype())
        for start in range(0, WORDS, 256):
            contiguous[start : start + 256] = [word(i) for i in range(start, start + 256)]
    return folder / "words.h5/a"


@pytest.mark.parametrize("to", ["a.h5/a", "a.tdb", "a.zarr"])
def test_long_strings(within_budget, words, to, long):
    within_budget("copy", words, to)
    within_budget("diff", to, words)
    if long:
        within_budget("verify", to)
        within_budget("cat", to)
        within_budget("copy", to, "b.zarr", "--chunks", 7)
    assert ndslab.open(to)[-1] == word(WORDS - 1)


def test_one_long_string_of_many(within_budget, words):
    within_budget("cat", words, "--slice", WORDS - 1)


def test_chunk_of_long_strings_that_cannot_fit(measure, words, tmp_path):
    used = measure("copy", words, tmp_path / "a.zarr", "--chunks", WORDS, "--memory", BUDGET)
    assert "would do" in used.stderr
    assert used.peak <= BUDGET + (64 << 20)


def table(n):
    """Cells of 96 bytes, scattered over the domain."""
    place = n * 2654435761 % (1 << 32)
    return pa.table({"x": place >> 16, "y": place & 0xFFFF} | {f"a{i}": n % (i + 2) for i in range(10)})


@pytest.fixture(scope="module")
def cells(folder):
    for part in range(4):
        ndslab.ingest(table(np.arange(part, CELLS, 4)), folder / "cells.tdb", dims=["x", "y"], append=part > 0)
    return folder / "cells.tdb"


@pytest.mark.parametrize("order", ["any", "global", "row", "col"])
def test_query(within_budget, cells, order):
    within_budget("query", cells, "--format", "arrow", "--order", order)


def test_ingest(within_budget):
    pq.write_table(table(np.arange(CELLS)), "cells.parquet")
    within_budget("ingest", "cells.parquet", "a.tdb", "--dims", "x,y")
    assert ndslab.open("a.tdb").count() == CELLS


def test_consolidate_sparse(within_budget, cells):
    shutil.copytree(cells, "a.tdb", copy_function=os.link)
    within_budget("consolidate", "a.tdb")
    within_budget("diff", cells, "a.tdb")


def test_consolidate_ten_thousand_fragments(within_budget, tmp_path):
    uri = tmp_path / "a.tdb"
    for part in range(10):
        x = np.arange(part, 200, 7)
        ndslab.ingest(pa.table({"x": x, "v": np.full(len(x), part)}), uri, dims=["x"], append=part > 0, at=part + 1)
    wanted = ndslab.query(uri, order="row").read_all()
    written = sorted((uri / "__fragments").iterdir(), key=lambda folder: int(folder.name.split("_")[2]))
    for time in range(11, 10001):
        name = f"__{time}_{time}_{time:032x}_22"
        shutil.copytree(written[(time - 1) % 10], uri / "__fragments" / name, copy_function=os.link)
        (uri / "__commits" / f"{name}.wrt").touch()
    within_budget("consolidate", uri)
    assert len(list((uri / "__commits").glob("*.vac"))) == 1
    assert ndslab.query(uri, order="row").read_all() == wanted
