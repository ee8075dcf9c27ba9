"""C and Fortran programs that find the installed library, under Open MPI."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

HERE = Path(__file__).parent
RANKS = 3
# Open MPI's launcher listens on every interface, so it gets a network of its own, with only the loopback.
ALONE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
}

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    first = tmp_path_factory.mktemp("install") / "first"
    subprocess.run([HERE.parents[1] / "scripts" / "install", first], check=True)
    return first.rename(first.with_name("moved"))


def run_and_check(program, folder):
    subprocess.run(
        [*ALONE, "mpirun.openmpi", "-n", str(RANKS), program], cwd=folder, env=os.environ | OPEN_MPI, check=True
    )
    want = 100.0 * np.arange(5)[:, None] + np.arange(3 * RANKS)
    with h5py.File(folder / "mesh.0") as f:
        np.testing.assert_array_equal(f["latest"], want, strict=True)
        np.testing.assert_array_equal(f["steps"], np.concatenate(np.hsplit(want, RANKS) * 2), strict=True)
        assert (f["rho"].chunks, "scratch" in f) == ((2, 2), False)
    return want


def test_pkg_config(prefix, tmp_path):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "ndslab"], env=env, text=True).split()
    program = tmp_path / "mesh"
    subprocess.run(["mpicc.openmpi", HERE / "mesh.c", "-o", program, *flags, f"-Wl,-rpath,{prefix}/lib"], check=True)
    assert "[libndslab.so.0]" in subprocess.check_output(["readelf", "-d", program], text=True)
    run_and_check(program, tmp_path)


def test_cmake_and_fortran(prefix, tmp_path):
    build = tmp_path / "build"
    subprocess.run(["cmake", "-S", HERE, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    want = run_and_check(build / "mesh_fortran", tmp_path)
    with h5py.File(tmp_path / "mesh.0") as f, h5py.File(tmp_path / "serial.h5") as serial:
        assert (f["more/ids"][...].tolist(), f["more/last"][()]) == ([1, 2, 2], RANKS - 1)
        assert dict(f["more"].attrs) == {"units": "kpc", "time": 0.5}
        np.testing.assert_array_equal(serial["z"], (want[:, :2] + 1j).astype("c8"), strict=True)
