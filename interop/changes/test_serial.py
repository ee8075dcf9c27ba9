"""Steps that get in each other's way, in a fixed order: those of two writers, or of a writer and a reader."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import ndslab
from ndslab.errors import ChangedError


@pytest.fixture(params=["zarr", "tdb"])
def container(request, tmp_path):
    name = f"{tmp_path}/c.{request.param}"
    ndslab.save(f"{name}/g/a", [1, 2, 3])
    ndslab.save(f"{name}/n", [0, 0])
    return name


def cells(location):
    return ndslab.open(location)[...].tolist()


def append(location):
    with ndslab.edit(location) as w:
        w.append([4])


def is_there(t, name):
    try:
        t[name]
    except KeyError:
        return False
    return True


@pytest.mark.parametrize(
    ("read", "spoils", "spares"),
    [
        (lambda t: len(t["g"]), lambda c: ndslab.save(f"{c}/g/b", [1]), lambda c: append(f"{c}/g/a")),
        (lambda t: is_there(t, "g/b"), lambda c: ndslab.save(f"{c}/g/b", [1]), lambda c: ndslab.save(f"{c}/g/c", [1])),
        (lambda t: t["g/a"].shape[0], lambda c: append(f"{c}/g/a"), lambda c: append(f"{c}/n")),
    ],
    ids=["members", "absence", "shape"],
)
def test_a_commit_fails_if_what_it_read_has_changed(container, read, spoils, spares):
    with ndslab.transaction(container) as t:
        t.save("first", [read(t)])
        spares(container)
    t = ndslab.transaction(container)
    t.save("second", [read(t)])
    spoils(container)
    with pytest.raises(ChangedError):
        t.commit()
    assert list(ndslab.open(container)) == ["first", "g", "n"]


def test_an_increment_is_not_lost_between_an_edit_and_a_read(container):
    t = ndslab.transaction(container)
    w = t.edit("n")
    with ndslab.edit(f"{container}/n") as other:
        other[0] = 10
    seen = t["n"][0]
    w[1] = seen + 1
    if seen == 10:
        t.commit()
        assert cells(f"{container}/n") == [10, 11]
    else:
        with pytest.raises(ChangedError):
            t.commit()


def test_a_commit_that_succeeds_is_not_hidden_by_an_earlier_one(container):
    slow = ndslab.transaction(container)
    slow.edit("n")[...] = 1
    slow.set_attrs("n", {"by": 1})
    with ndslab.transaction(container) as quick:
        quick.edit("n")[...] = 2
        quick.set_attrs("n", {"by": 2})
    try:
        slow.commit()
        last = 1
    except ChangedError:
        last = 2
    assert (cells(f"{container}/n"), ndslab.open(f"{container}/n").attrs["by"]) == ([last, last], last)


@pytest.mark.parametrize("length", [1, 3], ids=["whole chunks", "a part of one"])
def test_a_shrink_takes_all_of_a_write_or_none(container, length):
    x = f"{container}/x"
    with ndslab.create(x, (6,), "int64", chunks=2) as w:
        w[:2] = w[4:] = 1
    clear = ndslab.edit(x)
    clear.resize((length,))
    clear.resize((6,))
    with ndslab.edit(x) as w:
        w[2:] = 5
    with pytest.raises(ChangedError):
        clear.commit()
    assert cells(x) == [1, 1, 5, 5, 5, 5]


def test_writers_of_different_chunks_both_succeed(container):
    ndslab.save(f"{container}/x", [0, 0], chunks=1)
    with ndslab.edit(f"{container}/x") as slow:
        slow[0] = 1
        with ndslab.edit(f"{container}/x") as quick:
            quick[1] = 2
    assert cells(f"{container}/x") == [1, 2]


def test_a_save_into_a_group_that_is_removed_may_be_run_again(container):
    t = ndslab.transaction(container)
    t.save("g/new", [1])
    ndslab.remove(f"{container}/g")
    with pytest.raises(ChangedError):
        t.commit()


@pytest.mark.parametrize(
    "change",
    [ndslab.remove, lambda a: ndslab.move(a, a + "2"), lambda a: ndslab.save(a, [7], overwrite=True)],
    ids=["remove", "move", "overwrite"],
)
def test_a_reader_that_is_overtaken_is_told_so(container, change):
    reader = ndslab.open(f"{container}/g/a")
    change(f"{container}/g/a")
    with pytest.raises(ChangedError):
        reader[...]


def test_a_link_cannot_be_moved_over_what_it_leads_to(tmp_path):
    name = tmp_path / "f.h5"
    with h5py.File(name, "w") as f:
        f["g/x"] = [5]
        f["link"] = h5py.SoftLink("/g/x")
    for target in ["g/x", "g"]:
        with pytest.raises(ValueError, match="leads"):
            ndslab.move(f"{name}/link", f"{name}/{target}", overwrite=True)
    with h5py.File(name) as f:
        assert f["link"][...].tolist() == [5]


@pytest.mark.parametrize("flush", [False, True])
def test_a_writer_never_goes_on_in_another_array(tmp_path, flush):
    name = f"{tmp_path}/f.h5"
    with ndslab.transaction(name) as t:
        w = t.create("g/x", (0,), "int64")
        t.link("alias", "/g")
        t.move("alias/x", "moved")
        t.save("g/x", [1])
        if flush:
            t.flush()
        with pytest.raises(ValueError, match="writer"):
            w.append([2])
    assert cells(f"{name}/g/x") == [1]


@pytest.mark.parametrize("others", [0, 20], ids=["compact", "dense"])
def test_a_text_attribute_that_is_set_again_frees_its_old_value(tmp_path, others):
    name = tmp_path / "f.h5"
    kept = {f"kept{i}": f"text {i}" for i in range(others)}
    with h5py.File(name, "w", libver="latest") as f:
        f["names"] = np.array(["a", "b"], h5py.string_dtype())  # which share a collection with the attributes
        f.attrs.update(kept, status="start")
    for i in range(40):
        ndslab.set_attrs(name, {"status": str(i) * 30_000})
    assert name.stat().st_size < 800_000
    with h5py.File(name) as f:
        assert dict(f.attrs) == {**kept, "status": "39" * 30_000}
        assert f["names"][...].tolist() == [b"a", b"b"]


def test_a_move_to_a_name_that_is_taken_advises_once(container):
    with pytest.raises(FileExistsError, match=r"/n: it already exists; ask for overwrite to replace it$"):
        ndslab.move(f"{container}/g/a", f"{container}/n")


def test_a_move_takes_any_spelling_of_its_container(container, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ndslab.move(f"{container}/n", f"./{Path(container).name}/m")
    assert cells(f"{container}/m") == [0, 0]


def test_text_that_is_opened_through_an_old_group_is_not_stale(tmp_path):
    name = f"{tmp_path}/f.h5"
    with ndslab.transaction(name) as t:
        t.save("old", ["stale"], codec="none")
        t.save("gap", np.zeros(3000), codec="none")
        t.save("big", np.zeros(40_000), codec="none")
        t.flush()
        t.save("g/text", ["first"], codec="none")
        t.flush()
        t.save("gap2", np.zeros(3000), codec="none")
        t.flush()
        t.remove("old")
        t.remove("big")  # which is enough to end the grace of what is free
    root = ndslab.open(name)  # which keeps the file's first page, with the old text
    ndslab.save(f"{name}/g/text", ["second"], codec="none", overwrite=True)
    assert root["g/text"][...].tolist() == ["second"]


def test_an_edit_of_a_removed_array_leaves_its_name_free(tmp_path):
    path = tmp_path / "c.tdb"
    ndslab.save(path / "g/a", np.arange(4), chunks=2)
    with pytest.raises(ndslab.errors.ChangedError), ndslab.edit(path / "g/a") as w:
        ndslab.remove(path / "g")
        w[...] = 7
    ndslab.save(path / "g", [1, 2])
    assert ndslab.open(path / "g")[...].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["c.tdb", "c.zarr"])
def test_a_move_into_a_group_that_another_writer_has_made_first(tmp_path, name):
    path = tmp_path / name
    ndslab.save(path / "a", [1])
    with pytest.raises(FileExistsError), ndslab.transaction(path) as t:
        t.move("a", "g/b")
        ndslab.save(path / "g/b", [2])
    assert [ndslab.open(path / at)[0] for at in ("a", "g/b")] == [1, 2]
