"""A case that crashes, hangs or misleads costs that case and no other."""

import os
import pty
import re
import shlex
import signal
import sys

import pytest

from scripted import LOAD, RUN, Background, verdicts, wait_until

PASS = ("pass", "")


@pytest.fixture
def play(mpsgate):
    def call(script, *arguments, jobs=1, **env):
        return mpsgate(*RUN, "--jobs", jobs, *arguments, env={"SCRIPT": script, **env})

    return call


def test_each_kind_of_death_is_pinned_on_its_case(play):
    run = play("pass segfault pass abort killed exit segfault-with-child pass", "--confirm", 0)
    assert run.status == 1
    assert verdicts(run) == [
        PASS,
        ("crash", "SIGSEGV"),
        PASS,
        ("crash", "SIGABRT"),
        ("crash", "SIGKILL"),
        ("crash", "exit 0"),
        ("crash", "SIGSEGV"),
        PASS,
    ]


def test_a_crash_shows_its_own_stderr_only(play):
    run = play("chatter segfault")
    assert [case["detail"] for case in run.cases if case["verdict"] == "crash"] == ["last words"]


def test_a_hang_is_a_timeout(play):
    run = play("pass hang pass", "--timeout", 0.5)
    assert run.status == 1
    assert verdicts(run) == [PASS, ("timeout", "timeout"), PASS]


def test_the_time_limit_is_per_case(play):
    assert play("slow*700", "--timeout", 1).status == 0


def test_a_death_in_the_reference_is_not_the_devices(play):
    run = play("reference-segfault reference-hang pass segfault", "--timeout", 0.5, "--confirm", 0)
    skip = ("skip", "the CPU reference crashed")
    assert verdicts(run) == [skip, skip, PASS, ("crash", "SIGSEGV")]


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("judging-hang", ("timeout", "timeout")),
        ("reference-killed", ("crash", "SIGKILL")),
        ("reference-segfault-then-fail", ("fail", "values")),
    ],
)
def test_only_the_references_own_death_is_a_skip(play, step, verdict):
    run = play(f"{step} pass", "--timeout", 0.5, "--confirm", 0)
    assert (run.status, verdicts(run)) == (1, [verdict, PASS])


def test_a_wrong_result_that_is_slow_to_judge_is_red(mpsgate):
    cases = ["--case", "tanh(self=f32[9000000])", "--case", "neg(self=f32[3])"]
    run = mpsgate("run", "--timeout", 1.5, "--confirm", 0, "--fault", "slightly-off", *cases)
    assert run.status == 1


def test_hangs_take_no_time_from_the_other_cases(play):
    run = play("hang hang slow-second", "--timeout", 2, "--confirm", 0)
    assert verdicts(run)[2] == PASS


def test_the_victim_of_another_process_is_run_again(play):
    run = play("pass discarded-once pass discarded", "--confirm", 0)
    assert verdicts(run) == [PASS, PASS, PASS, ("fail", "GPU fault")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")
def test_a_worker_that_the_gpu_no_longer_serves_is_replaced(mpsgate):
    run = ["run", "--suite", "scripted", *LOAD, "--jobs", 1, "--confirm", 0]
    played = mpsgate(*run, env={"SCRIPT": "neg stop-serving neg neg"})
    assert verdicts(played) == [PASS, ("fail", "values"), PASS, PASS]


@pytest.mark.skipif(sys.platform != "linux", reason="a Mac ignores TMPDIR here")
def test_a_workers_graph_folders_are_removed_and_no_others(play, tmp_path):
    graphs = tmp_path / "com.apple.MetalPerformanceShadersGraph"
    (graphs / "mpsgraph-1-1").mkdir(parents=True)
    play("leave-graph segfault leave-graph", "--confirm", 0, TMPDIR=str(tmp_path))
    assert [folder.name for folder in graphs.iterdir()] == ["mpsgraph-1-1"]


def test_an_exception_fails_its_case(play):
    assert verdicts(play("throw pass")) == [("fail", "error"), PASS]


def test_a_gpu_fault_on_stderr_fails_a_case_that_passed(play):
    run = play("pass*50 gpu-fault pass*50")
    assert verdicts(run) == [PASS] * 50 + [("fail", "GPU fault")] + [PASS] * 50


@pytest.mark.parametrize(
    ("word", "verdict"),
    [("crash-in-listing", ("crash", "SIGSEGV")), ("no-such-step", ("fail", "cannot list cases"))],
)
def test_a_group_that_cannot_be_listed_fails(play, word, verdict):
    run = play(f"pass; pass {word}; pass")
    assert run.status == 1
    assert verdicts(run) == [PASS, verdict, PASS]


def test_a_group_that_lists_differently_in_each_worker_fails(play):
    run = play("segfault unstable-listing", "--confirm", 0)
    assert [case["cause"] for case in run.cases] == ["SIGSEGV", "cannot list cases"]


def test_a_failure_that_does_not_come_back_is_flaky(play):
    run = play("pass flaky")
    assert run.status == 1
    assert verdicts(run) == [PASS, ("flaky", "values")]


@pytest.mark.parametrize("victim", ["victim", "reference-segfault-if-poisoned"])
def test_a_failure_names_the_earlier_case_that_it_needs(play, victim):
    run = play(f"pass*2 poison pass; pass {victim}")
    [failed] = [case for case in run.cases if case["verdict"] != "pass"]
    assert (failed["verdict"], failed["cause"]) == ("fail", "depends on an earlier case")
    assert "fails after scripted/0/poison/2\n" in failed["detail"]


def test_a_failure_that_needs_two_earlier_cases_blames_neither(play):
    run = play("poison poison victim-of-two")
    assert "after the 2 cases that ran before it" in run.cases[-1]["detail"]


@pytest.mark.parametrize(("options", "second"), [([], "fail"), (["--strict"], "flaky")])
def test_a_known_failure_is_not_confirmed(play, tmp_path, options, second):
    known = '[[known]]\nreason = "by order"\nsuite = "scripted"\nop = "flaky"\nkind = "values"\n'
    (tmp_path / "mpsgate-known.toml").write_text(known)
    run = play("pass flaky", *options)
    assert verdicts(run) == [PASS, (second, "values")]
    assert run.status == (1 if options else 0)


def test_thousands_of_failures_are_not_each_confirmed(mpsgate):
    run = mpsgate(*RUN, env={"SCRIPT": "fail*10000"}, timeout=60)
    assert run.results["totals"]["fail"] == 10000


def test_a_worker_that_grows_is_replaced(play):
    run = play("grow*16")
    assert run.status == 0
    assert len(run.cases) == 16
    assert max(int(case["detail"]) for case in run.cases) <= 13


def test_the_pages_of_files_are_no_growth(play):
    run = play("pid map-file*16 pid")
    assert len({case["detail"] for case in run.cases if case["op"] == "pid"}) == 1


def test_workers_share_one_large_group(play):
    run = play("slow*20 pid " * 50, jobs=2)
    assert len({case["detail"] for case in run.cases if case["op"] == "pid"}) == 2
    assert len({case["id"] for case in run.cases}) == len(run.cases) == 1050


def test_a_reply_may_be_larger_than_the_mailbox(play):
    assert verdicts(play("pass huge-detail pass")) == [PASS] * 3


def test_a_hazard_is_skipped_until_it_is_allowed(play):
    run = play("large")
    assert (run.status, verdicts(run)) == (3, [("skip", "needs over 4 GiB (--allow large)")])
    assert verdicts(play("large", "--allow", "large")) == [PASS]


def test_workers_never_see_the_fallback_variable(play):
    assert play("fallback-variable", PYTORCH_ENABLE_MPS_FALLBACK="1").status == 0


def test_shards_add_up_to_the_whole_run(mpsgate, play):
    script = "pass*200; pass*100"
    whole = mpsgate("list", "cases", *LOAD, "--suite", "scripted", env={"SCRIPT": script})
    parts = [[case["id"] for case in play(script, "--shard", f"{i}/3").cases] for i in (1, 2, 3)]
    assert sorted(id for part in parts for id in part) == sorted(whole.stdout.split())
    assert min(map(len, parts)) > 70


def test_filters_select_cases(play):
    run = play("pass*4 skip*4 fail*4", "--op", "aten::pass.Tensor, skip_", "--dtype", "half")
    assert [case["id"].split("/", 2)[2] for case in run.cases] == [
        "pass/1",
        "pass/3",
        "skip/5",
        "skip/7",
    ]


def test_the_rerun_words_run_one_case(mpsgate, play):
    words = play("pass fail", "--seed", 7).manifest["rerun"]
    run = mpsgate(*words[1:], "--case", "scripted/0/fail/1", env={"SCRIPT": "pass fail"})
    assert (run.status, verdicts(run), run.manifest["seed"]) == (1, [("fail", "values")], 7)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_results_and_leaves_no_process(tmp_path, stop):
    with Background(tmp_path, "pass*10 hang-with-child pass", "--jobs", 1) as run:
        wait_until(lambda: run.written() == 10 and len(run.workers()) == 2)
        run.process.send_signal(stop)
        assert run.process.wait(30) == 3
        wait_until(lambda: not run.workers(), 5)
        assert run.written() == 10
        assert (run.out / "results.json").exists()


def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    ours, theirs = pty.openpty()
    with Background(tmp_path, "slow*500", "--jobs", 1, stderr=theirs) as run:
        assert run.process.wait(60) == 0
    shown = os.read(ours, 1 << 16).decode()
    assert re.search(r"\r\x1b\[K\[#+\.+\] +\d+% \d+ cases, 0 failed, \d+:\d\d left", shown)
    assert shown.endswith("\r\x1b[K")


@pytest.fixture
def stand_in_python(tmp_path, build):
    """Leaves a mark, then becomes a worker that alone has the scripted suite."""
    library = shlex.quote(LOAD[1])
    program = tmp_path / "python"
    program.write_text(
        "#!/bin/sh\n"
        "touch started\n"
        f"export LD_PRELOAD={library} DYLD_INSERT_LIBRARIES={library}\n"
        f"exec {shlex.quote(str(build / 'bin' / 'mpsgate-worker'))}\n"
    )
    program.chmod(0o755)
    return {"MPSGATE_PYTHON": str(program), "SCRIPT": "pass segfault pass"}


@pytest.mark.parametrize("choice", [["--suite", "scripted"], ["--case", "scripted/0/segfault/1"]])
def test_what_only_python_has_runs_in_a_python_worker(mpsgate, stand_in_python, choice):
    run = mpsgate("run", "--device", "cpu", *choice, env=stand_in_python)
    assert (run.status, run.results["totals"]["crash"]) == (1, 1)


def test_a_run_of_one_op_does_not_start_python(mpsgate, stand_in_python, tmp_path):
    run = mpsgate("run", "--device", "cpu", "--op", "neg", "--level", "smoke", env=stand_in_python)
    assert run.status == 0
    assert not (tmp_path / "started").exists()
