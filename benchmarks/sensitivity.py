"""Measures the smallest relative error that the oracles turn red, for docs/oracles.md.

The CPU stands for a device whose results are too large by one share. Exits 1 if an error
that the docs promise to catch passes.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from mpsgate import _engine
from mpsgate.functions import op_name

aten = torch.ops.aten
Arguments = Callable[[torch.Tensor], tuple[Any, ...]]

# The last of each is the promise.
SHARES = {
    torch.float32: (3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3),
    torch.float16: (3e-3, 5e-3, 1e-2),
    torch.bfloat16: (2e-2, 3e-2),
}
INPUTS = ("random", "constant", "sparse", "outlier")


def _diagonally_dominant(x: torch.Tensor) -> tuple[Any, ...]:
    side = math.isqrt(x.numel())
    matrix = x[: side * side].view(side, side)
    return (matrix + torch.diag(matrix.abs().sum(1) * 2 + x.abs().mean()),)


FAMILIES: dict[str, tuple[Any, Arguments]] = {
    "pointwise": (aten.mul.Tensor, lambda x: (x, torch.full_like(x, 1.3))),
    "sum": (aten.sum.default, lambda x: (x,)),
    "scan": (aten.cumsum.default, lambda x: (x, 0)),
    "matrix product": (
        aten.mm.default,
        lambda x: (x.view(2, -1), torch.full_like(x, 0.7).view(-1, 2)),
    ),
    "convolution": (aten.conv1d.default, lambda x: (x.view(1, 1, -1), x.new_full((1, 1, 3), 0.7))),
    "softmax": (aten.log_softmax.int, lambda x: (x, 0)),
    "normalisation": (aten.rms_norm.default, lambda x: (x, [x.numel()], None, 1e-12)),
    "transform": (aten.fft_rfft.default, lambda x: (x,)),
    "solver": (aten.linalg_inv.default, _diagonally_dominant),
}


def make_input(kind: str, size: int, dtype: torch.dtype) -> torch.Tensor:
    """Positive, so that sums are well conditioned, and small, so that they fit a half."""
    chance = torch.Generator().manual_seed(size)
    x = torch.rand(size, generator=chance) + 0.5
    if kind == "constant":
        x.fill_(0.9)
    elif kind == "sparse":
        x[1:] *= torch.rand(size - 1, generator=chance) < 0.05
    elif kind == "outlier":
        x[size // 2] = 1e3 if dtype == torch.float16 else 1e6
    return (x * min(1, max(10 / size, 2**-11))).to(dtype)


def verdict(op: Any, arguments: tuple[Any, ...], share: float) -> _engine.Verdict:
    real = _engine.target_of(op_name(op))

    def wrong(*args: Any, **kwargs: Any) -> torch.Tensor:
        wide = (arg.double() if isinstance(arg, torch.Tensor) else arg for arg in args)
        right: torch.Tensor = op(*wide, **kwargs)
        sizes = right.abs()
        # An outlier of the result is left right, so that it cannot give the others away. The
        # error of a transform or a solver is relative to those very elements.
        spared = (sizes > sizes.max() / 2) & (sizes > 100 * sizes[sizes > 0].median())
        if op in (aten.fft_rfft.default, aten.linalg_inv.default):
            spared[...] = False
        dtype = torch.complex64 if right.is_complex() else args[0].dtype
        return right.where(spared, right * (1 + share)).to(dtype)

    call = _engine.describe(real, arguments)
    assert call is not None
    target = _engine.Target(real.schema, wrong, op, real.traits)
    return _engine.check(call, target, _engine.Context()).verdict


def measure(family: str, dtype: torch.dtype, sizes: list[int]) -> list[str]:
    """For each size, the smallest share that is red on every kind of input."""
    torch.set_num_threads(1)
    op, arguments_from = FAMILIES[family]
    cells, shares = [], list(SHARES[dtype])
    for size in sizes:
        no_kernel = family in ("transform", "solver") and dtype != torch.float32
        if no_kernel or (family == "solver" and size > 10**6):
            cells.append("-")
            continue
        notes = []
        for kind in INPUTS:
            arguments = arguments_from(make_input(kind, size, dtype))
            found = verdict(op, arguments, shares[0])
            while found != _engine.Verdict.FAIL and len(shares) > 1:
                shares.pop(0)
                found = verdict(op, arguments, shares[0])
            if found != _engine.Verdict.FAIL:
                notes.append(f" ({kind}: {found.name})")
        cells.append(f"{shares[0] * 100:g}%" + "".join(notes))
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 10**3, 10**5, 10**7])
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    options = parser.parse_args()
    print("| Family |", " | ".join(str(dtype).removeprefix("torch.") for dtype in SHARES), "|")
    missed = False
    with ProcessPoolExecutor() as pool:
        rows = {
            family: [pool.submit(measure, family, dtype, options.sizes) for dtype in SHARES]
            for family in options.families
        }
        for family, row in rows.items():
            text = " | ".join(", ".join(cell.result()) for cell in row)
            print(f"| {family} | {text} |", flush=True)
            missed |= "PASS" in text
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
