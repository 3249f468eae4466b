"""The user's own suites, with real pytest and GoogleTest programs."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from run_folders import statuses

PASSING_XML = '<testsuite><testcase name="t"/></testsuite>'
WRITES_A_PASS = f"echo '{PASSING_XML}' > {{junit}}"
WRITES_ONE_OF_300 = WRITES_A_PASS.replace("<testsuite>", '<testsuite tests="300">')


@pytest.fixture
def run_suites(mpsgate, tmp_path):
    """Writes a project, and runs its suite `mine`."""

    def call(declaration, files=None, *words):
        (tmp_path / "mpsgate.toml").write_text(f"[suites.mine]\n{declaration}\n")
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if type(content) is bytes else content.encode())
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTORCH_ENABLE_MPS_FALLBACK": "1"}
        return mpsgate("run", "--device", "cpu", *(words or ["--suite", "mine"]), env=env)

    return call


def outcomes(run):
    return {one["id"]: (one["verdict"], one.get("cause", "")) for one in run.cases}


PYTEST_FILE = """
import os, time, pytest

def test_passes():
    assert "PYTORCH_ENABLE_MPS_FALLBACK" not in os.environ
    assert os.environ["MPSGATE_DEVICE"] == "cpu"

def test_dies():
    os.write(2, b"an encoder is still open\\n")
    os.abort()

def test_dies_not(): pass
def test_hangs(): time.sleep(100)
def test_wrong(): assert 1 == 2
def test_raises(): raise NotImplementedError("no kernel")

@pytest.mark.parametrize("size", ["a b"])
def test_skips(size): pytest.skip("needs an M4")

@pytest.mark.xfail
def test_expected(): assert False
"""


def test_pytest_crash_and_hang_cost_one_test_each(run_suites):
    files = {"test_a.py": PYTEST_FILE, "pytest.ini": "[pytest]\naddopts = -x -q"}
    run = run_suites('files = "test_*.py"\ntimeout = 2', files)
    assert run.status == 1
    assert {name.split("::")[1]: outcome for name, outcome in outcomes(run).items()} == {
        "test_passes": ("pass", ""),
        "test_dies": ("crash", "SIGABRT"),
        "test_dies_not": ("pass", ""),
        "test_hangs": ("timeout", "timeout"),
        "test_wrong": ("fail", "failed"),
        "test_raises": ("fail", "NotImplementedError"),
        "test_skips[a b]": ("skip", "needs an M4"),
        "test_expected": ("xfail", "xfail"),
    }
    [crash] = [one for one in run.results["findings"] if one["verdict"] == "CRASH"]
    assert "an encoder is still open" in crash["examples"][0]["detail"]
    words = shlex.split(crash["examples"][0]["rerun"])
    again = run_suites('files = "test_*.py"', {}, *words[words.index("--case") :])
    assert outcomes(again) == {"mine/test_a/test_a.py::test_dies": ("crash", "SIGABRT")}


def test_each_file_of_a_glob_is_a_suite(run_suites):
    files = {
        "t/test_good.py": "def test_a(): pass",
        "t/sub é/test_good.py": "def test_a(): pass",
        "t/test_none.py": "",
        "t/test_broken.py": "import absent_module",
        "t/test_skips.py": "import pytest\npytest.skip('no Metal', allow_module_level=True)",
    }
    run = run_suites('files = ["t/**/test_*.py", "typo/*.py"]', files)
    cells = {s["name"]: s["runners"]["cpu"] for s in run.results["suites"] if "mine" in s["name"]}
    assert {name: (cell["status"], cell["why"][:22]) for name, cell in cells.items()} == {
        "mine": ("UNVERIFIED", "a glob matches no file"),
        "mine/test_good": ("PASS", ""),
        "mine/sub é/test_good": ("PASS", ""),
        "mine/test_none": ("UNVERIFIED", "it ran no test (1)"),
        "mine/test_broken": ("FAIL", "error (1)"),
        "mine/test_skips": ("UNVERIFIED", "no Metal (1)"),
    }


def test_a_plain_pytest_command_needs_no_more(run_suites):
    run = run_suites('command = "{python} -m pytest -k a"', {"test_x.py": "def test_a(): pass"})
    assert (run.status, outcomes(run)) == (0, {"mine/test_x.py::test_a": ("pass", "")})


def test_googletest_crash_hang_and_exit_cost_one_test_each(run_suites, build):
    command = [f"{build}/bin/gtest_sample", "--gtest_brief=1", "--gtest_fail_fast"]
    run = run_suites(f'framework = "gtest"\ncommand = {command}\ntimeout = 1')
    assert outcomes(run) == {
        "mine/Good.First": ("pass", ""),
        "mine/Bad.Fails": ("fail", "failed"),
        "mine/Bad.Crashes": ("crash", "SIGABRT"),
        "mine/Bad.Hangs": ("timeout", "timeout"),
        "mine/Bad.Exits": ("crash", "exit 0"),
        "mine/Skipped.ByName": ("skip", "needs an M4"),
        "mine/Skipped.DISABLED_Off": ("skip", "disabled"),
        "mine/Bad/Widths.AreEven/0": ("pass", ""),
        "mine/Bad/Widths.AreEven/1": ("fail", "failed"),
    }


@pytest.mark.parametrize("framework", ["gtest", "junit"])
@pytest.mark.parametrize(
    ("selected", "status"), [("Good.*", "PASS"), ("Skipped.*", "UNVERIFIED"), ("No", "UNVERIFIED")]
)
def test_googletest_with_the_users_filter(run_suites, build, framework, selected, status):
    command = f"{build}/bin/gtest_sample --gtest_filter='{selected}'"
    run = run_suites(f'framework = "{framework}"\ncommand = "{command}"')
    assert statuses(run.results)["mine"]["cpu"] == status
    assert run.status == (0 if status == "PASS" else 3)


@pytest.mark.parametrize(
    ("command", "status", "outcome"),
    [
        ("true", 3, ("skip", "it wrote no JUnit XML")),
        ("echo '<testsuites/>' > {junit}", 3, ("skip", "it ran no test")),
        ("echo '<testsuite errors=\"1\"/>' > {junit}", 1, ("fail", "failed")),
        (f"{WRITES_A_PASS}; exit 4", 1, ("fail", "exit 4")),
        (f"{WRITES_A_PASS}; sh -c 'kill -SEGV $$'; exit $?", 1, ("crash", "SIGSEGV")),
        (f"{WRITES_A_PASS}; echo Caused GPU Hang Error", 1, ("fail", "GPU fault")),
        ("no-such-program", 1, ("fail", "exit 127")),
        ("yes", 1, ("timeout", "timeout")),
    ],
)
def test_a_command_that_shows_nothing_or_ends_badly(run_suites, command, status, outcome):
    run = run_suites(f"command = '''{command}'''\ntimeout = 1")
    assert (run.status, outcomes(run)["mine/(suite)"]) == (status, outcome)


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ('files = "typo/*.py"', "a glob matches no file"),
        (
            f"command = '''{WRITES_ONE_OF_300}'''",
            "its XML counts 300 tests and holds 1",
        ),
    ],
    ids=["glob", "count"],
)
def test_a_suite_with_tests_missing_is_unverified_beside_one_that_passes(
    run_suites, declaration, words
):
    good = f"[suites.good]\ncommand = '''{WRITES_A_PASS}'''"
    run = run_suites(f"{declaration}\n{good}", {}, "--suite", "mine,good")
    assert (run.status, statuses(run.results)["mine"]["cpu"]) == (3, "UNVERIFIED")
    assert any(words in line for line in run.results["unmet"])


def test_a_stale_junit_file_does_not_count(run_suites):
    files = {"out/old.xml": PASSING_XML}
    assert run_suites('command = "true"\njunit = "out/*.xml"', files).status == 3
    assert run_suites('command = "cp out/old.xml out/new.xml"\njunit = "out/*.xml"').status == 0


def test_a_files_name_is_never_shell_code(run_suites, tmp_path):
    files = {"t/$(touch hit) it's.xml": PASSING_XML}
    assert run_suites('files = "t/*"\ncommand = "cp {file} {junit}"', files).status == 0
    assert not (tmp_path / "hit").exists()


JUNIT = """<?xml version="1.0" encoding="{}"?>
{}<testsuite name="s">
<testcase classname="c" name="größe"/><testcase classname="c" name="größe"/>
<testcase name="off"><skipped><![CDATA[très lent]]></skipped></testcase>
<testcase name="race"><flakyFailure message="once"/></testcase>
</testsuite>{}
"""


@pytest.mark.parametrize(
    "content",
    [
        JUNIT.format("UTF-8", "", "").encode(),
        JUNIT.format("UTF-8", "<testsuites>", "</testsuites>").encode(),
        JUNIT.format("UTF-8", "", "").replace("\n", "\r\n").encode("utf-8-sig"),
        JUNIT.format("UTF-16", "", "").encode("utf-16"),
        JUNIT.format("ISO-8859-1", "", "").encode("latin-1"),
    ],
    ids=["plain", "testsuites", "bom-crlf", "utf-16", "latin-1"],
)
def test_junit_as_people_save_it(run_suites, content):
    run = run_suites('command = ["cp", "saved.xml", "{junit}"]', {"saved.xml": content})
    assert outcomes(run) == {
        "mine/c.größe": ("pass", ""),
        "mine/c.größe #2": ("pass", ""),
        "mine/off": ("skip", "très lent"),
        "mine/race": ("flaky", "failed"),
    }


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("printf '<testsuite>\\n<testcase name=a/>' >", "r.xml:2: not well-formed XML"),
        ("echo '<html/>' >", "r.xml:1: the root is <html>"),
        (f"echo '{'<testsuite>' * 99}{'</testsuite>' * 99}' >", "r.xml:1: nested over 64 deep"),
        ("dd if=/dev/null bs=1048576 seek=200 of=", "r.xml: larger than the limit of 128 MiB"),
    ],
    ids=["syntax", "root", "nesting", "size"],
)
def test_malformed_junit_is_exit_2_and_never_merges_as_a_pass(
    run_suites, mpsgate, command, message
):
    run = run_suites(f'command = "{command}r.xml"\njunit = "r.xml"')
    assert run.status == 2
    assert message in run.stderr.splitlines()[-1]
    assert mpsgate("report", run.out).status == 1


def test_names(run_suites, mpsgate):
    run = run_suites('command = "true"', {}, "--suite", "mnie")
    assert (run.status, run.stderr) == (2, "mpsgate: unknown suite 'mnie'; did you mean 'mine'?\n")
    assert "mine" in mpsgate("list", "suites").stdout
    run = run_suites('command = "true"\n[suites.aliasing]\ncommand = "true"')
    assert run.status == 2
    assert "mpsgate.toml:3: 'aliasing' is the name of a built-in suite" in run.stderr


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, 0)
        # Where nothing reaps orphans, as in a container, they stay as zombies.
        stat = Path(f"/proc/{pid}/stat")
        return not stat.exists() or ") Z " not in stat.read_text()
    return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes(mpsgate, build, environment, tmp_path, stop):
    commands = {name: f"echo {name} >> started; {WRITES_A_PASS}" for name in "ab"}
    commands["c"] = f"[ -e pid ] || {{ sleep 100 & echo $! > p; mv p pid; wait; }}; {WRITES_A_PASS}"
    (tmp_path / "mpsgate.toml").write_text(
        "".join(f"[suites.{name}]\ncommand = '''{line}'''\n" for name, line in commands.items())
    )
    words = ["run", "--device", "cpu", "--suite", "a,b,c", "--jobs", "1"]
    with subprocess.Popen([build / "bin/mpsgate", *words], cwd=tmp_path, env=environment) as gate:
        wait_until((tmp_path / "pid").exists)
        gate.send_signal(stop)
        assert gate.wait() != 0
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))
    assert mpsgate("report", "mpsgate-results").status == 3
    run = mpsgate(*words, "--resume")
    assert (run.status, sorted(outcomes(run))) == (0, ["a/t", "b/t", "c/t"])
    assert len(run.cases) == 3
    assert (tmp_path / "started").read_text().count("a") == 1
