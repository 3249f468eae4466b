"""The suites that are written in Python: each package in the project's suites/ folder."""

from mpsgate.launcher.sources import ROOT

__path__ = [str(ROOT / "suites")]
