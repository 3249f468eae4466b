"""From the user's choice of torch to a finished build, and the environment to run it in."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher import SetupError, environments
from mpsgate.launcher.build import ensure_build
from mpsgate.launcher.cache import cache_folder
from mpsgate.launcher.interpreter import inspect_python, require_supported
from mpsgate.launcher.sources import PACKAGE_PATH
from mpsgate.launcher.trees import Tree

_GRAPH = "lib/libmpsgate_graph.so"


class Setup(NamedTuple):
    python: Path
    build: Path
    env: dict[str, str]


def prepare(
    python: str | Path | None = None,
    *,
    tests: bool = False,
    tree: Tree | None = None,
) -> Setup:
    """Set up for this Python's torch; by default the active one's, else the pinned release."""
    env = dict(os.environ)
    env.setdefault("PATH", os.defpath)
    packages = environments.TEST_PACKAGES if tests else environments.RUN_PACKAGES
    packages = packages | environments.BACKEND_PACKAGES if tree else packages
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
    if tree:
        tree.require_match(found.torch.version)

    paths = [str(PACKAGE_PATH), *_python_path(env)]
    if found.missing:
        lacking = [packages[module] for module in found.missing]
        paths.append(str(environments.side_path(found, lacking, env)))
    env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))
    env["MPSGATE_PYTHON"] = str(found.executable)

    graph = tests or bool(tree)
    if given and graph and given.parent == cache_folder() and not (given / _GRAPH).exists():
        given = None  # an outer launcher's build, which needs that library added
    build = given or ensure_build(
        found, found.torch, environments.tools_environment(), env, tests, graph
    )
    env["MPSGATE_BUILD_DIR"] = str(build)
    if tree:
        _add_backend(tree, found.executable, build, env)
    return Setup(found.executable, build, env)


def _add_backend(tree: Tree, python: Path, build: Path, env: dict[str, str]) -> None:
    from mpsgate.launcher.backend import LIBRARY, ensure_backend
    from mpsgate.launcher.backend_plan import Tools

    if not (build / _GRAPH).exists():
        raise SetupError(f"--source needs the simulator with its MPSGraph, and {build} has none")
    flags = shlex.split(env.get("MPSGATE_BACKEND_FLAGS", ""))
    compiler = Path(cmake_setting(build, "CMAKE_CXX_COMPILER"))
    tools = Tools(compiler, Path(cmake_setting(build, "CMAKE_MAKE_PROGRAM")), python, build, flags)
    folder = ensure_backend(tree, tools, env)
    env["PYTHONPATH"] += os.pathsep + str(folder)
    env["MPSGATE_BACKEND"] = str(folder / LIBRARY)
    env["MPSGATE_SOURCE"] = f"PyTorch {tree.release} ({tree.origin})"
    env["MPSGATE_TREE"] = str(tree.folder)
    # torch allows one accelerator.
    env["CUDA_VISIBLE_DEVICES"] = ""


def build_for_this_process() -> Path:
    if given := os.environ.get("MPSGATE_BUILD_DIR"):
        return Path(given).absolute()
    return prepare(sys.executable).build


def cmake_setting(build: Path, name: str) -> str:
    cache = build / "CMakeCache.txt"
    text = os.fsdecode(cache.read_bytes()) if cache.is_file() else ""
    found = re.search(rf"^{name}:\w+=(.*)$", text, re.MULTILINE)
    if not found:
        raise SetupError(f"{build} is not a build of mpsgate: CMakeCache.txt has no {name}")
    return found[1]


def _python_path(env: dict[str, str]) -> list[str]:
    return [entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]


def _forget_outer_launcher(env: dict[str, str], python: str | Path) -> None:
    """Drop a backend, a build and side paths that were meant for another Python."""
    for name in ("MPSGATE_BACKEND", "MPSGATE_SOURCE", "MPSGATE_TREE"):
        env.pop(name, None)
    given = env.get("MPSGATE_BUILD_DIR")
    if given and cmake_setting(Path(given), "MPSGATE_PYTHON") == str(python):
        return
    env.pop("MPSGATE_BUILD_DIR", None)
    kept = [entry for entry in _python_path(env) if Path(entry).parent != cache_folder()]
    env["PYTHONPATH"] = os.pathsep.join(kept)
