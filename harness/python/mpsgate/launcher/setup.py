"""From the user's choice of torch to a finished build, and the environment to run it in."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher import SetupError, environments
from mpsgate.launcher.build import ensure_build
from mpsgate.launcher.cache import cache_folder
from mpsgate.launcher.interpreter import inspect_python, require_supported
from mpsgate.launcher.sources import PACKAGE_PATH


class Setup(NamedTuple):
    python: Path
    build: Path
    env: dict[str, str]


def prepare(
    python: str | Path | None = None, *, tests: bool = False, pytest: bool = False
) -> Setup:
    """Set up for this Python's torch; by default the active one's, else the pinned release."""
    env = dict(os.environ)
    env.setdefault("PATH", os.defpath)
    packages = environments.PYTEST_PACKAGES if pytest else environments.RUN_PACKAGES
    packages = environments.TEST_PACKAGES if tests else packages
    if python:
        _forget_outer_launcher(env, python)
    given = Path(env["MPSGATE_BUILD_DIR"]).absolute() if env.get("MPSGATE_BUILD_DIR") else None
    python = (
        cmake_setting(given, "MPSGATE_PYTHON") if given else python or env.get("MPSGATE_PYTHON")
    )

    found = inspect_python(python or sys.executable, packages, env)
    if not found.torch and not python:
        pinned = environments.torch_environment(environments.PINNED_TORCH)
        found = inspect_python(pinned, packages, env)
    if not found.torch:
        raise SetupError(f"{found.executable} has no torch; install one, or use --torch VERSION")
    require_supported(found.torch.version)

    paths = [str(PACKAGE_PATH), *_python_path(env)]
    if found.missing:
        lacking = [packages[module] for module in found.missing]
        paths.append(str(environments.side_path(found, lacking, env)))
    env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))
    env["MPSGATE_PYTHON"] = str(found.executable)

    build = given or ensure_build(
        found, found.torch, environments.tools_environment(), env, tests=tests
    )
    env["MPSGATE_BUILD_DIR"] = str(build)
    return Setup(found.executable, build, env)


def build_for_this_process() -> Path:
    if given := os.environ.get("MPSGATE_BUILD_DIR"):
        return Path(given).absolute()
    return prepare(sys.executable).build


def cmake_setting(build: Path, name: str) -> str:
    cache = build / "CMakeCache.txt"
    text = os.fsdecode(cache.read_bytes()) if cache.is_file() else ""
    found = re.search(rf"^{name}:\w+=(.+)$", text, re.MULTILINE)
    if not found:
        raise SetupError(f"{build} is not a build of mpsgate: CMakeCache.txt has no {name}")
    return found[1]


def _python_path(env: dict[str, str]) -> list[str]:
    return [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]


def _forget_outer_launcher(env: dict[str, str], python: str | Path) -> None:
    """Drop a build and side paths that were meant for another Python."""
    given = env.get("MPSGATE_BUILD_DIR")
    if given and cmake_setting(Path(given), "MPSGATE_PYTHON") == str(python):
        return
    env.pop("MPSGATE_BUILD_DIR", None)
    kept = [entry for entry in _python_path(env) if Path(entry).parent != cache_folder()]
    env["PYTHONPATH"] = os.pathsep.join(kept)
