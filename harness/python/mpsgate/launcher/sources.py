"""Where the project's sources are, and whether they have changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
INSTALLED = (_PACKAGE / "_source").is_dir()
ROOT = _PACKAGE / "_source" if INSTALLED else _PACKAGE.parents[2]
# Holds no other Python package, so it is safe on any Python's path.
PACKAGE_PATH = ROOT / "harness" / "python"

PRODUCT = ("CMakeLists.txt", "cmake", "fixtures", "harness", "oracles", "reports", "suites")
TESTS = ("benchmarks", "tests")


def files_in(root: Path, names: Iterable[str]) -> Iterator[Path]:
    """Every source file in these files and folders, in a fixed order."""
    for name in names:
        if (root / name).is_file():
            yield root / name
        for folder, folders, files in os.walk(root / name):
            folders[:] = sorted(filter(_is_source, folders))
            yield from filter(
                Path.is_file, (Path(folder, f) for f in sorted(files) if _is_source(f))
            )


def digest(root: Path, names: Iterable[str]) -> str:
    """Of all that the build reads there. Contents, not times: a checkout resets those."""
    package = f"{root}/harness/python/mpsgate/"
    total = hashlib.sha256()
    for file in files_in(root, names):
        if not str(file).startswith(package):
            total.update(os.fsencode(file)[len(os.fsencode(root)) :])
            total.update(hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()


def _is_source(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
