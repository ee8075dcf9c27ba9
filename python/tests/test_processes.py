"""Threads, forks, pickles and signals. What could hang runs in a process of its own, with a time limit."""

import concurrent.futures
import copy
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import time

import h5py
import numpy as np
import pytest

import ndslab

DATA = np.arange(64 * 4096, dtype="i8").reshape(64, 4096)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("g/x", data=DATA, chunks=(4, 1024), compression="gzip", compression_opts=1)
        f["g/r"] = np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")])


def python(script):
    return [sys.executable, "-c", "import os, ndslab, numpy as np\n" + textwrap.dedent(script)]


def run(script):
    result = subprocess.run(python(script), capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_numpy_is_all_that_is_imported():
    heavy = "{'dask', 'pyarrow', 'mpi4py', 'xarray', 'pandas', 'h5py'}"
    assert run(f"import sys; ndslab.open('a.h5/g/x')[0]; print({heavy} & set(sys.modules))") == ["set()"]


def test_threads_share_an_array():
    array = ndslab.open("a.h5/g/x")

    def read(i):
        with pytest.raises(KeyError, match=f"missing{i}"):
            ndslab.open(f"a.h5/missing{i}")
        return np.array_equal(array[i % 64 :, i::7], DATA[i % 64 :, i::7])

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert all(pool.map(read, range(200)))


def test_closing_while_threads_read():
    array = ndslab.open("a.h5/g/x")

    def read():
        while True:
            assert np.array_equal(array[:], DATA)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        time.sleep(0.05)
        array.close()
    assert all("closed" in str(reader.exception()) for reader in readers)


def test_pickles_reopen_from_any_folder():
    group = ndslab.open("a.h5")
    pickled = pickle.dumps([group, group["g"]["x"], group["g/r"].field("b"), dict(group.attrs)])
    os.chdir("/")
    group, array, field, _ = pickle.loads(pickled)
    assert (list(group), array.shape, array[1, 2], field[0]) == (["g"], DATA.shape, DATA[1, 2], 2.5)
    assert copy.deepcopy(array)[3, 4] == DATA[3, 4]


def test_a_pickle_fails_when_used_and_not_when_loaded():
    """A failure to unpickle kills a multiprocessing worker, and hangs its pool."""
    pickled = pickle.dumps(ndslab.open("a.h5/g/x"))
    os.remove("a.h5")
    array = pickle.loads(pickled)
    with pytest.raises(FileNotFoundError) as caught:
        array[0]
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(method):
    script = f"""
        import multiprocessing, operator
        a = ndslab.open("a.h5/g/x")
        a[:]
        with multiprocessing.get_context("{method}").Pool(2, maxtasksperchild=1) as pool:
            print(*pool.starmap(operator.getitem, [(a, (i, 0)) for i in range(3)]))
    """
    assert run(script) == ["0", "4096", "8192"]


def test_children_and_grandchildren_of_a_busy_parent():
    script = """
        import gc, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        a = ndslab.open("a.h5")["g/x"]
        want, stop = a[:].sum(), threading.Event()
        def busy():
            while not stop.is_set():
                a[:]
        def fork(depth):
            if pid := os.fork():
                return os.waitpid(pid, 0)[1] == 0
            good = a[:].sum() == want and (depth == 0 or fork(depth - 1)) and a[:].sum() == want
            gc.collect()
            os._exit(not good)
        threads = [threading.Thread(target=busy), threading.Thread(target=lambda: print(fork(1)))]
        threads[0].start()
        print(all(fork(2) for _ in range(5)))
        threads[1].start(), threads[1].join(), stop.set()
    """
    assert run(script) == ["True", "True"]


def test_a_child_that_exits_normally_leaves_the_parents_writer_alone():
    script = """
        import sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        w = ndslab.create("b.h5/x", 2, "i4")
        w[0] = 1
        if not os.fork():
            try:
                w[1] = 9
            except RuntimeError as error:
                print(type(error).__name__, ndslab.open("a.h5/g/x")[1, 0])
            sys.exit()
        os.wait()
        w.commit()
        print(*ndslab.open("b.h5/x"))
    """
    assert run(script) == ["ForkError", "4096", "1", "0"]


@pytest.mark.parametrize(("folder_works", "want"), [(True, "4096"), (False, "ForkError")])
def test_a_child_without_memory_files(folder_works, want):
    script = f"""
        import tempfile, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        a = ndslab.open("a.h5/g/x")
        vars(os).pop("memfd_create", None)
        tempfile.tempdir = "." if {folder_works} else "missing"
        if not os.fork():
            try:
                print(a[1, 0])
            except ndslab.Error as error:
                print(type(error).__name__)
        else:
            os.wait()
    """
    assert run(script) == [want]


# Takes minutes, and needs no room: every chunk is made from one row.
LONG_CALL = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts by ignoring it
    rows = np.broadcast_to(np.random.default_rng(0).integers(9, size=1 << 20, dtype="u1"), (1 << 16, 1 << 20))
    started = lambda done, total: print("started", flush=True)
"""


def test_ctrl_c_stops_a_write_and_leaves_nothing():
    script = """
    try:
        ndslab.save("b.h5/x", rows, codec="gzip:9", progress=started)
    except KeyboardInterrupt:
        print("interrupted", ndslab.open("a.h5/g/x")[:].shape)
    """
    with subprocess.Popen(python(LONG_CALL + script), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"started\n"
            child.send_signal(signal.SIGINT)
            out, errors = child.communicate(timeout=20)
        finally:
            child.kill()
    assert (out.splitlines()[-1], errors, os.listdir()) == (b"interrupted (64, 4096)", b"", ["a.h5"])


def test_signal_handlers_run_during_a_call_and_only_those_that_raise_stop_it():
    script = """
    import signal
    calls = []
    def handler(*_):
        calls.append(ndslab.open("a.h5/g/x")[1, 0])
        if len(calls) == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise TimeoutError
    ndslab.open("a.h5")
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    try:
        ndslab.save("b.h5/x", rows, codec="gzip:9")
    except TimeoutError:
        print(*calls)
    """
    assert run(LONG_CALL + script) == ["4096"] * 3


def test_changes_to_the_environment_are_seen(monkeypatch):
    with h5py.File("a.h5", "a"):
        with pytest.raises(ndslab.errors.LockedError):
            ndslab.edit("a.h5/g/x")
        monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
        ndslab.edit("a.h5/g/x").abort()
        monkeypatch.delenv("HDF5_USE_FILE_LOCKING")
        with pytest.raises(ndslab.errors.LockedError):
            ndslab.edit("a.h5/g/x")


def test_no_interrupt_is_lost_among_small_calls():
    script = """
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        group = ndslab.open("a.h5/g")
        for i in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.001 + i * 1e-6)
                for _ in range(100_000):
                    group["r"]
                raise SystemExit("lost")
            except KeyboardInterrupt:
                pass
        print(group["x"][1, 0])
    """
    assert run(script) == ["4096"]


def test_a_child_does_not_keep_the_parents_lock():
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        wait, done = os.pipe()
        with ndslab.edit("a.h5/g/x") as w:
            if not os.fork():
                os.close(done)
                os.read(wait, 1)
                os._exit(0)
            w[0, 0] = 7
        with ndslab.edit("a.h5/g/x") as w:
            w[0, 1] = 8
        print(*ndslab.open("a.h5/g/x")[0, :2])
    """
    assert run(script) == ["7", "8"]
