"""Every format on each writable store. The peers' files get there, and ours get back, through other clients."""

import base64
import hmac
import itertools
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pyarrow as pa
import pytest
import tensorstore
import tiledb
import zarr
from numpy.testing import assert_array_equal

import ndslab

CELLS = np.random.default_rng(1).normal(size=(6, 40, 50)).astype("float32")
CHUNKS = (3, 20, 50)
NAMES = ["a.h5/entry/data", "a.zarr", "a.tdb"]


def peer_read(root, name):
    if ".h5" in name:
        with h5py.File(root / "a.h5") as f:
            return f["entry/data"][...]
    if name.endswith(".zarr"):
        return zarr.open_array(root / name)[...]
    with tiledb.open(str(root / name)) as a:
        return a[...]


def peer_write(root, name, cells):
    if ".h5" in name:
        with h5py.File(root / "a.h5", "w") as f:
            f.create_dataset("entry/data", data=cells, chunks=CHUNKS, compression="gzip")
    elif name.endswith(".zarr"):
        zarr.create_array(root / name, data=cells, chunks=CHUNKS, shards=(3, 40, 50))
    else:
        tiledb.from_numpy(str(root / name), cells, tile=CHUNKS).close()


@pytest.mark.parametrize("name", NAMES)
def test_peers_read_what_we_wrote(folder, name, tmp_path):
    location, options = f"{folder.url}/{name}", {"storage_options": folder.options}
    ndslab.save(location, CELLS, chunks=CHUNKS, attrs={"units": "K"}, **options)
    with pytest.raises(FileExistsError if ".h5" not in name else (FileExistsError, NotImplementedError)):
        ndslab.save(location, CELLS + 1, **options)
    assert ndslab.open(location, **options).attrs["units"] == "K"
    folder.download(tmp_path)
    assert_array_equal(peer_read(tmp_path, name), CELLS)
    assert not [file for file in folder.files() if "ndslab-tmp" in file]


@pytest.mark.parametrize("name", ["a.zarr", "a.tdb"])
def test_a_save_makes_the_groups_above_it(folder, name, tmp_path):
    ndslab.save(f"{folder.url}/{name}/g/x", CELLS, storage_options=folder.options)
    assert_array_equal(ndslab.open(f"{folder.url}/{name}", storage_options=folder.options)["g/x"][...], CELLS)
    folder.download(tmp_path)
    (tmp_path / name / "g/x").rename(tmp_path / f"x{name}")
    assert_array_equal(peer_read(tmp_path, f"x{name}"), CELLS)


@pytest.mark.parametrize("name", NAMES)
def test_we_read_what_peers_wrote(folder, name, tmp_path):
    peer_write(tmp_path, name, CELLS)
    folder.upload(tmp_path)
    a = ndslab.open(f"{folder.url}/{name}", storage_options=folder.options)
    assert_array_equal(a[...], CELLS)
    assert_array_equal(a[4, 25:, ::7], CELLS[4, 25:, ::7])
    with pytest.raises(FileNotFoundError):
        ndslab.open(f"{folder.url}/no{name}", storage_options=folder.options)


@pytest.mark.parametrize("name", NAMES)
def test_edit(folder, name, tmp_path):
    location, options, want = f"{folder.url}/{name}", {"storage_options": folder.options}, CELLS.copy()
    ndslab.save(location, CELLS, chunks=CHUNKS, **options)
    if ".h5" in name:
        with pytest.raises(NotImplementedError, match="replaced whole"), ndslab.edit(location, **options) as w:
            w[2:4, 5] = 7
    else:
        with ndslab.edit(location, **options) as w:
            w[2:4, 5] = want[2:4, 5] = 7
    if ".tdb" in name:
        ndslab.consolidate(location, **options)
        ndslab.vacuum(location, **options)
    folder.download(tmp_path)
    assert_array_equal(peer_read(tmp_path, name), want)


@pytest.mark.parametrize("name", NAMES)
def test_failed_write_leaves_nothing(folder, name):
    location, options = f"{folder.url}/{name}", {"storage_options": folder.options}
    ndslab.save(f"{folder.url}/other.npy", CELLS, **options)
    with pytest.raises(ZeroDivisionError), ndslab.create(location, CELLS.shape, "f4", chunks=CHUNKS, **options) as w:
        w[:3] = CELLS[:3]
        raise ZeroDivisionError
    assert folder.files() == ["other.npy"]


@pytest.mark.parametrize("name", NAMES[1:])
def test_folder_is_replaced_only_where_it_can_be_renamed(folder, name):
    location, options = f"{folder.url}/{name}", {"storage_options": folder.options}
    ndslab.save(location, CELLS, **options)
    if folder.url.startswith("hdfs"):
        ndslab.save(location, np.arange(3), overwrite=True, **options)
        assert ndslab.open(location, **options)[...].tolist() == [0, 1, 2]
        assert all(file.startswith(f"{name}/") for file in folder.files())
        return
    before = folder.files()
    with pytest.raises(NotImplementedError):
        ndslab.save(location, np.arange(3), overwrite=True, **options)
    assert folder.files() == before
    assert_array_equal(ndslab.open(location, **options)[...], CELLS)


def test_hdf5_file_of_many_parts(folder, tmp_path):
    cells = np.random.default_rng(2).integers(0, 2**32, size=(20, 1 << 18), dtype="uint32")
    ndslab.save(f"{folder.url}/{NAMES[0]}", cells, codec="gzip:1", storage_options=folder.options)
    folder.download(tmp_path)
    assert_array_equal(peer_read(tmp_path, NAMES[0]), cells)
    assert_array_equal(ndslab.open(f"{folder.url}/{NAMES[0]}", storage_options=folder.options)[...], cells)


def test_command_copies_between_stores(cli, servers, s3, gcs, azure, hdfs, tmp_path):
    peer_write(tmp_path, NAMES[0], CELLS)
    hops = [tmp_path / NAMES[0], f"{s3.url}/a.zarr", f"{hdfs.url}/a.tdb", f"{s3.url}/b.h5/x"]
    hops += [f"{gcs.url}/a.tdb", f"{azure.url}/a.zarr", tmp_path / "a.zarr"]
    for source, target in itertools.pairwise(hops):
        cli("copy", source, target, env=servers)
    assert_array_equal(peer_read(tmp_path, "a.zarr"), CELLS)
    cli("diff", hops[1], hops[2], env=servers)
    assert cli("copy", hops[1], f"{hops[1]}/", "--overwrite", env=servers, status=None).returncode != 0
    cli("verify", hops[1], env=servers)


@pytest.fixture(params=["s3", "gcs", "azure"])
def bucket(request):
    """Its URL is spelled as TileDB does."""
    found = request.getfixturevalue(request.param)
    found.url = f"{request.param}://{found.url.partition('://')[2]}"
    return found


def test_libtiledb_in_a_bucket(bucket):
    context, options = tiledb.Ctx(bucket.options), {"storage_options": bucket.options}
    ours, theirs, want = f"{bucket.url}/ours.tdb", f"{bucket.url}/theirs.tdb", CELLS.copy()
    ndslab.save(ours, CELLS, chunks=CHUNKS, **options)
    tiledb.from_numpy(theirs, CELLS, ctx=context).close()
    want[0], want[1] = 1, 2
    for location in (ours, theirs):
        with tiledb.open(location, "w", ctx=context) as a:
            a[0:1] = want[0:1]
        with ndslab.edit(location, **options) as w:
            w[1] = want[1]
        with tiledb.open(location, ctx=context) as a:
            assert_array_equal(a[...], want)
        # Every setting that libtiledb has, with its default.
        assert_array_equal(ndslab.open(location, storage_options=context.config().dict())[...], want)


def test_libtiledb_group_with_absolute_members(bucket):
    context, location = tiledb.Ctx(bucket.options), f"{bucket.url}/group"
    tiledb.Group.create(location, ctx=context)
    tiledb.from_numpy(f"{location}/x", CELLS, ctx=context).close()
    with tiledb.Group(location, "w", ctx=context) as group:
        group.add(f"{location}/x", name="member")
    assert_array_equal(ndslab.open(location, storage_options=bucket.options)["member"][...], CELLS)


def test_libtiledb_sparse_on_s3(s3):
    context, location = tiledb.Ctx(s3.options), f"{s3.url}/points.tdb"
    ndslab.ingest(pa.table({"x": [1, 5, 9], "v": [1.5, 2.5, 3.5]}), location, dims=["x"], storage_options=s3.options)
    with tiledb.open(location, "w", ctx=context) as a:
        a[[7]] = {"v": [9.0]}
    with tiledb.open(location, ctx=context) as a:
        assert list(a[:]["v"]) == [1.5, 2.5, 9.0, 3.5]
    found = ndslab.query(location, where="v > 2", order="global", storage_options=s3.options).read_all()
    assert found.to_pydict() == {"x": [5, 7, 9], "v": [2.5, 9.0, 3.5]}


def test_tensorstore_on_s3(s3, servers, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, servers[name])
    bucket, path = s3.url.removeprefix("s3://").split("/")
    store = {"driver": "s3", "bucket": bucket, "path": f"{path}/a.zarr/", "aws_credentials": {"type": "environment"}}
    store |= {"endpoint": servers["AWS_ENDPOINT_URL"], "aws_region": servers["AWS_REGION"]}
    ndslab.save(f"{s3.url}/a.zarr", CELLS, chunks=CHUNKS, shards=CELLS.shape, storage_options=s3.options)
    a = tensorstore.open({"driver": "zarr3", "kvstore": store}).result()
    assert_array_equal(a.read().result(), CELLS)
    a[2].write(0).result()
    assert_array_equal(ndslab.open(f"{s3.url}/a.zarr", storage_options=s3.options)[1:3], [CELLS[1], 0 * CELLS[2]])


def test_writers_share_a_shard(folder):
    location, options = f"{folder.url}/a.zarr", {"storage_options": folder.options}
    ndslab.save(location, np.zeros((6, 4), "int32"), chunks=(1, 4), shards=(6, 4), **options)

    def write(row):
        with ndslab.edit(location, **options) as w:
            w[row] = row + 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert list(ndslab.open(location, **options)[:, 0]) == [1, 2, 3, 4, 5, 6]


def test_replaced_file_is_never_a_mixture(folder):
    cells, options = np.arange(1 << 20), {"storage_options": folder.options}
    ndslab.save(f"{folder.url}/a.npy", cells, **options)
    a = ndslab.open(f"{folder.url}/a.npy", **options)
    ndslab.save(f"{folder.url}/a.npy", -cells, overwrite=True, **options)
    try:
        last = a[-10:]
    except ndslab.errors.ChangedError:
        return
    # A datanode serves the old blocks for a moment longer, to a reader that still knows them.
    assert folder.url.startswith("hdfs:") and list(last) == list(cells[-10:])


@pytest.mark.parametrize("name", NAMES)
def test_wrong_credentials_stay_secret(cli, servers, s3, name):
    location = f"{s3.url}/{name}"
    ndslab.save(location, CELLS, storage_options=s3.options)
    a = ndslab.open(location, storage_options=s3.options)
    assert servers["AWS_SECRET_ACCESS_KEY"] not in repr(a) + a.location
    wrong = {"AWS_ACCESS_KEY_ID": "SECRET1", "AWS_SECRET_ACCESS_KEY": "SECRET2", "AWS_SESSION_TOKEN": "SECRET3"}
    with pytest.raises(PermissionError) as caught:
        ndslab.open(location, storage_options=s3.options | {f"vfs.s3.{k.lower()}": v for k, v in wrong.items()})
    messages = [
        str(caught.value),
        cli("info", location, env=servers | wrong, status=None).stderr,
        cli("info", location.replace("//", "//SECRET1:SECRET/2@"), env=servers, status=None).stderr,
    ]
    assert all(text and "SECRET" not in text for text in messages), messages


def test_wrong_azure_key(azure):
    with pytest.raises(PermissionError):
        ndslab.open(
            f"{azure.url}/a.zarr", storage_options=azure.options | {"vfs.azure.storage_account_key": "d3Jvbmc="}
        )


def test_azure_signature(azure):
    options = dict(azure.options)
    key = base64.b64decode(options.pop("vfs.azure.storage_account_key"))

    def allowing(rights):
        fields = {"sp": rights, "ss": "b", "srt": "co", "se": "2999-01-01T00:00:00Z", "sv": "2019-12-12"}
        signed = "{}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(options["vfs.azure.storage_account_name"], **fields)
        fields["sig"] = base64.b64encode(hmac.digest(key, signed.encode(), "sha256"))
        return {"storage_options": options | {"sas_token": urllib.parse.urlencode(fields)}}

    ndslab.save(f"{azure.url}/a.zarr", CELLS, **allowing("rwdlc"))
    assert_array_equal(ndslab.open(f"{azure.url}/a.zarr", **allowing("r"))[...], CELLS)
    with pytest.raises(PermissionError):
        ndslab.save(f"{azure.url}/b.zarr", CELLS, **allowing("rl"))


def test_zip_in_a_bucket(folder, tmp_path):
    with zarr.storage.ZipStore(tmp_path / "a.zip", mode="w") as store:
        zarr.create_array(store, name="x", data=CELLS, chunks=CHUNKS)
    folder.upload(tmp_path)
    assert_array_equal(ndslab.open(f"{folder.url}/a.zip/x", storage_options=folder.options)[...], CELLS)
