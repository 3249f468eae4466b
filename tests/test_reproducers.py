"""`repro CASE-ID`, its scripts, shrinking in a run, and `--across`."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import BUILD

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses the simulator")

# A fault, a case that it breaks, and the cause of that failure.
BUGS = {
    "crash": ("segfault", "neg(self=i16[5,7]:transposed0:offset3)/out", "SIGSEGV"),
    "rounding": (
        "slightly-off",
        "addmm(self=f32[5],mat1=f32[4,6],mat2=f32[6,5],alpha=2)",
        "values",
    ),
    "long-sum": ("dropped-term", "sum.dim_IntList(self=f32[3,2000],dim=[1])", "values"),
    "aliasing": ("clone-shares", "clone(self=f16[3,4])", "aliasing"),
    "out": ("pytorch#100764", "neg(self=f32[4,5])/out:transposed0", "values"),
    "number": ("pytorch#152582", "copysign.Tensor(self=f32[3],other=f32[]{-2}:number)", "values"),
    "conj": ("pytorch#148156", "mm(self=c64[3,3],mat2=c64[3,3]:conj)", "values"),
    "gradient": (
        "pytorch#96225",
        "conv1d(input=f32[65536,1,1]:1..2,weight=f32[1,1,1]:grad)/grad",
        "gradient",
    ),
    "earlier": ("pytorch#90326", "median(self=i32[3]);median(self=f32[3])", "values"),
    "window": ("pytorch#95482", "mul.Tensor(self=f32[1,3]:window:offset1,other=f32[3])", "SIGABRT"),
    "untracked": ("pytorch#91065", "mul.Tensor(self=f32[3]:offset3:data,other=f32[3])", "values"),
    "missing-error": (
        "pytorch#163630",
        "embedding_bag(weight=f32[4,2],indices=i64[1]{6},offsets=i64[1]{0})",
        "missing error",
    ),
    "input-changed": (
        "pytorch#189563",
        "copy_(self=f16[8]:offset2:host,src=f32[8])",
        "input changed",
    ),
    "metadata": ("pytorch#107116", "std.correction(self=f32[2,3,4],dim=[-2])", "metadata"),
    "same-numbers": ("pytorch#78009", "normal_(self=f32[1000])", "seeding"),
    "leak": ("pytorch#132332", "linear(input=f32[4,4,64,64],weight=f32[64,64])/leak", "leak"),
    "freed": (
        "pytorch#189690",
        "copy_(self=f32[3],src=f32[3]:host,non_blocking=True)/freed",
        "values",
    ),
}
# This bug needs no history, so these are not shrunk: each script must carry one out.
HISTORIES = ("repeated", "chained", "dirty", "threads")
BUGS |= {name: ("slightly-off", f"sin(self=f32[3])/{name}", "values") for name in HISTORIES}

# Runs each script in a child of its own, since some crash, and prints the exit statuses.
SCRIPT_RUNNER = """
import ctypes, json, os, runpy, sys, torch
torch.set_num_threads(1)
torch.autograd.set_multithreading_enabled(False)
torch.testing.assert_close(torch.ones(1), torch.ones(1))
statuses = []
for script, fault in json.loads(sys.argv[2]):
    if (child := os.fork()) == 0:
        ctypes.CDLL(sys.argv[1] + "/libmpsgate_simulator.so").mpsgate_simulator_start(b"")
        torch._C._has_mps = True
        suites = ctypes.CDLL(sys.argv[1] + "/libmpsgate_suites.so")
        if fault and suites.mpsgate_faults_enable(fault.encode(), b"mps"):
            os._exit(99)
        try:
            runpy.run_path(script)
        except Exception as error:
            print(script, fault, repr(error), file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(0)
    statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(json.dumps(statuses))
"""

GTEST_MAIN = """
#include <dlfcn.h>
#include "fixtures/faults/faults.h"
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  dlopen(LIB "/libmpsgate_suites.so", RTLD_NOW | RTLD_GLOBAL);
  void* simulator = dlopen(LIB "/libmpsgate_simulator.so", RTLD_NOW | RTLD_GLOBAL);
  reinterpret_cast<void (*)(const char*)>(dlsym(simulator, "mpsgate_simulator_start"))("");
  if (argc > 1 && mpsgate_faults_enable(argv[1], "mps") != nullptr) return 99;
  return RUN_ALL_TESTS();
}
"""


@pytest.fixture(scope="module")
def reproducers(tmp_path_factory, environment) -> dict[str, Path]:
    def write(name):
        fault, case, cause = BUGS[name]
        out = folders[name]
        options = ["--fault", fault, "--out", out, *(["--shrink=0"] if name in HISTORIES else [])]
        done = subprocess.run(
            [BUILD / "bin" / "mpsgate", "repro", case, *options],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        assert done.stderr.splitlines()[0].endswith(cause), done.stderr
        assert done.stdout == (out / "repro.py").read_text()

    folders = {name: tmp_path_factory.mktemp(name) for name in BUGS}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, BUGS))
    return folders


def test_scripts_are_red_under_the_fault_and_green_without(reproducers):
    runs = [
        (str(folder / "repro.py"), fault)
        for name, folder in reproducers.items()
        for fault in (BUGS[name][0], "")
    ]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT_RUNNER, BUILD / "lib", json.dumps(runs)],
        capture_output=True,
        text=True,
        check=True,
    )
    statuses = json.loads(done.stdout)
    red, green = (dict(zip(BUGS, statuses[start::2], strict=True)) for start in (0, 1))
    assert green == dict.fromkeys(BUGS, 0), done.stderr
    assert [name for name, status in red.items() if status in (0, 99)] == []


def test_scripts_are_short_and_name_only_torch(reproducers):
    scripts = [(folder / "repro.py").read_text() for folder in reproducers.values()]
    assert not any("mpsgate" in script for script in scripts)
    assert sum(len(script.splitlines()) < 15 for script in scripts) > len(scripts) / 2


@pytest.mark.parametrize(
    ("history", "step"),
    [
        ("repeated", "range(4)"),
        ("chained", "x.data.zero_()\n"),
        ("dirty", f"torch.empty(({8 << 20},)"),
        ("threads", "ThreadPoolExecutor(3)"),
        ("freed", "src = None"),
    ],
)
def test_a_script_takes_the_steps_of_its_history(reproducers, history, step):
    assert step in (reproducers[history] / "repro.py").read_text()


def test_gtest_cases_are_red_under_the_fault_and_green_without(reproducers, tmp_path):
    sources = {name: (path / "repro_test.cpp").read_text() for name, path in reproducers.items()}
    (tmp_path / "all.cpp").write_text("".join(sources.values()) + GTEST_MAIN)

    # Compiled as the project's own tests are, but unoptimised and without their headers.
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(e["command"] for e in entries if "shrink_tests" in e["output"]))
    flags = [word for word in words if word.startswith(("-I", "-idirafter", "-D", "-std"))]
    systems = [Path(words[i + 1]) for i, word in enumerate(words) if word == "-isystem"]
    torch = next(Path(flag.removeprefix("-idirafter")) for flag in flags if "idirafter" in flag)
    prefixes = [BUILD, torch.parent, Path(words[0]).parents[1], *(path.parent for path in systems)]
    folders = [prefix / "lib" for prefix in prefixes]
    subprocess.run(
        [
            *(words[0], "all.cpp", "-o", "all", *flags, f'-DLIB="{BUILD / "lib"}"'),
            *(f"-isystem{path}" for path in systems),
            *(option for path in folders for option in (f"-L{path}", f"-Wl,-rpath,{path}")),
            *("-lmpsgate_faults", "-ltorch_cpu", "-lc10", "-lgtest", "-ldl", "-pthread"),
            "-Wl,--allow-shlib-undefined",
        ],
        cwd=tmp_path,
        check=True,
    )

    def run(*arguments):
        return subprocess.run(
            [tmp_path / "all", *arguments], capture_output=True, text=True, check=False
        )

    green = run()
    assert f"[  PASSED  ] {len(BUGS)} tests" in green.stdout, green.stdout
    for name, source in sources.items():
        test = source.split("TEST(Conformance, ")[1].split(")")[0]
        assert run(f"--gtest_filter=*.{test}", BUGS[name][0]).returncode not in (0, 99), name


def test_a_crash_shrinks_and_its_issue_text_names_the_runner(reproducers):
    issue = (reproducers["crash"] / "issue.md").read_text()
    assert issue.startswith("# `neg` on simulated mps crashes (SIGSEGV)")
    assert "It fails only when `self` has 2 dims and the dtype is int16." in issue
    assert "--case 'neg(self=i16[1,1]{1})'" in issue
    assert (reproducers["crash"] / "repro.py").read_text() in issue
    for fact in ("Simulated M4", "Apple9", "nothing about real hardware"):
        assert fact in issue


def test_a_passing_case_gets_a_script_and_no_issue_text(mpsgate, tmp_path):
    (tmp_path / "mpsgate-repro").mkdir()
    (tmp_path / "mpsgate-repro" / "issue.md").write_text("of an earlier case")
    run = mpsgate("repro", "add.Tensor(self=f32[3],other=f32[3]:stepped0)")
    assert run.status == 0
    assert "it passes here" in run.stderr
    written = {path.name for path in (tmp_path / "mpsgate-repro").iterdir()}
    assert written == {"repro.py", "repro_test.cpp"}


def test_a_script_compares_the_values_of_a_random_op_that_draws_nothing(mpsgate):
    still = mpsgate("repro", "dropout(input=f32[3],p=0.5,train=False)")
    drawing = mpsgate("repro", "dropout(input=f32[3],p=0.5,train=True)")
    assert ("assert_close" in still.stdout, "assert_close" in drawing.stdout) == (True, False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["abs(self=f32[3)"], "bad case id"),
        (["abs(this=f32[3])"], "'this'"),
        (["aliasing/clone"], "neither an issue"),
        (["abs(self=f32[3])", "--across", "2.8.0,../x"], "'../x'"),
        (["--all", "--across", "2.8.0"], "--across"),
    ],
)
def test_bad_input_gets_one_line(mpsgate, tmp_path, words, said):
    run = mpsgate("repro", *words)
    assert (run.status, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert said in run.stderr
    assert not (tmp_path / "mpsgate-repro").exists()


def test_a_run_merges_the_ops_that_need_the_same(mpsgate):
    run = mpsgate("run", "--op", "sin,sqrt,tanh", "--level", "smoke", "--fault", "slightly-off")
    (finding,) = run.results["findings"]
    assert finding["ops"] == ["sin", "sqrt", "tanh"]
    example = finding["examples"][0]
    assert example["needs"] == "only when the dtype is float32"
    assert "self=f32[1]{1.0}" in example["shrunk_id"]
    assert example["script"].startswith("import torch")


@pytest.mark.parametrize("option", ["--confirm", "--shrink"])
def test_shrinking_can_be_turned_off(mpsgate, option):
    run = mpsgate("run", "--case", "sin(self=f32[9])", "--fault", "slightly-off", option, "0")
    assert run.status == 1
    assert not run.results["findings"][0]["examples"][0].get("shrunk_id")


@pytest.fixture
def releases(tmp_path):
    """Stands in for the launcher: 2.9 and 2.10 have a bug, and 2.8.1 cannot be set up."""
    launcher = tmp_path / "python"
    launcher.write_text(f"""#!/bin/sh
[ "$1 $2 $3" = "-m mpsgate --torch" ] || exit 9
version=$4; shift 4
case $version in
  2.8.1) echo "no such release" >&2; exit 1;;
  2.9.*|2.10.*) set -- "$@" --fault slightly-off;;
esac
exec {shlex.quote(str(BUILD / "bin" / "mpsgate"))} "$@"
""")
    launcher.chmod(0o755)
    return {"MPSGATE_PYTHON": str(launcher)}


@pytest.mark.parametrize(
    ("versions", "colours", "conclusion", "status"),
    [
        (
            "2.10.0,2.11.0, 2.9.0,2.8.0",
            ["green", "red", "red", "green"],
            "First bad release: 2.9.0 (last good: 2.8.0). Green again in 2.11.0.",
            1,
        ),
        (
            "2.8.0,2.8.1,2.9.0",
            ["green", "UNVERIFIED", "red"],
            "First bad release: 2.9.0 (last good: 2.8.0; those between are unverified).",
            1,
        ),
        ("2.9.0", ["red"], "First bad release: 2.9.0 (no older one was seen green).", 1),
        ("2.8.1", ["UNVERIFIED"], "No release was seen to be bad, but not all were verified.", 3),
        ("2.7.0", ["green"], "No release is bad.", 0),
    ],
)
def test_across_names_the_first_bad_release(
    mpsgate, releases, versions, colours, conclusion, status
):
    run = mpsgate("repro", "sin(self=f32[9])", "--across", versions, env=releases)
    lines = run.stdout.splitlines()
    assert [line.split()[2] for line in lines[: len(colours)]] == colours
    assert (lines[len(colours)], run.status) == (conclusion, status)


def test_across_does_not_read_an_earlier_result(mpsgate, releases, tmp_path):
    words = ("repro", "sin(self=f32[9])", "--across")
    assert mpsgate(*words, "2.7.0", env=releases).status == 0
    out = tmp_path / "mpsgate-repro"
    (out / "torch-2.7.0").rename(out / "torch-2.8.1")
    run = mpsgate(*words, "2.8.1", env=releases)
    assert run.status == 3
    assert "no such release" in run.stdout
