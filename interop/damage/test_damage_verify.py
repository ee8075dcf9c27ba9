"""What verify finds beyond chunks: links that lead nowhere, and fragments that lost their commits."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest
import tiledb

import ndslab


@pytest.fixture
def master(tmp_path):
    """Two links to one dataset of another file, which links back."""
    with h5py.File(tmp_path / "data.h5", "w") as f:
        f.create_dataset("data", data=np.arange(1000), fletcher32=True, chunks=(1000,))
        f["plain"], f["back"] = [1, 2], h5py.ExternalLink("master.h5", "/")
    with h5py.File(tmp_path / "master.h5", "w") as f:
        f["entry/a"] = f["entry/b"] = h5py.ExternalLink("data.h5", "/data")
        f["whole"], f["soft"] = h5py.ExternalLink("data.h5", "/"), h5py.SoftLink("/entry")
    return tmp_path / "master.h5"


def test_each_target_is_checked_once(master, cli):
    report = ndslab.verify(master)
    assert (report, report.unchecked) == ([], 1)
    assert "!" not in cli("ls", master).stdout
    with h5py.File(master.with_name("data.h5")) as f:
        at = f["data"].id.get_chunk_info(0).byte_offset
    with master.with_name("data.h5").open("r+b") as f:
        f.seek(at)
        f.write(b"?")
    assert [(d.path, d.cells) for d in ndslab.verify(master)] == [("/entry/a", (slice(0, 1000),))]


def test_links_that_lead_nowhere(master, cli):
    master.with_name("data.h5").unlink()
    with h5py.File(master, "a") as f:
        f["dangling"], f["loop"] = h5py.SoftLink("/gone"), h5py.SoftLink("/loop")
    broken = ["/dangling", "/entry/a", "/entry/b", "/loop", "/whole"]
    assert [d.path for d in ndslab.verify(master)] == broken
    assert "data.h5" in cli("verify", master, status=1).stdout
    assert [e["path"] for e in json.loads(cli("ls", master, "--json").stdout) if "error" in e] == broken
    assert "-> data.h5:/data  ! leads nowhere" in cli("ls", master).stdout


def test_a_missing_virtual_source(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as f:
        layout = h5py.VirtualLayout((4,), "i8")
        layout[:] = h5py.VirtualSource("gone.h5", "d", (4,))
        f.create_virtual_dataset("x", layout)
    (damage,) = ndslab.verify(tmp_path / "a.h5")
    assert "gone.h5" in damage.reason


def dense(path):
    ndslab.save(path, [1, 2, 3])
    with ndslab.edit(path) as w:
        w[0] = 7


def sparse(path):
    ndslab.ingest({"x": [1, 2], "v": [3, 4]}, path, dims=["x"])


def peers(path):
    domain = tiledb.Domain(tiledb.Dim(domain=(0, 2), dtype="u8"))
    tiledb.Array.create(str(path), tiledb.ArraySchema(domain, [tiledb.Attr(dtype="i8")]))
    with tiledb.open(str(path), "w") as a:
        a[:] = [1, 2, 3]


@pytest.mark.parametrize("write", [dense, sparse, peers])
@pytest.mark.parametrize("folder_too", [False, True])
def test_fragments_that_lost_their_commits(tmp_path, write, folder_too):
    path = tmp_path / "a.tdb"
    write(path)
    shutil.copytree(path, tmp_path / "whole.tdb")
    fragments = sorted(os.listdir(path / "__fragments"))
    shutil.rmtree(path / "__commits")
    if folder_too:
        for file in path.rglob("*"):
            os.utime(file, (1e9, 1e9))
    else:
        (path / "__commits").mkdir()
    ndslab.vacuum(path, 0)
    reasons = [line for damage in ndslab.verify(path) for line in damage.reason.splitlines()]
    (path / "__commits").mkdir(exist_ok=True)
    for name, reason in zip(fragments, reasons, strict=True):
        assert name in reason
        (path / reason.split()[-1]).touch()  # as it advises
    assert ndslab.verify(path) == ndslab.diff(path, tmp_path / "whole.tdb") == []


def test_a_write_that_never_committed_is_no_damage(tmp_path, cli):
    path = tmp_path / "a.tdb"
    dense(path)
    last = max((path / "__commits").iterdir())
    last.unlink()
    report = ndslab.verify(path)
    assert report == []
    assert [last.stem in d.reason for d in report.doubts] == [True]
    assert last.stem in cli("verify", path).stdout
    ndslab.vacuum(path, 0)
    assert ndslab.verify(path).doubts == []


def test_a_running_write_is_no_damage(tmp_path):
    with ndslab.create(tmp_path / "a.tdb", (4,), "i8"):
        pass
    with ndslab.edit(tmp_path / "a.tdb") as w:
        w[:] = 1
        assert ndslab.verify(tmp_path / "a.tdb") == []
