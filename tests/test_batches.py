"""Op cases share transfers on a GPU, and each failure is still pinned on its own case."""

import sys

import pytest

from scripted import LOAD, Background, verdicts, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")

PASS = ("pass", "")


@pytest.fixture
def play(mpsgate):
    def call(script, *arguments):
        run = ["run", "--device", "sim", "--suite", "scripted", *LOAD, "--jobs", 1]
        # A second group keeps the requests large.
        played = mpsgate(*run, "--confirm", 0, *arguments, env={"SCRIPT": f"{script}; pass"})
        assert len({case["id"] for case in played.cases}) == len(played.cases)
        return played, verdicts(played)[:-1]

    return call


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("op-fail", ("fail", "values")),
        ("op-throw", ("fail", "error")),
        ("op-segfault", ("crash", "SIGSEGV")),
        ("op-hang", ("timeout", "timeout")),
        ("op-gpu-fault", ("fail", "GPU fault")),
        ("op-reference-segfault", ("skip", "the CPU reference crashed")),
        ("op-chatter", PASS),
        ("segfault", ("crash", "SIGSEGV")),
    ],
)
def test_what_goes_wrong_in_a_batch_is_pinned_on_its_case(play, step, verdict):
    _, seen = play(f"op-pass*140 pass {step} op-pass*500", "--timeout", 1)
    assert seen == [PASS] * 141 + [verdict] + [PASS] * 500


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("op-flaky", ("fail", "values")),
        ("op-throw-once", ("flaky", "error")),
        ("op-segfault-once", ("flaky", "SIGSEGV")),
    ],
)
def test_what_goes_wrong_only_in_a_batch_still_fails_the_gate(play, step, verdict):
    run, seen = play(f"op-pass*5 {step} op-pass*20")
    assert run.status == 1
    assert len(seen) == 26
    assert [each for each in seen if each != PASS] == [verdict]
    [detail] = [case["detail"] for case in run.cases if case["verdict"] != "pass"]
    assert "batch" in detail or "each transfer is waited for" in detail


def test_the_time_limit_is_per_case_in_a_batch_too(play):
    _, seen = play("op-slow*256", "--timeout", 0.2)
    assert seen == [PASS] * 256


def test_a_known_failure_does_not_hide_a_crash_of_its_batch(play, tmp_path):
    known = '[[known]]\nreason = "by order"\nsuite = "scripted"\nop = "op-fail"\nkind = "values"\n'
    (tmp_path / "mpsgate-known.toml").write_text(known)
    run, seen = play("op-segfault-once op-fail*9")
    assert run.status == 1
    assert seen.count(("flaky", "SIGSEGV")) == 1


def test_an_interrupt_does_not_forget_what_a_batch_showed(mpsgate, tmp_path):
    script = "op-pass*3 op-segfault-once op-hang-after-a-crash op-pass*20; pass"
    options = ["--jobs", 1, "--confirm", 0]
    with Background(tmp_path, script, *options, device="sim") as run:
        wait_until((tmp_path / "hung").exists)
        run.process.terminate()
        run.process.wait(30)
    words = ["run", "--device", "sim", "--suite", "scripted", *LOAD, *options, "--resume"]
    resumed = mpsgate(*words, env={"SCRIPT": script})
    assert (resumed.status, len(resumed.cases)) == (1, 26)
    assert ("flaky", "SIGSEGV") in verdicts(resumed)
