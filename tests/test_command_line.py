"""Bad input gets one clear line and exit 2, and loses nothing."""

import pytest

from conftest import BUILD
from scripted import LOAD, RUN

MIRROR = BUILD / "lib" / "libmirror_backend.so"

BAD_INPUT = [
    (["rn"], "did you mean 'run'?"),
    (["list", "suits"], "did you mean 'suites'?"),
    (["run", "--devic", "cpu"], "did you mean '--device'?"),
    (["run", "--op", "add", "mul"], "unexpected 'mul'"),
    (["run", "--device", "cpus"], "did you mean 'cpu'?"),
    (["run", "--device", "cuda:x"], "unknown device 'cuda:x'"),
    (["run", "--device", "npu"], "--load"),
    (["run", "--device", ""], "--device"),
    (["run", "--device", "simba", "--macos", "14"], "--macos is for the simulator"),
    (["run", "--device", "cpu", "--suite", "aliasng"], "did you mean 'aliasing'?"),
    (["run", "--load", "absent.so"], "absent.so"),
    (["run", "--load", __file__], "cannot load"),
    ([*RUN, "--op", "pas"], "did you mean 'pass'?"),
    ([*RUN, "--op", "pass,nonsense"], "unknown op 'nonsense'"),
    ([*RUN, "--op", ""], "--op needs at least one name"),
    ([*RUN, "--op", "a\nb"], "unknown op 'a b'"),
    ([*RUN, "--dtype", "flaot32"], "did you mean 'float32'?"),
    ([*RUN, "--dtype", "int8"], "no case matches"),
    (["run", "--device", "cpu", "--op", "max_pool2d_backward"], "reached through another"),
    ([*RUN, "--case", "scripted/absent"], "no case has the id"),
    ([*RUN, "--level", "quik"], "did you mean 'quick'?"),
    (["run", "--device", "mirror", "--load", MIRROR, "--fault", "nonsense"], "nonsense"),
    ([*RUN, "--allow", "huge"], "large, hang"),
    ([*RUN, "--seed", "-1"], "--seed"),
    ([*RUN, "--jobs", "0"], "--jobs"),
    ([*RUN, "--timeout", "0"], "--timeout"),
    ([*RUN, "--timeout", "nan"], "--timeout"),
    ([*RUN, "--shard", "0/2"], "--shard"),
    ([*RUN, "--shard", "3/2"], "--shard"),
    ([*RUN, "--shard", "2"], "--shard"),
    ([*RUN, "--out", "/dev/null/results"], "/dev/null/results"),
]


@pytest.mark.parametrize(("arguments", "said"), BAD_INPUT, ids=[said for _, said in BAD_INPUT])
def test_bad_input_gets_one_line(mpsgate, tmp_path, arguments, said):
    run = mpsgate(*arguments)
    assert (run.status, run.stdout) == (2, "")
    assert said in run.stderr
    assert run.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_bad_input_leaves_earlier_results_alone(mpsgate):
    before = mpsgate(*RUN).results
    assert mpsgate(*RUN, "--dtype", "int8").results == before


def test_a_run_that_verified_nothing_does_not_pass(mpsgate):
    assert mpsgate(*RUN, env={"SCRIPT": "skip*3"}).status == 3


def test_an_in_place_operator_selects_the_cases_of_its_base_name(mpsgate):
    listed = mpsgate("list", "cases", "--level", "smoke", "--op", "__ilshift__")
    assert listed.status == 0, listed.stderr
    assert "__lshift__" in listed.stdout


def test_list_names_the_suites(mpsgate):
    names = [line.split()[0] for line in mpsgate("list", "suites", *LOAD).stdout.splitlines()]
    assert {"aliasing", "inductor", "scripted"} <= set(names)


def test_no_command_prints_the_help(mpsgate):
    run = mpsgate()
    assert run.status == 2
    assert "run" in run.stderr
