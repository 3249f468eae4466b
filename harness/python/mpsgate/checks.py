"""Puts a function through the engine's mutators and oracles."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from mpsgate import _engine
from mpsgate.devices import Device, open_context
from mpsgate.errors import Mismatch, Unverified
from mpsgate.functions import Example, make_example, tensors_in


@dataclass
class Summary:
    """What a check that did not fail has shown."""

    runner: str  # the chip and the torch build
    simulated: bool
    passed: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason

    @classmethod
    def of(cls, runner: _engine.Runner) -> Summary:
        return cls(_describe_runner(runner), runner.simulated)

    def count(self, outcome: _engine.Outcome, prefix: str = "") -> None:
        if outcome.verdict == _engine.Verdict.PASS:
            self.passed += 1
        else:
            self.skipped[prefix + outcome.cause] += 1

    def __str__(self) -> str:
        lines = [f"{self.passed} calls passed on {self.runner}"]
        lines += [f"{count} skipped: {reason}" for reason, count in self.skipped.most_common()]
        if self.simulated:
            lines.append("No hardware was verified.")
        return "\n".join(lines)


def _describe_runner(runner: _engine.Runner) -> str:
    virtual = ", virtual" if runner.is_virtual else ""
    real = f", with the real backend of {runner.source} but not Apple's code"
    text = f"{runner.device} ({runner.chip}{virtual}), torch {runner.torch}"
    return text + real if runner.source else text


def check(
    fn: Callable[..., Any],
    /,
    *example_args: Any,
    kwargs: Mapping[str, Any] | None = None,
    reference: Callable[..., Any] | None = None,
    device: Device = None,
    level: Literal["smoke", "quick", "full"] = "quick",
    seed: int = 0,
) -> Summary:
    """Check `fn` on the example, then with other dtypes, layouts, sizes, values and histories.

    `reference` gets CPU tensors, and is `fn` itself by default. A changed call that it refuses
    is left out. Raises Mismatch with the smallest failing call, and Unverified where the
    example itself could not be checked.
    """
    __tracebackhide__ = True
    levels = {known.name.lower(): known for known in _engine.Level}
    if level not in levels:
        raise ValueError(f"level must be one of {', '.join(levels)}, not {level!r}")
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise ValueError(f"seed must be a whole number from 0, not {seed!r}")
    if not isinstance(kwargs, Mapping | None):
        raise TypeError(f"kwargs must be a dict, not {type(kwargs).__name__}")

    homes = (t.device for t in tensors_in((example_args, kwargs)) if not (t.is_cpu or t.is_meta))
    context = open_context(device or next(homes, None))
    context.seed = seed
    with torch.random.fork_rng(devices=[]):
        example = make_example(fn, reference, example_args, kwargs or {})
        summary = Summary.of(context.runner)
        wants_backward = any(t.requires_grad for t in tensors_in((example_args, kwargs)))
        for call in _example_calls(example, wants_backward):
            _check_all([call], example, context, summary)
            if summary.skipped:
                raise Unverified(f"{example.name} was not checked: {next(iter(summary.skipped))}")
        if level != "smoke":
            calls = _engine.mutate(
                [example.call], example.target, _engine.Plan(levels[level], seed)
            )
            safe = [call for call in calls[1:] if _engine.is_safe(call, context)]
            _check_all(safe, example, context, summary)
    return summary


def assert_matches_cpu(
    fn: Callable[..., Any],
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    reference: Callable[..., Any] | None = None,
    device: Device = None,
) -> Summary:
    """Check this one call, within the error that its conditioning allows: no rtol or atol."""
    __tracebackhide__ = True
    return check(fn, *args, kwargs=kwargs, reference=reference, device=device, level="smoke")


def mismatch(
    what: str,
    call: _engine.Call,
    outcome: _engine.Outcome,
    target: _engine.Target,
    context: _engine.Context,
) -> Mismatch:
    """Shrinks a failing call, and words the finding."""
    smallest, outcome, needs = _engine.shrink(call, outcome, target, context)
    lines = [outcome.detail, f"smallest call: {smallest.id}"]
    lines += [f"it fails {needs}"] if needs else []
    heading = f"{what}: {outcome.cause} on {_describe_runner(context.runner)}"
    error = Mismatch(heading + textwrap.indent("\n".join(["", *lines]), "  "))
    error.cause, error.case = outcome.cause, smallest.id
    return error


def _example_calls(example: Example, wants_backward: bool) -> list[_engine.Call]:
    calls = [_engine.Call(example.call)]
    if wants_backward and (backward := _engine.with_backward(example.call, example.target)):
        calls.append(backward)
    # One draw says nothing of a distribution.
    for call in calls if example.target.traits.random else ():
        call.history = _engine.History.REPEATED
    return calls


def _check_all(
    calls: Sequence[_engine.Call], example: Example, context: _engine.Context, summary: Summary
) -> None:
    __tracebackhide__ = True
    for call in calls:
        outcome = _engine.check_guarded(call, example.target, context)
        if outcome.failed:
            raise mismatch(example.name, call, outcome, example.target, context)
        summary.count(outcome)
