"""Under abuse no case is lost or counted twice, and no process is left behind."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from conftest import read_cases
from scripted import RUN, Background, verdicts, wait_until

GROUPS = ";".join(["slow*150"] * 10)


def assert_each_case_once(cases, count):
    assert len({case["id"] for case in cases}) == len(cases) == count


def test_workers_killed_at_random_lose_no_case(tmp_path):
    chance = random.Random(1)
    with Background(tmp_path, GROUPS, "--jobs", 2, "--confirm", 0) as run:
        wait_until(run.written)
        for _ in range(4):
            time.sleep(chance.uniform(0, 0.3))
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(chance.choice(run.workers()), signal.SIGKILL)
        status = run.process.wait(120)
        assert not run.workers()
    cases = read_cases(run.out)
    assert_each_case_once(cases, 1500)
    killed = [case["cause"] for case in cases if case["verdict"] != "pass"]
    assert set(killed) <= {"SIGKILL"}
    assert len(killed) <= 4
    assert status == (1 if killed else 0)


def test_a_supervisor_killed_at_random_resumes_to_the_whole_run(tmp_path, mpsgate):
    chance = random.Random(2)
    before = 0
    for _ in range(3):
        with Background(tmp_path, GROUPS, "--jobs", 1, "--resume") as run:
            wait_until(lambda least=before: run.written() > least)
            time.sleep(chance.uniform(0, 0.1))
            run.process.kill()
            wait_until(lambda: not run.workers(), 10)
        before = run.written()
        assert not (run.out / "results.json").exists()
    assert before < 1500
    resumed = mpsgate(*RUN, "--resume", env={"SCRIPT": GROUPS})
    assert (resumed.status, resumed.results["totals"]["pass"]) == (0, 1500)
    assert_each_case_once(resumed.cases, 1500)


def test_a_hung_worker_and_its_child_end_with_a_killed_supervisor(tmp_path):
    with Background(tmp_path, "pass hang-with-child", "--jobs", 1) as run:
        wait_until(lambda: run.written() and len(run.workers()) == 2)
        run.process.kill()
        wait_until(lambda: not run.workers(), 10)


def test_resuming_another_run_is_refused_and_loses_nothing(mpsgate):
    mpsgate(*RUN, env={"SCRIPT": "pass*3"})
    run = mpsgate(*RUN, "--resume", "--seed", 1, env={"SCRIPT": "pass*3"})
    assert (run.status, len(run.cases)) == (2, 3)
    assert "seed" in run.stderr


def test_a_complete_run_is_not_resumed(mpsgate):
    assert mpsgate(*RUN, env={"SCRIPT": "pass*3"}).status == 0
    run = mpsgate(*RUN, "--resume", env={"SCRIPT": "pass*3"})
    assert (run.status, len(run.cases), "is complete" in run.stderr) == (2, 3, True)


def test_a_run_is_not_resumed_on_another_build(mpsgate, build, tmp_path):
    backend = shutil.copy(build / "lib" / "libminimal_backend.so", tmp_path)
    with Background(tmp_path, "pass hang", "--jobs", 1, "--load", backend) as run:
        wait_until(run.written)
    os.utime(backend, (1, 1))
    resumed = mpsgate(*RUN, "--load", backend, "--resume", env={"SCRIPT": "pass"})
    assert (resumed.status, "another build" in resumed.stderr) == (2, True)


def test_a_full_disk_is_no_pass_and_can_be_resumed(tmp_path, mpsgate):
    def limit_files():
        # Past a worker's mailbox, which counts as a file too.
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    script = "pass*50000"
    with Background(tmp_path, script, preexec_fn=limit_files, stderr=subprocess.PIPE) as run:
        said = run.process.communicate(timeout=60)[1].decode()
        assert not run.workers()
    assert run.process.returncode == 2
    assert "cases.jsonl" in said
    assert not (run.out / "results.json").exists()
    resumed = mpsgate(*RUN, "--resume", env={"SCRIPT": script})
    assert resumed.status == 0
    assert_each_case_once(resumed.cases, 50000)


def test_a_flood_of_stderr_is_cut_short(mpsgate):
    script = {"SCRIPT": "flood pass flood-forever pass"}
    run = mpsgate(*RUN, "--jobs", 1, "--timeout", 2, "--confirm", 0, env=script)
    assert [verdict for verdict, _ in verdicts(run)] == ["pass", "pass", "timeout", "pass"]
    assert (run.out / "cases.jsonl").stat().st_size < 10_000


def test_a_second_gate_in_the_same_folder_is_refused(tmp_path, mpsgate):
    with Background(tmp_path, "pass*5 hang", "--jobs", 1) as first:
        wait_until(lambda: first.written() == 5)
        second = mpsgate(*RUN)
        assert second.status == 2
        assert first.written() == 5
        assert first.process.poll() is None


def test_paths_may_have_spaces_and_accents(tmp_path, mpsgate, build):
    folder = tmp_path / "mes résultats $x 'q'"
    folder.mkdir()
    shutil.copy(build / "lib" / "libscripted_suites.so", folder / "é b.so")
    run = mpsgate(
        *["run", "--device", "cpu", "--suite", "scripted", "--load", "é b.so", "--out", "ü ü"],
        cwd=folder,
    )
    assert (run.status, run.results["totals"]["pass"]) == (0, 1)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="ASan holds on to freed memory")
def test_memory_stays_flat_over_a_long_run(tmp_path):
    def footprints(groups):
        script = ";".join(["pass*5000"] * groups + ["hang"])
        with Background(tmp_path, script, "--jobs", 1) as run:
            wait_until(lambda: run.written() == 5000 * groups)
            return [
                psutil.Process(pid).memory_info().rss for pid in [run.process.pid, *run.workers()]
            ]

    for short, long in zip(footprints(10), footprints(100), strict=True):
        assert long - short < 8 << 20
