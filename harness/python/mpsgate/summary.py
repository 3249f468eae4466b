"""What a check that did not fail has shown."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from mpsgate import _engine


@dataclass
class Summary:
    runner: str  # the chip and the torch build
    simulated: bool
    passed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason

    @classmethod
    def of(cls, runner: _engine.Runner) -> Summary:
        return cls(describe_runner(runner), runner.simulated)

    def __str__(self) -> str:
        lines = [f"{self.passed} calls passed on {self.runner}"]
        lines += [f"{count} skipped: {reason}" for reason, count in self.skipped.most_common()]
        if self.simulated:
            lines.append("No hardware was verified.")
        return "\n".join(lines)


def describe_runner(runner: _engine.Runner) -> str:
    virtual = ", virtual" if runner.is_virtual else ""
    real = f", with the real backend of {runner.source} but not Apple's code"
    text = f"{runner.device} ({runner.chip}{virtual}), torch {runner.torch}"
    return text + real if runner.source else text
