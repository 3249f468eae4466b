"""Adds hypothesis's state machine of views, clones and writes to the aliasing suite."""

import functools
import tempfile
from typing import Any, cast

import torch

from mpsgate import Mismatch, _engine

_DTYPES = ("float32", "float16", "bfloat16", "int64")
_PROGRAMS = {_engine.Level.SMOKE: 20, _engine.Level.QUICK: 100, _engine.Level.FULL: 1000}


def _run(plan: _engine.Plan, dtype: torch.dtype, context: _engine.Context) -> _engine.Outcome:
    import hypothesis
    from hypothesis.configuration import set_hypothesis_home_dir
    from hypothesis.stateful import run_state_machine_as_test

    from mpsgate.devices import give_a_module
    from mpsgate.stateful import AliasingMachine

    give_a_module(context.device)

    @hypothesis.seed(plan.seed)
    def start() -> AliasingMachine:
        return AliasingMachine(context.device, dtype)

    settings = hypothesis.settings(
        max_examples=_PROGRAMS[plan.level],
        stateful_step_count=20,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    # hypothesis would otherwise leave its caches in the user's folder.
    with tempfile.TemporaryDirectory() as home:
        set_hypothesis_home_dir(home)
        try:
            # hypothesis documents any factory here, and its types say a class.
            run_state_machine_as_test(cast(Any, start), settings=settings)
        except Mismatch as finding:
            return _engine.Outcome.fail(finding.cause, str(finding))
    return _engine.Outcome.passed()


def _cases(plan: _engine.Plan, group: str) -> list[_engine.Case]:
    return [
        _engine.Case(
            f"aliasing/{group}/{name}",
            functools.partial(_run, plan, getattr(torch, name)),
            dtype=name,
        )
        for name in _DTYPES
    ]


_engine.register_suite("aliasing", "", lambda: ["state-machine"], _cases)
