"""Runs a test that is marked mpsgate_isolated in a new pytest process.

A new one, because forking after Metal has started is unsafe.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import pytest

from mpsgate.pytest_plugin.table import Note

_ORDERS = "MPSGATE_ISOLATED_TEST"
_SHOWN_OUTPUT = 4000


class Parent:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        marker = item.get_closest_marker("mpsgate_isolated")
        if not marker:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        with tempfile.TemporaryDirectory() as folder:
            reports = _run(item, Path(folder), _timeout(marker))
        # Module and session fixtures of earlier tests are still alive, and may end here.
        ended = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem), "teardown"
        )
        if ended.excinfo:
            reports.append(pytest.TestReport.from_item_and_call(item, ended))
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


class Child:
    """Runs one test, and writes down each report as soon as it exists."""

    def __init__(self, file: str, nodeid: str, reports: str) -> None:
        self._file = file
        self._nodeid = nodeid
        self._reports = Path(reports)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        self._config = session.config
        session.config.args = [self._file]

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # xdist's loadgroup appends "@group" to the ids that its workers see.
        wanted = (self._nodeid, self._nodeid.rpartition("@")[0])
        items[:] = [item for item in items if item.nodeid in wanted][:1]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
        with self._reports.open("a") as file:
            print(json.dumps(data | {"nodeid": self._nodeid}, default=repr), file=file)


def take_orders() -> Child | None:
    """Removes them from the environment, in case the test starts a pytest of its own."""
    orders = os.environ.pop(_ORDERS, None)
    return Child(*json.loads(orders)) if orders else None


def _timeout(marker: pytest.Mark) -> float:
    given = [*marker.args, *marker.kwargs.values()] or [300]
    known = len(given) == 1 and set(marker.kwargs) <= {"timeout"}
    if not (known and isinstance(given[0], int | float) and given[0] > 0):
        raise pytest.UsageError("mpsgate_isolated takes only a timeout, in seconds above zero")
    return given[0]


def _run(item: pytest.Item, folder: Path, timeout: float) -> list[pytest.TestReport]:
    config = item.config
    records, log = folder / "reports", folder / "log"
    records.touch()
    # Uncaptured, or what Metal prints before it aborts would die with the process.
    options = ["--capture=no", "--no-header", f"--basetemp={folder / 'tmp'}"]
    if config.pluginmanager.has_plugin("xdist"):
        options += ["-n0", "--dist=no"]
    if config.pluginmanager.has_plugin("cacheprovider"):
        options += ["-o", f"cache_dir={folder / 'cache'}"]
    orders = json.dumps([str(item.path), item.nodeid, str(records)])
    with log.open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-m", "pytest", *config.invocation_params.args, *options],
            cwd=config.invocation_params.dir,
            env={**os.environ, _ORDERS: orders},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(timeout)
        status = child.poll()
    finally:
        child.kill()
        child.wait()

    # The last line is empty, or was cut off.
    reports: list[pytest.TestReport] = [
        config.hook.pytest_report_from_serializable(config=config, data=json.loads(line))
        for line in records.read_text().split("\n")[:-1]
    ]
    printed = _tail(log)
    finished = bool(reports) and reports[-1].when == "teardown"
    if not finished or status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return _with_death(item, reports, status, timeout, printed)
    for report in reports:
        if isinstance(report.longrepr, list):
            report.longrepr = tuple(report.longrepr)  # a skip's place and reason
        if report.failed:
            report.sections.append(("Captured output of the isolated process", printed))
    return reports


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _SHOWN_OUTPUT))
        return file.read().decode(errors="replace")


def _with_death(
    item: pytest.Item,
    reports: list[pytest.TestReport],
    status: int | None,
    timeout: float,
    printed: str,
) -> list[pytest.TestReport]:
    """One failure in place of whatever the process reported before it died."""
    if status is None:
        verdict, cause = "TIMEOUT", f"no end after {timeout:g} s"
    else:
        names = {int(known): known.name for known in signal.Signals}
        verdict, cause = "CRASH", names.get(-status, f"exit status {status}")
    text = f"{verdict} in the test's own process: {cause}\n{printed}"
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    death = pytest.TestReport(item.nodeid, item.location, keywords, "failed", text, "call")
    end = pytest.TestReport(item.nodeid, item.location, keywords, "passed", None, "teardown")
    earlier = next(filter(None, map(Note.of, reports)), Note({}))
    earlier._replace(verdict=verdict, cause=cause).attach_to(death)
    return [*(r for r in reports if r.when == "setup" and r.passed), death, end]
