"""Finds the PyTorch source tree that --source names: a folder, a tarball or Debian's package."""

from __future__ import annotations

import hashlib
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mpsgate.launcher import SetupError, say
from mpsgate.launcher.cache import Entry, short_hash, signature

BACKEND = Path("aten/src/ATen/native/mps")

# The upstream tarball of the source package in Debian 13, without Debian's patches.
_DEBIAN_FILE = "pool/main/p/pytorch/pytorch_2.6.0+dfsg.orig.tar.xz"
_DEBIAN_SHA256 = "099a9601bc40d67656e75735c44abedb0fbe92d08817852ab7472eebb7e6ddff"


class Tree(NamedTuple):
    folder: Path
    release: str  # "2.6.0"
    origin: str  # "debian", or the name of the folder or tarball

    def require_match(self, torch_version: str) -> None:
        if self.release.split(".")[:2] != torch_version.split(".")[:2]:
            raise SetupError(
                f"the source in {self.origin} is PyTorch {self.release}, "
                f"which cannot run on torch {torch_version}"
            )


def find_tree(source: str) -> Tree:
    path = Path(source).expanduser().absolute()
    if source == "debian":
        folder = _cached("source-debian", {"sha256": _DEBIAN_SHA256}, _unpack_debian)
    elif path.is_file():
        facts = {"tarball": signature(path)}
        folder = _cached(f"source-{short_hash(path)}", facts, partial(_unpack, path))
    elif path.is_dir():
        folder = path.resolve()
    else:
        raise SetupError(
            f"--source takes a PyTorch checkout, a tarball or debian; {source} is none"
        )
    for part in ("version.txt", "torchgen", BACKEND):
        if not (folder / part).exists():
            raise SetupError(f"{source} is not a PyTorch source tree: it has no {part}")
    version = re.match(rb"\d+\.\d+\.\d+", (folder / "version.txt").read_bytes())
    if not version:
        raise SetupError(f"{source} is not a PyTorch source tree: version.txt holds no version")
    return Tree(folder, version[0].decode(), "debian" if source == "debian" else path.name)


def _cached(name: str, facts: Mapping[str, Any], unpack: Callable[[Entry], None]) -> Path:
    folder = Entry(name).ensure(facts, unpack, [f"*/{BACKEND}/**/*"])
    # A release's tarball wraps the tree in one folder.
    inside = list(folder.glob("*"))
    return inside[0] if len(inside) == 1 else folder


def _unpack_debian(entry: Entry) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _unpack(_download(Path(scratch, "pytorch.tar.xz")), entry)


def _unpack(tarball: Path, entry: Entry) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise SetupError("this Python cannot unpack a tarball safely; update it, or give a folder")
    try:
        with tarfile.open(tarball) as archive:
            archive.extractall(entry.folder, filter=_plain_files)
    except (tarfile.TarError, EOFError):
        entry.clear()
        raise SetupError(f"{tarball} is not a whole tarball") from None


def _plain_files(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Without the archive's times, which would hide a changed file from the build."""
    if not (member.isfile() or member.isdir()):
        return None
    safe = tarfile.data_filter(member, folder)
    return safe.replace(mtime=None, deep=False)  # type: ignore[arg-type]


def _download(target: Path) -> Path:
    mirrors = _apt_mirrors()
    if not mirrors:
        raise SetupError("--source debian needs apt with a Debian mirror; give a folder or tarball")
    say("fetching Debian's source package of PyTorch")
    problem = ""
    for mirror in mirrors:
        try:
            _fetch(mirror + _DEBIAN_FILE, target)
        except SetupError as error:
            problem = problem or str(error)
            continue
        if hashlib.sha256(target.read_bytes()).hexdigest() == _DEBIAN_SHA256:
            return target
        problem = problem or f"the file on {mirror} has the wrong hash"
    raise SetupError(f"could not fetch Debian's PyTorch source: {problem}")


def _apt_mirrors() -> list[str]:
    """The mirrors of Debian's main archive that apt is set up with."""
    if not shutil.which("apt-get"):
        return []
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    found = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return [uri for uri in dict.fromkeys(found) if uri.rstrip("/").endswith("/debian")]


def _fetch(url: str, target: Path) -> None:
    """Through apt's own downloader, which knows the machine's proxy and needs no root."""
    command: list[str | Path] = ["/usr/lib/apt/apt-helper", "download-file", url, target]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        errors = [line[3:] for line in done.stderr.splitlines() if line.startswith("E: ")]
        raise SetupError(" ".join((errors or ["apt failed"])[0].split()))
