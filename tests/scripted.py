"""Runs the suite of tests/backends/scripted.cpp, whose cases misbehave to order."""

import os
import subprocess
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import psutil

from conftest import BUILD

LOAD = ["--load", str(BUILD / "lib" / "libscripted_suites.so")]
RUN = ["run", "--device", "cpu", "--suite", "scripted", *LOAD]


def verdicts(run) -> list[tuple[str, str]]:
    """The verdict and cause of each case, in the script's order."""

    def place(case):
        _, group, *_, number = case["id"].split("/")
        return int(group), int(number) if number.isdigit() else 0

    return [(case["verdict"], case.get("cause", "")) for case in sorted(run.cases, key=place)]


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Background:
    """A run that the test disturbs while it goes on."""

    def __init__(
        self, folder: Path, script: str, *arguments: object, device="cpu", **popen
    ) -> None:
        self.out = folder / "mpsgate-results"
        # Every process of this run inherits the mark, and no other has it.
        self._mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [BUILD / "bin" / "mpsgate", "run", "--device", device, *RUN[3:], *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "SCRIPT": script, "MARK": self._mark, "TERM": "xterm"},
            **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **popen},
        )

    def __enter__(self) -> "Background":
        return self

    def __exit__(self, *_) -> None:
        self.process.kill()
        self.process.wait()

    def workers(self) -> list[int]:
        """Every live process that the run started, orphans included."""
        found = []
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("MARK") == self._mark:
                found.append(process.pid)
        return [pid for pid in found if pid != self.process.pid]

    def written(self) -> int:
        file = self.out / "cases.jsonl"
        return file.read_bytes().count(b"\n") if file.exists() else 0
