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
from mpsgate.devices import Device, open_context
from mpsgate.errors import Unverified, UnverifiedWarning
from mpsgate.functions import tensors_in
from mpsgate.models.autocast import autocast_as_on
from mpsgate.models.layers import Layers
from mpsgate.models.replay import Replay
from mpsgate.summary import Summary


def check_model(
    model: Callable[..., Any],
    inputs: torch.Tensor | tuple[Any, ...] | list[Any] | Mapping[str, Any],
    *,
    backward: bool = False,
    device: Device = None,
    save: str | os.PathLike[str] | None = None,
) -> Summary:
    """Run a model on the CPU, and replay each of its aten calls on the device.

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
    replay = Replay(layers, context)
    with layers.followed(), autocast_as_on(context.device):
        # Below autograd, composites such as linear arrive whole, as MPS receives them.
        with _undone(module), torch.no_grad(), torch._C._AutoDispatchBelowAutograd(), replay:
            model(*args, **kwargs)
        if backward:
            with _undone(module):
                _replay_backward(lambda: model(*args, **kwargs), given, replay)

    if save is not None:
        _engine.replace_file(Path(save), "".join(f"{case}\n" for case in replay.shapes))
    if replay.first_wrong:
        raise replay.first_wrong
    if not replay.summary.passed:
        raise Unverified(f"no call of the model was verified: {replay.summary}")
    if replay.summary.skipped:
        warnings.warn(str(replay.summary), UnverifiedWarning, stacklevel=2)
    return replay.summary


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
    """Steer clear of ops that only the CPU has, then put back statistics and random state."""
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


def _replay_backward(forward: Callable[[], Any], given: list[torch.Tensor], replay: Replay) -> None:
    leaves = [tensor for tensor in given if tensor.requires_grad]
    torch._C._set_mkldnn_enabled(False)
    with torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        outputs = [tensor for tensor in tensors_in(forward()) if tensor.requires_grad]
    if not (leaves and outputs):
        raise ValueError("backward=True, but no output depends on a tensor that requires grad")
    # Random, since ones would hide a gradient that is routed to the wrong element.
    incoming = [torch.randn_like(output) for output in outputs]
    replay.phase = "backward"
    with replay:
        torch.autograd.grad(outputs, leaves, incoming, allow_unused=True)
