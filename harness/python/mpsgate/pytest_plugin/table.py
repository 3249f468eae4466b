"""Turns the reports of the tests that used mpsgate into a run, and prints its gate table."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from mpsgate import _engine


class Note(NamedTuple):
    """What the gate table needs beyond pytest's report. Plain data, so xdist can send it."""

    runner: dict[str, Any]
    cause: str = ""
    verdict: str = ""  # where the report cannot tell

    @classmethod
    def about(cls, runner: _engine.Runner | None, cause: str) -> Note:
        facts = [fact for fact in dir(runner) if not fact.startswith("_")]
        return cls({fact: getattr(runner, fact) for fact in facts}, cause)

    @classmethod
    def of(cls, report: pytest.TestReport) -> Note | None:
        attached = getattr(report, "mpsgate", None)
        return cls(*attached) if attached else None

    def attach_to(self, report: pytest.TestReport) -> None:
        vars(report)["mpsgate"] = list(self)


class GateTable:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._reports: list[tuple[pytest.TestReport, Note]] = []
        self._runners: list[dict[str, Any]] = []
        self._lost: dict[str, str] = {}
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
            # An xdist worker died. The report has no note, so the test counts, ours or not.
            self._lost[report.nodeid] = report.longreprtext
        self._ended += report.when == "teardown"
        note = Note.of(report)
        if not note:
            return
        if note.runner and note.runner not in self._runners:
            self._runners.append(note.runner)
        if report.when == "call" or not report.passed:
            self._reports.append((report, note))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self._reports or self._runners or self._writer):
            return
        from mpsgate import _engine

        outcomes: dict[str, _engine.Outcome] = {}
        for report, note in self._reports:
            # Of a test's setup, call and teardown, the first failure counts, else the first skip.
            outcome = _outcome_of(report, note)
            outcomes[report.nodeid] = max(
                (outcomes.get(report.nodeid, outcome), outcome),
                key=lambda one: (one.failed, one.verdict != _engine.Verdict.PASS),
            )
        for nodeid, text in self._lost.items():
            outcomes[nodeid] = _engine.Outcome(_engine.Verdict.CRASH, "worker died", text)
        scratch = None if self._writer else Path(tempfile.mkdtemp())
        writer = self._writer or _open(Path(scratch or ""))
        for nodeid, outcome in outcomes.items():
            writer.add(nodeid.partition("::")[0], nodeid, outcome)
        all_ran = self._ended + len(self._lost) >= session.testscollected
        writer.finish(self._runner(), self._whole and all_ran)
        self._text = writer.write_reports()
        self._writer = None
        if scratch:
            shutil.rmtree(scratch)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._text:
            terminalreporter.section("mpsgate")
            terminalreporter.write(self._text)

    def _runner(self) -> _engine.Runner:
        """Where tests used several devices, the one that verifies least: the simulator first."""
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


def _outcome_of(report: pytest.TestReport, note: Note) -> _engine.Outcome:
    from mpsgate._engine import Outcome, Verdict

    if hasattr(report, "wasxfail"):
        return Outcome(Verdict.XPASS if report.passed else Verdict.XFAIL, report.wasxfail)
    if isinstance(report.longrepr, tuple):
        return Outcome.skip(report.longrepr[2].removeprefix("Skipped: "))
    if report.passed:
        return Outcome.passed()
    crash = getattr(report.longrepr, "reprcrash", None)
    detail = crash.message if crash else report.longreprtext
    return Outcome(Verdict[note.verdict or "FAIL"], note.cause or "error", detail)
