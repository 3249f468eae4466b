"""A copy of a PyTorch tree, built so that it records coverage, and the runs made on it."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mpsgate.launcher.environments import tools_environment, torch_environment
from mpsgate.launcher.setup import prepare
from mpsgate.launcher.trees import find_tree

HERE = Path(__file__).resolve().parent
# The standard library and c10 would be most of the blocks, and have no line of the backend.
_NOT_RECORDED = ("_ZNSt", "_ZNKSt", "_ZSt", "_ZN9__gnu_cxx", "_ZN3c10", "_ZNK3c10", "_ZN3fmt")


class Workspace:
    def __init__(self, folder: Path, source: str, macos: str) -> None:
        self.folder = folder.absolute()
        self.runs = self.folder / f"macos-{macos}"
        self.runs.mkdir(parents=True, exist_ok=True)
        self.original = find_tree(source).folder
        if not (self.folder / "tree").exists():
            shutil.copytree(self.original, self.folder / "tree")
        self.tree = find_tree(str(self.folder / "tree"))
        os.environ["MPSGATE_MACOS"] = macos
        os.environ["MPSGATE_BACKEND_FLAGS"] = shlex.join(self._recording_flags())
        self.build()

    def build(self) -> None:
        self.setup = prepare(torch_environment(self.tree.release), tree=self.tree)
        self.library = Path(self.setup.env["MPSGATE_BACKEND"])

    def _recording_flags(self) -> list[str]:
        recorder, ignored = self.folder / "librecorder.so", self.folder / "not-recorded.txt"
        if not recorder.exists():
            ignored.write_text("".join(f"fun:{prefix}*\n" for prefix in _NOT_RECORDED))
            compiler = tools_environment() / "bin" / "clang++"
            options = ["-std=c++20", "-O2", "-fPIC", "-shared", f"-L{compiler.parents[1]}/lib"]
            subprocess.run([compiler, *options, HERE / "recorder.cpp", "-o", recorder], check=True)
        return [
            "-gline-tables-only",
            "-fsanitize-coverage=bb,no-prune,trace-pc-guard,pc-table",
            f"-fsanitize-coverage-ignorelist={ignored}",
            "-fno-sanitize-link-runtime",
            f"-Wl,{recorder}",
        ]

    def gate(self, out: Path, *options: str) -> list[str | Path]:
        """The command for a run of the op suite that only gives verdicts."""
        run = ["run", "--suite", "ops", "--confirm", "0", "--out", str(out), *options]
        return [self.setup.build / "bin" / "mpsgate", *run]

    def record(self, name: str) -> Path:
        """The folder of the unedited tree's run of "quick" or "upstream", made if it is missing."""
        out = self.runs / name
        if not (out / "done").exists():
            shutil.rmtree(out, ignore_errors=True)
            (out / "coverage").mkdir(parents=True)
            print(f"running {name} on the unedited tree", file=sys.stderr)
            upstream: list[str | Path] = [self.setup.python, HERE / "upstream.py"]
            upstream += ["--json", out / "endings.json"]
            env = {**self.setup.env, "MPSGATE_COVERAGE": str(out / "coverage")}
            with (out / "output.txt").open("w") as log:
                command = self.gate(out / "run") if name == "quick" else upstream
                status = subprocess.run(command, env=env, stdout=log).returncode
            if status not in (0, 1):
                sys.exit(f"{name} did not run; see {out}/output.txt")
            (out / "done").touch()
        return out


def read_cases(run: Path) -> Iterator[dict[str, Any]]:
    file = run / "cases.jsonl"
    if file.exists():
        with file.open(encoding="utf-8") as lines:
            yield from (json.loads(line) for line in lines if line.endswith("\n"))
