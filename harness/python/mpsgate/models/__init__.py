"""Finds the first op of a model that the device gets wrong."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from mpsgate import _engine
from mpsgate.checks import Summary, mismatch
from mpsgate.devices import Device, open_context
from mpsgate.errors import Mismatch, Unverified, UnverifiedWarning
from mpsgate.functions import EagerMode, op_name, tensors_in, whole_composites
from mpsgate.models.autocast import autocast_as_on
from mpsgate.models.layers import Layers


def check_model(
    model: Callable[..., Any],
    inputs: torch.Tensor | tuple[Any, ...] | list[Any] | Mapping[str, Any],
    *,
    backward: bool = False,
    device: Device = None,
    save: str | os.PathLike[str] | None = None,
) -> Summary:
    """Run a model on the CPU, and check each of its aten calls on the device.

    `inputs` is one tensor, the positional arguments, or the keyword arguments. `save` names a
    .calls file for the calls' shapes, without weights or data, which `mpsgate run --suite`
    takes. Raises Mismatch for the first wrong op. The model is left as it was found.
    """
    __tracebackhide__ = True
    if not callable(model):
        raise TypeError(f"model must be a module or a function, not {type(model).__name__}")
    args, kwargs = _split(inputs)
    module = model if isinstance(model, torch.nn.Module) else torch.nn.Module()
    given = [*module.parameters(), *tensors_in((args, kwargs))]
    for tensor in (*given, *module.buffers()):
        if not tensor.is_cpu:
            raise ValueError(f"the model and its inputs must be on the CPU, not {tensor.device}")
    if save is not None and Path(save).suffix.lower() != ".calls":
        raise ValueError(f"save must name a .calls file, not {os.fspath(save)!r}")

    layers = Layers(model)
    context = open_context(device)
    checker = _OpChecker(layers, context)
    with layers.followed(), autocast_as_on(context.device):
        with _undone(module), whole_composites(), checker:
            model(*args, **kwargs)
        if backward:
            with _undone(module):
                _backward(lambda: model(*args, **kwargs), given, checker)

    if save is not None:
        _engine.replace_file(Path(save), "".join(f"{case}\n" for case in checker.shapes))
    if checker.first_wrong:
        raise checker.first_wrong
    if not checker.summary.passed:
        raise Unverified(f"no call of the model was verified: {checker.summary}")
    if checker.summary.skipped:
        warnings.warn(str(checker.summary), UnverifiedWarning, stacklevel=2)
    return checker.summary


class _OpChecker(EagerMode):
    """Checks each aten call on the device at the moment that the CPU makes it.

    So no call's tensors outlive it, and each is judged on the CPU's own inputs: an error
    cannot spread from one layer to the next.
    """

    def __init__(self, layers: Layers, context: _engine.Context) -> None:
        super().__init__()
        self.summary = Summary.of(context.runner)
        self.shapes: dict[str, None] = {}  # case ids, in order and without repeats
        # Kept, not raised: the model's own code might catch it.
        self.first_wrong: Mismatch | None = None
        self.phase = "forward"
        self._layers = layers
        self._context = context

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        # These namespaces hold bookkeeping, which computes nothing.
        if func.namespace not in ("prim", "profiler"):
            self._check(op_name(func), args, kwargs)
        return func(*args, **kwargs)

    def _check(self, op: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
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
        else:
            self.summary.count(outcome, prefix=f"{op}: ")


def _split(inputs: object) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, torch.Tensor):
        return (inputs,), {}
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    if isinstance(inputs, tuple | list):
        return tuple(inputs), {}
    raise TypeError(f"inputs must be a tensor, a tuple or a dict, not {type(inputs).__name__}")


@contextlib.contextmanager
def _undone(module: torch.nn.Module) -> Iterator[None]:
    """Turns off attention's CPU-only fast path. Restores the buffers and random state after."""
    buffers = [(buffer, buffer.clone()) for buffer in module.buffers()]
    fast_path, mkldnn = torch.backends.mha.get_fastpath_enabled(), torch._C._get_mkldnn_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        torch._C._set_mkldnn_enabled(mkldnn)
        for buffer, before in buffers:
            buffer.data.copy_(before)


def _backward(forward: Callable[[], Any], given: list[torch.Tensor], checker: _OpChecker) -> None:
    leaves = [tensor for tensor in given if tensor.requires_grad]
    torch._C._set_mkldnn_enabled(False)
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        outputs = [tensor for tensor in tensors_in(forward()) if tensor.requires_grad]
    if not (leaves and outputs):
        raise ValueError("backward=True, but no output depends on a tensor that requires grad")
    # Random, since ones would hide a gradient that is routed to the wrong element.
    incoming = [torch.randn_like(output) for output in outputs]
    checker.phase = "backward"
    with checker:
        torch.autograd.grad(outputs, leaves, incoming, allow_unused=True)
