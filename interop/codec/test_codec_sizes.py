"""What deflate and zstd write is at most 5% larger than zlib's and libzstd's at the same level."""

import base64
import json
import subprocess
import zlib

import h5py
import numcodecs
import numpy as np
import pytest
from codec_peers import ROOT, Peer, from_numcodecs

SIZE = 1 << 17
REAL = [
    ("nasa-podaac/SS_VIIRS_NPP-NAVO-L2P-v3.0.nc", "lat"),
    ("nasa-podaac/SS_VIIRS_NPP-NAVO-L2P-v3.0.nc", "sses_bias"),
    ("nexus-nexpy/chopper.nxs", "entry/data/data"),
    ("cxi-ptycho/PETRAIII_P25_Near_Field_Ptycho.cxi", "entry_1/instrument_1/detector_1/data"),
]


def arrays(corpus):
    rng, n = np.random.default_rng(16), SIZE // 2
    wave = np.sin(np.arange(n) / 90) + np.sin(np.arange(n) / 1700)
    genes = rng.lognormal(-4, 1.5, 20_000)
    yield "indexes", np.nonzero(rng.random((40, len(genes))) < genes)[1].astype("i4")
    yield "counts", (1 + rng.negative_binomial(0.5, 0.3, n)).astype("f4")
    yield "packed", np.where(wave > 1, -32768, 600 * wave + rng.normal(0, 4, n)).astype("i2")
    yield "noisy", rng.normal(2000, 40, n).astype("i2")
    yield "decimals-f4", rng.normal(12, 4, n).round(2).astype("f4")
    yield "decimals-f8", rng.normal(50, 20, n).round(1)
    yield "text", np.frombuffer((ROOT / "go.sum").read_bytes()[:20_000] + (ROOT / "LICENSE").read_bytes(), "u1")
    rows = (f"{i},{rng.choice(['north', 'south'])},{rng.normal():.3f}\n" for i in range(6000))
    yield "table", np.frombuffer("".join(rows).encode(), "u1")
    for file, name in REAL:
        with h5py.File(corpus / "hdf5" / file) as source:
            yield name, source[name][...].ravel()


@pytest.fixture(scope="module")
def chunks(corpus):
    found = {}
    for name, cells in arrays(corpus):
        rows = cells.view("u1")[:SIZE].reshape(-1, cells.itemsize)
        found[name] = rows.tobytes()
        if cells.itemsize > 1:
            found[f"shuffled {name}"] = rows.T.tobytes()
    return found


def zlib_peer(level):
    return Peer("Zlib", {"Level": level}, lambda b: zlib.compress(b, level), lambda b, _: zlib.decompress(b))


def zstd_peer(level):
    return from_numcodecs("Zstd", {"Level": level}, numcodecs.Zstd(level, checksum=True))


PEERS = [*map(zlib_peer, range(1, 10)), *map(zstd_peer, (-3, 1, 2, 3, 4, 5, 7, 9, 12, 13, 16, 19))]


def sizes(driver, peer, chunks):
    """Ours and the peer's, for each chunk. The peer must decode ours."""
    cases = [peer.case(data) for data in chunks.values()]
    lines = "\n".join(map(json.dumps, cases))
    answers = subprocess.run([driver], input=lines, capture_output=True, text=True, check=True).stdout.splitlines()
    for (name, data), case, answer in zip(chunks.items(), cases, answers, strict=True):
        ours = base64.b64decode(json.loads(answer))
        assert peer.decode(ours, len(data)) == data
        yield name, len(ours), len(base64.b64decode(case["Encoded"]))


@pytest.mark.parametrize("peer", PEERS, ids=lambda peer: f"{peer.codec}-{peer.fields['Level']}")
def test_size(driver, chunks, peer):
    assert not [(name, ours, theirs) for name, ours, theirs in sizes(driver, peer, chunks) if ours > 1.05 * theirs]


@pytest.mark.parametrize(("name", "level"), [("lz4hc", 5), ("zstd", 5), ("zstd", 9)])
def test_size_in_blosc(driver, chunks, name, level):
    fields = {"Compressor": name, "Level": level, "Size": 4}
    peer = from_numcodecs("Blosc", fields, numcodecs.Blosc(name, level, numcodecs.Blosc.NOSHUFFLE))
    assert not [(kind, ours, theirs) for kind, ours, theirs in sizes(driver, peer, chunks) if ours > 1.05 * theirs]


@pytest.mark.parametrize("level", [4, 6, 9])
def test_a_rising_byte_is_not_taken_for_noise(driver, level):
    rising = np.sort(np.random.default_rng(1).integers(0, 10**6, (22, 1500), "i4")).ravel()[: SIZE // 4]
    [(_, ours, theirs)] = sizes(driver, zlib_peer(level), {"rising": rising.view("u1").reshape(-1, 4).T.tobytes()})
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("kind", ["noisy", "decimals"])
def test_frames_that_repeat_are_found(driver, kind):
    values = np.random.default_rng(1).normal(2000, 40, 350_000)
    frame = values.astype("i2") if kind == "noisy" else (values / 10).round(2).astype("f4")
    [(_, ours, theirs)] = sizes(driver, zstd_peer(3), {kind: np.tile(frame, 3).tobytes()})
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("level", [3, 9])
def test_a_frame_that_repeats_with_a_few_changes_is_found(driver, level):
    rng = np.random.default_rng(1)
    frames = np.tile(rng.normal(1000, 40, 150_000).astype("i2"), 2)
    frames[rng.integers(150_000, 300_000, 1000)] += 5
    [(_, ours, theirs)] = sizes(driver, zstd_peer(level), {"frames": frames.tobytes()})
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("level", [1, 4, 6])
def test_a_repeated_block_of_noise_is_matched_throughout(driver, level):
    block = np.random.default_rng(1).bytes(25_000)
    [(_, ours, theirs)] = sizes(driver, zlib_peer(level), {"blocks": block * 20})
    assert ours < 1.05 * theirs


@pytest.mark.parametrize(("peer", "shuffled"), [(zstd_peer(3), False), (zstd_peer(3), True), (zlib_peer(6), True)])
def test_mirrored_rows_are_found(driver, peer, shuffled):
    """Each row of a map of radii repeats at another distance."""
    y, x = np.ogrid[-256:256, -256:256]
    cells = np.hypot(x, y).astype("f4").view("u1").reshape(-1, 4)
    [(_, ours, theirs)] = sizes(driver, peer, {"radii": (cells.T if shuffled else cells).tobytes()})
    assert ours < 1.1 * theirs


def test_rows_of_short_runs_are_matched_whole(driver, corpus):
    """These shrink 200 times, so a few bytes are more than 5%. Matching only the runs takes several times the room."""
    with h5py.File(corpus / "hdf5" / REAL[0][0]) as source:
        angles = source["satellite_zenith_angle"][...].tobytes()[:SIZE]
    [(_, ours, theirs)] = sizes(driver, zstd_peer(3), {"angles": angles})
    assert ours < 1.25 * theirs


def lines(form, values):
    return "".join(form % row for row in zip(*values, strict=False)).encode()[: 1 << 20]


def regular(kind):
    """Data whose matches keep returning to one distance."""
    rng, counter = np.random.default_rng(2), np.arange(120_000)
    if kind == "table":
        return lines("%d,s%d,%.3f\n", (500_000 + counter, 7 * counter % 300, rng.random(len(counter))))
    if kind == "paths":
        return lines("/data/run%04d/scan_%05d.h5\n", (counter // 400, counter))
    if kind == "genes":
        return lines("ENSG%011d", [rng.integers(1, 9, len(counter)).cumsum()])
    if kind == "frames":
        frames = np.tile(rng.normal(size=1 << 14).astype("f4"), 16)
        return np.where(rng.random(len(frames)) < 0.05, 1, frames).tobytes()
    if kind == "counts":
        return rng.poisson(200, 1 << 16).astype("f4").tobytes()
    return rng.integers(0, 40, 1 << 15).cumsum().tobytes()


@pytest.mark.parametrize(
    ("kind", "level"),
    [("table", 1), ("table", 3), ("paths", 3), ("frames", 3), ("genes", 9), ("counts", 19), ("rising", 19)],
)
def test_a_regular_distance_is_kept(driver, kind, level):
    [(_, ours, theirs)] = sizes(driver, zstd_peer(level), {kind: regular(kind)})
    assert ours < 1.05 * theirs


@pytest.mark.parametrize(
    ("cells", "peer"),
    [
        (np.sin(np.arange(1 << 17, 1 << 18) / 1000), zlib_peer(4)),
        (17 * 10**11 + np.random.default_rng(0).integers(990, 1010, 1 << 13).cumsum(), zstd_peer(3)),
        (np.arange(1 << 18, dtype="i4"), zlib_peer(4)),
    ],
    ids=["a smooth plane among noisy ones", "a regular plane after a noisy one", "a plane that repeats"],
)
def test_each_plane_of_a_shuffle_is_searched(driver, cells, peer):
    [(_, ours, theirs)] = sizes(driver, peer, {"planes": cells.view("u1").reshape(len(cells), -1).T.tobytes()})
    assert ours < 1.05 * theirs


def test_a_distance_that_pays_only_when_it_is_used_again(driver, corpus):
    with h5py.File(corpus / "hdf5" / REAL[0][0]) as source:
        longitudes = source["lon"][...].tobytes()[-1 << 20 :]
    [(_, ours, theirs)] = sizes(driver, zstd_peer(19), {"longitudes": longitudes})
    assert ours < 1.05 * theirs


def misleading(kind):
    """Data of which a sample, or the counts of its bytes, tell too little."""
    rng, n = np.random.default_rng(3), 1 << 20
    if kind == "records":
        users, times = rng.integers(0, 5000, n // 60), rng.gamma(2, 30, n // 60)
        return lines('{"user":%d,"event":"click","ms":%.1f,"ok":true,"path":"/api/v2/items"}\n', (users, times))
    if kind == "reads":
        genome, starts = rng.choice(np.frombuffer(b"ACGT", "u1"), 200_000), rng.integers(0, 199_800, (n // 150, 1))
        return genome[starts + np.arange(150)].tobytes()
    if kind == "shifting":
        return (rng.integers(0, 12, n) + np.arange(n) // 3000 * 37).astype("u1").tobytes()
    if kind == "mask":
        return (rng.random(n // 4) < 0.2).tobytes()
    if kind == "categories":
        return np.random.default_rng(0).choice(7, n // 8, p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.03, 0.02]).tobytes()
    if kind in ("groups", "few groups"):
        count = n // 4 if kind == "groups" else 8192
        groups = np.repeat(np.arange(count, dtype="i4"), rng.geometric(0.25, count))[:count]
        return groups.view("u1").reshape(-1, 4).T.tobytes()
    if kind == "labels":
        return np.repeat(rng.integers(0, 4000, 2300), rng.integers(1, 14, 2300)).astype("u4").tobytes()
    return np.sin(np.arange(n // 8) / 1000).view("u1").reshape(-1, 8).T.tobytes()


@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("records", zstd_peer(6)),
        ("reads", zstd_peer(3)),
        ("shifting", zlib_peer(4)),
        ("mask", zlib_peer(8)),
        ("categories", zstd_peer(1)),
        ("groups", zlib_peer(4)),
        ("few groups", zlib_peer(6)),
        ("labels", zstd_peer(1)),
        ("sine", zstd_peer(1)),
    ],
)
def test_a_first_look_does_not_mislead(driver, kind, peer):
    [(_, ours, theirs)] = sizes(driver, peer, {kind: misleading(kind)})
    assert ours < 1.05 * theirs


def test_a_short_plane_that_repeats_the_one_before_is_found(driver):
    """In doubles with one decimal, several bytes of each cell are the same."""
    walks = np.random.default_rng(4).normal(0, 0.3, (8, 8, 1024)).cumsum(2)
    planes = {i: (20 + walk).round(1).view("u1").reshape(-1, 8).T.tobytes() for i, walk in enumerate(walks)}
    _, ours, theirs = zip(*sizes(driver, zlib_peer(6), planes), strict=True)
    assert sum(ours) < 1.05 * sum(theirs)


@pytest.mark.parametrize("level", [1, 3, 9])
def test_two_short_planes_in_one_segment(driver, level):
    counts = 1.0 + np.random.default_rng(2).negative_binomial(0.5, 0.3, 8192)
    [(_, ours, theirs)] = sizes(driver, zstd_peer(level), {"counts": counts.view("u1").reshape(-1, 8).T.tobytes()})
    assert ours < 1.05 * theirs


@pytest.mark.parametrize("peer", [zlib_peer(3), zstd_peer(4)])
def test_a_small_chunk_of_runs_and_a_little_noise(driver, peer):
    rng = np.random.default_rng(3)
    cells = np.concatenate([np.arange(3000) // 17, rng.integers(0, 1 << 16, 100), np.arange(4000) // 100]).astype("u2")
    [(_, ours, theirs)] = sizes(driver, peer, {"mixed": cells.view("u1").reshape(-1, 2).T.tobytes()})
    assert ours < 1.05 * theirs


def long_runs(kind):
    rng, n = np.random.default_rng(5), 1 << 17
    if kind == "walk":
        return (20 + rng.normal(0, 0.003, n).cumsum()).round(1).tobytes()
    if kind == "planes":
        return (20 + rng.normal(0, 0.003, n).cumsum()).round(1).view("u1").reshape(-1, 8).T.tobytes()
    if kind == "short planes":
        steps = np.repeat(rng.integers(0, 300, 2000), rng.geometric(0.05, 2000))[:8192]
        return (steps / 10).view("u1").reshape(-1, 8).T.tobytes()
    y, x = np.divmod(np.arange(n), 512)
    return np.maximum(3 * np.sin(x / 40) * np.cos(y / 25) - 2, 0).round(1).tobytes()


@pytest.mark.parametrize("peer", [zlib_peer(4), zlib_peer(6), zstd_peer(3), zstd_peer(9)])
@pytest.mark.parametrize("kind", ["walk", "planes", "short planes", "spots"])
def test_long_runs_of_wide_cells(driver, kind, peer):
    [(_, ours, theirs)] = sizes(driver, peer, {kind: long_runs(kind)})
    assert ours < 1.05 * theirs
