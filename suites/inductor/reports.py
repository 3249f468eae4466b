"""A case for each reported bug of the Metal code generator."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch
from torch.nn import functional

from mpsgate._engine import Call, Context, Outcome, Traits, Verdict

from .compiling import Compiled, Rewrite


@dataclass(frozen=True)
class Report:
    function: Callable[..., torch.Tensor]
    operands: tuple[str, ...]  # as in a case id
    judged_as: str  # the op whose error budget applies
    twin: Rewrite | None = None
    dynamic: bool = False
    # Looks at the generated source, once the values have passed.
    inspect: Callable[[Report, Compiled, Context], Outcome] | None = None

    def run(self, rewrite: Rewrite | None, context: Context) -> Outcome:
        compiled = Compiled(self.function, rewrite, self.dynamic)
        outcome = self.check(compiled, context)
        if self.inspect and outcome.verdict == Verdict.PASS:
            return self.inspect(self, compiled, context)
        return outcome

    def check(self, compiled: Compiled, context: Context) -> Outcome:
        names = [f"x{position}" for position in range(len(self.operands))]
        arguments = ",".join(map("{}={}".format, names, self.operands))
        schema = f"inductor::report({', '.join(f'Tensor {name}' for name in names)}) -> Tensor"
        traits = Traits()
        traits.name = self.judged_as
        return compiled.check(Call(f"inductor::report({arguments})"), schema, traits, context)


def _replacing(pattern: str, replacement: str) -> Rewrite:
    return lambda source: re.sub(pattern, replacement, source, flags=re.DOTALL)


_serial_numbers = itertools.count()

# Each puts a report's defect, or one with its symptom, into the generated source.
_STALE_LOOP_INDEX = _replacing(r"(threadgroup_\w+\(tmp_acc.*?)\bint r0_\d+ = [^;]*;", r"\1")
_VALUE_CAST = _replacing(r"as_type(<\w+>\(static_cast<\w+>\(tmp)", r"static_cast\1")
_POINTER_CAST = _replacing(
    r"as_type<(\w+)>\(static_cast<\w+>\((tmp\d+)\)\)", r"*reinterpret_cast<thread \1*>(&\2)"
)
_NARROW_LOADS = _replacing(r"static_cast<float>(\(in_ptr)", r"\1")
_PLAIN_SHUFFLE = _replacing(r"_and_fill_down(\(as_type<int2>\(val\)), int2\(0\)", r"_down\1")
_NO_SIZE_ATTRIBUTE = _replacing(r"\[\[max_total_threads_per_threadgroup\(\d+\)\]\]", "")
_FAST_TANH = _replacing(r"precise::tanh", "fast::tanh")
_TRUNCATING_DIVISION = _replacing(r"return \(x < 0\) == \(y < 0\) \? quot :[^;]*;", "return quot;")
_FIRST_LOOP_ONLY = _replacing(r"(r0_\w*cnt < )[^;]*;", r"\g<1>1;")
_NO_BARRIER = _replacing(r"(threadgroup_welford_reduce\([^{;]*\{)\s*[^;]*barrier[^;]*;", r"\1")


def _uncast_min_max(source: str) -> str:
    headers, keyword, kernel = source.rpartition("kernel void")
    count = 1
    while count:  # the casts nest
        kernel, count = re.subn(r"static_cast<decltype\([^<>]*\)>", "", kernel)
    return headers + keyword + kernel


def _numbered(source: str) -> str:
    return f"{source}// {next(_serial_numbers)}\n"


def _same_source_again(report: Report, first: Compiled, context: Context) -> Outcome:
    second = Compiled(report.function, first.rewrite)
    report.check(second, context)
    if first.sources != second.sources:
        return Outcome.fail("source", "two compilations of one function gave different Metal")
    return Outcome.passed()


def _other_quotes(code: str) -> str:
    return code.replace("'''", '"""')


def _kernels_can_be_extracted(report: Report, first: Compiled, context: Context) -> Outcome:
    from torch._inductor import utils

    run_and_get_code = utils.run_and_get_code

    def rewritten(*args: Any, **kwargs: Any) -> tuple[Any, list[str]]:
        result, codes = run_and_get_code(*args, **kwargs)
        return result, list(map(first.rewrite or str, codes))

    with mock.patch.object(utils, "run_and_get_code", rewritten):
        ones = torch.ones(8, device=context.device)
        _, kernels = utils.run_and_get_kernels(Compiled(report.function), ones)
    if not any("kernel void" in kernel for kernel in kernels):
        return Outcome.fail("source", "run_and_get_kernels finds no Metal kernel")
    return Outcome.passed()


def _declares_its_size(_report: Report, compiled: Compiled, _context: Context) -> Outcome:
    # Without it, the compiler may use so many registers that the threadgroup cannot launch.
    if not any("[[max_total_threads_per_threadgroup(" in source for source in compiled.sources):
        return Outcome.fail("source", "the reduction declares no threadgroup size")
    return Outcome.passed()


def _batch_norm(x: torch.Tensor) -> torch.Tensor:
    return functional.batch_norm(x, None, None, training=True)


# The numbers are those of pytorch/pytorch.
REPORTS = {
    # 153970
    "deterministic-source": Report(
        lambda x: x.sin() + x.sum(), ("f32[100]",), "sum", _numbered, inspect=_same_source_again
    ),
    "extract-kernels": Report(
        lambda x: x * 2, ("f32[8]",), "mul", _other_quotes, inspect=_kernels_can_be_extracted
    ),
    # 153362 and 152155
    "divide-by-sum": Report(lambda x: x / x.sum(), ("f16[2048]:0..1",), "sum", _STALE_LOOP_INDEX),
    # 184502
    "batch-norm": Report(_batch_norm, ("f32[4,8,32,32]",), "batch_norm", _STALE_LOOP_INDEX),
    # 152430
    "dynamic-min-max": Report(
        lambda x: functional.pad(x, (2, 3), "replicate") + 1,
        ("f32[3,5,7]",),
        "add",
        _uncast_min_max,
        dynamic=True,
    ),
    # 151272
    "bitcast-to-half": Report(
        lambda x: (x + 1).view(torch.float16), ("i16[64]:1024..30000",), "view", _VALUE_CAST
    ),
    "bitcast-to-short": Report(
        lambda x: (x + 1).view(torch.int16), ("f16[64]:halves",), "view", _POINTER_CAST
    ),
    # 151246: a half cannot hold the partial sums, but can hold the results.
    "unrolled-half-sum": Report(
        lambda x: x.sum(1), ("f16[4,3]{60000,60000,-60000}",), "sum", _NARROW_LOADS
    ),
    # 150566
    "simd-sum-float32": Report(lambda x: x.sum(1), ("f32[3,4097]",), "sum", _FIRST_LOOP_ONLY),
    "simd-sum-int64": Report(lambda x: x.sum(1), ("i64[3,22]:wide",), "sum", _PLAIN_SHUFFLE),
    # 191104
    "simd-max-int64": Report(lambda x: x.amax(), ("i64[100]:-100..-1",), "amax"),
    # 150247
    "large-broadcast-reduction": Report(
        lambda x, y: (x.unsqueeze(1) * y).sum((1, 2)),
        ("f32[4,67]", "f32[65,67]"),
        "sum",
        _NO_SIZE_ATTRIBUTE,
        inspect=_declares_its_size,
    ),
    # 170360
    "broadcast-difference-sum": Report(
        lambda x, y: (x.unsqueeze(1) - y).sum(),
        ("f32[32]:1..9", "f32[64]:-9..0"),
        "sum",
        _FIRST_LOOP_ONLY,
    ),
    # 153997
    "flipped-cat": Report(
        lambda x, y: torch.cat([x, y], 1).flatten()[:3].flip(0),
        ("f32[2,1]", "f32[2,1]"),
        "flip",
        _TRUNCATING_DIVISION,
    ),
    # 191038
    "expm1-of-negative-zero": Report(lambda x: 1 / x.expm1(), ("f32[2]{-0.0,0.0}",), "expm1"),
    # 172406
    "large-tanh": Report(lambda x: x.tanh(), ("f32[64]:-100..100",), "tanh", _FAST_TANH),
    # 191976
    "layer-norm": Report(
        lambda x: functional.layer_norm(x, (512,)), ("f32[4,512]",), "layer_norm", _NO_BARRIER
    ),
}
