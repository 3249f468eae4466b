"""The device for a test: its options, its fixture, and the markers that skip on other runners."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from mpsgate.defaults import Defaults
from mpsgate.errors import Mismatch, Unverified
from mpsgate.pytest_plugin import isolation
from mpsgate.pytest_plugin.table import GateTable, Note

if TYPE_CHECKING:
    import torch

    from mpsgate._engine import Runner

_MARKERS = (
    "mpsgate_chip(*names): run only on one of these chips, such as 'M1' or 'M4 Max'",
    "mpsgate_os(*names, at_least=None): run only on one of these systems, such as 'macOS 15'",
    "mpsgate_hardware: run only on real hardware, neither simulated nor virtual",
    "mpsgate_isolated(timeout=300): run in a process of its own, so a crash is one failure",
)
_FALLBACKS = pytest.StashKey[int]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mpsgate")
    group.addoption(
        "--mpsgate-device", metavar="D", help="default: mps on macOS, the simulator elsewhere"
    )
    group.addoption(
        "--mpsgate-load", metavar="LIB", action="append", default=[], help="open a library first"
    )
    group.addoption("--mpsgate-out", metavar="DIR", help="keep the results for `mpsgate report`")
    group.addoption("--mpsgate-runner", metavar="NAME", help="this machine's name in the tables")


def pytest_configure(config: pytest.Config) -> None:
    for line in _MARKERS:
        config.addinivalue_line("markers", line)
    Defaults.device = config.getoption("mpsgate_device")
    Defaults.libraries = config.getoption("mpsgate_load")
    if child := isolation.take_orders():
        config.pluginmanager.register(child)
    else:
        config.pluginmanager.register(isolation.Parent())
        # `mpsgate run` makes the table itself, and this Python may have no engine.
        wants_table = config.getoption("mpsgate_out") or not config.getoption("mpsgate_orders")
        if wants_table and not hasattr(config, "workerinput"):
            config.pluginmanager.register(GateTable(config))


@pytest.fixture
def mpsgate_device(request: pytest.FixtureRequest) -> Iterator[torch.device]:
    """The device under test, after a real probe. Skips by name where it does not work."""
    from mpsgate import _engine, devices

    device = devices.device()
    request.node.stash[_FALLBACKS] = _engine.cpu_fallbacks()
    yield device
    # A GPU reports its errors late; they belong to this test, not to the next.
    _engine.synchronize(device)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    Defaults.runner = None
    try:
        for marker in item.iter_markers():
            if marker.name in _RULES:
                _RULES[marker.name](*marker.args, **marker.kwargs)
        return (yield)
    except Unverified as reason:
        _skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except Unverified as reason:
        _skip(reason)
    if _FALLBACKS in item.stash:
        from mpsgate import _engine

        if _engine.cpu_fallbacks() != item.stash[_FALLBACKS]:
            _skip("torch's CPU fallback served it")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    # A test with our marker or fixture belongs in the gate table even if it never ran.
    marked = any(marker.name.startswith("mpsgate_") for marker in item.iter_markers())
    if Defaults.runner or marked or "mpsgate_device" in getattr(item, "fixturenames", ()):
        error = call.excinfo and call.excinfo.value
        cause = error.cause if isinstance(error, Mismatch) else ""
        Note.about(Defaults.runner, cause=cause).attach_to(report)
    return report


def _skip(reason: object) -> None:
    # Reported at the test's own line, as a skip marker is.
    raise pytest.skip.Exception(str(reason), _use_item_location=True)


def mpsgate_chip(*names: str) -> None:
    _require_names("mpsgate_chip", names)
    runner = _runner()
    wanted = " or ".join(names)
    if runner.is_virtual:
        raise Unverified(f"needs {wanted}; a virtual Mac does not verify its host's chip")
    if not any(_has_words(runner.chip, name) for name in names):
        raise Unverified(f"needs {wanted}; this is {runner.chip}")


def mpsgate_os(*names: str, at_least: str | int | None = None) -> None:
    _require_names("mpsgate_os", names)
    system = _runner().os
    new_enough = at_least is None or _version(system) >= _version(str(at_least))
    if not (new_enough and any(_has_words(system, name) for name in names)):
        floor = "" if at_least is None else f" {at_least} or later"
        raise Unverified(f"needs {' or '.join(names)}{floor}; this is {system}")


def mpsgate_hardware() -> None:
    runner = _runner()
    if runner.simulated or runner.is_virtual or runner.device == "cpu":
        what = "simulated" if runner.simulated else "virtual" if runner.is_virtual else "the CPU"
        raise Unverified(f"needs real hardware; this runner is {what}")


def _runner() -> Runner:
    from mpsgate.devices import open_context

    return open_context().runner


def _require_names(marker: str, names: tuple[object, ...]) -> None:
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise TypeError(f"{marker} takes one or more names, not {names!r}")


def _has_words(text: str, words: str) -> bool:
    """So "M1" is in "Apple M1 Max", and "macOS 15" in "macOS 15.7", but "M1" not in "M10"."""
    return bool(re.search(rf"\b{re.escape(words.strip())}\b", text, re.IGNORECASE))


def _version(text: str) -> list[int]:
    found = re.search(r"\d+(\.\d+)*", text)
    if not found:
        raise ValueError(f"there is no version number in {text!r}")
    parts = [int(part) for part in found[0].split(".")]
    return parts + [0] * (3 - len(parts))


_RULES: dict[str, Callable[..., None]] = {
    rule.__name__: rule for rule in (mpsgate_chip, mpsgate_os, mpsgate_hardware)
}
