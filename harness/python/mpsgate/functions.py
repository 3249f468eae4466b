"""Presents a Python function and its example arguments to the engine as an op and a call."""

from __future__ import annotations

import contextlib
import inspect
import keyword
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch._library.custom_ops import CustomOpDef
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from mpsgate import _engine

Function = Callable[..., Any]

_SCHEMA_TYPES = {bool: "bool", int: "int", float: "float"}
_OPS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket, CustomOpDef)


class Example(NamedTuple):
    name: str
    target: _engine.Target
    call: _engine.Call


def make_example(
    function: Function, reference: Function | None, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Example:
    """Runs the reference once, so what it raises for these arguments reaches the caller."""
    for role, given in (("fn", function), ("reference", reference or function)):
        if not callable(given):
            raise TypeError(f"{role} must be callable, not {type(given).__name__}")
    if not tensors_in((args, kwargs)):
        raise TypeError("the arguments hold no tensor, so nothing would run on the device")
    if isinstance(function, torch.nn.Module) and function.state_dict():
        return _example_of_module(function, reference, args, kwargs)

    cpu_args, cpu_kwargs = cpu_copies((args, kwargs))
    random_state = torch.get_rng_state()
    with whole_composites(), _Trace() as trace:
        results = _as_tensors((reference or function)(*cpu_args, **cpu_kwargs))
    if not results and not any(op._schema.is_mutable for op in trace.ops):
        raise TypeError(f"{_name_of(function)} neither returns nor writes a tensor or a number")

    if reference is None and len(trace.ops) == 1 and _is_from_torch(function):
        # As an op it also gets its in-place and out= forms, and its rules for ties.
        op, op_args, op_kwargs = first_op(function, args, kwargs)
        target = _engine.target_of(op_name(op))
        return Example(op_name(op), target, _describe(target, op_args, op_kwargs))
    traits = _engine.Traits()
    traits.random = not torch.equal(random_state, torch.get_rng_state())
    signature = Signature(function, args, kwargs)
    target = signature.target(function, reference or function, traits)
    return Example(signature.name, target, signature.describe(target))


class Signature:
    """A schema for the tensors and numbers among some arguments. The rest stay as given."""

    def __init__(self, function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.name = _name_of(function)
        names = _parameter_names(function)
        paths, self._structure = pytree.tree_flatten_with_path((tuple(args), dict(kwargs)))
        self._leaves = [leaf for _, leaf in paths]
        self._places: list[int] = []
        parameters: dict[str, str] = {}
        for place, (path, leaf) in enumerate(paths):
            # A number inside a container, such as one size of a shape, is left alone.
            number = _SCHEMA_TYPES.get(type(leaf)) if len(path) == 2 else None
            if schema_type := "Tensor" if isinstance(leaf, torch.Tensor) else number:
                name = _label(path, names)
                parameters[f"{name}_{place}" if name in parameters else name] = schema_type
                self._places.append(place)
        declared = ", ".join(f"{type_} {name}" for name, type_ in parameters.items())
        self._schema = f"{self.name}({declared}) -> Tensor[]"

    def target(
        self, on_device: Function, reference: Function, traits: _engine.Traits
    ) -> _engine.Target:
        return _engine.Target(self._schema, self._flat(on_device), self._flat(reference), traits)

    def describe(self, target: _engine.Target) -> _engine.Call:
        return _describe(target, tuple(self._leaves[place] for place in self._places), {})

    def _flat(self, function: Function) -> Function:
        def call(*values: Any) -> list[torch.Tensor]:
            leaves = list(self._leaves)
            for place, value in zip(self._places, values, strict=True):
                leaves[place] = value
            args, kwargs = pytree.tree_unflatten(leaves, self._structure)
            return _as_tensors(function(*args, **kwargs))

        return call


def tensors_in(tree: object) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def cpu_copies(tree: Any) -> Any:
    return pytree.tree_map_only(torch.Tensor, lambda t: t.detach().to("cpu", copy=True), tree)


def op_name(op: torch._ops.OpOverload) -> str:
    """As a case id spells it."""
    name: str = op.name()
    return name.removeprefix("aten::")


def aten_op(name: str) -> Any:
    """The inverse of op_name."""
    packet, _, overload = name.removeprefix("aten::").partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def dtype_name(dtype: torch.dtype | None) -> str:
    return str(dtype or "").removeprefix("torch.")


@contextlib.contextmanager
def whole_composites() -> Iterator[None]:
    """Runs below autograd, where a composite such as linear is one call, as MPS receives it."""
    with torch.no_grad(), torch._C._AutoDispatchBelowAutograd():
        yield


class EagerMode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # True makes torch import dynamo, which takes seconds, and nothing is compiled here.
        return False


class _Trace(EagerMode):
    def __init__(self) -> None:
        super().__init__()
        self.ops: list[torch._ops.OpOverload] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.ops.append(func)
        return func(*args, **(kwargs or {}))


class _Intercept(EagerMode):
    class Caught(Exception):
        pass

    def __init__(self, ignoring: Sequence[Any]) -> None:
        super().__init__()
        self._ignoring = ignoring

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket in self._ignoring:
            return func(*args, **(kwargs or {}))
        raise self.Caught(func, args, kwargs or {})


def first_op(function: Function, args: Any, kwargs: Any, ignoring: Sequence[Any] = ()) -> Any:
    """Stops the function at its first op. Gives that op, its args and its kwargs, or None."""
    try:
        with whole_composites(), _Intercept(ignoring):
            function(*args, **kwargs)
    except _Intercept.Caught as caught:
        return caught.args
    return None


def _example_of_module(
    module: torch.nn.Module,
    reference: Function | None,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Example:
    """Weights become arguments, so that they follow the inputs to each device and dtype."""
    swapping = threading.Lock()

    def call(*inputs: Any, state: dict[str, torch.Tensor], **options: Any) -> Any:
        with swapping:
            return torch.func.functional_call(module, state, inputs, options)

    if reference is not None:
        raise TypeError("a module with weights is its own reference; pass a function instead")
    call.__name__ = type(module).__name__
    state = dict(module.named_parameters()) | dict(module.named_buffers())
    return make_example(call, None, args, {**kwargs, "state": state})


def _describe(
    target: _engine.Target, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> _engine.Call:
    call = _engine.describe(target, args, kwargs)
    if call is None:
        raise TypeError("only dense tensors can be checked, not sparse, nested or meta ones")
    return call


def _as_tensors(result: object) -> list[torch.Tensor]:
    tensors = []
    for leaf in pytree.tree_leaves(result):
        if isinstance(leaf, torch.Tensor):
            tensors.append(leaf)
        elif isinstance(leaf, int | float | complex):
            exact = {float: torch.float64, complex: torch.complex128}.get(type(leaf))
            tensors.append(torch.tensor(leaf, dtype=exact))
        elif leaf is not None:
            raise TypeError(f"a result must be a tensor or a number, not {type(leaf).__name__}")
    return tensors


def _is_from_torch(function: Function) -> bool:
    return isinstance(function, _OPS) or torch.overrides.resolve_name(function) is not None


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")


def _name_of(function: Function) -> str:
    name = _identifier(getattr(function, "__name__", type(function).__name__))
    return name if name.isidentifier() and name != "lambda" else "fn"


def _parameter_names(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _label(path: Sequence[Any], names: Sequence[str]) -> str:
    """Such as "x", "arg1" or "state_weight"."""
    _, argument, *inner = path
    position = getattr(argument, "idx", None)
    if position is not None:
        argument = names[position] if position < len(names) else f"arg{position}"
    label = _identifier("_".join(map(str, [argument, *inner]))).replace("__", "_")
    return label if label.isidentifier() and not keyword.iskeyword(label) else f"arg_{label}"
