"""Builds the C++ in the cache: once the code without torch, and the rest for each torch."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mpsgate.launcher import SetupError, say
from mpsgate.launcher.cache import Entry, cache_folder, short_hash, signature
from mpsgate.launcher.interpreter import Interpreter, Torch
from mpsgate.launcher.sources import INSTALLED, PRODUCT, ROOT, TESTS, digest

_OUTPUTS = ("bin/*", "lib/**/*", "seeds/*")
# An activated environment sets these for its own compiler and libraries.
_FOREIGN_SETTINGS = ("CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_PREFIX_PATH")
_BYTES_PER_COMPILER = 3 << 29


def ensure_build(
    python: Interpreter, torch: Torch, tools: Path, env: Mapping[str, str], tests: bool, graph: bool
) -> Path:
    """The build folder. The tests and the simulator's MPSGraph are built only on demand."""
    # Without "+git1234567", so that a contributor's next commit builds incrementally.
    release = torch.version.partition("+")[0]
    family = f"build-{release}-{short_hash(torch.folder, python.abi, tools)}"
    entry = Entry(f"{family}-{short_hash(ROOT)}")
    sources: dict[str, Any] = {"sources": digest(ROOT, PRODUCT)}
    facts = {**sources, "torch": [torch.version, *map(signature, torch.libraries())]}
    if tests:
        facts["tests"] = digest(ROOT, TESTS)
    if graph:
        facts["graph"] = True
    if entry.holds(facts):
        return entry.folder
    if INSTALLED and (same := _find_same_build(family, facts)):
        return same
    if not (python.include / "Python.h").exists():
        raise SetupError(
            f"{python.executable} has no C headers; install them with: apt install python3-dev"
        )

    abi = torch.cxx11_abi()
    plain = Entry(f"plain-{short_hash(abi, tools)}-{short_hash(ROOT)}")
    _build(plain, None, sources, {"MPSGATE_PLAIN_ABI": abi}, tools, env)
    settings = {
        "MPSGATE_GRAPH": "ON" if graph else "OFF",
        "MPSGATE_PLAIN_BUILD": plain.folder,
        "MPSGATE_PYTHON": python.executable,
        "MPSGATE_TESTS": "ON" if tests else "OFF",
    }
    _build(entry, torch, facts, settings, tools, env)
    return entry.folder


def _build(
    entry: Entry,
    torch: Torch | None,
    facts: Mapping[str, Any],
    settings: Mapping[str, object],
    tools: Path,
    env: Mapping[str, str],
) -> None:
    with entry.locked():
        if entry.holds(facts):
            return
        what = f"for torch {torch.version}" if torch else "the code without torch"
        say(f"building {what} in {entry.folder}")
        last = _discard_stale(entry, torch, facts)
        started = time.time()
        entry.seal({"last": last})
        try:
            _compile(entry, settings, tools, env)
        except SetupError:
            if any(last.get(key) != facts[key] for key in facts):
                raise
            say("these sources built before, so the folder is damaged; starting afresh")
            entry.clear()
            _compile(entry, settings, tools, env)
        entry.seal({**facts, "root": str(ROOT), "time": started}, _OUTPUTS)


def job_count() -> int:
    """As many compilers as there are cores, and memory for."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores, memory // _BYTES_PER_COMPILER))


def _find_same_build(family: str, facts: Mapping[str, Any]) -> Path | None:
    """A finished build of the same sources, which are still where it expects them."""
    for stamp in sorted(cache_folder().glob(f"{family}-*.json")):
        entry = Entry(stamp.stem)
        if (
            entry.holds(facts)
            and digest(Path(entry.read()[0]["root"]), PRODUCT) == facts["sources"]
        ):
            return entry.folder
    return None


def _discard_stale(entry: Entry, torch: Torch | None, facts: Mapping[str, Any]) -> dict[str, Any]:
    """Remove what ninja would wrongly trust, and give the facts of the last good build."""
    stamp, damaged = entry.read()
    last: dict[str, Any] = stamp.get("last", stamp)
    # ninja only notices newer files, and a package manager can put back older ones.
    torch_went_back = (
        torch
        and last
        and last["torch"] != facts["torch"]
        and all(file.stat().st_mtime < last["time"] for file in torch.libraries())
    )
    if not stamp or torch_went_back:
        entry.clear()
        return {}
    stale = {Path(name).parts[0] for name in damaged}
    if torch and last and last["torch"][0] != torch.version:
        stale.add("seeds")
    for folder in stale:
        shutil.rmtree(entry.folder / folder, ignore_errors=True)
    return last


def _compile(
    entry: Entry, settings: Mapping[str, object], tools: Path, env: Mapping[str, str]
) -> None:
    settings = {
        **_compiler_settings(tools),
        "CMAKE_MAKE_PROGRAM": tools / "bin" / "ninja",
        "CMAKE_PREFIX_PATH": tools,
        **settings,
    }
    env = {name: value for name, value in env.items() if name not in _FOREIGN_SETTINGS}
    env["PATH"] = f"{tools / 'bin'}{os.pathsep}{env['PATH']}"
    cmake = tools / "bin" / "cmake"
    failure = f"the build failed; to start afresh, delete {entry.folder}"
    configure: list[str | Path] = [cmake, "-S", ROOT, "-B", entry.folder, "-G", "Ninja"]
    configure += ["--log-level=WARNING", *(f"-D{name}={value}" for name, value in settings.items())]
    entry.run(configure, failure, env)
    jobs = env.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(job_count())
    entry.run([cmake, "--build", entry.folder, "--parallel", jobs], failure, env)


def _compiler_settings(tools: Path) -> dict[str, str | Path]:
    if sys.platform != "darwin":
        return {"CMAKE_CXX_COMPILER": tools / "bin" / "clang++", "CMAKE_LINKER_TYPE": "LLD"}
    if subprocess.run(["/usr/bin/xcode-select", "--print-path"], capture_output=True).returncode:
        raise SetupError("Apple's compiler is missing; install it with: xcode-select --install")
    return {"CMAKE_CXX_COMPILER": "/usr/bin/clang++", "CMAKE_OBJCXX_COMPILER": "/usr/bin/clang++"}
