"""Dense arrays, feature by feature, against libtiledb."""

import concurrent.futures
import datetime
import multiprocessing
import resource
import shutil
import subprocess

import dense_peer as peer
import numpy as np
import pytest
import tiledb

import ndslab


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "a.tdb")


def make(path, attrs, domain=(0, 9), tile=4, dtype="u8", **options):
    schema = tiledb.ArraySchema(tiledb.Domain(tiledb.Dim("x", domain, tile, dtype=dtype)), attrs, **options)
    tiledb.Array.create(path, schema)


def theirs(path, key=None, **options):
    with tiledb.open(str(path), ctx=peer.context(key), **options) as array:
        return array[:]


def put(path, start, at=None, **columns):
    with tiledb.open(path, "w", timestamp=at) as array:
        peer.write(array, (slice(start, start + len(next(iter(columns.values())))),), columns)


def test_a_plain_array_looks_as_tiledb_pys_own(path, tmp_path):
    data = np.arange(35.0).reshape(5, 7)
    ndslab.save(path, data, chunks=(2, 3))
    tiledb.from_numpy(str(tmp_path / "own"), data, tile=(2, 3))
    with tiledb.open(path) as ours, tiledb.open(str(tmp_path / "own")) as own:
        assert ours.schema.domain == own.schema.domain
        assert ours.attr(0).isanon and ours.dtype == own.dtype and dict(ours.meta) == {}
        np.testing.assert_array_equal(ours[:], data)
    with tiledb.open(path, "w") as ours:
        ours[0:1, 0:1] = np.array([[-1.0]])
        ours.meta["then"] = 1
    assert ndslab.open(path)[0, 0] == -1 and ndslab.open(path).attrs["then"] == 1


CODECS = {
    "f4": "none gzip:9 zstd:-3 lz4 bzip2:1 rle shuffle bitshuffle,lz4 xor,zstd md5,sha256 "
    "floatscale:0.25:10:2,zstd delta:int32",
    "i8": "doubledelta delta,bitwidth:64,zstd positivedelta,bitwidth positivedelta:100,shuffle,gzip xor,doubledelta",
    "u2": "bitwidth doubledelta,zstd positivedelta bitshuffle,rle",
    "M8[ms]": "positivedelta,bitwidth doubledelta",
}


@pytest.mark.parametrize(("dtype", "codec"), [(t, c) for t, all_codecs in CODECS.items() for c in all_codecs.split()])
def test_every_filter_both_ways(path, tmp_path, dtype, codec):
    data = np.sort(np.random.default_rng(0).integers(0, 5000, 50_001)).astype(dtype)
    ndslab.save(path, data, chunks=(20_003,), codec=codec)
    np.testing.assert_array_equal(theirs(path), data)
    again = str(tmp_path / "again.tdb")
    schema = tiledb.ArraySchema.load(path)
    make(again, [schema.attr(0)], (0, 40_005), 20_003)  # libtiledb cannot pad a tile of rising values
    with tiledb.open(again, "w") as array:
        peer.write(array, (slice(0, 40_006),), {"": data[:40_006]})
    np.testing.assert_array_equal(ndslab.open(again)[:], data[:40_006])
    assert ndslab.open(again).codec == ndslab.open(path).codec


@pytest.mark.parametrize("codec", ["rle", "dictionary,zstd", "rle,sha256", "none"])
@pytest.mark.parametrize("words", [["a", "x" * 300], [""] * 5, ["größe", "", "größe"] * 300, ["y" * 70_000, "z"] * 2])
def test_strings(path, codec, words):
    ndslab.save(path, np.array(words, object), codec=codec)
    assert theirs(path).tolist() == ndslab.open(path)[:].tolist() == words


def test_libtiledbs_packed_strings(path):
    words = np.array(["b" * 300, "b" * 300, "", "a"] * 100, object)
    attrs = [
        tiledb.Attr("r", "ascii", filters=[tiledb.RleFilter()]),
        tiledb.Attr("d", str, filters=[tiledb.DictionaryFilter()]),
    ]
    make(path, attrs, (0, 399), 300)
    put(path, 0, r=words, d=words)
    assert ndslab.open(path)[:].tolist() == [(w, w) for w in words]


def test_values_that_a_filter_cannot_hold_are_refused(path):
    with pytest.raises(ndslab.Error, match="never fall"):
        ndslab.save(path, np.array([2, 1]), codec="positivedelta")
    with pytest.raises(ndslab.Error, match="cannot hold 1000"):
        ndslab.save(path, np.array([1000.0]), codec="floatscale:1:0:1")
    with pytest.raises(ndslab.Error, match='no codec "blosc"'):
        ndslab.save(path, np.array([1]), codec="blosc")
    assert tiledb.object_type(path) is None


def test_keys(path, tmp_path):
    ndslab.save(path, np.full(100, 0x5EC2E75EC2E7), codec="none", attrs={"secret": "hidden text"}, key=peer.KEY)
    assert theirs(path, peer.KEY)[0] == 0x5EC2E75EC2E7
    stored = b"".join(p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    assert b"hidden" not in stored and b"\xe7\xc2\x5e\xe7\xc2\x5e" not in stored and b"__dim_0" not in stored
    for key, message in [(None, "encrypted; give its key"), ("x" * 32, "key is wrong"), ("short", "exactly 32")]:
        with pytest.raises(ndslab.Error, match=message):
            ndslab.open(path, key=key)
        with pytest.raises(ndslab.Error, match=message):
            ndslab.set_attrs(path, {"a": 1}, key=key)
    ndslab.copy(path, tmp_path / "clear.tdb", key=peer.KEY, decrypt=True)
    assert theirs(tmp_path / "clear.tdb")[0] == 0x5EC2E75EC2E7
    with pytest.raises(ndslab.Error, match="not encrypted"), ndslab.edit(tmp_path / "clear.tdb", key=peer.KEY):
        pass


def test_an_axis_too_long_for_an_index_ends_at_its_last_written_cell(path, tmp_path):
    make(path, [tiledb.Attr("a", "i8")], (0, 2**64 - 2), 5)
    assert ndslab.open(path).shape == (0,)
    put(path, 0, a=np.arange(10))
    assert ndslab.open(path)[:].tolist() == list(range(10))
    with ndslab.edit(path) as writer:
        writer.append(np.array([10, 11]))
    ndslab.copy(path, tmp_path / "copy.tdb")
    with tiledb.open(str(tmp_path / "copy.tdb")) as array:
        assert array.domain.dim(0).domain == (0, 2**64 - 2)
        assert array.multi_index[:]["a"].tolist() == list(range(12))


@pytest.mark.parametrize("origin", [1, 100, -4])
def test_indexes_start_at_the_origin(path, origin):
    ndslab.save(path, np.arange(6), origin=(origin,), dims=("t",), settings={"attribute": "a", "dim_type": "int16"})
    with tiledb.open(path) as array:
        assert (array.dim("t").domain, array.dim("t").dtype) == ((origin, origin + 5), np.int16)
        assert array.multi_index[origin : origin + 1]["a"].tolist() == [0, 1]
    assert (ndslab.open(path).origin, ndslab.open(path)[:2].tolist()) == ((origin,), [0, 1])


def test_settings(path):
    settings = {
        "cell_order": "col-major",
        "tile_order": "F",
        "capacity": "7",
        "dim_type": "datetime64[D]",
        "offsets_codec": "lz4",
    }
    ndslab.save(path, np.arange(12).reshape(3, 4), chunks=(2, 3), settings=settings)
    with tiledb.open(path) as array:
        s = array.schema
        assert (s.cell_order, s.tile_order, s.capacity, s.domain.dtype) == (
            "col-major",
            "col-major",
            7,
            np.dtype("M8[D]"),
        )
        assert peer.read(array, peer.whole((3, 4)))[""].tolist() == np.arange(12).reshape(3, 4).tolist()
    with pytest.raises(ndslab.Error, match='no setting "colour"'):
        ndslab.save(path, np.arange(3), settings={"colour": "red"}, overwrite=True)


def test_enumerations(path, tmp_path):
    enums = [
        tiledb.Enumeration("colours", False, np.array(["red", "green", ""])),
        tiledb.Enumeration("sizes", True, np.array([1.5, 8])),
    ]
    make(
        path,
        [tiledb.Attr("c", "i1", enum_label="colours"), tiledb.Attr("s", "u2", enum_label="sizes", nullable=True)],
        enums=enums,
    )
    put(path, 0, c=np.array([1, 0, 2], "i1"), s=np.ma.array(np.array([1, 0, 0], "u2"), mask=[0, 1, 0]))
    assert ndslab.open(path, field="c")[:3].tolist() == ["green", "red", ""]
    assert ndslab.open(path, field="s")[:4].tolist() == [8, None, 1.5, None]
    with pytest.raises(ndslab.Error, match="never written"):
        ndslab.open(path, field="c")[:]
    with ndslab.edit(path) as writer:
        writer[3:] = np.array([("red", 8)], writer.dtype)
    with pytest.raises(ndslab.Error, match='no value "pink"'), ndslab.edit(path) as writer:
        writer[0] = np.array(("pink", 8), writer.dtype)
    ndslab.copy(path, tmp_path / "copy.tdb")
    ndslab.consolidate(path)
    for written in (path, tmp_path / "copy.tdb"):
        assert theirs(written)["c"].tolist() == ["green", "red", ""] + ["red"] * 7
        assert theirs(written)["s"].tolist() == [8, None, 1.5] + [8] * 7


def test_evolution(path):
    make(path, [tiledb.Attr("a", "i4"), tiledb.Attr("b", "i4")])
    put(path, 0, a=np.arange(10, dtype="i4"), b=np.ones(10, "i4"))
    before = ndslab.open(path).details["fragments"][0]["time"][0]
    evolution = tiledb.ArraySchemaEvolution()
    evolution.drop_attribute("a")
    evolution.add_attribute(tiledb.Attr("c", str, fill="none"))
    evolution.array_evolve(path)
    with ndslab.edit(path) as writer:
        writer[8:] = np.array([(2, "new")], writer.dtype)
    for _ in range(2):
        assert ndslab.open(path)[7:9].tolist() == [(1, "none"), (2, "new")]
        assert [theirs(path)[name][7:9].tolist() for name in "bc"] == [[1, 2], ["none", "new"]]
        assert ndslab.open(path, at=before)[9].tolist() == (9, 1)
        ndslab.consolidate(path)


def test_current_domain(path):
    domain = tiledb.Domain(tiledb.Dim("x", (0, 999), 4, dtype="i8"))
    schema, ctx = tiledb.ArraySchema(domain, [tiledb.Attr("a", "i8")]), tiledb.default_ctx()
    rectangle, current = tiledb.NDRectangle(ctx, domain), tiledb.CurrentDomain(ctx)
    rectangle.set_range(0, 3, 8)
    current.set_ndrectangle(rectangle)
    schema.set_current_domain(current)
    tiledb.Array.create(path, schema)
    put(path, 3, a=np.arange(6))
    assert (ndslab.open(path).origin, ndslab.open(path)[:].tolist()) == ((3,), list(range(6)))
    with ndslab.edit(path) as writer:
        writer[0] = 9
        writer.append(np.array([6, 7]))
    ndslab.consolidate(path)
    with tiledb.open(path) as array:
        assert array.schema.current_domain.ndrectangle.range(0) == (3, 10)
        assert array.multi_index[3:10]["a"].tolist() == ndslab.open(path)[:].tolist() == [9, 1, 2, 3, 4, 5, 6, 7]


def test_append_lengthens_the_domain(path):
    data = np.arange(33).reshape(11, 3)
    ndslab.save(path, data[:3], chunks=(2, 2))
    for rows in (data[3:4], data[4:]):
        with ndslab.edit(path) as writer:
            writer.append(rows)
    np.testing.assert_array_equal(theirs(path), data)
    peer.maintain(tiledb.consolidate, path, "fragments")
    peer.maintain(tiledb.vacuum, path, "fragments")
    np.testing.assert_array_equal(ndslab.open(path)[:], data)


def test_times(path):
    ndslab.save(path, np.zeros(4), at=1000)
    with ndslab.edit(path, at=datetime.datetime.fromtimestamp(2, datetime.UTC)) as writer:
        writer[1] = 1
        writer.set_attrs({"a": 1})
    assert (
        [theirs(path, timestamp=t)[1] for t in (1999, 2000)]
        == [ndslab.open(path, at=t)[1] for t in (1999, 2000)]
        == [0, 1]
    )
    assert [len(ndslab.open(path, at=t).attrs) for t in (1999, 2000)] == [0, 1]
    with pytest.raises(ndslab.Error, match="already have a write at time 2000"), ndslab.edit(path, at=2000) as writer:
        writer[:2] = 5


def test_overlapping_writes_of_one_commit_keep_their_order(path, tmp_path):
    ndslab.save(path, np.zeros(40))
    with ndslab.edit(path) as writer:
        for i in range(30):  # libtiledb's order of equal times is arbitrary from 17 on
            writer[i:] = i
    assert theirs(path).tolist() == [*range(30), *[29] * 10]
    assert sorted(p.suffix for p in (tmp_path / "a.tdb" / "__commits").iterdir()) == [".con", ".wrt"]


def write_row(path, row):
    with ndslab.edit(path) as writer:
        writer[row] = row + 1


def test_processes_write_at_once(path):
    with ndslab.create(path, (12, 50), "i4", chunks=(5, 20)):
        pass
    with concurrent.futures.ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(write_row, [path] * 12, range(12)))
    np.testing.assert_array_equal(theirs(path), np.arange(1, 13).repeat(50).reshape(12, 50))


def test_statistics_at_their_edges(path):
    floats = np.array([1, np.nan, 3, 2, 5, 6, 7, -8])
    integers = np.array([2**62] * 4 + [1, 2, 3, 4])
    words = np.array(["m", "b", "z", "k", "a", "c", "", "d"], object)
    make(path, [tiledb.Attr("f", "f8"), tiledb.Attr("i", "i8"), tiledb.Attr("w", "ascii")], (0, 7))
    with ndslab.edit(path) as writer:
        writer[:] = np.array(list(zip(floats, integers, words, strict=True)), writer.dtype)
    with tiledb.open(path) as array:
        assert array.query().agg({"f": ["min", "max"]})[:] == {"min": -8, "max": 7}
        assert array.query().agg({"f": ["min"]})[:4] == 1
        assert array.query().agg({"i": ["sum"]})[:4] == 2**63 - 1
        assert array.query().agg({"i": ["sum"]})[4:] == 10


@pytest.mark.parametrize("filters", [[], [tiledb.ByteShuffleFilter(), tiledb.ZstdFilter()]])
@pytest.mark.parametrize("order", ["row-major", "col-major"])
def test_one_huge_tile_is_read_within_a_small_budget(path, filters, order):
    data = np.random.default_rng(0).integers(0, 99, (701, 1003), dtype="i4")
    dims = [tiledb.Dim(name, (0, n - 1), n, dtype="u8") for name, n in zip("yx", data.shape, strict=True)]
    attrs = [tiledb.Attr("a", "i4", filters=filters), tiledb.Attr("b", "i2,i2,i2", filters=filters)]
    tiledb.Array.create(path, tiledb.ArraySchema(tiledb.Domain(*dims), attrs, cell_order=order))
    triples = data.repeat(3, axis=1).astype("i2").view("i2,i2,i2")
    with tiledb.open(path, "w") as array:
        peer.write(array, peer.whole(data.shape), {"a": data, "b": triples})
    ours = ndslab.open(path, memory="2MiB")
    for index in (np.s_[:], np.s_[5:600:7, 900], np.s_[300, 3:9], np.s_[301, 3:9]) * 2:
        np.testing.assert_array_equal(ours.field("a")[index], data[index])
        np.testing.assert_array_equal(ours[index]["b"], triples[index])
    ndslab.copy(path, path + ".npy", field="a", memory="2MiB")
    np.testing.assert_array_equal(np.load(path + ".npy"), data)


def test_many_fragments_need_few_open_files(path, command):
    ndslab.save(path, np.zeros(300, "i4"), chunks=(10,))
    with ndslab.edit(path) as writer:
        writer[::2] = 1

    def run(*args):
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))  # noqa: E731
        return subprocess.run([command, *args], preexec_fn=limit, check=True, capture_output=True, text=True).stdout

    assert run("cat", path, "--format", "csv").split() == ["1", "0"] * 150
    run("consolidate", path, "--memory", "2MiB")
    assert run("vacuum", path).count("removed") == 151
    assert theirs(path).tolist() == [1, 0] * 150
    assert len(tiledb.array_fragments(path)) == len(ndslab.open(path).details["fragments"]) == 1


def test_distant_fragments_are_merged_apart(path):
    make(path, [tiledb.Attr("a", "i8")], (0, 2**50), 4)
    for start in (0, 2**49, 2, 2**49 + 3, 2**40):
        put(path, start, a=np.full(3, start))
    ndslab.consolidate(path)
    ndslab.vacuum(path)
    assert sorted(f.nonempty_domain for f in tiledb.array_fragments(path)) == [
        ((0, 4),),
        ((2**40, 2**40 + 2),),
        ((2**49, 2**49 + 5),),
    ]
    assert ndslab.open(path)[:5].tolist() == [0, 0, 2, 2, 2]


def test_old_versions_refuse_writes(corpus):
    with (
        pytest.raises(ndslab.Error, match=r"format version 3.*copy it"),
        ndslab.edit(corpus / "tiledb/mariadb/1.6-quickstart_dense"),
    ):
        pass


@pytest.mark.parametrize("name", ["soma/pbmc3k-2023-03-X_umap", "mariadb/multi_attribute"])
def test_writes_take_the_version_of_their_array(path, corpus, name):
    shutil.copytree(corpus / "tiledb" / name, path, copy_function=shutil.copyfile)
    subprocess.run(["chmod", "-R", "u+w", path], check=True)
    old = ndslab.open(path)
    corner = peer.whole((1,) * old.ndim)
    with ndslab.edit(path) as writer:
        writer[corner] = np.ones(1, writer.dtype)
    assert len({f.version for f in tiledb.array_fragments(path)}) == 1
    with tiledb.open(path) as array:
        for name, cells in peer.read(array, corner).items():
            assert cells == np.ones(1, cells.dtype), name


def test_damage_is_found(path, tmp_path):
    ndslab.save(path, np.arange(30), chunks=(10,), codec="sha256")
    (file,) = tmp_path.rglob("a0.tdb")
    stored = bytearray(file.read_bytes())
    stored[len(stored) // 2 + 10] ^= 1
    file.write_bytes(stored[:-1])
    assert [damage.cells for damage in ndslab.verify(path)] == [(slice(10, 20),), (slice(20, 30),)]
    assert ndslab.open(path)[:10].tolist() == list(range(10))


@pytest.mark.parametrize("times", [(5, 9, 10), (1, None, None), (9, 10, None)])
def test_libtiledb_sees_appends_whose_times_differ_in_length(path, times):
    ndslab.save(path, np.array([0]), at=times[0], attrs={"n": 0})
    for n, at in enumerate(times[1:], 1):
        with ndslab.edit(path, at=at) as writer:
            writer.append(np.array([n]))
            writer.set_attrs({"n": n})
    with tiledb.open(path) as array:
        assert (array[:].tolist(), array.meta["n"]) == ([0, 1, 2], 2)
    with tiledb.open(path, timestamp=times[0]) as array:
        assert array[:].tolist() == [0]


def test_an_append_that_libtiledb_would_not_see_is_refused(tmp_path):
    path = tmp_path / "a.tdb"
    dims = tiledb.Domain(tiledb.Dim("x", (0, 3), 2, dtype="i8"))
    tiledb.Array.create(str(path), tiledb.ArraySchema(dims, [tiledb.Attr(dtype="i8")]))
    (schema,) = (path / "__schema").glob("__[0-9]*")
    schema.rename(schema.with_name("__5_5_" + schema.name[-32:]))
    with pytest.raises(ndslab.Error, match="that of time 5"), ndslab.edit(path) as writer:
        writer.append(np.array([1]))


def test_libtiledb_sees_appends_of_rows_that_have_no_cells(path):
    ndslab.save(path, np.zeros((1, 0)), at=1)
    for at in 5, 10:
        with ndslab.edit(path, at=at) as writer:
            writer.append(np.zeros((1, 0)))
    assert tiledb.ArraySchema.load(path).domain.dim(0).domain == (0, 2)


def test_an_append_follows_a_schema_that_libtiledb_gave_a_short_time(path):
    cells = np.array([(0,), (1,)], [("a", "i8")])
    ndslab.save(path, cells[:1], at=1)
    for at, change, attr in (2, "add_attribute", tiledb.Attr("b", dtype="i8")), (3, "drop_attribute", "b"):
        evolution = tiledb.ArraySchemaEvolution()
        getattr(evolution, change)(attr)
        evolution.timestamp(at)
        evolution.array_evolve(path)
    with ndslab.edit(path, at=4) as writer:
        writer.append(cells[1:])
    assert theirs(path)["a"].tolist() == [0, 1]
