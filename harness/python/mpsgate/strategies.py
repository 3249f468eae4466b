"""hypothesis strategies for tensors of any dtype, layout and offset.

A failing example shrinks towards a small, contiguous float32 tensor of zeros.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from hypothesis import note
from hypothesis import strategies as st

from mpsgate import _engine
from mpsgate.devices import Device, open_context

# A larger tensor repeats its values, which keeps examples quick to draw and to shrink.
_MOST_VALUES = 32
_MOST_OFFSET = 17


def dtypes() -> st.SearchStrategy[torch.dtype]:
    """The dtypes that MPS computes in."""
    return st.sampled_from(_engine.mps_dtypes())


def shapes(
    *, min_dims: int = 0, max_dims: int = 4, min_side: int = 0, max_side: int = 6
) -> st.SearchStrategy[tuple[int, ...]]:
    if min_side < 0:
        raise ValueError(f"min_side must not be negative, but is {min_side}")
    # One empty dim empties the whole tensor, so it is kept rare.
    sides = st.integers(min_side, max_side)
    if min_side == 0 and max_side > 0:
        sides = st.integers(0, 4 * max_side).map(lambda draw: (draw + 3) // 4)
    return st.lists(sides, min_size=min_dims, max_size=max_dims).map(tuple)


def elements(dtype: torch.dtype, *, special: bool = True) -> st.SearchStrategy[Any]:
    """Python numbers that `dtype` holds. `special` adds NaN, infinities and subnormals."""
    if dtype == torch.bool:
        return st.booleans()
    if dtype.is_complex:
        part = elements(dtype.to_real(), special=special)
        return st.builds(complex, part, part)
    if not dtype.is_floating_point:
        return st.integers(torch.iinfo(dtype).min, torch.iinfo(dtype).max)

    limits = torch.finfo(dtype)
    width: Any = {torch.float16: 16, torch.float64: 64}.get(dtype, 32)
    finite = st.floats(limits.min, limits.max, width=width, allow_subnormal=special)
    # Left to itself, st.floats draws few numbers of everyday size.
    choices = [st.floats(-8, 8, width=16, allow_subnormal=False), finite]
    if special:
        edges = [-0.0, limits.max, limits.min, limits.tiny, math.inf, -math.inf, math.nan]
        choices.append(st.sampled_from(edges))
    return st.one_of(choices)


def tensors(
    dtype: torch.dtype | st.SearchStrategy[torch.dtype] | None = None,
    shape: Sequence[int] | st.SearchStrategy[Sequence[int]] | None = None,
    *,
    values: st.SearchStrategy[Any] | None = None,
    special: bool = True,
    contiguous: bool = False,
    device: Device = "cpu",
) -> st.SearchStrategy[torch.Tensor]:
    """Tensors that may be transposed, stepped, sliced, expanded, offset or conjugated.

    The view is made on `device`, since `.to(device)` would flatten it.
    """
    if not isinstance(dtype, torch.dtype | st.SearchStrategy | None):
        raise TypeError(f"dtype must be a torch.dtype or a strategy, not {dtype!r}")
    if not isinstance(shape, Sequence | st.SearchStrategy | None):
        raise TypeError(f"shape must be a sequence of sizes or a strategy, not {shape!r}")
    any_dtype, any_shape = _strategy(dtype, dtypes()), _strategy(shape, shapes())

    @st.composite
    def tensors(draw: st.DrawFn) -> torch.Tensor:
        chosen, sizes = draw(any_dtype), list(draw(any_shape))
        layout = _engine.Layout() if contiguous else draw(_layouts(len(sizes)))
        strides, offset, length = _engine.geometry_of(layout, sizes)
        places = torch.arange(length).as_strided(sizes, strides, offset).flatten().tolist()
        numbers = elements(chosen, special=special) if values is None else values
        most = max(1, min(len(places), _MOST_VALUES))
        drawn = draw(st.lists(numbers, min_size=1, max_size=most))

        buffer = [0] * length
        for place, number in zip(places, itertools.cycle(drawn)):
            buffer[place] = number
        where = "cpu" if device == "cpu" else open_context(device).device
        tensor = torch.tensor(buffer, dtype=chosen).to(where).as_strided(sizes, strides, offset)
        if chosen.is_complex and not contiguous and draw(st.booleans()):
            tensor = tensor.conj()
        if offset or not tensor.is_contiguous():
            # A tensor's repr shows neither.
            note(f"{chosen} {sizes} has strides {strides} and storage offset {offset}")
        return tensor

    return tensors()


def _layouts(rank: int) -> st.SearchStrategy[_engine.Layout]:
    return st.builds(
        _engine.Layout,
        st.sampled_from(_engine.Arrangement),
        st.integers(0, max(0, rank - 1)),
        st.just(0) | st.integers(1, _MOST_OFFSET),
    )


def _strategy(choice: Any, default: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    if choice is None:
        return default
    return choice if isinstance(choice, st.SearchStrategy) else st.just(choice)
