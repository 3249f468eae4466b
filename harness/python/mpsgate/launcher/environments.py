"""What the launcher installs: the tools, torch releases, and packages that a Python lacks."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from mpsgate.launcher import SetupError, say
from mpsgate.launcher.cache import Entry, cache_folder, short_hash
from mpsgate.launcher.interpreter import Interpreter, require_supported
from mpsgate.launcher.sources import ROOT

PINNED_TORCH = "2.13.0"

# What the Python under test must be able to import, and the package that brings it.
RUN_PACKAGES = {
    "expecttest": "expecttest",
    "hypothesis": "hypothesis",
    "numpy": "numpy",
    "pytest": "pytest>=8",
}
BACKEND_PACKAGES = {"yaml": "pyyaml"}  # for torchgen
TEST_PACKAGES = RUN_PACKAGES | {
    "cmarkgfm": "cmarkgfm",
    "junitparser": "junitparser",
    "mypy": "mypy==1.20.*",
    "psutil": "psutil",
    "selenium": "selenium",
    "transformers": "transformers",
    "xdist": "pytest-xdist",
    "yaml": "pyyaml",
}

# Beside the official wheel. conda-forge's numpy would bring a second OpenMP runtime, and
# `import torch` then aborts, so numpy comes from pip.
CONDA_BESIDE_WHEEL = ("python=3.12", "pip")
PIP_BESIDE_WHEEL = ("numpy",)

_LIBRARIES = ("lib/*.so*", "lib/*.dylib")


def tools_environment() -> Path:
    return _conda_environment("tools", "the compiler and libraries", _listed_packages())


def browser_environment() -> Path:
    """For the test of report.html. Apart from the tools, since no run needs its 600 MB."""
    packages = ["firefox", "geckodriver", "gtk3", "alsa-lib", "dbus", "fonts-conda-forge"]
    return _conda_environment("browser", "the browser", packages)


def _conda_environment(name: str, what: str, packages: Sequence[str]) -> Path:
    create = partial(_create, packages=packages, failure=f"could not install {what}")
    return _ensure(f"{name}-{short_hash(*packages)}", what, create, ("bin/*", *_LIBRARIES))


def torch_environment(version: str) -> Path:
    """The Python of an environment with this torch release."""
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", version, re.ASCII):
        raise SetupError(
            f"--torch takes a release such as {PINNED_TORCH}, not {version!r}; "
            "for any other build, use --python PATH"
        )
    require_supported(version)
    release = version if version.count(".") == 2 else f"{version}.0"

    def create(entry: Entry) -> None:
        failure = f"could not install torch {release}"
        _installer()  # its absence is no reason to try the wheel
        packages = CONDA_BESIDE_WHEEL
        # Mac users run the official wheel. Linux's brings gigabytes of CUDA, so it comes second.
        if sys.platform != "darwin":
            try:
                return _create(entry, [*packages, "numpy", f"pytorch-cpu=={release}"], failure)
            except SetupError:
                entry.clear()
                say(f"trying the official wheel of torch {release}")
        _create(entry, packages, failure)
        pip: list[str | Path] = [entry.folder / "bin" / "python", "-I", "-m", "pip", "install"]
        pip += ["--quiet", "--no-compile", "--root-user-action=ignore"]
        return entry.run([*pip, *PIP_BESIDE_WHEEL, f"torch=={release}"], failure)

    torch = "lib/python3.12/site-packages/torch"
    watched = ("bin/python", f"{torch}/*.py", f"{torch}/lib/*", *_LIBRARIES)
    return _ensure(f"torch-{release}", f"torch {release}", create, watched) / "bin" / "python"


def installed_releases() -> list[str]:
    return sorted(
        stamp.stem.removeprefix("torch-") for stamp in cache_folder().glob("torch-*.json")
    )


def side_path(python: Interpreter, requirements: Sequence[str], env: Mapping[str, str]) -> Path:
    """A folder with what this Python lacks. Its own environment is never touched."""

    def create(entry: Entry) -> None:
        failure = f"could not install {', '.join(requirements)}"
        pip: list[str | Path] = [tools_environment() / "bin" / "python", "-I", "-m", "pip"]
        pip += ["--python", python.executable, "install", "--quiet", "--root-user-action=ignore"]
        # --target alone would fetch every dependency again, and hide the user's own copies.
        entry.folder.mkdir()
        report = entry.folder / "resolved.json"
        entry.run([*pip, "--dry-run", "--report", report, *requirements], failure, env)
        found = [item["metadata"] for item in json.loads(report.read_bytes())["install"]]
        pins = [f"{package['name']}=={package['version']}" for package in found]
        if pins:
            entry.run([*pip, "--no-deps", "--target", entry.folder, *pins], failure, env)

    name = f"packages-{short_hash(python.executable, python.abi, *requirements)}"
    return _ensure(name, ", ".join(requirements), create, ("*.py", "*/__init__.py", "*.json"))


def _ensure(name: str, what: str, create: Callable[[Entry], None], watched: Sequence[str]) -> Path:
    def install(entry: Entry) -> None:
        say(f"installing {what} into {entry.folder}")
        create(entry)

    # An environment holds its own path, so a cache that was moved is made again.
    return Entry(name).ensure({"folder": str(cache_folder() / name)}, install, watched)


def _listed_packages() -> list[str]:
    """Only micromamba reads environment.yml's sel() lines, so they are read here for all three."""
    listed = (ROOT / "environment.yml").read_text(encoding="utf-8").partition("\ndependencies:")[2]
    system = "osx" if sys.platform == "darwin" else sys.platform
    rows = re.findall(r"^ *- (?:sel\((\w+)\): )?(\S+)", listed, re.MULTILINE)
    return [package for only, package in rows if only in ("", system)]


def _installer() -> str:
    names = ("micromamba", os.getenv("MAMBA_EXE"), "mamba", "conda", os.getenv("CONDA_EXE"))
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not program:
        raise SetupError(
            "micromamba is missing, as are mamba and conda; "
            "install it with: bash <(curl -L micro.mamba.pm/install.sh)"
        )
    return program


def _create(entry: Entry, packages: Sequence[str], failure: str) -> None:
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    entry.run([_installer(), "create", *options, "--prefix", entry.folder, *packages], failure)
