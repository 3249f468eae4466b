"""Which module of a model an aten call belongs to."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Iterator

import torch
from torch.nn.modules import module as hooks


class Layers:
    def __init__(self, model: object) -> None:
        modules = model.named_modules() if isinstance(model, torch.nn.Module) else ()
        self._modules: dict[str, torch.nn.Module] = dict(modules)
        self._names = {id(module): name for name, module in self._modules.items()}
        self._running = [""]
        # Autograd numbers its nodes as it makes them, which ties each to a stretch of the
        # forward pass: from this number on, that module was running.
        self._stretches: list[tuple[int, str]] = [(0, "")]

    @contextlib.contextmanager
    def followed(self) -> Iterator[None]:
        with (
            hooks.register_module_forward_pre_hook(self._enter),
            hooks.register_module_forward_hook(self._leave, always_call=True),
        ):
            yield

    def current(self) -> str:
        """The innermost module that is running, or whose backward is."""
        node = torch._C._current_autograd_node()
        if node is None or len(self._running) > 1:
            return self._running[-1]
        after = bisect.bisect_right(self._stretches, node._sequence_nr(), key=lambda s: s[0])
        return self._stretches[after - 1][1]

    def describe(self, name: str) -> str:
        type_name = f" ({type(self._modules[name]).__name__})" if name in self._modules else ""
        return f"{name or 'the model itself'}{type_name}"

    def _enter(self, module: torch.nn.Module, *_: object) -> None:
        self._running.append(self._names.get(id(module), self._running[-1]))
        self._mark()

    def _leave(self, *_: object) -> None:
        self._running.pop()
        self._mark()

    def _mark(self) -> None:
        self._stretches.append((torch._C._autograd._get_sequence_nr(), self._running[-1]))
