"""Check that a PyTorch device computes what the CPU computes; see docs/python.md."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from mpsgate.errors import DeviceUnavailable, Mismatch, Unverified, UnverifiedWarning

if TYPE_CHECKING:
    from mpsgate.checks import Summary, assert_matches_cpu, check
    from mpsgate.devices import device, inject
    from mpsgate.models import check_model

__all__ = [
    "DeviceUnavailable",
    "Mismatch",
    "Summary",
    "Unverified",
    "UnverifiedWarning",
    "assert_matches_cpu",
    "check",
    "check_model",
    "device",
    "inject",
]

# Imported on first use: the launcher and the pytest plugin must not pay for torch.
_HOMES = {
    "Summary": "checks",
    "assert_matches_cpu": "checks",
    "check": "checks",
    "check_model": "models",
    "device": "devices",
    "inject": "devices",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
