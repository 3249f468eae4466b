"""Whatever was not verified, or did not arrive, keeps `report` and `run` from exiting 0."""

import json
import resource
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from run_folders import SEEDED, case, edit, op_case, write_run


@pytest.fixture
def report(mpsgate):
    return lambda *words: mpsgate("report", *words, "--out", "out")


def unmet(run):
    assert run.status == 3, run.stdout + run.stderr
    return "\n".join(run.results["unmet"])


def test_a_case_that_passed_before_must_pass_again(report, tmp_path):
    write_run(tmp_path / "before", [op_case("add", 1), op_case("neg", 1)])
    write_run(tmp_path / "skips", [op_case("add", 1), op_case("neg", 1, "skip", "lacks it")])
    write_run(tmp_path / "gone", [op_case("add", 1)])
    write_run(tmp_path / "other ids", [op_case("add", 2), op_case("neg", 2)])
    write_run(tmp_path / "one op", [op_case("add", 1)], filters={"ops": ["add"]})
    for folder in ("skips", "gone"):
        assert "now unverified: neg (1)" in unmet(report(folder, "--against", "before"))
    for folder in ("other ids", "one op"):
        assert report(folder, "--against", "before").status == 0


def test_a_required_suite_may_skip_only_so_much(report, tmp_path):
    skips = [op_case("add", number, "skip", "why") for number in range(7)]
    write_run(tmp_path / "a", [op_case("neg", 1), *skips])
    (tmp_path / "mpsgate.toml").write_text("[runners.m1]")
    assert "m1 skipped 88% of ops, and may_skip allows 50%" in unmet(report("a"))
    (tmp_path / "mpsgate.toml").write_text("[runners.m1]\nmay_skip = 0.9")
    assert report("a").status == 0


@pytest.mark.parametrize(
    ("filters", "named"),
    [
        ({"suites": ["ops", "simd"]}, "simd"),
        ({"ops": ["add", "neg"]}, "neg"),
        ({"dtypes": ["float32", "int8"]}, "int8"),
        ({"cases": ["one", "two"]}, "2 named cases"),
    ],
)
def test_what_was_asked_for_by_name_must_be_verified(report, tmp_path, filters, named):
    skips = [op_case("neg", 1, "skip", "why", dtype="int8"), case("simd", "simd/1", "skip", "why")]
    write_run(tmp_path / "plain", [op_case("add", 1), *skips])
    write_run(tmp_path / "named", [op_case("add", 1), *skips], filters=filters)
    assert report("plain").status == 0
    assert f"m1 was asked for {named}," in unmet(report("named"))


def test_a_runner_with_no_device_is_unverified_though_undeclared(report, tmp_path):
    write_run(tmp_path / "a", [op_case("add", 1)])
    write_run(tmp_path / "b", [], "m4", suites={"ops": ""}, unavailable="no GPU")
    assert "m4 had no working device" in unmet(report("a", "b"))


@pytest.mark.parametrize(
    "facts",
    [
        {"runner": {"device": "cpu"}},
        {"runner": {"chip": "Apple M4"}},
        {"runner": {"torch": "2.12.0"}},
        {"faults": ["hang"]},
    ],
)
def test_a_runners_suites_must_come_from_one_machine(report, tmp_path, facts):
    write_run(tmp_path / "a", [case("simd", "simd/1")])
    write_run(tmp_path / "b", [op_case("add", 1)], **facts)
    run = report("a", "b")
    assert "was left out" in unmet(run)
    assert run.results["totals"]["cases"] == 1


@pytest.mark.parametrize("place", ["runs/a/inner", "runs/" + "deep/" * 12, "elsewhere"])
def test_a_failing_run_is_read_wherever_it_lies(report, tmp_path, place):
    write_run(tmp_path / "runs" / "a", [op_case("add", 1)])
    failing = write_run(tmp_path / place, [op_case("add", 1, "fail", "values")], "m4")
    (tmp_path / "runs" / "latest").symlink_to(failing)
    (tmp_path / "runs" / "loop").symlink_to(tmp_path / "runs")
    run = report("runs")
    assert (run.status, run.results["totals"]["cases"], run.results["unmet"]) == (1, 2, [])


def test_the_commit_is_shown_beside_the_folders_own(report, tmp_path):
    write_run(tmp_path / "a", [op_case("add", 1)])
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "a"]):
        subprocess.run([*git, *words], cwd=tmp_path, check=True)
    run = report("a")
    for text in (run.stdout, (run.out / "gate.md").read_text()):
        assert "The results are of commit c0ffee, and this folder is at" in text


def test_a_mistyped_runner_is_refused(mpsgate, tmp_path):
    (tmp_path / "mpsgate.toml").write_text('[runners.macos-15]\ndevice = "cpu"')
    words = ["run", "--device", "cpu", "--case", "neg(self=f32[3])", "--runner"]
    typo = mpsgate(*words, "macos15")
    assert (typo.status, "did you mean 'macos-15'?" in typo.stderr) == (2, True)
    assert mpsgate(*words, "laptop").status == 0


def test_a_large_results_file_takes_little_memory(build, tmp_path):
    folder = write_run(tmp_path / "a", [op_case("add", 1)])
    large = {"format": 1, "totals": {}, "findings": [[0]] * 6_000_000}
    (folder / "results.json").write_text(json.dumps(large))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    command = [build / "bin" / "mpsgate", "report", folder]
    assert subprocess.run(command, cwd=tmp_path, preexec_fn=cap).returncode == 0


def edit_lines(folder, change):
    lines = (folder / "cases.jsonl").read_text().splitlines(keepends=True)
    (folder / "cases.jsonl").write_text("".join(change(lines)))


def swap_cases(folder, other):
    ours, theirs = ((each / "cases.jsonl").read_text() for each in (folder, other))
    (folder / "cases.jsonl").write_text(theirs)
    (other / "cases.jsonl").write_text(ours)


DAMAGES = {
    "drop the folder": lambda one, _: shutil.rmtree(one),
    "drop its manifest": lambda one, _: (one / "run.json").unlink(),
    "drop its cases": lambda one, _: (one / "cases.jsonl").unlink(),
    "drop a case": lambda one, _: edit_lines(one, lambda lines: lines[1:]),
    "repeat a case": lambda one, _: edit_lines(one, lambda lines: [*lines, lines[0]]),
    "repeat it for another": lambda one, _: edit_lines(one, lambda lines: [lines[1], *lines[1:]]),
    "repeat the folder": lambda one, _: shutil.copytree(one, one.with_name("copy")),
    "repeat it inside another": lambda one, other: shutil.copytree(one, other / "copy"),
    "take another's cases": lambda one, other: shutil.copy(other / "cases.jsonl", one),
    "take another's manifest": lambda one, other: shutil.copy(other / "run.json", one),
    "swap cases with another": swap_cases,
    **{
        f"swap its {key}": lambda one, _, key=key, value=value: edit(one, **{key: value})
        for key, value in {"seed": 9, "commit": "beef", "level": "smoke", "faults": ["a"]}.items()
    },
    **{
        f"swap its {key}": lambda one, _, key=key: edit(one, runner={key: "other"})
        for key in ("name", "device", "chip", "torch")
    },
}


@settings(SEEDED, max_examples=150)
@given(
    shards=st.integers(2, 3),
    damage=st.sampled_from(sorted(DAMAGES)),
    order=st.permutations(range(6)),
)
def test_no_damaged_set_of_runs_passes(report, tmp_path, shards, damage, order):
    """Two runners, each with shards of the op suite and an unsharded run of another suite."""
    shutil.rmtree(tmp_path / "runs", ignore_errors=True)
    (tmp_path / "mpsgate.toml").write_text("[runners.m1]\n[runners.m4]")
    folders = []
    for name in ("m1", "m4"):
        for shard in range(1, shards + 1):
            # Each folder has a count of its own.
            cases = [op_case(f"op{shard}", n) for n in range(2 + len(folders))]
            folder = tmp_path / "runs" / f"{name}-{shard}"
            folders.append(write_run(folder, cases, name, shard=(shard, shards)))
        cases = [case("simd", f"simd/{n}") for n in range(2 + len(folders))]
        folders.append(write_run(tmp_path / "runs" / f"{name}-simd", cases, name))
    assert report("runs").status == 0
    DAMAGES[damage](folders[order[0]], folders[order[1]])
    run = report("runs")
    assert run.status != 0, (damage, folders[order[0]].name, folders[order[1]].name)


def test_a_named_op_that_has_no_case_is_not_hidden_by_another(mpsgate):
    run = mpsgate("run", "--device", "cpu", "--level", "smoke", "--op", "max_pool2d_backward,neg")
    assert run.status == 3
    assert "asked for max_pool2d_backward, and verified none" in run.stdout
