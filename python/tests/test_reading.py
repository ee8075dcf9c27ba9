"""Groups, stacks, errors, views and progress."""

import collections.abc
import gc
import os

import h5py
import numpy as np
import pytest

import ndslab


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("g/x", data=np.arange(12.0).reshape(3, 4), chunks=(2, 2), compression=4, fillvalue=-1)
        f["g/r"] = np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")])
        f["g/loop"], f["type"] = f["g"], np.dtype("u2")
        f["soft"], f["dangling"] = h5py.SoftLink("/g/x"), h5py.SoftLink("/none")
        f["outside"] = h5py.ExternalLink("none.h5", "/x")
        f.create_dataset("null", dtype="f4")
        f.create_dataset("huge", (1 << 30, 1 << 20), "f8", chunks=(64, 64))


def test_a_group_is_a_mapping():
    root = ndslab.open("a.h5")
    assert isinstance(root, collections.abc.Mapping)
    assert (list(root), len(root["g"])) == (["dangling", "g", "huge", "null", "outside", "soft", "type"], 3)
    assert all(name in root for name in [*root, "g/x", "/dangling", "g/loop/loop/x"])
    assert not any(name in root for name in ["x", "g/none", "none/x", "g/x/y", 3])
    assert root.get("none") is None
    assert root["g"]["/soft"][1, 1] == root["g/loop"]["x"][1, 1] == 5
    assert root.links["outside"] == ndslab.Link("external", "/x", "none.h5")
    assert root["type"].dtype == "u2"


def test_an_array_describes_itself():
    x = ndslab.open(b"a.h5/g/x")
    assert (x.chunks, x.shards, x.codec, x.fill, x.format, x.null) == ((2, 2), None, "gzip:4", -1, "hdf5", False)
    assert repr(x) == f"<ndslab.Array '{os.getcwd()}/a.h5/g/x' shape=(3, 4) dtype=float64 chunks=(2, 2) codec='gzip:4'>"
    with h5py.File("a.h5") as f:
        assert x.stored_size == f["g/x"].id.get_storage_size()
    null = ndslab.open("a.h5/null")
    assert (null.null, null[...].shape) == (True, (0,))


def test_fields():
    assert ndslab.open("a.h5/g/r", field="b")[0] == ndslab.open("a.h5/g/r")["b"][0] == 2.5
    with pytest.raises(KeyError):
        ndslab.open("a.h5/g/r", field="c")
    with pytest.raises(ValueError, match="not a dense array"):
        ndslab.open("a.h5/g", field="b")


def test_closing():
    with ndslab.open("a.h5") as root:
        x = root["g/x"]
    assert (x[0, 1], repr(root)) == (1, "<ndslab.Group, closed>")
    with pytest.raises(ValueError, match="closed"):
        root["g"]


def test_collected_objects_leave_no_file_open():
    gc.collect()
    gc.disable()
    try:
        ndslab.open("a.h5")
        before = len(os.listdir("/dev/fd"))
        for _ in range(20):
            ndslab.open("a.h5")["g/r"].field("a")[0]
        assert len(os.listdir("/dev/fd")) <= before
    finally:
        gc.enable()


def test_a_raw_file_that_changes_before_the_first_read_is_noticed(tmp_path):
    raw = tmp_path / "a.raw"
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.arange(4), external=[(str(raw), 0, 32)])
    array = ndslab.open(tmp_path / "a.h5/x")
    np.full(5, 9).tofile(raw)
    with pytest.raises(ndslab.errors.ChangedError):
        array[:]
    array.refresh()
    assert array[:].tolist() == [9] * 4


def test_a_data_file_that_is_cut_short_is_corrupt(tmp_path):
    ndslab.save(tmp_path / "a.tdb", np.arange(1000), codec="none")
    [file] = tmp_path.glob("a.tdb/__fragments/*/a0.tdb")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(ndslab.errors.CorruptError, match="the file ends"):
        ndslab.open(tmp_path / "a.tdb")[:]


@pytest.mark.parametrize(
    ("call", "builtin", "words"),
    [
        (lambda: ndslab.open("none.h5/x"), FileNotFoundError, "none.h5"),
        (lambda: ndslab.open("a.h5/g/y"), KeyError, "g/y"),
        (lambda: ndslab.open("a.h5")["dangling"], KeyError, "dangling"),
        (lambda: ndslab.open("a.h5\0.txt"), ValueError, "NUL"),
        (lambda: ndslab.open("a.h5", memory="lots"), ValueError, "512MiB"),
        (lambda: ndslab.open("a.h5", workers=-1), ValueError, "workers"),
        (lambda: ndslab.open("a.h5/huge")[:], MemoryError, "more than"),
        (lambda: ndslab.open("a.h5/g/x").read(dtype="S1"), ValueError, "float64"),
        (lambda: ndslab.save("a.h5/g/x", [1]), FileExistsError, "overwrite"),
    ],
)
def test_errors(call, builtin, words):
    with pytest.raises(builtin, match=words) as caught:
        call()
    assert isinstance(caught.value, ndslab.Error)


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="wrokers"):
        ndslab.open("a.h5", wrokers=1)


def test_the_notebook_view_ends_and_escapes():
    with h5py.File("a.h5", "a") as f:
        f["<script>"] = np.zeros(1, [("<script>", "i1")])
        f["<script>"].attrs["<script>"] = "<script>\x1b"
        for i in range(300):
            f.create_group(f"many/{i}")
    root = ndslab.open("a.h5")
    for view in root._repr_html_(), root["<script>"]._repr_html_():
        assert "&lt;script&gt;" in view
        assert "<script>" not in view
        assert "\x1b" not in view
    assert "and 250 more" in root._repr_html_()


def test_progress(capsys):
    seen = []
    huge = ndslab.open("a.h5/huge")
    huge.read(np.s_[:2048, :2048], progress=lambda *both: seen.append(both))
    assert seen[-1] == (32 << 20, 32 << 20)
    huge.read(np.s_[:2048, :2048], progress=True)
    assert "100% of 32.0 MiB" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        huge.read(np.s_[:2048, :2048], progress=lambda *_: 1 / 0)
    count = len(seen)
    assert (huge[:2048, :2048].shape, len(seen)) == ((2048, 2048), count)


def test_stack(tmp_path):
    images = [(np.arange(r * c) * (1 + 1j)).reshape(r, c) for r, c in [(2, 4), (4, 6)]]
    for i, image in enumerate(images):
        with h5py.File(f"{i}.h5", "w") as f:
            f["object"] = image
    files = ["none.h5", tmp_path / "0.h5", "1.h5"]
    s = ndslab.stack(iter(files), "/object", "first", "complex64", skip_bad=True)
    np.testing.assert_array_equal(s.data, np.complex64([0 * images[0], images[0], images[1][1:3, 1:5]]), strict=True)
    assert (list(s.bad), "none.h5" in s.bad[0], s.nbytes > 0, s.seconds > 0) == ([0], True, True, True)
    assert ndslab.stack(files[1:], "object", "max").data.shape == (2, 4, 6)
    assert ndslab.stack("0.h5", "object", (3, 3)).data.shape == (1, 3, 3)
    with pytest.raises(FileNotFoundError, match=r"none\.h5"):
        ndslab.stack(files, "object", "first")
    with pytest.raises(ndslab.Error, match="choose a size"):
        ndslab.stack(files[1:], "object")
    with pytest.raises(MemoryError):
        ndslab.stack(files[1:], "object", (1 << 24, 1 << 24))
