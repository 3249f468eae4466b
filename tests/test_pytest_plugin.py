"""The pytest plugin, in sessions of their own."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from conftest import ROOT, read_cases

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="expects the simulator")

RUNNERS = """
import pytest, torch, mpsgate

def test_device(mpsgate_device):
    assert torch.ones(2, device=mpsgate_device).sum().item() == 2

def test_wrong():
    mpsgate.assert_matches_cpu(lambda x: x + x.is_cpu, torch.ones(2))

def test_lacking():
    mpsgate.check(torch.neg, torch.ones(2).double())

def test_unrelated(): pass

@pytest.mark.mpsgate_chip("M1", "M2")
def test_this_chip(): pass

@pytest.mark.mpsgate_chip("M4")
def test_other_chip(): pass

@pytest.mark.mpsgate_os("Plan", at_least=9)
def test_other_os(): pass
"""
HARDWARE = """
import pytest

@pytest.mark.mpsgate_hardware
def test_hardware(): pass
"""
ISOLATED = """
import os, signal, sys, time, pytest

@pytest.fixture(scope="module")
def shared():
    yield os.getpid()

def test_before(shared): pass

@pytest.mark.mpsgate_isolated
@pytest.mark.parametrize("how", ["pass", "fail", "skip", "segfault", "exit"])
def test_own(how, shared):
    assert shared == os.getpid() != int(os.environ["OUTER"])
    print("last words", file=sys.stderr, flush=True)
    if how == "fail": assert 1 == 2
    if how == "skip": pytest.skip("not today")
    if how == "segfault": os.kill(os.getpid(), signal.SIGSEGV)
    if how == "exit": os._exit(0)

@pytest.mark.mpsgate_isolated(timeout=1)
def test_hang(): time.sleep(60)
"""
WITHOUT_TORCH = """
import sys, pytest
sys.modules["torch"] = sys.modules["mpsgate._engine"] = None

@pytest.fixture
def mpsgate_device(): return "cpu"

def test_own(mpsgate_device, pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("mpsgate.pytest_plugin")
"""


@pytest.fixture
def session(tmp_path, environment):
    def run(files, *options):
        for name, text in files.items():
            (tmp_path / name).write_text(textwrap.dedent(text))
        command = [sys.executable, "-m", "pytest", "-p", "mpsgate.pytest_plugin", "-ra", *options]
        env = environment | {"PYTEST_ADDOPTS": "-p no:hypothesispytest", "COLUMNS": "200"}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def recorded(folder):
    cases = read_cases(folder)
    return {c["id"].partition("::")[2]: (c["verdict"], c.get("cause", "")) for c in cases}


def test_a_run_that_does_not_use_it_is_unchanged(session, tmp_path):
    plain = """
        import sys
        def test_plain():
            assert not {"torch", "mpsgate._engine", "mpsgate.launcher"} & set(sys.modules)
    """
    with_plugin = session({"test_plain.py": plain}, "-q")
    without = session({}, "-q", "-p", "no:mpsgate.pytest_plugin")
    assert with_plugin.returncode == 0
    assert re.sub(r"[\d.]+s", "", with_plugin.stdout) == re.sub(r"[\d.]+s", "", without.stdout)


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_skips_have_names_and_results_merge(session, mpsgate, tmp_path, options):
    files = {"test_runners.py": RUNNERS, "test_hardware.py": HARDWARE}
    done = session(files, "--mpsgate-device=sim:m1", "--mpsgate-out=results/pytest", *options)
    assert "1 failed, 3 passed, 4 skipped" in done.stdout
    assert re.search(r"test_hardware\.py.*UNVERIFIED", done.stdout)
    cases = recorded(tmp_path / "results" / "pytest")
    assert cases.pop("test_other_chip")[1].startswith("needs M4; this is ")
    assert cases.pop("test_other_os")[1].startswith("needs Plan 9 or later; this is ")
    assert cases == {
        "test_device": ("pass", ""),
        "test_wrong": ("fail", "values"),
        "test_lacking": ("skip", "neg was not checked: the device lacks this dtype"),
        "test_this_chip": ("pass", ""),
        "test_hardware": ("skip", "needs real hardware; this runner is simulated"),
    }

    run = mpsgate("run", "--suite", "aliasing", "--op", "clone", "--out", "results/run")
    merged = mpsgate("report", "results", "--out", "merged")
    assert merged.status == 1
    assert merged.results["totals"]["cases"] == run.results["totals"]["cases"] + 7


def test_a_missing_device_skips_by_name_and_is_unverified(session, mpsgate):
    options = ["--mpsgate-device=mps", "--mpsgate-out=out", "-k", "device or wrong"]
    done = session({"test_runners.py": RUNNERS}, *options)
    assert "2 skipped" in done.stdout
    assert "no Apple GPU" in done.stdout
    assert mpsgate("report", "out", "--out", "merged").status == 3


@pytest.mark.parametrize("options", [[], ["-n", "1"]], ids=["serial", "xdist"])
def test_a_crash_or_hang_in_an_isolated_test_is_one_failure(session, tmp_path, options):
    files = {
        "conftest.py": "import os; os.environ.setdefault('OUTER', str(os.getpid()))",
        "test_isolated.py": ISOLATED,
        "test_later.py": "def test_later(): pass",
    }
    done = session(files, "--mpsgate-out=out", *options)
    assert "4 failed, 3 passed, 1 skipped" in done.stdout
    assert "assert 1 == 2" in done.stdout
    assert "last words" in done.stdout
    assert recorded(tmp_path / "out") == {
        "test_own[pass]": ("pass", ""),
        "test_own[fail]": ("fail", "error"),
        "test_own[skip]": ("skip", "not today"),
        "test_own[segfault]": ("crash", "SIGSEGV"),
        "test_own[exit]": ("crash", "exit status 0"),
        "test_hang": ("timeout", "no end after 1 s"),
    }


@pytest.mark.parametrize(
    ("ending", "options"),
    [("os.abort()", []), ("os.abort()", ["-n", "1"]), ("pytest.exit('enough', 0)", [])],
    ids=["abort", "xdist", "exit"],
)
def test_a_session_that_dies_never_reads_as_a_pass(session, mpsgate, ending, options):
    dying = f"""
        import os, pytest
        def test_fine(mpsgate_device): pass
        def test_dies(mpsgate_device): {ending}
    """
    session({"test_dying.py": dying}, "--mpsgate-out=out", *options)
    assert mpsgate("report", "out", "--out", "merged").status in (1, 3)


def test_an_own_suite_needs_no_torch_no_engine_and_no_launcher(mpsgate, tmp_path):
    (tmp_path / "mpsgate.toml").write_text('[suites.mine]\nfiles = "test_mine.py"')
    (tmp_path / "test_mine.py").write_text(WITHOUT_TORCH)
    env = {"PYTHONPATH": os.pathsep.join(p for p in sys.path if not p.endswith("harness/python"))}
    run = mpsgate("run", "--device", "cpu", "--suite", "mine", env=env)
    assert (run.status, recorded(run.out)) == (0, {"test_own": ("pass", "")})


def test_the_launcher_brings_pytest_to_a_python_that_lacks_it(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [ROOT / "gate", "python", "-m", "pytest", "--help"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "--mpsgate-device" in done.stdout, done.stderr
