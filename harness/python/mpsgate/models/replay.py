"""Replays each aten call on the device at the moment that the CPU makes it.

So no call's tensors outlive it, and each is judged on the CPU's own inputs: an error
cannot spread from one layer to the next.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from mpsgate import _engine
from mpsgate.checks import mismatch
from mpsgate.errors import Mismatch
from mpsgate.functions import EagerMode, op_name
from mpsgate.models.layers import Layers
from mpsgate.summary import Summary


class Replay(EagerMode):
    def __init__(self, layers: Layers, context: _engine.Context) -> None:
        super().__init__()
        self.summary = Summary.of(context.runner)
        self.shapes: dict[str, None] = {}  # case ids, in order and without repeats
        # Kept, not raised: the model's own code might catch it.
        self.first_wrong: Mismatch | None = None
        self.phase = "forward"
        self._layers = layers
        self._context = context

    def __torch_dispatch__(
        self,
        func: torch._ops.OpOverload,
        types: Sequence[type],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        # These namespaces hold bookkeeping, which computes nothing.
        if func.namespace not in ("prim", "profiler"):
            self._replay(op_name(func), args, kwargs)
        return func(*args, **kwargs)

    def _replay(self, op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        target = _engine.target_of(op)
        call = _engine.describe(target, args, kwargs)
        if call is None:
            self.summary.skipped[f"{op}: an argument is not a plain tensor or number"] += 1
            return
        self.shapes[_engine.without_data(call).id] = None
        if self.first_wrong:
            return
        if _engine.may_hang(call, self._context):
            self.summary.skipped[f"{op}: can hang a GPU"] += 1
            return

        outcome = _engine.check_guarded(call, target, self._context)
        if outcome.failed:
            module = self._layers.current()
            where = f"{op} in {self._layers.describe(module)}, {self.phase} pass"
            self.first_wrong = mismatch(where, call, outcome, target, self._context)
            self.first_wrong.op, self.first_wrong.module = op, module
        elif outcome.verdict == _engine.Verdict.PASS:
            self.summary.passed += 1
        else:
            self.summary.skipped[f"{op}: {outcome.cause}"] += 1
