"""Fixtures for tests that drive the built programs as a user would."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import torch

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MPSGATE_BUILD_DIR", ROOT / "build")).resolve()

# With --dist=loadgroup, the tests of one group run in one process. The files of "builds" compile
# on all cores, or edit a shared tree. The others have a costly fixture, which should run once.
GROUPS = {"test_real_backend": "builds", "test_releases": "builds"}
GROUPS |= {name: name for name in ("test_check_extension", "test_page", "test_reproducers")}
GROUPS |= {name: name for name in ("test_packaging", "test_pytest_plugin")}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Also puts the builds first: they take longest, and must not be left to run alone."""
    for item in items:
        if group := GROUPS.get(item.path.stem):
            item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: GROUPS.get(item.path.stem) != "builds")


def read_cases(folder: Path) -> list[dict[str, Any]]:
    with (folder / "cases.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.endswith("\n")]


@dataclass
class Run:
    """A command that has ended, and the results that it left in `out`."""

    status: int
    stdout: str
    stderr: str
    out: Path

    @property
    def results(self) -> Any:
        return json.loads((self.out / "results.json").read_text())

    @property
    def manifest(self) -> Any:
        return json.loads((self.out / "run.json").read_text())

    @property
    def cases(self) -> list[dict[str, Any]]:
        return read_cases(self.out)


def run_command(
    *command: object, cwd: Path, env: Mapping[str, str] | None = None, timeout: float = 1800
) -> Run:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, timeout=timeout)
    out = words[words.index("--out") + 1] if "--out" in words else "mpsgate-results"
    return Run(done.returncode, done.stdout, done.stderr, cwd / out)


@pytest.fixture(autouse=True)
def _seeded() -> None:
    """Weights and inputs are the same in every run, and in any order of the tests."""
    torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session")
def build() -> Path:
    """The build folder, with bin/ and lib/."""
    return BUILD


@pytest.fixture(scope="session")
def environment() -> dict[str, str]:
    """The variables that the launcher gives the programs."""
    return {"MPSGATE_PYTHON": sys.executable, **os.environ}


@pytest.fixture
def mpsgate(tmp_path: Path, environment: dict[str, str]) -> Callable[..., Run]:
    """Runs `mpsgate ARGS...` in the test's own folder, and waits for it."""

    def call(
        *arguments: object,
        env: Mapping[str, str] | None = None,
        cwd: Path = tmp_path,
        timeout: float = 300,
    ) -> Run:
        env = {**environment, **(env or {})}
        return run_command(BUILD / "bin" / "mpsgate", *arguments, cwd=cwd, env=env, timeout=timeout)

    return call
