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


def _passes(setup: Setup, *command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, env=setup.env).returncode == 0


def _gtest(setup: Setup) -> bool:
    options = ["--output-on-failure", "--no-tests=error", f"-j{job_count()}"]
    # On a Mac it would test PyTorch and not us. test_gtest.py runs it on the simulator.
    options += ["--exclude-regex", "mpsgate-gtest"]
    return _passes(setup, _tool(setup, "ctest"), "--test-dir", setup.build, *options)


def _pytest(setup: Setup) -> bool:
    options = ["--durations=10", "--dist=loadgroup", "--no-loadscope-reorder", f"-n{job_count()}"]
    return _passes(setup, setup.python, "-m", "pytest", *options)


def _clang_format(setup: Setup) -> bool:
    files = [f for f in files_in(ROOT, PRODUCT + TESTS) if f.suffix in (".cpp", ".h", ".mm")]
    return bool(files) and _passes(setup, _tool(setup, "clang-format"), "-n", "--Werror", *files)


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


def _ruff(setup: Setup) -> bool:
    ruff = _tool(setup, "ruff")
    return _passes(setup, ruff, "check") & _passes(setup, ruff, "format", "--check")


def _mypy(setup: Setup) -> bool:
    return _passes(setup, setup.python, "-m", "mypy")


def _actionlint(setup: Setup) -> bool:
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    return bool(workflows) and _passes(setup, _tool(setup, "actionlint"), *workflows)


def _shellcheck(setup: Setup) -> bool:
    return _passes(
        setup, _tool(setup, "shellcheck"), *ROOT.glob(".github/actions/*/*.sh"), "gate", ".ci/run"
    )


_CHECKS: dict[str, Callable[[Setup], bool | None]] = {
    "gtest": _gtest,
    "pytest": _pytest,
    "clang-format": _clang_format,
    "clang-tidy": _clang_tidy,
    "ruff": _ruff,
    "mypy": _mypy,
    "actionlint": _actionlint,
    "shellcheck": _shellcheck,
}
