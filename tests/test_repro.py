"""`repro ISSUE`, the catalogue behind it, and faults as users switch them on."""

import json
import shlex
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif("sys.platform != 'linux'", reason="needs the simulator")


def test_the_whole_catalogue_is_red_and_green(mpsgate):
    issues = json.loads(mpsgate("list", "issues", "--json").stdout)
    run = mpsgate("repro", "--all", timeout=900)
    assert run.status == 0, run.stdout
    shown = {line.split()[1]: line for line in run.stdout.split("\n\n")[0].splitlines()}
    assert len(shown) == len(issues)
    for issue in issues:
        line = shown[issue["name"]]
        if issue["large"]:
            assert line.startswith("SKIP") and "--allow large" in line
        elif issue["omitted"]:
            assert line.startswith("SKIP") and issue["omitted"] in line
        else:
            assert line.startswith("OK")
        assert bool(issue["fault"]) == bool(issue["control_case"]), "each fault needs a control"


def test_one_issue_shows_both_halves_and_says_where_red_came_from(mpsgate):
    run = mpsgate("repro", "https://github.com/pytorch/pytorch/issues/125135")
    assert run.status == 0
    assert "injected fault" in run.stdout
    assert "expected [1, 10, 100, 1000], got [1, 0, 10, 0]" in run.stdout
    assert "(simulated)" in run.stdout


def test_an_installed_release_that_has_the_bug_gives_the_red_run(mpsgate, build, tmp_path):
    # Stands in for the launcher: this "2.7.0" is the case's broken twin.
    python = tmp_path / "python"
    python.write_text(f"""#!/bin/sh
export MPSGATE_PYTHON={shlex.quote(sys.executable)}
[ "$3 $4" = "--torch 2.7.0" ] || exec "$MPSGATE_PYTHON" "$@"
exec {shlex.quote(str(build / "bin" / "mpsgate"))} run --out mpsgate-repro/torch-2.7.0 \\
  --confirm 0 --case inductor/unrolled-half-sum$TWIN
""")
    python.chmod(0o755)
    env = {"MPSGATE_PYTHON": str(python), "MPSGATE_RELEASES": "2.13.0,2.7.0"}
    red = mpsgate("repro", "151246", env={**env, "TWIN": "/broken-twin"})
    assert (red.status, "torch 2.7.0 itself\n" in red.stdout) == (0, True)
    not_red = mpsgate("repro", "151246", env=env)
    assert (not_red.status, "red should show" in not_red.stdout) == (1, True)


def test_a_build_that_still_has_the_bug_fails(mpsgate):
    run = mpsgate("repro", "125135", "--fault", "pytorch#125135")
    assert run.status == 1
    assert "the build under test fails" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["161265"], "--allow large"),
        (["173808"], "several processes"),
        (["125135", "--device", "mps"], "UNVERIFIED"),
        (["--all", "--device", "mps"], "0 red and green"),
    ],
)
def test_what_did_not_run_is_no_pass(mpsgate, arguments, reason):
    run = mpsgate("repro", *arguments)
    assert run.status == 3
    assert reason in run.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["repro"],
        ["repro", "1"],
        ["repro", "125135", "--all"],
        ["repro", "125135", "--device", "cpu"],
        ["run", "--suite", "aliasing", "--fault", "clone-share"],
    ],
)
def test_bad_input_gets_one_line(mpsgate, arguments):
    run = mpsgate(*arguments)
    assert run.status == 2
    assert len(run.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("fault", "op", "verdict"), [("segfault", "neg", "crash"), ("hang", "sign", "timeout")]
)
def test_a_segfault_or_hang_costs_only_its_case(mpsgate, fault, op, verdict):
    hit, spared = f"{op}(self=i16[2,2])", f"{op}(self=i16[4])"
    run = mpsgate(
        "run", "--fault", fault, "--case", hit, "--case", spared, "--timeout", 3, "--confirm", 0
    )
    assert run.status == 1
    assert {case["id"]: case["verdict"] for case in run.cases} == {hit: verdict, spared: "pass"}


SCRIPT = """
import ctypes, sys, torch
ctypes.CDLL(sys.argv[1] + "/libmpsgate_simulator.so").mpsgate_simulator_start(b"")
faults = ctypes.CDLL(sys.argv[1] + "/libmpsgate_suites.so")
assert not faults.mpsgate_faults_enable(b"pytorch#190052", b"mps")
value = torch.tensor(2**24 + 1)
print(value.abs().item(), value.to("mps").abs().item())
"""


def test_a_plain_torch_script_runs_under_a_fault(build):
    command = [sys.executable, "-c", SCRIPT, build / "lib"]
    assert subprocess.check_output(command, text=True).split() == ["16777217", "16777216"]
