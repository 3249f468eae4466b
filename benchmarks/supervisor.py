"""What supervision costs, how it scales, and how quickly it recovers.

./gate python benchmarks/supervisor.py [overhead] [latency] [scaling] [recovery] [memory]
[shapes]
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from timing import ROOT, built_library, case_ids, timed_run


def scripted() -> list[object]:
    """The suite of tests/backends/scripted.cpp, which does what SCRIPT says."""
    return ["--device", "cpu", "--suite", "scripted", "--load", built_library("scripted_suites")]


def seconds_of(arguments: Sequence[object], **options: Any) -> float:
    with timed_run(arguments, **options) as run:
        return run.seconds


def overhead(options: argparse.Namespace) -> str:
    script = {"SCRIPT": ";".join(["pass*2000"] * 500)}
    with timed_run([*scripted(), "--jobs", 1], script) as run:
        running = json.loads((run.out / "run.json").read_bytes())["seconds"]
        return (
            f"a million empty cases: {running:.1f} s to list, run and save them, "
            f"{run.seconds:.1f} s with start-up and reports"
        )


def latency(options: argparse.Namespace) -> str:
    def median(*arguments: str) -> float:
        return statistics.median(seconds_of(arguments, program=ROOT / "gate") for _ in range(5))

    one_case = case_ids("--op", "add")[0]
    return (
        f"./gate run --op add: {median('--op', 'add'):.2f} s; "
        f"--case: {median('--case', one_case):.2f} s (medians of 5)"
    )


def scaling(options: argparse.Namespace) -> str:
    arguments = ["--suite", "ops", "--level", options.level]
    one, two = (seconds_of([*arguments, "--jobs", jobs]) for jobs in (1, 2))
    return f"{options.level}: one worker {one:.1f} s, two {two:.1f} s, ratio {one / two:.2f}"


def recovery(options: argparse.Namespace) -> str:
    script = {"SCRIPT": "clock segfault " * options.crashes + "clock"}
    with timed_run([*scripted(), "--jobs", 1, "--confirm", 0], script) as run:
        clocks = [int(case["detail"]) / 1e6 for case in run.cases() if case["op"] == "clock"]
    gaps = [after - before for before, after in itertools.pairwise(clocks)]
    return (
        f"{run.totals['crash']} crashes: from the case before one to the case after it, "
        f"median {statistics.median(gaps):.2f} s, worst {max(gaps):.2f} s"
    )


def resident_megabytes() -> Mapping[str, float]:
    """Of the supervisor that this process started, and of its workers together."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    ours = {pid: size for pid, parent, size in rows if parent == os.getpid()}
    workers = sum(size for _, parent, size in rows if parent in ours)
    return {"supervisor": max(ours.values(), default=0) / 1024, "workers": workers / 1024}


def memory(options: argparse.Namespace) -> str:
    def whole_run() -> str:
        with timed_run(["--suite", "ops", "--level", options.level, "--jobs", 2]) as run:
            return f"{options.level} in {run.seconds:.0f} s, {run.totals}"

    samples = []
    with ThreadPoolExecutor() as pool:
        run = pool.submit(whole_run)
        while not run.done():
            samples.append(resident_megabytes())
            time.sleep(0.25)
    ends = [len(samples) * quarter // 4 for quarter in range(5)]
    quarters = [samples[begin:end] for begin, end in itertools.pairwise(ends) if begin < end]
    peaks = (
        f"{name} " + ", ".join(f"{max(s[name] for s in part):.0f}" for part in quarters)
        for name in ("supervisor", "workers")
    )
    return f"{run.result()}; peak MB in each quarter of the run: {'; '.join(peaks)}"


def shapes(options: argparse.Namespace) -> str:
    """MPSGraph compiles a graph for each op, dtypes, sizes and arguments that it meets."""
    ids = case_ids("--suite", "ops", "--level", options.level)
    # A tensor's values and layout follow its sizes; a variant or a history follows the call.
    values_and_layout = re.compile(r"(?<=\])(\{[^}]*\}|#\w+)?(:(strides\[[^]]*\]|[^],:)]*))*")
    calls = (case.rpartition(";")[2].rpartition(")")[0] for case in ids)
    distinct = {values_and_layout.sub("", call) for call in calls}
    return f"{options.level}: {len(distinct):,} distinct shapes in {len(ids):,} cases"


MEASURES: dict[str, Callable[[argparse.Namespace], str]] = {
    measure.__name__: measure for measure in (overhead, latency, scaling, recovery, memory, shapes)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MEASURES)}; all by default")
    parser.add_argument("--level", default="quick", help="for scaling, memory and shapes")
    parser.add_argument("--crashes", type=int, default=1000, help="for recovery")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MEASURES):
        parser.error(f"unknown measure {min(unknown)!r}")
    for name in options.names or MEASURES:
        print(f"{name}: {MEASURES[name](options)}", flush=True)


if __name__ == "__main__":
    main()
