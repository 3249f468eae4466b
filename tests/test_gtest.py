"""mpsgate-gtest: the written-out suites and the regressions as GoogleTest tests."""

import sys
from xml.etree import ElementTree

import pytest

from conftest import ROOT, run_command

ISSUE = "pytorch#150967"
ITS_TEST = "--gtest_filter=regressions.pytorch_150967"

simulated = pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")


@pytest.fixture
def gtest(tmp_path, environment):
    command = [ROOT / "gate", "gtest", "--gtest_output=xml:mpsgate-results/tests.xml"]
    return lambda *words, **env: run_command(*command, *words, cwd=tmp_path, env=environment | env)


@pytest.fixture
def scripted(gtest, build):
    options = ["--device", "cpu", "--load", build / "lib" / "libscripted_suites.so"]
    return lambda script, *more: gtest(*options, "--gtest_filter=scripted.*", *more, SCRIPT=script)


def endings(run):
    """By case id: "failure" or "skipped" with its message, or "pass"."""
    found = {}
    for test in ElementTree.parse(run.out / "tests.xml").iterfind(".//testcase[@file]"):
        said = [f"{part.tag} {part.get('message')}" for part in test if part.tag != "properties"]
        found[test.find("properties/property[@name='id']").get("value")] = "".join(said) or "pass"
    return found


@simulated
def test_it_ends_each_case_as_run_does(gtest, mpsgate):
    run = gtest()
    assert run.status == 0, run.stdout
    assert run.stdout.endswith("simulated: no hardware was verified\n")
    found = endings(run)
    suites = {"aliasing", "extension", "pipeline", "regressions", "simd"}
    assert {name.partition("/")[0] for name in found} == suites
    cases = mpsgate("run", "--suite", ",".join(suites)).cases
    cases = [case for case in cases if "state-machine" not in case["id"]]  # these need Python
    assert {case["id"] for case in cases} == set(found)
    for case in cases:
        ending = found[case["id"]]
        if case["verdict"] == "pass":
            assert ending == "pass"
        else:
            assert ending.startswith("skipped") and case["cause"] in ending
    assert "known failure" in found["simd/reduction/max/int64/22"]
    assert any("--allow large" in ending for ending in found.values())


@simulated
def test_a_fault_turns_its_regression_red(gtest):
    assert gtest(ITS_TEST).status == 0
    run = gtest(ITS_TEST, "--fault", ISSUE)
    assert run.status == 1
    assert "values: " in endings(run)[f"regressions/{ISSUE}"]


@simulated
def test_an_unavailable_device_is_no_pass_but_its_tests_are_listed(gtest):
    run = gtest("--device", "mps", ITS_TEST)
    assert run.status == 3
    assert "the device is unavailable" in endings(run)[f"regressions/{ISSUE}"]
    assert "<failure" in (run.out / "tests.xml").read_text()
    listed = gtest("--device", "mps", "--gtest_list_tests")
    assert (listed.status, "  pytorch_150967\n" in listed.stdout) == (0, True)


def test_a_run_in_which_nothing_passed_is_unverified(gtest, scripted):
    assert scripted("skip pass").status == 0
    for run in (scripted("skip"), gtest("--device", "cpu", "--gtest_filter=typo")):
        assert (run.status, run.stdout.splitlines()[-1].split()[0]) == (3, "UNVERIFIED")


def test_a_gpu_fault_on_stderr_fails_its_case(scripted):
    run = scripted("discarded pass")
    assert run.status == 1
    assert "GPU fault" in endings(run)["scripted/0/discarded/0"]


@pytest.mark.parametrize(("step", "verdict"), [("abort", "CRASH"), ("hang", "TIMEOUT")])
def test_a_death_names_its_case_unless_it_is_known(scripted, tmp_path, step, verdict):
    run = scripted(f"pass {step}", "--timeout", "2")
    assert run.status < 0
    assert f"ended the run in scripted/0/{step}/" in run.stderr
    assert ("last words" in run.stderr) == (step == "abort")
    known = f'[[known]]\nsuite = "scripted"\nop = "{step}"\nverdict = "{verdict}"\nkind = "*"'
    (tmp_path / "mpsgate-known.toml").write_text(known)
    run = scripted(f"pass {step}")
    assert (run.status, "known to crash or hang" in run.stdout) == (0, True)


@pytest.mark.parametrize("words", [["--level", "slow"], ["--device", "gpu"], ["--op", "add"]])
def test_bad_usage_is_one_line_and_exit_2(gtest, words):
    run = gtest(*words)
    assert (run.status, len(run.stderr.splitlines())) == (2, 1)
