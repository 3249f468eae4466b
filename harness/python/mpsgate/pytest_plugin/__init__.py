"""The pytest plugin; see docs/python.md.

pytest loads it into every run, so it imports neither torch nor the engine until a test asks
for a device. `mpsgate run` also loads it into the user's own suites, whatever their Python
and pytest. This file holds what those need, and must work with old versions of both.
"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

import pytest

if getattr(pytest, "version_tuple", (0,)) >= (8,):
    pytest_plugins = ["mpsgate.pytest_plugin.device"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--mpsgate-orders", help=argparse.SUPPRESS)


def pytest_configure(config: pytest.Config) -> None:
    file = config.getoption("mpsgate_orders")
    if file:
        config.pluginmanager.register(_OwnSuite(**json.loads(Path(file).read_bytes())))


class _OwnSuite:
    """Runs the tests that `mpsgate run` asks for, and tells it which one is running."""

    def __init__(self, only: list[str], omit: list[str]) -> None:
        self._only, self._omit = only, omit
        # Removed, so that xdist's workers and isolated tests do not announce a test again.
        self._announces = os.environ.pop("MPSGATE_REPORT_PROGRESS", "")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # By exact id, where --deselect takes prefixes.
        items[:] = [item for item in items if item.nodeid not in self._omit]
        items[:] = [item for item in items if not self._only or item.nodeid in self._only]
        for item in items:
            item.user_properties.append(("mpsgate_id", item.nodeid))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._announce("start", nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._announce("end", nodeid)

    def _announce(self, event: str, nodeid: str) -> None:
        if self._announces:
            os.write(1, f"[mpsgate {event}] {nodeid}\n".encode(errors="replace"))
