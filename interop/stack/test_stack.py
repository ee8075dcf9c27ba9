"""Stacks of files that h5py wrote, through the command."""

import json
import resource

import h5py
import numpy as np
import pytest

PATH = "/reconstruction/object"


def write(file, data, path=PATH, **options):
    file.parent.mkdir(exist_ok=True)
    with h5py.File(file, "w") as f:
        f.create_dataset(path, data=data, **options)
    return file


def centred(image, rows, cols):
    for axis, want in ((-2, rows), (-1, cols)):
        extra = image.shape[axis] - want
        if extra >= 0:
            image = image.take(range(extra // 2, extra // 2 + want), axis)
        else:
            pad = [(0, 0)] * image.ndim
            pad[axis] = (-extra // 2, -extra - -extra // 2)
            image = np.pad(image, pad)
    return image


@pytest.mark.parametrize("seed", range(8))
def test_random_stacks_agree_with_numpy(cli, tmp_path, seed):
    random = np.random.default_rng(seed)
    leading = [(), (2,), (1, 3), (2, 2)][seed % 4]
    images = []
    for i in range(12):
        shape = (*leading, *random.integers(20, 60, 2))
        images.append(
            (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(random.choice(["c16", ">c8"]))
        )
        options = [{}, {"chunks": True, "shuffle": True, "compression": "gzip"}, {"compression": "lzf"}][i % 3]
        write(tmp_path / f"scan{i:02}.h5", images[-1], **options)
    memory = ["1MiB", "1GiB"][seed % 2]
    arguments = ["--path", PATH, "--shape", "41,36", "--dtype", "complex64", "--memory", memory]
    cli("stack", tmp_path / "*.h5", *arguments, "-o", tmp_path / "all.npy")
    want = np.stack([centred(image, 41, 36) for image in images]).astype("c8")
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), want, strict=True)


def test_complex_members_named_as_matlab_does(cli, tmp_path):
    image = np.array([[(1, 2), (3, 4)]], dtype=[("real", "f8"), ("imag", "f8")])
    cli("stack", write(tmp_path / "a.mat", image), "--path", PATH, "-o", tmp_path / "all.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), [[[1 + 2j, 3 + 4j]]], strict=True)


def test_a_soft_link_through_a_relative_external_link(cli, tmp_path):
    write(tmp_path / "raw" / "data.h5", np.eye(2), "image")
    (tmp_path / "views").mkdir()
    with h5py.File(tmp_path / "views" / "a.h5", "w") as f:
        f["outside"] = h5py.ExternalLink("../raw/data.h5", "/")
        f[PATH] = h5py.SoftLink("/outside/image")
    cli("stack", "views/a.h5", "--path", PATH, "-o", "all.npy", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), [np.eye(2)])


def test_a_first_file_with_damaged_cells_does_not_set_the_shape(cli, tmp_path):
    first = write(tmp_path / "a.h5", np.ones((9, 9)), fletcher32=True)
    with h5py.File(first) as f:
        offset = f[PATH].id.get_chunk_info(0).byte_offset
    with first.open("r+b") as f:
        f.seek(offset)
        f.write(b"damage")
    write(tmp_path / "b.h5", np.ones((2, 3)))
    arguments = ["stack", tmp_path / "?.h5", "--path", PATH, "-o", tmp_path / "all.npy"]
    assert "a.h5" in cli(*arguments, status=2).stderr
    report = json.loads(cli(*arguments, "--skip-bad", "--json").stdout)
    assert [bad["index"] for bad in report["bad"]] == [0]
    assert "checksum" in report["bad"][0]["error"]
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy"), [np.zeros((2, 3)), np.ones((2, 3))])


def test_ten_thousand_files_under_a_low_open_file_limit(cli, tmp_path):
    content = write(tmp_path / "model.hdf", np.full((2, 2), 0x5A5A, "u2")).read_bytes()
    names = [tmp_path / f"{i}.h5" for i in range(10_000)]
    for i, name in enumerate(names):
        name.write_bytes(content.replace(b"Z" * 8, np.full(4, i, "u2").tobytes()))
    listing = "\ufeff" + "\r\n".join(map(str, names)) + "\r\n\r\n"  # as Notepad saves it
    cli(
        *("stack", "--files-from", "-", "--path", PATH, "--workers", 64, "-o", tmp_path / "all.npy"),
        input=listing,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)),
    )
    np.testing.assert_array_equal(np.load(tmp_path / "all.npy")[:, 1, 1], np.arange(10_000))
