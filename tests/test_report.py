"""`mpsgate report`: merging, requirements, comparing and bad input."""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from run_folders import SEEDED, case, edit, op_case, statuses, write_run

SIMULATED = {"device": "sim", "chip": "Simulated M4", "simulated": True}


@pytest.fixture
def report(mpsgate):
    return lambda *words, **more: mpsgate("report", *words, "--out", "out", **more)


def shards(folder, count=3, name="m1"):
    return [
        write_run(folder / f"{name}-{i}", [op_case("add", i)], name, shard=(i, count))
        for i in range(1, count + 1)
    ]


def test_each_status_of_a_suite(report, tmp_path):
    cases = [
        case("good", "good/1"),
        case("good", "good/2", "skip", "too large"),
        case("bad", "bad/1"),
        case("bad", "bad/2", "flaky", "values"),
        case("idle", "idle/1", "skip", "needs macOS 26"),
    ]
    write_run(tmp_path / "a", cases, suites={"empty": "", "other": "not selected"})
    run = report("a")
    assert run.status == 1
    assert {suite: row["m1"] for suite, row in statuses(run.results).items()} == {
        "good": "PASS",
        "bad": "FAIL",
        "idle": "UNVERIFIED",
        "empty": "UNVERIFIED",
        "other": "SKIP",
    }
    totals = {key: count for key, count in run.results["totals"].items() if count}
    assert totals == {"cases": 5, "pass": 2, "flaky": 1, "skip": 2}
    for text in (run.stdout, (run.out / "gate.md").read_text()):
        parts = ["5 suites =", "Local-only:", "Suites that verified", "Every suite", "A SKIP is"]
        assert sorted(parts, key=text.index) == parts
        assert "needs macOS 26 (1)" in text


def test_only_skips_is_not_a_pass(report, tmp_path):
    write_run(tmp_path / "a", [op_case("add", 1, "skip", "not implemented")])
    run = report("a")
    assert (run.status, run.results["verdict"]) == (3, "UNVERIFIED")
    assert run.results["runners"][0]["skips"][0]["ops"] == ["add"]


def test_a_simulated_runner_is_labelled_everywhere(report, tmp_path):
    write_run(tmp_path / "a", [op_case("add", 1)], runner=SIMULATED)
    run = report("a")
    assert run.status == 0
    assert "no hardware was verified" in run.stdout.splitlines()[-1]
    assert "check only the harness" in " ".join(run.stdout.split())
    assert run.results["runner"]["simulated"]
    assert not run.results["hardware_verified"]
    for name in ("gate.md", "junit.xml", "report.html"):
        assert "m1 (simulated)" in (run.out / name).read_text()


def test_a_thousand_failures_are_one_finding(report, tmp_path):
    detail = "at [3]: expected 1, got 2"
    cases = [op_case("add", i, "fail", "values", detail=detail) for i in range(1000)]
    write_run(tmp_path / "a", cases)
    run = report("a")
    assert [finding["cases"] for finding in run.results["findings"]] == [1000]
    assert run.stdout.count(detail) == 1
    assert "mpsgate run --case 'add.Tensor(self=float32[0])'" in run.stdout


def test_ops_that_need_the_same_are_one_finding(report, tmp_path):
    cases = [op_case(op, 100, "fail", "values") for op in ("abs", "neg", "sin")]
    folder = write_run(tmp_path / "a", cases)
    needs = ["a storage offset", "a storage offset", "size 100"]
    lines = [
        one | {"needs": need, "script": "pass"} for one, need in zip(cases, needs, strict=True)
    ]
    (folder / "shrunk.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    findings = report("a").results["findings"]
    assert [finding["ops"] for finding in findings] == [["abs", "neg"], ["sin"]]
    assert findings[0]["examples"][0]["script"] == "pass"


def truncate(folder):
    os.truncate(folder / "cases.jsonl", 30)


def repeat_a_case(folder):
    shutil.copy(folder.with_name("m1-1") / "cases.jsonl", folder)


@pytest.mark.parametrize(
    ("damage", "named", "status"),
    [
        (shutil.rmtree, "m1 is missing shard 2/3", "MISSING"),
        (truncate, "shard 2/3 (runs/m1-2) is truncated", "MISSING"),
        (lambda f: (f / "cases.jsonl").unlink(), "2/3 (runs/m1-2) is truncated", "MISSING"),
        (lambda f: edit(f, state="running"), "2/3 (runs/m1-2) did not finish", "MISSING"),
        (lambda f: edit(f, state="interrupted"), "(runs/m1-2) was interrupted", "MISSING"),
        (
            lambda f: edit(f, seed=7),
            "m1-2) is from another run and was left out: seed 7",
            "MISSING",
        ),
        (lambda f: edit(f, commit="beef"), "commit beef, not c0ffee", "MISSING"),
        (lambda f: edit(f, level="smoke"), "level smoke, not quick", "MISSING"),
        (lambda f: edit(f, unavailable="no memory"), "had no working device", "MISSING"),
        (lambda f: shutil.copytree(f, f.with_name("z")), "is a duplicate of runs/m1-2", "PASS"),
        (repeat_a_case, "1 case recorded twice", "PASS"),
    ],
)
def test_a_bad_shard_is_named_and_never_passes(report, tmp_path, damage, named, status):
    folders = shards(tmp_path / "runs")
    assert report("runs").status == 0
    damage(folders[1])
    run = report("runs")
    assert run.status == 3
    assert named in run.stdout
    assert statuses(run.results)["ops"]["m1"] == status
    assert run.results["totals"]["cases"] <= 3
    assert 'errors="0"' not in (run.out / "junit.xml").read_text().splitlines()[1]


def test_a_suite_that_only_one_shard_could_run_is_not_a_pass(report, tmp_path):
    write_run(tmp_path / "a", [op_case("add", 1), case("py", "py/1")], shard=(1, 2))
    write_run(tmp_path / "b", [op_case("add", 2)], shard=(2, 2), suites={"py": "needs Python"})
    run = report("a", "b")
    assert run.status == 3
    assert statuses(run.results) == {"ops": {"m1": "PASS"}, "py": {"m1": "MISSING"}}


def test_a_runner_from_another_commit_never_passes(report, tmp_path):
    shards(tmp_path / "runs")
    write_run(tmp_path / "runs" / "m4", [op_case("add", 1)], "m4", commit="beef")
    run = report("runs")
    assert run.status == 3
    assert run.results["unmet"] == ["m4 (runs/m4) is from another run: commit beef, not c0ffee"]


def test_runs_of_different_suites_share_a_runner(report, tmp_path):
    shards(tmp_path / "runs")
    write_run(tmp_path / "runs" / "pytest", [case("mine", "mine/1")], commit="")
    run = report("runs")
    assert run.status == 0
    assert statuses(run.results) == {"mine": {"m1": "PASS"}, "ops": {"m1": "PASS"}}


@settings(SEEDED, max_examples=8)
@given(data=st.data())
def test_merging_depends_on_neither_order_nor_sharding(report, tmp_path, data):
    verdicts = data.draw(st.lists(st.sampled_from(["pass", "fail", "skip"]), min_size=2))
    cases = [op_case(f"op{i % 3}", i, verdict, "why") for i, verdict in enumerate(verdicts)]
    mixed = data.draw(st.permutations(cases))
    write_run(tmp_path / "whole", cases)
    parts = [write_run(tmp_path / f"p{i}", mixed[i::2], shard=(i + 1, 2)) for i in (0, 1)]
    whole = report("whole").results
    merged = report(*data.draw(st.permutations(parts))).results
    for key in ("verdict", "totals", "suites", "findings"):
        assert merged[key] == whole[key]


@pytest.mark.parametrize(
    ("declared", "facts", "unmet"),
    [
        ("", {}, None),
        ("", {"runner": SIMULATED}, "satisfies no hardware requirement"),
        ('device = "sim"', {"runner": SIMULATED | {"device": "sim:m1"}}, None),
        ("", {"runner": {"device": "cpu"}}, "its device is cpu, not mps"),
        ("", {"faults": ["hang"]}, "injected faults"),
        ('chip = "Apple M4*"', {}, "its chip is 'Apple M1'"),
        ('chip = "Apple M1*"', {"runner": {"virtual": True}}, "does not verify its host's chip"),
        ("", {"suites": {"simd": "not selected"}}, "m1 must verify simd"),
        ("", {"suites": {"simd": ""}}, "m1 must verify simd"),
        ('except = "simd"', {"suites": {"simd": ""}}, "not declared local-only: simd"),
        ('[local_only]\nsimd = "slow"', {"suites": {"simd": "local-only"}}, None),
        ('verifies = ["opz"]', {}, "no run knows a suite 'opz'; did you mean 'ops'?"),
        ("", {"filters": {"ops": ["add"]}}, "only a part"),
        ("", {"level": "smoke"}, "must verify ops at the level quick, and ran it at smoke"),
        ('level = "smoke"', {"level": "smoke"}, None),
        ('level = "full"', {}, "at the level full"),
        ("[runners.m4]", {}, "m4 is missing"),
        ("[runners.m4]\noptional = true", {}, None),
    ],
)
def test_requirements(report, tmp_path, declared, facts, unmet):
    (tmp_path / "mpsgate.toml").write_text(f"[runners.m1]\n{declared}\n")
    write_run(tmp_path / "a", [op_case("add", 1)], **facts)
    run = report("a")
    assert run.status == (3 if unmet else 0), run.stdout
    assert unmet is None or unmet in "\n".join(run.results["unmet"])


def test_declared_runners_that_all_deliver_nothing(report, tmp_path):
    (tmp_path / "mpsgate.toml").write_text("[runners.m1]\n")
    (tmp_path / "runs").mkdir()
    run = report("runs")
    assert run.status == 3
    assert "m1 is missing" in run.stdout


def test_disagreements_and_observations_by_chip(report, tmp_path):
    def cases(verdict, lanes):
        probe = case("simd", "simd/probe", detail=lanes)
        return [probe, op_case("max", 1, verdict, "values"), op_case("min", 1, "fail", "values")]

    write_run(tmp_path / "a", cases("fail", "14..21"))
    write_run(tmp_path / "b", cases("pass", "zeros"), "m4", runner={"chip": "Apple M4"})
    run = report("a", "b")
    [disagreement] = run.results["disagreements"]
    assert (disagreement["op"], disagreement["runners"]) == ("max", {"m1": "FAIL", "m4": "PASS"})
    tables = (run.out / "gate.md").read_text()
    assert "| Apple M1 | Apple M4 |" in tables
    assert "| m1 (Apple M1) | 14..21 |" in tables
    assert "| m4 (Apple M4) | zeros |" in tables


def test_against(report, tmp_path):
    before = {"same": "fail", "broke": "pass", "fixed": "fail", "lost": "pass", "gone": "pass"}
    after = {"same": "fail", "broke": "crash", "fixed": "pass", "lost": "skip", "new": "pass"}
    for name, verdicts in (("before", before), ("after", after)):
        write_run(tmp_path / name, [op_case(op, 1, one, "why") for op, one in verdicts.items()])
    run = report("after", "--against", "before")
    assert [(c["change"], c["example"].split(".")[0]) for c in run.results["changes"]] == [
        ("newly failing", "broke"),
        ("newly unverified", "gone"),
        ("newly unverified", "lost"),
        ("newly fixed", "fixed"),
    ]
    assert "lost coverage, now skipped: why" in run.stdout


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a/run.json", '{"format": 1, "sta', "a/run.json is damaged: parse error at line 1"),
        ("a/run.json", '{"format": 2}', "a/run.json is damaged: its format is not 1"),
        ("a/run.json", "[" * 100 + "]" * 100, "nested over 64 deep"),
        ("a/results.json", "{", "a/results.json is damaged"),
        ("a/results.json", "[]", "a/results.json is damaged"),
        ("a/cases.jsonl", "\nnonsense\n", "a/cases.jsonl is damaged: line 2"),
        ("a/cases.jsonl", '{"verdict":"ok","suite":"s","id":"i"}\n', 'unknown verdict "ok"'),
        ("a/cases.jsonl", "x" * (5 << 20), "line 1 is over 4 MiB"),
        ("out", "", "cannot create the folder out"),
        ("mpsgate.toml", "\n[runners.m1]\nverifys = []", "toml:3: unknown key 'verifys'; did you"),
        ("mpsgate.toml", '[runners.m1]\nlevel = "all"', ":2: 'level' must be"),
        ("mpsgate.toml", "[runners.m1]\nmay_skip = 50", ":2: 'may_skip' is a share"),
        ("mpsgate.toml", "[runner.m1]", "mpsgate.toml:1: unknown key 'runner'"),
        ("mpsgate.toml", "[runners.m1]\n\nchip = Apple", "mpsgate.toml:3: "),
        ("mpsgate.toml", '[runners.m1]\noptional = "yes"', ":2: 'optional' must be true or false"),
        ("mpsgate.toml", 'local_only = ["a"]', ":1: 'local_only' must be a table"),
        ("mpsgate.toml", "[suites.a]\ntimeout = 3", ":1: the suite 'a' needs 'command' or"),
        ("mpsgate.toml", "a = " + "[" * 10_000, "maximum nested value depth of 16"),
        ("mpsgate.toml", "a." * 500_000 + "a = 1", ":1: over the limit of 1000 dots"),
        ("mpsgate.toml", "#" * (5 << 20), "larger than the limit of 4 MiB"),
        ("mpsgate-known.toml", '[[known]]\nsuite = "ops"', ":1: 'known' needs the key 'kind'"),
        ("mpsgate-known.toml", '[[known]]\nsuite="a"\nkind="b"\nop=[]', ":4: 'op' is an empty"),
        ("mpsgate-known.toml", '[[known]]\nsuite="a"\nkind="b"\ntorch="new"', ":4: 'new' is not"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_gets_one_line(report, tmp_path, name, text, message):
    write_run(tmp_path / "a", [op_case("add", 1)])
    (tmp_path / name).write_text(text)
    run = report("a", timeout=10)
    assert (run.status, run.stdout) == (2, "")
    [line] = run.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "words", [["absent"], ["empty"], ["a", "empty"], ["a", "--against", "empty"]]
)
def test_a_folder_without_runs(report, tmp_path, words):
    write_run(tmp_path / "a", [op_case("add", 1)])
    (tmp_path / "empty").mkdir()
    run = report(*words)
    assert run.status == 2
    assert words[-1] in run.stderr


def test_files_as_windows_saves_them_and_from_a_subfolder(report, tmp_path):
    folder = write_run(tmp_path / "a", [op_case("add", 1)], "café", suites={"größe": "local-only"})
    config = tmp_path / "mpsgate.toml"
    config.write_text('[runners."café"]\n[local_only]\n"größe" = "très lent"\n')
    for file in (config, folder / "run.json", folder / "cases.jsonl"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    run = report(".", cwd=folder)
    assert run.status == 0, run.stderr
    assert "2 suites = 1 run on at least one CI runner + 1 local-only." in run.stdout
    assert "très lent" in run.stdout
