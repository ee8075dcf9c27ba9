"""Collective writes under a real mpiexec, read back by h5py."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import simulations

import ndslab

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "catalogue" / "catalogue.c"


@pytest.fixture(scope="module")
def mpi():
    return Path(subprocess.check_output([HERE / "environment"], text=True).strip())


@pytest.fixture
def launch(mpi, tmp_path):
    def run(ranks, *command, check=True):
        local = os.environ | {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}
        launcher = [mpi / "bin" / "mpiexec.gforker", "-n", str(ranks)]  # unlike Hydra, it listens on no port
        return subprocess.run(
            [*launcher, *command],
            cwd=tmp_path,
            env=local,
            check=check,
            stderr=subprocess.PIPE if not check else None,
            text=True,
        )

    return run


@pytest.fixture
def job(launch, mpi):
    return lambda ranks, name: launch(ranks, mpi / "bin" / "python", "-m", "mpi4py", HERE / "mpi_jobs.py", name)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_python(job, tmp_path, ranks):
    job(ranks, "catalogue")
    counts = [3, 0, 2, 0][:ranks]
    with h5py.File(tmp_path / "out.h5") as f:
        assert f["uneven"][...].tolist() == f["listed"][...].tolist() == list(range(sum(counts)))
        assert (f["uneven"].compression_opts, f["listed"].dtype) == (6, "f4")
        assert (f["none"].shape, f["flat"].shape) == ((0,), (sum(counts), 0))
        assert f["names"].asstr()[...].tolist() == ["ab" * i for i in range(sum(counts))]
        for column in range(100):
            rows = [np.random.default_rng([column, r]).random((column * 37 * r % 1001, 3)) for r in range(ranks)]
            np.testing.assert_array_equal(f[f"halos/c{column}"], np.concatenate(rows).astype("f4"), strict=True)
        assert (f["header/counts"][...].tolist(), f["later"][...].tolist()) == (counts, list(range(ranks)))
        assert (f["header/counts"].attrs["of"], f["header"].attrs["by"]) == ("rows", ranks - 1)
        assert (f["typed"].shape, f["typed"].dtype, f["pairs"][...].tolist()) == ((0,), "f4", [[1, 1]])
        assert (len(f.attrs), f.attrs["a299"], f.attrs["empty"]) == (301, 299, "")
    for half in range(min(ranks, 2)):
        with h5py.File(tmp_path / f"half{half}.h5") as f:
            assert f["ranks"][...].tolist() == list(range(half, ranks, 2))


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_meshes_and_timesteps(job, tmp_path, ranks):
    job(ranks, "meshes")
    simulations.check_meshes(tmp_path, ranks)
    simulations.check_steps(tmp_path, ranks)


def test_an_intercommunicator_is_refused(job, tmp_path):
    job(2, "two_groups")
    assert list(tmp_path.iterdir()) == []


def test_a_mistake_on_one_rank_reaches_all_and_no_file_appears(job, tmp_path):
    job(3, "mistakes")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("ranks", "compiler"), [(1, "cc"), (2, "c++"), (3, "cc"), (4, "c++")])
def test_c_example(launch, mpi, tmp_path, ranks, compiler):
    library = Path(ndslab.get_library()).parent
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{ndslab.get_include()}", f"-isystem{mpi}/include"]
    links = [f"-L{library}", f"-L{mpi}/lib", f"-Wl,-rpath,{library}:{mpi}/lib", "-lndslab", "-lmpi"]
    subprocess.run([compiler, *flags, EXAMPLE, "-o", tmp_path / "catalogue", *links], check=True)
    launch(ranks, "./catalogue")
    with h5py.File(tmp_path / "catalogue.h5") as f:
        want = np.concatenate([r + np.arange(100_000 + 1000 * r) / 1024 for r in range(0, ranks, 2)])
        np.testing.assert_array_equal(f["halos/mass"], want.astype("f4"), strict=True)
        assert f["halos/position"][99_999].tolist() == [999, 0, 1]
        assert (f["header/ranks"][()], f["halos/position"].attrs["units"]) == (ranks, b"kpc")
    assert launch(ranks, "./catalogue", check=False).stderr.count("overwrite") == ranks


@pytest.mark.skipif(not os.environ.get("NDSLAB_LONG"), reason="writes 8 GiB; set NDSLAB_LONG")
def test_past_two_and_four_gib(job, tmp_path):
    job(3, "large")
    with h5py.File(tmp_path / "out.h5") as f:
        for dataset in f.values():
            assert dataset.shape == ((1 << 29) + 8,)
            for start in range(0, len(dataset), 1 << 25):
                block = dataset[start : start + (1 << 25)]
                assert np.array_equal(block, np.arange(start, start + len(block)))


@pytest.mark.skipif(not os.environ.get("NDSLAB_LONG"), reason="takes 4 GiB of memory; set NDSLAB_LONG")
def test_an_exchange_of_several_calls(job, tmp_path):
    job(3, "large_exchange")
    cells = ndslab.open(tmp_path / "out.h5/x", memory="8GiB")[:: 1 << 24]
    assert cells.tolist() == [1] * 10 + [2] * 9 + [3] * 9
