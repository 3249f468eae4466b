"""What --source says about a tree that it cannot use. Nothing here builds one."""

import functools
import io
import os
import subprocess
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from conftest import ROOT
from mpsgate.launcher import trees

PARTS = {"version.txt": b"2.6.0a0\n", "torchgen/gen.py": b"", f"{trees.BACKEND}/Copy.h": b""}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MPSGATE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_tree(folder, parts=PARTS):
    for name, content in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_tarball(file, parts):
    with tarfile.open(file, "w:gz") as archive:
        for name, content in parts.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file


def refusal(*arguments):
    done = subprocess.run([ROOT / "gate", *map(str, arguments)], capture_output=True, text=True)
    lines = [line for line in done.stderr.splitlines() if "fetching" not in line]
    assert (done.returncode, done.stdout, len(lines)) == (2, "", 1), done.stderr
    return lines[0]


def test_a_folder_that_is_no_tree_is_refused(tmp_path, cache):
    assert "is not a PyTorch source tree: it has no version.txt" in refusal("--source", tmp_path)
    assert "checkout, a tarball or debian" in refusal("--source", tmp_path / "absent")
    write_tree(tmp_path, PARTS | {"version.txt": b"main"})
    assert "version.txt holds no version" in refusal("--source", tmp_path)


def test_a_torch_of_another_release_is_refused(tmp_path, cache):
    tree = write_tree(tmp_path / "pytorch")
    wanted = "the source in pytorch is PyTorch 2.6.0, which cannot run on torch 2.13.0"
    assert wanted in refusal("--source", tree, "--torch", "2.13.0", "run")
    assert wanted in refusal("--source", tree, "--python", os.environ["MPSGATE_PYTHON"], "run")


def test_macos_takes_two_values_and_only_on_the_simulator(mpsgate, cache):
    assert "--macos takes 14 or 15" in refusal("--macos", "13", "run")
    assert mpsgate("run", "--macos", "13").status == 2
    run = mpsgate("run", "--macos", "14", "--device", "cpu")
    assert (run.status, "--macos is for the simulator" in run.stderr) == (2, True)


@pytest.mark.parametrize("prefix", ["", "pytorch-v2.6.0/"])
def test_a_tarball_is_unpacked_and_again_when_it_changes(tmp_path, cache, prefix):
    tarball = tmp_path / "a b.tar.gz"
    for version in ("2.6.0", "2.13.10"):
        parts = PARTS | {"version.txt": version.encode(), "README.md": version.encode() * 99}
        write_tarball(tarball, {prefix + name: content for name, content in parts.items()})
        os.utime(tarball, (len(version), len(version)))
        assert trees.find_tree(str(tarball))[1:] == (version, "a b.tar.gz")


def test_a_damaged_tarball_is_refused(tmp_path, cache):
    tarball = write_tarball(tmp_path / "cut.tar.gz", PARTS | {"large": os.urandom(1 << 16)})
    tarball.write_bytes(tarball.read_bytes()[:-9000])
    assert "is not a whole tarball" in refusal("--source", tarball)


def test_a_tarball_cannot_write_outside_its_folder(tmp_path, cache):
    tarball = write_tarball(tmp_path / "odd.tar.gz", PARTS | {"../escaped": b""})
    assert "is not a whole tarball" in refusal("--source", tarball)
    assert not (cache / "escaped").exists()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The folder of a Debian mirror, which a stand-in for apt-get names."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    apt = write_tree(tmp_path, {"bin/apt-get": b""}) / "bin" / "apt-get"
    apt.write_text(f"#!/bin/sh\necho http://127.0.0.1:{server.server_port}/debian/\n")
    apt.chmod(0o755)
    monkeypatch.setenv("PATH", f"{apt.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield tmp_path / "debian"
    server.shutdown()


@pytest.mark.skipif(not os.access("/usr/lib/apt/apt-helper", os.X_OK), reason="needs apt")
def test_a_failed_download_and_a_wrong_hash_are_refused(mirror, cache):
    assert "could not fetch Debian's PyTorch source" in (line := refusal("--source", "debian"))
    assert "404" in line
    file = mirror / trees._DEBIAN_FILE
    file.parent.mkdir(parents=True)
    write_tarball(file, PARTS)
    assert "has the wrong hash" in refusal("--source", "debian")
    assert not (cache / "source-debian").exists()
