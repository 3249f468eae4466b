"""Turns the reports of the tests that used mpsgate into a run, and prints its gate table."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from mpsgate import _engine

_RUNNER_FACTS = (
    *("device", "chip", "gpu_family", "os", "torch"),
    *("is_virtual", "simulated", "source"),
)
_WORST_FIRST = ("CRASH", "TIMEOUT", "FAIL", "XPASS", "XFAIL", "SKIP", "PASS")


class Note(NamedTuple):
    """What the gate table needs beyond pytest's report. Plain data, so xdist can send it."""

    runner: dict[str, Any]
    cause: str = ""
    verdict: str = ""  # where the report cannot tell

    @classmethod
    def about(cls, runner: _engine.Runner | None, cause: str) -> Note:
        return cls({fact: getattr(runner, fact) for fact in _RUNNER_FACTS} if runner else {}, cause)

    @classmethod
    def of(cls, report: pytest.TestReport) -> Note | None:
        attached = getattr(report, "mpsgate", None)
        return cls(*attached) if attached else None

    def attach_to(self, report: pytest.TestReport) -> None:
        vars(report)["mpsgate"] = list(self)


class _Result(NamedTuple):
    verdict: str
    cause: str = ""
    detail: str = ""


class GateTable:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._results: dict[str, _Result] = {}
        self._runners: list[dict[str, Any]] = []
        self._lost: dict[str, _Result] = {}
        self._whole = True
        self._ended = 0
        self._writer: _engine.RunWriter | None = None
        self._text = ""

    def pytest_sessionstart(self) -> None:
        # Now, so that a crash of pytest cannot leave the last run's pass in the folder.
        if out := self._config.getoption("mpsgate_out"):
            self._writer = _open(self._config.invocation_params.dir / out)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._whole &= not report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when not in ("setup", "call", "teardown"):
            # xdist's word that a worker died, which cannot say whether the test was ours.
            self._lost[report.nodeid] = _Result("CRASH", "worker died", report.longreprtext)
        self._ended += report.when == "teardown"
        note = Note.of(report)
        if not note:
            return
        if note.runner and note.runner not in self._runners:
            self._runners.append(note.runner)
        if report.passed and report.when != "call":
            return
        result = _result_of(report, note)
        both = (self._results.get(report.nodeid, result), result)
        self._results[report.nodeid] = min(both, key=lambda one: _WORST_FIRST.index(one.verdict))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self._results or self._runners or self._writer):
            return
        from mpsgate import _engine

        results = self._results | self._lost
        scratch = None if self._writer else Path(tempfile.mkdtemp())
        writer = self._writer or _open(Path(scratch or ""))
        for nodeid, (verdict, cause, detail) in results.items():
            outcome = _engine.Outcome(_engine.Verdict[verdict], cause, detail)
            writer.add(nodeid.partition("::")[0], nodeid, outcome)
        all_ran = self._ended + len(self._lost) >= session.testscollected
        writer.finish(self._runner(), complete=self._whole and all_ran)
        self._text = writer.write_reports()
        self._writer = None
        if scratch:
            shutil.rmtree(scratch)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._text:
            terminalreporter.section("mpsgate")
            terminalreporter.write(self._text)

    def _runner(self) -> _engine.Runner:
        """Where tests chose several devices, the run claims no more than the least of them."""
        from mpsgate import _engine, devices

        runner = _engine.describe_host(devices.default_name())
        least_first = sorted(
            self._runners, key=lambda r: (not r["simulated"], r["device"] != "cpu", not r["chip"])
        )
        for fact, value in (least_first[0] if least_first else {}).items():
            setattr(runner, fact, value)
        runner.name = self._config.getoption("mpsgate_runner") or "pytest"
        return runner


def _open(folder: Path) -> _engine.RunWriter:
    try:
        from mpsgate import _engine

        return _engine.RunWriter(folder)
    except RuntimeError as error:
        raise pytest.UsageError(str(error)) from None


def _result_of(report: pytest.TestReport, note: Note) -> _Result:
    if hasattr(report, "wasxfail"):
        return _Result("XPASS" if report.passed else "XFAIL", report.wasxfail)
    if isinstance(report.longrepr, tuple):
        return _Result("SKIP", report.longrepr[2].removeprefix("Skipped: "))
    if report.passed:
        return _Result("PASS")
    crash = getattr(report.longrepr, "reprcrash", None)
    detail = crash.message if crash else report.longreprtext
    return _Result(note.verdict or "FAIL", note.cause or "error", detail)
