"""`./gate test`: the project's own tests and linters."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from mpsgate.launcher import SetupError
from mpsgate.launcher.build import job_count
from mpsgate.launcher.setup import Setup, cmake_setting, prepare
from mpsgate.launcher.sources import INSTALLED, PRODUCT, ROOT, TESTS, files_in
from mpsgate.launcher.units import compiled_units, tidy


def run_checks(python: str | Path | None, names: Sequence[str]) -> int:
    """Run the named checks, or all. One that fails does not stop the rest."""
    if INSTALLED:
        raise SetupError("an installed mpsgate has no tests; run ./gate test in a checkout")
    for name in names:
        if name not in _CHECKS:
            raise SetupError(f"unknown check {name!r}; choose from {', '.join(_CHECKS)}")
    setup = prepare(python, tests=True)
    # Behind the user's own programs, but for the Python that the tests should find.
    path = [str(setup.python.parent), setup.env["PATH"], str(_tool(setup, ""))]
    setup.env["PATH"] = os.pathsep.join(path)

    rows = []
    for name in names or _CHECKS:
        print(f"\n==== {name}", flush=True)
        started = time.monotonic()
        verdict = {True: "PASS", False: "FAIL", None: "SKIP"}[_CHECKS[name](setup)]
        rows.append((name, verdict, time.monotonic() - started))
    print()
    for name, verdict, seconds in rows:
        print(f"{verdict}  {name:<14}{seconds:5.0f} s")
    return int(any(verdict == "FAIL" for _, verdict, _ in rows))


def _tool(setup: Setup, name: str) -> Path:
    return Path(cmake_setting(setup.build, "CMAKE_COMMAND")).parent / name


def _passes(setup: Setup, tool: str, *arguments: str | Path) -> bool:
    program = setup.python if tool == "python" else _tool(setup, tool)
    return subprocess.run([program, *arguments], cwd=ROOT, env=setup.env).returncode == 0


def _lints(tool: str, *options: str, files: Sequence[Path]) -> Callable[[Setup], bool]:
    """A check of no files fails, so that a pattern which has gone stale is noticed."""
    return lambda setup: bool(files) and _passes(setup, tool, *options, *files)


def _gtest(setup: Setup) -> bool:
    options = ["--output-on-failure", "--no-tests=error", f"-j{job_count()}"]
    # On a Mac it would test PyTorch and not us. test_gtest.py runs it on the simulator.
    options += ["--exclude-regex", "mpsgate-gtest"]
    return _passes(setup, "ctest", "--test-dir", setup.build, *options)


def _pytest(setup: Setup) -> bool:
    options = ["--durations=10", "--dist=loadgroup", "--no-loadscope-reorder", f"-n{job_count()}"]
    return _passes(setup, "python", "-m", "pytest", *options)


def _clang_tidy(setup: Setup) -> bool | None:
    if sys.platform == "darwin":
        print("clang-tidy cannot read the headers that Apple's compiler precompiled")
        return None
    check = partial(tidy, _tool(setup, "clang-tidy"))
    units = compiled_units(setup.build)
    with ThreadPoolExecutor(job_count()) as pool:
        findings = list(filter(None, pool.map(check, units)))
    print(*findings, f"{len(units) - len(findings)} of {len(units)} units are clean", sep="\n")
    return bool(units) and not findings


_CPP = [file for file in files_in(ROOT, PRODUCT + TESTS) if file.suffix in (".cpp", ".h", ".mm")]
_SCRIPTS = [*ROOT.glob(".github/actions/*/*.sh"), ROOT / "gate", ROOT / ".ci" / "run"]

_CHECKS: dict[str, Callable[[Setup], bool | None]] = {
    "gtest": _gtest,
    "pytest": _pytest,
    "clang-format": _lints("clang-format", "-n", "--Werror", files=_CPP),
    "clang-tidy": _clang_tidy,
    "ruff": lambda s: _passes(s, "ruff", "check") & _passes(s, "ruff", "format", "--check"),
    "mypy": lambda s: _passes(s, "python", "-m", "mypy"),
    "actionlint": _lints("actionlint", files=sorted(ROOT.glob(".github/workflows/*.yml"))),
    "shellcheck": _lints("shellcheck", files=_SCRIPTS),
}
