"""The cases of check-extension. Each is the example call under one of the engine's mutators."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from mpsgate import _engine
from mpsgate.extension.subject import SUITE, Subject
from mpsgate.functions import Function, Signature, dtype_name, tensors_in

_HISTORIES = {
    "twice": _engine.History.REPEATED,
    "in-order": _engine.History.CHAINED,
    "dirty-memory": _engine.History.DIRTY_ALLOCATOR,
    "threads": _engine.History.THREADS,
}
_LAYOUTS = {
    "offset": _engine.Arrangement.CONTIGUOUS,
    "stepped": _engine.Arrangement.STEPPED,
    "transposed": _engine.Arrangement.TRANSPOSED,
}
# "large" is past one threadgroup of 1,024, and no multiple of a SIMD group.
_SIZES = {"empty": 0, "one": 1, "large": 2053}


class Trial(NamedTuple):
    name: str
    call: _engine.Call
    # An extension may refuse an input that it does not support, but not a valid one.
    may_refuse: bool = False
    between_ops: bool = False


def register(subject: Subject) -> None:
    def cases(plan: _engine.Plan, group: str) -> list[_engine.Case]:
        signature = Signature(_extension, *subject.arguments)
        runs = {
            trial.name: functools.partial(_run, subject, signature, trial)
            for trial in _trials(signature, tensors_in(subject.arguments)[0])
        }
        runs["reference"] = functools.partial(_note_reference, subject)
        seen: list[_engine.Outcome] = []

        def run(name: str, context: _engine.Context) -> _engine.Outcome:
            outcome = runs[name](context)
            # Refusing an input, or taking an empty one, passes even if the kernel never runs.
            # So a pass counts only where the example runs.
            if outcome.verdict == _engine.Verdict.PASS and name != "example":
                seen[:] = seen or [runs["example"](context)]
                if seen[0].verdict == _engine.Verdict.SKIP:
                    return seen[0]
                if seen[0].cause == "error":
                    return _engine.Outcome.skip("the extension raises on the example too")
            return outcome

        return [
            _engine.Case(
                f"{SUITE}/{name}",
                functools.partial(run, name),
                hazard=_engine.Hazard.THREADS if name == "threads" else _engine.Hazard.NONE,
            )
            for name in runs
        ]

    _engine.register_suite(SUITE, "what kills extensions", lambda: ["trials"], cases)


def _extension() -> None:
    """Stands for the function while cases are only listed."""


def _trials(signature: Signature, first: torch.Tensor) -> Iterator[Trial]:
    target = signature.target(_extension, _extension, _engine.Traits())
    example = signature.describe(target)
    yield Trial("example", example)
    yield Trial("between-torch-ops", example, between_ops=True)
    for name, history in _HISTORIES.items():
        call = _engine.Call(example)
        call.history = history
        yield Trial(name, call)

    for index, calls in enumerate(_engine.in_layouts(example, target, set(_LAYOUTS.values()))):
        for name, arrangement in _LAYOUTS.items():
            if arrangement in calls:
                yield Trial(f"{name}/tensor{index}", calls[arrangement], may_refuse=True)
    for name, size in _SIZES.items() if first.dim() else ():
        yield Trial(f"size/{name}", _engine.with_first_size(example, size), may_refuse=True)
    for dtype in _engine.mps_dtypes():
        if dtype != first.dtype:
            call = _engine.in_dtype(example, target, dtype)
            yield Trial(f"dtype/{dtype_name(dtype)}", call, may_refuse=True)


def _run(
    subject: Subject, signature: Signature, trial: Trial, context: _engine.Context
) -> _engine.Outcome:
    function = _in_place_results_dropped(subject.function)
    refusals: list[Exception] = []

    def on_device(*args: Any, **kwargs: Any) -> Any:
        # sin leaves torch's encoder open, where a copy or a sync would close it.
        neighbour = torch.ones(64, device=context.device).sin() if trial.between_ops else None
        try:
            result = function(*args, **kwargs)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            refusals.append(error)
            raise
        if neighbour is not None:
            neighbour.sin()
        return result

    given = subject.reference_function
    dtype = tensors_in(subject.arguments)[0].dtype
    reference = _in_place_results_dropped(given) if given else _itself(function, dtype, context)
    target = signature.target(on_device, reference, _engine.Traits())
    outcome = _engine.check(trial.call, target, context)
    # The simulator's errors pass through the extension, and are not its own refusals.
    if not refusals or _engine.is_from_the_simulator(str(refusals[0])):
        return outcome
    if trial.may_refuse:
        return _engine.Outcome.passed()
    return _engine.Outcome.fail("error", str(refusals[0]))


def _note_reference(subject: Subject, _: _engine.Context) -> _engine.Outcome:
    if subject.reference_function:
        return _engine.Outcome.passed()
    return _engine.Outcome.skip("no --reference, so values were compared only with its own")


def _in_place_results_dropped(function: Function) -> Function:
    """The engine compares written arguments anyway, whether or not they are also returned."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return None if any(result is given for given in tensors_in((args, kwargs))) else result

    return call


def _itself(function: Function, dtype: torch.dtype, context: _engine.Context) -> Function:
    """Without a reference: the extension itself, on contiguous tensors of the example's dtype."""

    def call(*args: Any, **kwargs: Any) -> Any:
        originals = tensors_in((args, kwargs))
        asked = originals[0].dtype
        if asked in (torch.float64, torch.complex128):
            raise NotImplementedError("the device has no float64")

        def cast(tensor: torch.Tensor, old: torch.dtype, new: torch.dtype) -> torch.Tensor:
            return tensor.to(new) if tensor.dtype == old else tensor

        def upload(tensor: torch.Tensor) -> torch.Tensor:
            return cast(tensor, asked, dtype).contiguous().to(context.device, copy=True)

        context.blame_device()
        copies = pytree.tree_map_only(torch.Tensor, upload, (args, kwargs))
        _engine.synchronize(context.device)
        result = function(*copies[0], **copies[1])
        for original, copy in zip(originals, tensors_in(copies), strict=True):
            if not torch.equal(copy.cpu(), cast(original, asked, dtype)):
                original.copy_(copy.cpu())
        return pytree.tree_map_only(torch.Tensor, lambda t: cast(t.cpu(), dtype, asked), result)

    return call
