"""Runs the tree's own test/test_mps.py on the simulator, as the stand-in's conformance test.

    ./gate --source debian [--macos 14] python benchmarks/real_backend/upstream.py

The tests are loaded once and run in forked children, so an abort costs one test.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib
import json
import multiprocessing
import os
import platform
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import torch

AS_EXPECTED = ("passed", "failed as expected")
MOST_MEMORY = 16 << 30  # for one test; the largest takes 11 GB
REASONS = Path(__file__).with_name("upstream_reasons.json")
# The smallest Mac. The tests that need more skip themselves.
_MEMORY_BYTES = 8 << 30


class Ending(NamedTuple):
    how: str  # one of AS_EXPECTED, "skipped", "failed", "passed unexpectedly", "crashed", "hung"
    detail: str = ""
    guess: str = ""  # the simulator's first, if it had to guess
    seconds: float = 0


def macos() -> str:
    return os.environ.get("MPSGATE_MACOS", "15")


def load_tests() -> dict[str, unittest.TestCase]:
    """By "Class.method". The file asks the system for its macOS version and its memory."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(os.environ["MPSGATE_TREE"], "test")))
    torch.set_num_threads(1)
    # A Mac's reference has neither.
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    torch._C._set_nnpack_enabled(False)
    platform.mac_ver = lambda *_: (f"{macos()}.7", ("", "", ""), "arm64")
    # Otherwise torch.manual_seed leaves out the device in a forked child.
    torch.mps._is_in_bad_fork = lambda: False
    stock = subprocess.check_output

    def check_output(command: list[str], **options: object) -> object:
        return str(_MEMORY_BYTES) if command[0] == "sysctl" else stock(command, **options)  # type: ignore[call-overload]

    with mock.patch("subprocess.check_output", check_output):
        suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("test_mps"))
    return {test.id().removeprefix("test_mps."): test for test in _flatten(suite)}


def _flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from _flatten(member) if isinstance(member, unittest.TestSuite) else [member]


def _run_one(test: unittest.TestCase) -> Ending:
    result, started = unittest.TestResult(), time.monotonic()
    unittest.TestSuite([test]).run(result)
    try:
        guess = torch.ops.mpsgate_guess.mps()
    except RuntimeError as fault:
        guess = str(fault)
    how, detail = "passed", ""
    if problems := result.errors + result.failures:
        how, detail = (
            "failed",
            "".join(re.findall(r"^\w*(?:Error|Exception).*\n", problems[0][1], re.M)),
        )
    elif result.unexpectedSuccesses:
        how = "passed unexpectedly"
    elif result.expectedFailures:
        how = "failed as expected"
    elif result.skipped:
        how, detail = "skipped", result.skipped[0][1]
    return Ending(how, detail.strip()[:600], guess, time.monotonic() - started)


def _serve(tests: dict[str, unittest.TestCase], pipe: Connection, log: int, seconds: int) -> None:
    os.dup2(log, 1)
    os.dup2(log, 2)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    announce = getattr(ctypes.CDLL(None), "mpsgate_cases_begin", lambda _: None)
    while True:
        name = pipe.recv()
        os.ftruncate(log, 0)
        announce(name.encode())
        signal.alarm(seconds)
        ending = _run_one(tests[name])
        signal.alarm(0)
        pipe.send(ending)


class _Child:
    def __init__(self, tests: dict[str, unittest.TestCase], seconds: int) -> None:
        self.pipe, far = multiprocessing.Pipe()
        self.name = ""
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        arguments = (tests, far, self._log.fileno(), seconds)
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
        self.process.start()
        far.close()

    def ending(self) -> Ending:
        try:
            ending: Ending = self.pipe.recv()
        except EOFError:
            self.process.join()
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip()[-300:]
            return Ending("hung" if self.process.exitcode == -signal.SIGALRM else "crashed", said)
        return ending


def run_tests(
    tests: dict[str, unittest.TestCase], names: list[str], jobs: int, seconds: int
) -> Iterator[tuple[str, Ending]]:
    due, idle = names[::-1], list[_Child]()
    busy: dict[object, _Child] = {}
    try:
        while due or busy:
            while due and len(busy) < jobs:
                child = idle.pop() if idle else _Child(tests, seconds)
                child.name = due.pop()
                child.pipe.send(child.name)
                busy[child.pipe] = child
            for pipe in wait([child.pipe for child in busy.values()]):
                child = busy.pop(pipe)
                ending = child.ending()
                idle += [child] if child.process.is_alive() else []
                yield child.name, ending
    finally:
        for child in [*idle, *busy.values()]:
            child.process.kill()


def reason_for(name: str) -> str | None:
    rows = json.loads(REASONS.read_bytes())
    return next(
        (why for why, tests in rows.items() if any(re.fullmatch(t, name) for t in tests)), None
    )


def report(endings: dict[str, Ending]) -> bool:
    """Whether 99% end as upstream expects, and each of the rest has a reason."""
    for how, count in Counter(ending.how for ending in endings.values()).most_common():
        print(f"{count:6} {how}")
    ran = {name: ending for name, ending in endings.items() if ending.how != "skipped"}
    rest = {name: ending for name, ending in ran.items() if ending.how not in AS_EXPECTED}
    share = 1 - len(rest) / max(len(ran), 1)
    print(f"macOS {macos()}: {len(ran) - len(rest)} of {len(ran)} ({share:.2%}) end as expected")
    reasons = Counter(map(reason_for, rest))
    for why, count in reasons.most_common():
        print(f"{count:6} {why or 'have no stated reason:'}")
    for name, ending in rest.items():
        if not reason_for(name):
            print(f"       {name} {ending.how}: {ending.detail[:200]!r} {ending.guess[:120]}")
    return bool(ran) and share >= 0.99 and None not in reasons


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only tests whose name matches this regex")
    parser.add_argument("--names", type=Path, help="only the tests in this file, one to a line")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=int, default=60, help="seconds for one test")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first sure surprise")
    parser.add_argument("--json", type=Path, help="write each test's ending here")
    options = parser.parse_args()

    tests = load_tests()
    names = options.names.read_text().splitlines() if options.names else list(tests)
    names = [name for name in names if re.search(options.k, name)]
    endings = {}
    for name, ending in run_tests(tests, names, options.jobs, options.timeout):
        endings[name] = ending
        if options.fail_fast and ending.how not in (*AS_EXPECTED, "skipped") and not ending.guess:
            break
    if options.json:
        options.json.write_text(json.dumps(endings, indent=0))
    return 0 if report(endings) else 1


if __name__ == "__main__":
    sys.exit(main())
