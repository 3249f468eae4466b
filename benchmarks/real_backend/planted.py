"""Plants one bug at a time, and sees whether the quick level and upstream's tests catch it."""

from __future__ import annotations

import json
import math
import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from real_backend.edits import Edit, draw
from real_backend.lines import Coverage, Line
from real_backend.upstream import AS_EXPECTED
from real_backend.workspace import HERE, Workspace, read_cases

from mpsgate.launcher import SetupError
from mpsgate.launcher.trees import BACKEND

_FAILING = ("fail", "crash", "timeout")
_BY_A_GUESS = "a test of upstream's fails through a guess"


class Result(NamedTuple):
    edit: str
    before: str
    after: str
    # The case and the test that caught it; empty for a miss.
    quick: str
    upstream: str
    note: str


class Trials:
    """Each side runs only what reached the edited line on the unedited tree."""

    def __init__(self, workspace: Workspace, seconds: float) -> None:
        self.workspace, self.seconds = workspace, seconds
        self.ops, self.tests = Coverage(workspace, "quick"), Coverage(workspace, "upstream")
        cases = read_cases(workspace.record("quick") / "run")
        self.passed = {case["id"]: case["op"] for case in cases if case["verdict"] == "pass"}
        endings = json.loads((workspace.record("upstream") / "endings.json").read_bytes())
        self.sound = {name: end[3] for name, end in endings.items() if end[0] in AS_EXPECTED}
        self.unedited = workspace.folder / "unedited" / workspace.library.name
        self.unedited.parent.mkdir(exist_ok=True)
        shutil.copy(workspace.library, self.unedited)
        self.scratch = workspace.folder / "scratch"

    def try_edit(self, edit: Edit) -> Result:
        lines = self._lines_of(edit)
        # Ops that the edited file names are the likeliest to notice.
        text = (self.workspace.original / edit.file).read_text(encoding="utf-8")
        name = edit.file.stem.lower()
        ops = sorted(
            self.ops.owners_of(lines),
            key=lambda op: op != name and f"ops/{op}_native.h" not in text,
        )
        tests = [test for test in self.tests.owners_of(lines) if test in self.sound]
        self._shader_is_broken, self._guess = False, ""
        outcome = "", "", "neither runs this line"
        if ops or tests:
            with self._planted(edit) as compiles:
                if compiles:
                    outcome = self._run_both(ops, tests)
            if not compiles or self._shader_is_broken:
                outcome = "", "", "it does not compile"
        return Result(str(edit), edit.before.strip(), edit.after.strip(), *outcome)

    def _run_both(self, ops: list[str], tests: list[str]) -> tuple[str, str, str]:
        """Most edits that run long change nothing. Once one side fails, the other has no limit."""
        first_tests = self._within_the_time(tests)
        with ThreadPoolExecutor() as pool:
            theirs = pool.submit(self._upstream, first_tests)
            quick, ops_left = self._quick(ops, self.seconds)
            upstream = theirs.result()
        tests_left = sorted(set(tests) - set(first_tests))
        if quick:
            return quick, upstream or self._upstream(tests_left), ""
        if upstream and self._fails_by_the_edit(upstream, first_tests):
            return self._quick(ops_left, math.inf)[0], upstream, ""
        notes = [f"{_BY_A_GUESS}: {self._guess}"] if self._guess else []
        if ops_left or tests_left:
            notes.append(f"stopped with {len(ops_left)} ops and {len(tests_left)} tests left")
        return "", "", "; ".join(notes)

    def _fails_by_the_edit(self, test: str, tests: list[str]) -> bool:
        """Some of upstream's tests depend on those that ran before them, or beside them."""
        if not self._upstream(tests, unedited=True):
            return True
        return bool(self._upstream([test])) and not self._upstream([test], unedited=True)

    def _within_the_time(self, tests: list[str]) -> list[str]:
        """The quickest first, by their times on the unedited tree."""
        tests = sorted(tests, key=self.sound.__getitem__)
        ends = accumulate(self.sound[name] for name in tests)
        return [name for name, end in zip(tests, ends, strict=True) if end <= self.seconds]

    def _lines_of(self, edit: Edit) -> set[Line]:
        """A shader has no record, so the lines that fetch its file's kernels stand for it."""
        texts = {
            file.name: file.read_text(encoding="utf-8")
            for file in (self.workspace.original / BACKEND).rglob("*.mm")
        }
        users = [name for name, text in texts.items() if f"/{edit.file.stem}_metallib.h" in text]
        if edit.file.suffix == ".mm":
            above = "\n".join(texts[edit.file.name].split("\n")[: edit.number])
            if above.count('R"METAL(') == above.count(')METAL"'):
                # A statement's code may be filed under a line near by.
                every, steps = self.ops.lines(), (0, -1, 1, -2, 2, -3, -4, -5)
                near = ((edit.file.name, edit.number + step) for step in steps)
                return {next((line for line in near if line in every), ("", 0))}
            users = [edit.file.name]
        return {
            (name, number)
            for name in users
            for number, line in enumerate(texts[name].split("\n"), start=1)
            if "lib.get" in line
        }

    @contextmanager
    def _planted(self, edit: Edit) -> Iterator[bool]:
        file = self.workspace.tree.folder / edit.file
        text = (self.workspace.original / edit.file).read_text(encoding="utf-8")
        file.write_text(edit.applied_to(text), encoding="utf-8")
        try:
            try:
                self.workspace.build()
                missing = self.workspace.library.with_name("missing.cpp").read_text()
                compiles = "does not compile" not in missing
            except SetupError:
                compiles = False
            yield compiles
        finally:
            file.write_text(text, encoding="utf-8")

    def _quick(self, ops: list[str], seconds: float) -> tuple[str, list[str]]:
        """A catch is a case that passed on the unedited tree and now fails, twice.

        Returns it, and the ops that there was no time for.
        """
        deadline, count = time.monotonic() + seconds, 2
        while ops:
            some = ",".join(ops[:count])
            failed = self._failing("--op", some, deadline=deadline) & self.passed.keys()
            if failed and (caught := self._confirmed(failed)):
                return min(caught, key=len), []
            if time.monotonic() > deadline:
                break
            ops, count = ops[count:], min(count * 2, 8)
        return "", ops

    def _confirmed(self, failed: set[str]) -> set[str]:
        """Threads, leaks and memory that was never written can change from run to run."""
        alone = [word for case in sorted(failed, key=len)[:8] for word in ("--case", case)]
        ops = ",".join(sorted({self.passed[case] for case in failed}))
        # A cache's bug may need the cases that ran before, as it may in upstream's tests.
        for options in (alone, ["--op", ops]):
            again = self._failing(*options) & failed
            if again and (caught := again - self._failing(*options, unedited=True)):
                return caught
        return set()

    def _environment(self, unedited: bool) -> dict[str, str]:
        library = self.unedited if unedited else self.workspace.library
        return {**self.workspace.setup.env, "MPSGATE_BACKEND": str(library)}

    def _failing(
        self, *options: str, unedited: bool = False, deadline: float = math.inf
    ) -> set[str]:
        env = self._environment(unedited)
        out = self.scratch / "run"
        shutil.rmtree(out, ignore_errors=True)
        command = self.workspace.gate(out, "--timeout", "10", *options)
        with subprocess.Popen(
            command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            # A bug that crashes every case would take minutes to run through.
            while run.poll() is None:
                time.sleep(0.3)
                enough = "--op" in options and len(self._failed_in(out) & self.passed.keys()) >= 8
                if (enough and not unedited) or time.monotonic() > deadline:
                    run.terminate()
        details = (case.get("detail", "") for case in read_cases(out))
        self._shader_is_broken |= any("Failed to create metal library" in d for d in details)
        return self._failed_in(out)

    @staticmethod
    def _failed_in(out: Path) -> set[str]:
        return {case["id"] for case in read_cases(out) if case["verdict"] in _FAILING}

    def _upstream(self, tests: list[str], unedited: bool = False) -> str:
        """A catch is a test that ended as expected and now does not."""
        if not tests:
            return ""
        self.scratch.mkdir(exist_ok=True)
        names, endings = self.scratch / "names.txt", self.scratch / "endings.json"
        names.write_text("\n".join(tests))
        endings.unlink(missing_ok=True)
        command: list[str | Path] = [self.workspace.setup.python, HERE / "upstream.py"]
        command += ["--fail-fast", "--names", names, "--json", endings]
        subprocess.run(command, env=self._environment(unedited), capture_output=True)
        ended = json.loads(endings.read_bytes())
        surprises = {name: end[2] for name, end in ended.items() if end[0] not in AS_EXPECTED}
        # The gate does not fail a case that rests on a guess, so neither may upstream's tests.
        self._guess = self._guess or next(filter(None, surprises.values()), "")
        return next((name for name, guess in surprises.items() if not guess), "")


def plant(workspace: Workspace, seed: int, wanted: int, seconds: float) -> None:
    """Goes on from where an earlier run with this seed stopped."""
    log = workspace.runs / f"planted-{seed}.jsonl"
    log.touch()
    results = [Result(*json.loads(line)) for line in log.read_text().splitlines()]
    trials = Trials(workspace, seconds)
    for position, edit in enumerate(draw(workspace.original, seed)):
        if sum(bool(r.quick or r.upstream) for r in results) >= wanted:
            break
        if position >= len(results):
            results.append(result := trials.try_edit(edit))
            with log.open("a") as file:
                print(json.dumps(result), file=file)
            marks = f"{'Q' if result.quick else '-'}{'U' if result.upstream else '-'}"
            print(marks, result.edit, result.quick or result.note, flush=True)
    workspace.build()

    shown = [result for result in results if result.quick or result.upstream]
    print(f"\n{len(results)} edits, of which {len(shown)} changed a result that either side checks")
    print(f"quick caught {sum(bool(result.quick) for result in shown)}")
    print(f"upstream's tests caught {sum(bool(result.upstream) for result in shown)}")
    guessed = sum(_BY_A_GUESS in result.note and not result.quick for result in results)
    print(f"with {guessed} more edits, {_BY_A_GUESS}")
    print(f"Each edit is in {log}")
