"""Checks per second: PyTorch's own method and mpsgate, on OpInfo's samples.

./gate python benchmarks/speed.py [--device mirror|cuda|mps] [--dtype A,B] [--jobs N]
"""

import argparse
import time
import types
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from timing import Timed, built_library, timed_run

MPS_DTYPES = "bool,uint8,int8,int16,int32,int64,float16,bfloat16,float32,complex64"
# Its few samples have millions of elements, so either method waits for the kernel.
HEAVY_OP = "grid_sampler_3d"


@dataclass
class Row:
    method: str
    checks: int = 0
    failed: int = 0
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def rate(self) -> float:
        return self.checks / self.seconds


def open_device(device: str) -> None:
    """Under the settings that mpsgate's workers have."""
    torch.set_num_threads(1)
    if device == "mirror":
        torch.ops.load_library(built_library("mirror_backend"))
        module = types.SimpleNamespace(
            is_available=lambda: False,  # keeps OpInfo from looking for tests of its own
            _is_in_bad_fork=lambda: False,
            manual_seed_all=lambda seed: None,
        )
        torch._register_device_module("mirror", module)
    if device == "cuda":
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.ones(1, device=device).cpu()


def check_sample(op: Any, sample: Any, device: str) -> str:
    """One check, as TestConsistency in PyTorch's test_mps.py makes it."""

    def move(value: Any) -> Any:
        return value.detach().to(device) if isinstance(value, torch.Tensor) else value

    try:
        moved = sample.transform(move)
        if "device" in moved.kwargs:
            moved.kwargs["device"] = device
        expected = op(sample.input, *sample.args, **sample.kwargs)
        actual = op(moved.input, *moved.args, **moved.kwargs)
    except Exception:
        torch.ones(1, device=device).cpu()  # a broken device must end the run
        return "skip"
    try:
        torch.testing.assert_close(actual, expected, check_device=False, equal_nan=True)
    except Exception:
        return "fail"
    return "pass"


def time_pytorch(device: str, dtypes: Sequence[str]) -> tuple[Row, Row]:
    """For all ops, and without the heavy one. Importing torch and OpInfo is not counted."""
    open_device(device)
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    whole, light = Row("PyTorch's method"), Row("PyTorch's method")
    for op in op_db:
        verdicts: Counter[str] = Counter()
        started, cpu_started = time.perf_counter(), time.process_time()
        for dtype in (getattr(torch, name) for name in dtypes):
            if dtype in op.supported_dtypes("cpu"):
                for sample in op.sample_inputs("cpu", dtype, set_seed=False):
                    verdicts[check_sample(op, sample, device)] += 1
        for row in [whole] if op.name == HEAVY_OP else [whole, light]:
            row.checks += verdicts["pass"] + verdicts["fail"]
            row.failed += verdicts["fail"]
            row.seconds += time.perf_counter() - started
            row.cpu_seconds += time.process_time() - cpu_started
    return whole, light


def time_mpsgate(device: str, dtypes: str, jobs: int) -> tuple[Row, Row]:
    """For all ops, and without the heavy one. Start-up and the reports are counted."""
    arguments: list[object] = ["--suite", "ops", "--level", "smoke", "--dtype", dtypes]
    arguments += ["--device", device, "--jobs", jobs]
    # The baseline neither reruns nor shrinks what fails.
    arguments += ["--confirm", 0]
    if device == "mirror":
        arguments += ["--load", built_library("mirror_backend")]

    def row_of(run: Timed) -> Row:
        failed = run.checks - run.totals["pass"]
        return Row(f"mpsgate --jobs {jobs}", run.checks, failed, run.seconds, run.cpu_seconds)

    with timed_run(arguments) as whole:
        light_ops = {case["op"] for case in whole.cases()} - {HEAVY_OP}
    with timed_run([*arguments, "--op", ",".join(light_ops)]) as light:
        return row_of(whole), row_of(light)


def print_table(title: str, rows: Sequence[Row]) -> None:
    print(f"\n{title}\n")
    print("| Method | Checks | Not passed | Seconds | CPU seconds | Checks per second | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for row in rows:
        print(
            f"| {row.method} | {row.checks:,} | {row.failed:,} | {row.seconds:.1f} "
            f"| {row.cpu_seconds:.1f} | {row.rate:,.0f} | {row.rate / rows[0].rate:.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--device", default="mirror", help="mirror (CPU kernels behind PrivateUse1), cuda or mps"
    )
    parser.add_argument("--dtype", default=MPS_DTYPES, help="fewer dtypes make a shorter run")
    parser.add_argument("--jobs", type=int, default=1, help="also time this many workers")
    options = parser.parse_args()

    ours = [time_mpsgate(options.device, options.dtype, n) for n in sorted({1, options.jobs})]
    baseline = time_pytorch(options.device, options.dtype.split(","))
    whole, light = zip(baseline, *ours, strict=True)
    print_table(f"torch {torch.__version__} on {options.device}, every op", whole)
    print_table(f"Without {HEAVY_OP}", light)


if __name__ == "__main__":
    main()
