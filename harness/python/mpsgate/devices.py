"""Opens the device under test in this process."""

from __future__ import annotations

import contextlib
import os
import types
from collections.abc import Iterable, Iterator

import torch

from mpsgate import _engine, simulator
from mpsgate.defaults import Defaults

Device = str | torch.device | None

_opened: dict[str, _engine.Context] = {}


def device(name: Device = None, *, load: Iterable[str | os.PathLike[str]] = ()) -> torch.device:
    """Start and probe a device, named as for `mpsgate run --device`.

    `load` opens shared libraries first. Raises DeviceUnavailable where the device is
    absent or does not work, and ValueError for an unknown name.
    """
    if isinstance(load, str | os.PathLike):
        load = [load]
    _engine.load_libraries([os.fspath(path) for path in load])
    return open_context(name).device


def open_context(name: Device = None) -> _engine.Context:
    """Opens the device once, and gives the caller a context of its own."""
    name = _resolve(name)
    Defaults.runner = _engine.describe_host(name)
    if name not in _opened:
        context = _engine.set_up(name, Defaults.libraries)
        if context.runner.simulated:
            # The simulator is one chip at a time.
            for other in [key for key in _opened if _opened[key].runner.simulated]:
                del _opened[other]
            if not context.runner.source:
                simulator.enable_shaders()
                # A device's autograd thread can abort Python's exit, by taking the GIL too late.
                torch.autograd.set_multithreading_enabled(False)
        give_a_module(context.device)
        _opened[name] = context
    Defaults.runner = _opened[name].runner
    return _engine.Context(_opened[name])


@contextlib.contextmanager
def inject(*faults: str, device: Device = None) -> Iterator[None]:
    """Switch on defects from `mpsgate list faults`, to see that a check can turn red."""
    opened = open_context(device).device
    _engine.switch_faults(faults, opened)
    try:
        yield
    finally:
        _engine.switch_faults([], opened)


def default_name() -> str:
    return Defaults.device or os.environ.get("MPSGATE_DEVICE") or _engine.DEFAULT_DEVICE


def give_a_module(device: torch.device) -> None:
    """torch's Python wants one for each backend, and a library that was only loaded has none."""
    if not hasattr(torch, device.type):
        torch._register_device_module(device.type, types.ModuleType(f"torch.{device.type}"))


def _resolve(name: Device) -> str:
    if name is None:
        return default_name()
    if isinstance(name, str):
        return name
    if not isinstance(name, torch.device):
        raise TypeError(f"device must be a name or a torch.device, not {type(name).__name__}")
    # The string "mps" always means Apple's hardware; the torch.device that was handed out
    # for the simulator means the simulator.
    handed_out = (key for key, context in _opened.items() if context.device == name)
    return next(handed_out, str(name))
