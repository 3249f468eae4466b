"""Puts a compiled function to the engine's oracles, and says whose fault a failure is."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from mpsgate import _engine, simulator
from mpsgate._engine import Call, Context, Outcome, Target, Traits
from mpsgate.functions import aten_op

# Puts a known defect back into generated source.
Rewrite = Callable[[str], str]

_LONGEST_DETAIL = 400


class Compiled:
    """A function under torch.compile, with the Metal source that was made for it."""

    def __init__(
        self, function: Callable[..., Any], rewrite: Rewrite | None = None, dynamic: bool = False
    ) -> None:
        self.function = function
        self.sources: list[str] = []
        self.failure: Outcome | None = None
        self.rewrite = rewrite
        self._dynamic = dynamic
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.failure:
            raise RuntimeError(self.failure.detail)
        try:
            with self._generating():
                return self._callable()(*args, **kwargs)
        except torch._dynamo.exc.TorchDynamoException as error:
            self.failure = _judge_compile_error(error)
            raise

    def check(self, call: Call, schema: str, traits: Traits, context: Context) -> Outcome:
        if context.runner.simulated:
            simulator.enable_shaders()
        context = Context(context)
        context.send_invalid_calls = False
        _engine.take_device_notes(context.device)
        outcome = _engine.check(call, Target(schema, self, self.function, traits), context)
        raised = outcome.failed and outcome.cause == "error"
        if raised and self._needs_fill() and context.runner.os.startswith("macOS 13"):
            return Outcome.skip("macOS 13 cannot compile simd_shuffle_and_fill_down")
        if self.failure:
            return self.failure
        if self._compiled and not self.sources and outcome.verdict == _engine.Verdict.PASS:
            return Outcome.skip("Inductor generates no Metal for this call")
        if outcome.failed:
            outcome.detail = "; ".join([outcome.detail, *_engine.take_device_notes(context.device)])
        return outcome

    def _needs_fill(self) -> bool:
        """Whether it has a 64-bit reduction, which uses simd_shuffle_and_fill_down."""
        return any(
            "simd_shuffle_and_fill_down" in source and "threadgroup long " in source
            for source in self.sources
        )

    def _callable(self) -> Callable[..., Any]:
        if self._compiled is None:
            from torch._inductor.codegen.mps import MetalKernel

            torch._dynamo.reset()
            # This set is shared by all kernels, so one case could change the next.
            for header in list(getattr(MetalKernel, "headers", ()))[1:]:
                MetalKernel.headers.discard(header)
            self._compiled = torch.compile(self.function, fullgraph=True, dynamic=self._dynamic)
        return self._compiled

    @contextlib.contextmanager
    def _generating(self) -> Iterator[None]:
        from torch._inductor import config

        compile_shader = torch._C._mps_compileShader  # type: ignore[attr-defined]

        def record(source: str) -> Any:
            self.sources.append(self.rewrite(source) if self.rewrite else source)
            return compile_shader(self.sources[-1])

        with (
            config.patch(compile_threads=1, force_disable_caches=True),
            mock.patch.object(torch._C, "_mps_compileShader", record),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            yield


def _judge_compile_error(error: Exception) -> Outcome:
    cause = getattr(error, "inner_exception", None)
    text = f"{type(cause or error).__name__}: {cause or error}"
    if (start := text.find("the simulator does not model")) >= 0:
        return Outcome.skip("the simulator does not model this Metal", _first_line(text[start:]))
    if cause is None:
        return Outcome.skip("torch.compile cannot trace this call", _first_line(text))
    if (start := text.rfind("program_source:", 0, text.find(" error: "))) >= 0:
        return Outcome.fail("invalid shader", _first_line(text[start:]).partition(" error: ")[2])
    if text == "KeyError: torch.float64":
        return Outcome.skip("the device lacks this dtype", "the call computes in float64")
    if "NotImplementedError" in text:
        return Outcome.skip("Inductor's Metal generator lacks this op", _first_line(text))
    return Outcome.fail("generator error", _first_line(text))


def _first_line(text: str) -> str:
    return text.partition("\n")[0][:_LONGEST_DETAIL]


@functools.lru_cache(maxsize=1)
def _compiled_op(name: str, shape: str) -> Compiled:
    """Calls that differ only in their values follow each other, and share a compilation."""
    op = aten_op(name)
    return Compiled(lambda *args, **kwargs: op(*args, **kwargs))


def check_op(call: Call, context: Context) -> Outcome:
    eager = _engine.target_of(call.op)
    compiled = _compiled_op(call.op, _engine.compiled_shape(call))
    return compiled.check(call, eager.schema, eager.traits, context)
