"""Files stay in their place, text stays text, keys stay secret, and damage is told."""

import csv
import io
import os
import pty
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest
import tiledb

import ndslab

KEY = "0123456789abcdefghijklmnopqrstuv"
CONTROLS = "a\x1b[2Jb\x07c\x9bd\re"
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1"]


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    (tmp_path / "inside").mkdir()
    monkeypatch.chdir(tmp_path / "inside")


@pytest.mark.parametrize("name", ["../raw", "{}/raw", "link", "up/raw", "sub/../../raw"])
def test_external_storage_stays_beneath_its_file(tmp_path, cli, name):
    (tmp_path / "raw").write_bytes(b"\x07" * 4)
    os.mkdir("sub")
    os.symlink("../raw", "link")
    os.symlink("..", "up")
    with h5py.File("a.h5", "w") as f:
        f.create_dataset("x", (4,), "u1", external=[(name.format(tmp_path), 0, 4)])
    assert cli("cat", "a.h5/x", status=None).returncode != 0
    assert cli("copy", "a.h5", "b.h5", status=None).returncode != 0
    assert cli("cat", "a.h5/x", "--external-dir", tmp_path).stdout.split() == ["7"] * 4


@pytest.mark.parametrize("to", ["out/b.zarr", "out/b.tdb", "out/b.h5"])
@pytest.mark.parametrize("name", ["..", "../../../x", "{}/x", "..\\..\\x", "%2e%2e%2fx"])
def test_names_never_lead_out_of_a_destination(tmp_path, cli, name, to):
    name = name.format(tmp_path)
    with h5py.File("a.h5", "w") as f:
        f["Q" * len(name) + "/escaped"] = [1]
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(b"Q" * len(name), name.encode()))
    ndslab.save("a.tdb/escaped", [1])
    with tiledb.Group(os.path.abspath("a.tdb"), "w") as g:
        g.add("escaped", name=name, relative=True)
    before = set(tmp_path.rglob("*"))
    for source in "a.h5", "a.tdb":
        cli("copy", source, to, "--salvage", "--overwrite", status=None)
    destination = Path(to).absolute()
    assert {p for p in set(tmp_path.rglob("*")) - before if not p.is_relative_to(destination)} <= {destination.parent}


def test_copy_onto_the_source_of_a_virtual_dataset(cli):
    ndslab.save("a.h5/x", [1, 2, 3])
    layout = h5py.VirtualLayout((2,), "i8")
    layout[:] = h5py.VirtualSource("a.h5", "x", (3,))[:2]
    with h5py.File("v.h5", "w") as f:
        f.create_virtual_dataset("x", layout)
    assert "reads from this file" in cli("copy", "v.h5/x", "a.h5/x", "--overwrite", status=None).stderr
    cli("copy", "v.h5/x", "a.h5/y", "--overwrite")
    assert ndslab.open("a.h5/x")[:].tolist() == [1, 2, 3]


def on_terminal(command, *args):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([command, *args], stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        try:
            while more := screen.read(4096):
                shown += more
        except OSError:  # how Linux ends a terminal
            pass
    return shown.decode().replace("\r\n", "\n")


def test_control_characters_are_escaped_on_a_terminal(command):
    with h5py.File("a.h5", "w") as f:
        f["text"], f[CONTROLS], f["link"] = [CONTROLS], [1], h5py.SoftLink("/missing" + CONTROLS)
        f["text"].attrs[CONTROLS] = CONTROLS
        f["records"] = np.zeros(1, [(CONTROLS, h5py.enum_dtype({CONTROLS: 0}))])
    ndslab.save("b.h5/text", ["other"])
    ndslab.ingest(pa.table({"x": [1], CONTROLS: [CONTROLS]}), "a.tdb", dims=["x"])
    for line in (
        "ls a.h5", "ls a.h5 --json", "info a.h5/text", "info a.h5/text --json", "info a.h5/records", "cat a.h5/link",
        "cat a.h5/text", "cat a.h5/text --format csv", "cat a.h5/text --format json", "cat a.h5/records --format csv",
        "diff a.h5 b.h5", "copy a.h5 c.zarr --salvage", "info a.tdb", "query a.tdb", "query a.tdb --format csv",
        "query a.tdb --format json",
    ):  # fmt: skip
        shown = on_terminal(command, *line.split())
        assert "[2J" in shown, line
        assert not re.search("\x1b\\[2J|\x07|\x9b|d\re", shown), line


def test_formulas_are_guarded_in_csv(cli):
    ndslab.save("a.zarr", np.array(FORMULAS, object))
    ndslab.save("fixed.zarr", np.array([(text, -1) for text in FORMULAS], [("=name", "S9"), ("n", "i4")]))
    ndslab.ingest(pa.table({"x": range(len(FORMULAS)), "=name": FORMULAS}), "a.tdb", dims=["x"])
    for line in ("cat", "a.zarr"), ("cat", "fixed.zarr"), ("query", "a.tdb"):
        guarded, raw = (
            {cell for row in csv.reader(io.StringIO(out.decode(), newline="")) for cell in row}
            for out in (cli(*line, "--format", "csv", *more, text=False).stdout for more in ([], ["--raw-text"]))
        )
        assert {cell for cell in guarded if cell[0] in "=+-@\t\r"} <= {"-1"}
        assert raw >= set(FORMULAS)


def test_keys_are_never_shown(cli):
    options = {"key": KEY}
    ndslab.save("a.tdb", [1, 2], storage_options=options)
    assert options == {"key": KEY}
    a = ndslab.open("a.tdb", key=KEY)
    shown = [repr(a), str(a), a._repr_html_(), repr(a.attrs), str(a.details), a.version]
    for wrong in KEY[:-1], KEY[:-1] + "!":
        with pytest.raises(ndslab.Error) as refusal:
            ndslab.open("a.tdb", key=wrong)
        shown.append(repr(refusal.value))
    for key in KEY, KEY[:-1], KEY[:-1] + "!":
        for line in "info a.tdb --json", "ls a.tdb", "verify a.tdb", "copy a.tdb a.zarr", "cat --help":
            result = cli(*line.split(), status=None, env=os.environ | {"NDSLAB_KEY": key})
            shown.append(result.stdout + result.stderr)
    refused = cli("cat", "a.tdb", "--storage", "key=" + KEY, status=None)
    assert refused.returncode != 0
    assert [text for text in [*shown, refused.stderr] if KEY[:10] in text] == []
    assert not os.path.exists("a.zarr")


@pytest.mark.parametrize("location", ["a.h5/x", "a.tdb", "a.zarr"])
def test_damage_is_listed_and_the_exit_status_tells(cli, location):
    codec = {"a.h5/x": "fletcher32", "a.tdb": "sha256", "a.zarr": "crc32c"}[location]
    ndslab.save(location, np.array([1, 2, 0x1122334455667788, 4, 5]), chunks=2, codec=codec)
    for file in filter(Path.is_file, Path().rglob("*")):
        file.write_bytes(file.read_bytes().replace(b"\x88\x77\x66", b"\x89\x77\x66"))
    for line in ("verify", location), ("copy", location, "b.zarr", "--salvage"):
        result = cli(*line, status=1)
        assert "2:4" in result.stdout + result.stderr
    assert ndslab.open("b.zarr")[:].tolist() == [1, 2, 0, 0, 5]
