"""Each feature's wall time on the simulator, on a small and on a large input.

./gate python benchmarks/features.py [check] [model] [pytest] [shader] [shrink] [extension]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from timing import ROOT

import mpsgate
from mpsgate import simulator

GATE = ROOT / "gate"

# What is timed, and the work itself.
Steps = Iterator[tuple[str, Callable[[], object]]]


def run(*words: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)


def swish(x: torch.Tensor, beta: float) -> torch.Tensor:
    return x * torch.sigmoid(beta * x)


def check() -> Steps:
    small, large = torch.randn(4, 5), torch.randn(2048, 2048)

    def many_calls() -> None:
        for _ in range(1000):
            mpsgate.assert_matches_cpu(swish, small, 1.5)

    yield "`assert_matches_cpu` on 20 elements, 1,000 times", many_calls
    yield "the same on 4 million, once", partial(mpsgate.assert_matches_cpu, swish, large, 1.5)
    yield "`check` from an example of 20 elements", partial(mpsgate.check, swish, small, 1.5)
    yield "`check` from one of 4 million", partial(mpsgate.check, swish, large, 1.5)


def model() -> Steps:
    for width, layers, tokens in ((16, 1, 8), (768, 12, 128)):
        layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0)
        encoder = torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        weights = sum(weight.numel() for weight in encoder.parameters())
        yield (
            f"`check_model` with backward, a transformer of {weights:,} weights",
            partial(mpsgate.check_model, encoder, torch.randn(tokens, 1, width), backward=True),
        )


def pytest() -> Steps:
    for count in (1, 2000):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "test_it.py")
            file.write_text(
                "import pytest, torch, mpsgate\n"
                f"@pytest.mark.parametrize('n', range({count}))\n"
                "def test_it(n):\n"
                "    mpsgate.assert_matches_cpu(torch.cumsum, torch.ones(n + 1), 0)\n"
            )
            yield f"pytest, tests: {count:,}", partial(run, GATE, "python", "-m", "pytest", file)


def shader() -> Steps:
    simulator.enable_shaders()
    # The name keeps the kernel out of the cache.
    name = f"sums_{uuid.uuid4().hex}"
    source = (
        f"kernel void {name}(device float* x, uint i [[thread_position_in_grid]]) "
        "{ x[i] = metal::simd_sum(x[i]); }"
    )

    def dispatch(threads: int) -> None:
        ones = torch.ones(threads, device="mps")
        getattr(torch.mps.compile_shader(source), name)(ones)
        if not ones.cpu().eq(32).all():
            sys.exit("the kernel's sums are wrong")

    yield "a new Metal kernel with `simd_sum`, on 32 threads", partial(dispatch, 32)
    yield "the same kernel again, on 4 million", partial(dispatch, 1 << 22)


def shrink() -> Steps:
    for kind, fault, case in (
        ("a small wrong result", "slightly-off", "tanh(self=f32[5,7]:transposed0:offset3)"),
        ("one of 4 million elements", "slightly-off", "tanh(self=f32[61,257,255]:transposed0)"),
        ("a crash", "segfault", "neg(self=i16[500,700]:transposed0:offset3)/out"),
    ):
        yield f"`repro` of {kind}", partial(run, GATE, "repro", case, "--fault", fault)


def extension() -> Steps:
    command = [GATE, "check-extension", ROOT / "tests" / "extensions" / "relu.mm"]
    for rows in (8, 200_000):
        call = f"torch.ops.demo.relu(torch.randn({rows}, 5))"
        yield (
            f"`check-extension` with its build, on {5 * rows:,} elements",
            partial(run, *command, "--call", call, "--reference", "torch.relu"),
        )


FEATURES: dict[str, Callable[[], Steps]] = {
    steps.__name__: steps for steps in (check, model, pytest, shader, shrink, extension)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(FEATURES)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.names) - set(FEATURES):
        parser.error(f"unknown feature {min(unknown)!r}")
    torch.manual_seed(0)
    mpsgate.assert_matches_cpu(torch.neg, torch.ones(1))  # opens the device
    print("| What | Seconds |\n|---|--:|")
    for name in options.names or FEATURES:
        for what, work in FEATURES[name]():
            started = time.perf_counter()
            work()
            print(f"| {what} | {time.perf_counter() - started:.2f} |", flush=True)


if __name__ == "__main__":
    main()
