"""Writes run folders by hand, as docs/reports.md describes them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, settings

Case = dict[str, str]

# For properties that run the program, in one folder for all their examples.
SEEDED = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

M1 = {
    "device": "mps",
    "chip": "Apple M1",
    "gpu_family": "Apple7",
    "os": "macOS 15.7.7",
    "torch": "2.13.0",
    "virtual": False,
    "simulated": False,
}


def op_case(op: str, number: int, verdict: str = "pass", cause: str = "", **fields: str) -> Case:
    dtype = fields.setdefault("dtype", "float32")
    identity = f"{op}.Tensor(self={dtype}[{number}])"
    return case("ops", identity, verdict, cause, op=op, **fields)


def case(suite: str, identity: str, verdict: str = "pass", cause: str = "", **fields: str) -> Case:
    return {"verdict": verdict, "suite": suite, "id": identity, "cause": cause, **fields}


def write_run(
    folder: Path,
    cases: Iterable[Case],
    name: str = "m1",
    *,
    shard: tuple[int, int] = (1, 1),
    suites: Mapping[str, str] | None = None,
    runner: Mapping[str, Any] | None = None,
    filters: Mapping[str, list[str]] | None = None,
    **facts: Any,
) -> Path:
    """`suites` gives further suites, each with why it did not run; `facts` go into run.json."""
    folder.mkdir(parents=True, exist_ok=True)
    not_run = {}
    count = 0
    with (folder / "cases.jsonl").open("w") as lines:
        for one in cases:
            not_run[one["suite"]] = ""
            count += 1
            lines.write(json.dumps(one) + "\n")
    not_run |= suites or {}
    manifest = {
        "format": 1,
        "state": "complete",
        "cases": count,
        "seconds": 1.0,
        "runner": {"name": name, **M1, **(runner or {})},
        "unavailable": "",
        "level": "quick",
        "seed": 0,
        "shard": {"index": shard[0], "count": shard[1]},
        "commit": "c0ffee",
        "filters": {"suites": [], "ops": [], "dtypes": [], "cases": [], **(filters or {})},
        "faults": [],
        "rerun": ["mpsgate", "run"],
        "suites": [{"name": suite, "not_run": why} for suite, why in not_run.items()],
    }
    (folder / "run.json").write_text(json.dumps(manifest | facts))
    return folder


def edit(folder: Path, **facts: Any) -> None:
    """Changes run.json; `runner` changes only the facts that it gives."""
    manifest = json.loads((folder / "run.json").read_text())
    facts["runner"] = manifest["runner"] | facts.get("runner", {})
    (folder / "run.json").write_text(json.dumps(manifest | facts))


def statuses(results: Any) -> dict[str, dict[str, str]]:
    """Suite, then runner, to the word in the table."""
    return {
        suite["name"]: {name: cell["status"] for name, cell in suite["runners"].items()}
        for suite in results["suites"]
    }
