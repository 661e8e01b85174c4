"""An output takes the place of a file's content, and of nothing else about it."""

import os
import stat
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import x2vec
from x2vec.data.files import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")

# The file that is watched, and a command that writes it into the current folder.
WRITERS = {
    "v.txt": "export s v.txt",
    "v.txt.gz": "export s v.txt.gz",
    "v.npz": "export s v.npz",
    "v.parquet": "export s v.parquet",
    "v.keys.txt": "export s v.npy",
    "v.metadata.tsv": "export s v.tsv",
    "r.csv": "similar s 1 -o r.csv",
    "r.parquet": "similar s 1 -o r.parquet",
    "m.png": "map s --method pca --plot m.png",
    "m.pdf": "map s --method pca --plot m.pdf",
    "m.html": "map s --method pca --plot m.html",
    "i.png": "image svd in.png --rank 2 --save i.png",
}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(params=WRITERS)
def writer(request, cli, store, tmp_path, monkeypatch):
    """An output's path, what writes it, and how its content begins."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    store.import_vectors("s", random.normal(size=(20, 4)))
    Image.fromarray(random.integers(0, 255, (8, 8), np.uint8)).save("in.png")

    def write():
        result = cli(*WRITERS[request.param].split())
        assert result.status == 0, result.err

    path = tmp_path / request.param
    write()
    assert mode(path) == 0o644
    opening = path.read_bytes()[:8]
    path.unlink()
    return path, write, opening


def test_a_private_file_behind_a_link_is_written_and_stays_private(writer):
    path, write, opening = writer
    target = path.parent / "elsewhere" / "no suffix"
    target.parent.mkdir()
    target.touch(0o600)
    path.symlink_to("elsewhere/no suffix")
    write()
    assert path.is_symlink()
    assert target.read_bytes().startswith(opening)
    assert mode(target) == 0o600
    assert list(target.parent.iterdir()) == [target]


def test_a_pipe_is_written_into(writer):
    path, write, opening = writer
    os.mkfifo(path)
    reading = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reading, True)
    with os.fdopen(reading, "rb") as pipe, ThreadPoolExecutor(1) as pool:
        with path.open("wb"):  # so that the reader sees no end before the command has run
            received = pool.submit(pipe.read)
            write()
        assert received.result().startswith(opening)
    assert path.is_fifo()


@pytest.mark.parametrize("before", [0o600, 0o640, 0o444, 0o775], ids=oct)
def test_the_mode_is_kept_and_the_scratch_file_is_private(tmp_path, before):
    path = tmp_path / "out"
    path.write_text("old")
    path.chmod(before)
    with replacing(path) as scratch:
        scratch.write_text("new")
        assert mode(scratch) == 0o600
        assert path.read_text() == "old"
    assert (path.read_text(), mode(path)) == ("new", before)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
@pytest.mark.parametrize("allowed", [True, False])
def test_the_owner_and_group_are_kept_or_else_no_group_gains(tmp_path, monkeypatch, allowed):
    def refuse(*arguments):
        raise PermissionError

    path = tmp_path / "out"
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    if not allowed:
        monkeypatch.setattr(os, "chown", refuse)
    with replacing(path) as scratch:
        scratch.write_text("new")
    expected = (1234, 5678, 0o640) if allowed else (os.geteuid(), os.getegid(), 0o600)
    assert (path.stat().st_uid, path.stat().st_gid, mode(path)) == expected


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux's access control lists")
@pytest.mark.parametrize("holder", ["file", "folder"])
def test_an_access_control_list_is_neither_lost_nor_gained(tmp_path, holder):
    # Tag, rights and id: the owner may write, user 1234 may read, and the group and others may do nothing.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    path = tmp_path / "out"
    path.touch(0o640)
    try:
        if holder == "file":
            os.setxattr(path, "system.posix_acl_access", acl)
        else:
            os.setxattr(tmp_path, "system.posix_acl_default", acl)
    except OSError:
        pytest.skip("this file system has no access control lists")
    before = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert {name: os.getxattr(path, name) for name in os.listxattr(path)} == before
    assert mode(path) == 0o640


def test_a_link_to_nothing_gets_its_file(tmp_path):
    (tmp_path / "link").symlink_to("target")
    with replacing(tmp_path / "link") as scratch:
        scratch.write_text("new")
    assert (tmp_path / "target").read_text() == "new"


def test_a_loop_of_links_is_an_error_and_stays(store, tmp_path):
    path = tmp_path / "v.txt"
    path.symlink_to("v.txt")
    with pytest.raises(x2vec.DataError, match=r"Cannot write .*v\.txt: too many levels"):
        store.import_vectors("s", np.eye(3)).export(path)
    assert path.is_symlink()


def test_a_link_to_a_descriptor_appends_to_the_open_file(tmp_path):
    log, link = tmp_path / "log", tmp_path / "stdout"
    log.write_text("old ")
    with log.open("a") as file:
        link.symlink_to(Path("/dev/fd", str(file.fileno())))
        with replacing(link) as scratch:
            scratch.write_text("new")
    assert log.read_text() == "old new"
