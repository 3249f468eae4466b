"""Gives a model that runs on the CPU the casts that autocast would make on the device."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

from mpsgate.functions import aten_op, first_op, tensors_in

# The device's autocast ignores CPU tensors. So every call is sent through the IPU's autocast
# key, which is unused and has the same place in the dispatch order.
_KEY, _KEYS_DEVICE = "AutocastIPU", "ipu"


def _as_on_device(device: torch.device, op: Any, *args: Any, **kwargs: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_key())):
        if torch.is_autocast_enabled(device.type):
            op, args, kwargs = _cast(device, op, args, kwargs)
        return op(*args, **kwargs)


def _cast(device: torch.device, op: Any, args: Any, kwargs: Any) -> tuple[Any, Any, Any]:
    """The device's own autocast is asked, with empty stand-ins for the tensors."""
    given = tensors_in((args, kwargs))
    with torch.utils._python_dispatch._disable_current_modes():
        empty_args, empty_kwargs = pytree.tree_map_only(
            torch.Tensor,
            lambda t: torch.empty(
                0, dtype=t.dtype, device=t.device if t.dtype == torch.float64 else device
            ),
            (args, kwargs),
        )
        casts = (torch.ops.aten.to, torch.ops.aten._to_copy)
        op, args, kwargs = first_op(op, empty_args, empty_kwargs, casts) or (op, args, kwargs)
    remaining = iter(given)
    args, kwargs = pytree.tree_map_only(
        torch.Tensor, lambda cast: _with_dtype(next(remaining), cast.dtype), (args, kwargs)
    )
    return op, args, kwargs


def _with_dtype(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def _key() -> torch._C.DispatchKey:
    key = torch._C._parse_dispatch_key(_KEY)
    assert key is not None
    return key


@contextlib.contextmanager
def autocast_as_on(device: torch.device) -> Iterator[None]:
    own_key = "Autocast" + {"mps": "MPS", "cuda": "CUDA", "cpu": "CPU"}.get(
        device.type, "PrivateUse1"
    )
    names = torch._C._dispatch_get_registrations_for_dispatch_key(own_key)
    with (
        torch.library._scoped_library("_", "IMPL") as others,
        torch.library._scoped_library("aten", "IMPL") as aten,
    ):
        others.fallback(torch.library.fallthrough_kernel, _KEY)
        for name in names if device.type != "cpu" else ():
            if name.startswith("aten::"):
                op = aten_op(name)
                aten.impl(op, functools.partial(_as_on_device, device, op), _KEY)
        torch.set_autocast_enabled(_KEYS_DEVICE, True)
        try:
            with torch._C._IncludeDispatchKeyGuard(_key()):
                yield
        finally:
            torch.set_autocast_enabled(_KEYS_DEVICE, False)
