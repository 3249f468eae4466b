"""A Python, and the torch that it would import."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher import SetupError

OLDEST_PYTHON = (3, 10)
OLDEST_TORCH = (2, 6)


class Torch(NamedTuple):
    folder: Path
    version: str  # "2.15.0a0+git1234567"

    def libraries(self) -> list[Path]:
        names = ("c10", "torch_cpu", "torch_python")
        return sorted(file for name in names for file in self.folder.glob(f"lib/lib{name}.*"))

    def cxx11_abi(self) -> int:
        """libstdc++'s _GLIBCXX_USE_CXX11_ABI, read from c10's symbols. Older wheels have 0."""
        libraries = self.folder.glob("lib/libc10.so")
        return int(any(re.search(rb"_ZN3c10\w+__cxx11", file.read_bytes()) for file in libraries))


class Interpreter(NamedTuple):
    executable: Path
    abi: str
    include: Path
    torch: Torch | None
    missing: list[str]  # among the modules asked about


def inspect_python(
    python: str | Path, modules: Iterable[str], env: Mapping[str, str]
) -> Interpreter:
    command = [python, Path(__file__).with_name("probe.py"), *modules]
    try:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        facts = json.loads(done.stdout.splitlines()[-1])
    except OSError as error:
        raise SetupError(f"cannot run {python}: {error.strerror}") from None
    except (IndexError, ValueError):
        raise SetupError(f"{python} is not a working Python") from None
    if tuple(facts["version"]) < OLDEST_PYTHON:
        raise SetupError(f"{python} is older than Python {dotted(OLDEST_PYTHON)}")
    torch = _read_torch(Path(facts["torch"]).resolve().parent) if facts["torch"] else None
    return Interpreter(
        Path(facts["executable"]), facts["abi"], Path(facts["include"]), torch, facts["missing"]
    )


def require_supported(version: str) -> None:
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TORCH:
        raise SetupError(
            f"torch {version} is older than {dotted(OLDEST_TORCH)}, the oldest that is supported; "
            "choose another with --torch VERSION"
        )


def dotted(version: Iterable[int]) -> str:
    return ".".join(map(str, version))


def _read_torch(folder: Path) -> Torch:
    file = folder / "version.py"
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    found = re.search(r"""^__version__ = ['"](\d+\.\d+\..+)['"]""", text, re.MULTILINE)
    if not found:
        raise SetupError(f"the torch in {folder} is not built: it has no usable version.py")
    return Torch(folder, found[1])
