"""PyTorch 2.6.0's own MPS backend on the simulator, built from a copy of Debian's source."""

import shutil
import sys
from contextlib import contextmanager
from functools import partial

import pytest

from conftest import ROOT, run_command
from mpsgate.launcher import trees
from mpsgate.launcher.cache import cache_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")

NAN_IN_MAXIMUM = "maximum(self=f32[2]{nan,1.0},other=f32[2]{2.0,nan})"
REAL = "PyTorch's code is real, Apple's is not"


@pytest.fixture(scope="module")
def tree():
    """In the cache, so that its build is kept too."""
    if not trees._apt_mirrors():
        pytest.skip("apt has no Debian mirror here")
    original, copy = trees.find_tree("debian").folder, cache_folder() / "tree-for-tests"
    shutil.copytree(original, copy, dirs_exist_ok=True)
    return copy


@pytest.fixture
def gate(tree, tmp_path):
    return partial(run_command, ROOT / "gate", "--source", tree, cwd=tmp_path)


def verdicts(gate, *ids, options=()):
    cases = [word for case in ids for word in ("--case", case)]
    run = gate("run", "--confirm", 0, *cases, *options)
    assert run.status != 2, run.stderr
    found = {case["id"]: case for case in run.cases}
    return [
        (found[i]["verdict"], found[i].get("cause", ""), found[i].get("detail", "")) for i in ids
    ]


@contextmanager
def edited(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))
    try:
        yield
    finally:
        file.write_text(text)


def test_python_gets_the_backend_and_the_tree_is_left_alone(gate, tree):
    def listing():
        return {file: file.stat().st_mtime_ns for file in tree.rglob("*")}

    before = listing()
    run = gate(
        "python",
        "-c",
        """if True:
        import io, torch
        x = torch.arange(6.0, device="mps").reshape(2, 3)
        assert x.t().mm(x).exp2().log2().diag().tolist() == [9, 17, 29]
        generator = torch.Generator("mps")
        draws = [torch.rand(3, device="mps", generator=generator.manual_seed(1)) for _ in "ab"]
        assert draws[0].equal(draws[1]) and isinstance(generator, torch.Generator)
        torch.save(x, file := io.BytesIO())
        assert torch.load(io.BytesIO(file.getvalue())).equal(x)
        torch.mps._compile_shader("kernel void f(device float* x) { x[0] = 7; }").f(x)
        print(x[0, 0].item(), torch.backends.mps.is_available())
        torch.special.airy_ai(x)
        """,
    )
    assert run.stdout == "7.0 True\n", run.stderr
    assert "is not currently implemented for the MPS device" in run.stderr
    assert listing() == before


def test_every_output_says_what_is_real(gate):
    run = gate("run", "--case", NAN_IN_MAXIMUM, "--case", "neg(self=f32[3])")
    assert run.status == 1, run.stderr
    assert REAL in run.stdout.splitlines()[-1]
    for name in ("gate.md", "report.html", "junit.xml"):
        assert "simulated, real backend" in (run.out / name).read_text()
    results = run.results
    assert (results["hardware_verified"], results["totals"]["pass"]) == (False, 1)
    assert results["runner"]["source"] == "PyTorch 2.6.0 (tree-for-tests)"
    assert any("is real code; Apple's Metal and MPSGraph" in note for note in results["notes"])


def test_its_results_do_not_merge_with_those_of_cpu_kernels(gate, mpsgate):
    gate("run", "--suite", "aliasing", "--out", "real")
    assert mpsgate("run", "--suite", "extension", "--out", "plain").status == 0
    merged = mpsgate("report", "real", "plain")
    assert (merged.status, "was left out: source PyTorch 2.6.0" in merged.stdout) == (3, True)


def test_the_two_macos_paths_differ(gate):
    case = "regressions/pytorch#150967"
    assert verdicts(gate, case, options=("--macos", 15))[0][0] == "pass"
    assert verdicts(gate, case, options=("--macos", 14))[0][:2] == ("fail", "values")


def test_a_lack_is_told_from_a_bug_by_behaviour(gate):
    lack, also_lack, layout, size = verdicts(
        gate,
        "all(self=u16[3,5])",
        "conv2d(input=i32[2,4,5,5],weight=i32[3,4,3,3])",
        "argmax(self=f16[3,2,1,2]:stepped2)",
        "adaptive_max_pool2d(self=f16[2,2,3],output_size=[3,2])",
    )
    assert lack[:2] == also_lack[:2] == ("skip", "the device lacks this dtype")
    assert layout[:2] == size[:2] == ("fail", "error")


def test_a_guess_is_skipped_and_a_refused_graph_aborts(gate):
    guess, refused, after = verdicts(
        gate,
        "hypot(self=i64[3],other=i64[3])",
        "smooth_l1_loss(self=f32[3,5,5],target=f32[3,1,5])",
        "neg(self=f32[3])",
    )
    assert refused[:2] == ("crash", "SIGABRT")
    assert "buffer is not large enough" in refused[2]
    assert after[0] == "pass"
    assert guess[:2] == ("skip", "it rests on a guess at Apple's behaviour")


@pytest.mark.parametrize(
    ("case", "guess"),
    [
        ("exp(self=c64[3])/inplace", "a kernel reads what it wrote"),
        ("upsample_nearest1d.vec(input=f32[1,1,31],scale_factors=[1.7])", "the nearest pixel"),
        ("max_pool1d(self=f32[1,1,1],kernel_size=[2],padding=[1],dilation=[2])", "the padding"),
    ],
)
def test_what_apple_leaves_open_is_never_the_backends_failure(gate, case, guess):
    ((verdict, cause, detail),) = verdicts(gate, case)
    assert (verdict, cause) == ("skip", "it rests on a guess at Apple's behaviour")
    assert guess in detail


def test_a_kernel_that_works_in_place_is_no_guess(gate):
    cases = "exp(self=f32[3])/inplace", "histogramdd(self=f32[5,5],bins=[1,1,1,1,1])"
    assert [verdict for verdict, *_ in verdicts(gate, *cases)] == ["pass", "pass"]


def test_a_slice_of_the_op_suite_is_green_where_torch_is_right(gate):
    ops = (
        "lstm,_weight_int4pack_mm,_weight_int8pack_mm,_fused_adam,_fused_sgd,conv_transpose1d,sort"
    )
    run = gate("run", "--suite", "ops", "--op", ops, "--level", "smoke")
    by_op = {case["op"] for case in run.cases if case["verdict"] == "pass"}
    assert (run.status, by_op) == (0, set(ops.split(","))), run.stdout


def test_the_other_suites_run_or_skip_by_name(gate):
    run = gate("run", "--suite", "aliasing,extension,pipeline,inductor", "--level", "smoke")
    statuses = {suite["name"]: suite["runners"]["sim"]["status"] for suite in run.results["suites"]}
    assert [statuses[name] for name in ("aliasing", "extension", "pipeline")] == ["PASS"] * 3
    assert statuses["inductor"] == "UNVERIFIED"
    assert "this torch has no code generator for Metal" in run.stdout


@pytest.mark.parametrize("macos", [14, 15])
def test_a_slice_of_upstreams_tests_ends_as_expected(gate, macos):
    script = ROOT / "benchmarks" / "real_backend" / "upstream.py"
    tests = "TestRNNMPS|TestLinalgMPS|TestMetalLibrary|TestViewOpsMPS|output_grad_match_[b-d]"
    run = gate("--macos", macos, "python", script, "-k", tests)
    assert run.status == 0, run.stdout + run.stderr


def test_repro_takes_red_from_the_tree_until_it_is_mended(gate, tree):
    run = gate("repro", 143976)
    assert (run.status, "red       the backend of PyTorch 2.6.0" in run.stdout) == (0, True)
    file = tree / trees.BACKEND / "operations" / "BinaryOps.mm"
    with edited(file, "(maximum_out_mps, maximum,", "(maximum_out_mps, maximumWithNaNPropagation,"):
        assert verdicts(gate, NAN_IN_MAXIMUM)[0][0] == "pass"
    assert verdicts(gate, NAN_IN_MAXIMUM)[0][0] == "fail"


def test_an_edit_to_a_kernel_takes_effect(gate, tree):
    case = "linalg_cross(self=f32[4,3],other=f32[4,3])"
    file = tree / trees.BACKEND / "kernels" / "CrossKernel.metal"
    assert verdicts(gate, case)[0][0] == "pass"
    with edited(file, "res = cross(x, y)", "res = cross(y, x)"):
        assert verdicts(gate, case)[0][:2] == ("fail", "values")


def test_a_file_that_does_not_compile_skips_its_ops(gate, tree):
    folder = tree / trees.BACKEND / "operations"
    with (
        edited(folder / "Eye.mm", "namespace at::native {", "namespace at::native { Unknown x;"),
        edited(folder / "CrossKernel.mm", "namespace at::native {", "namespace at::native { +"),
    ):
        cases = (
            "eye(n=3,device=tested)",
            "linalg_cross(self=f32[3],other=f32[3])",
            "neg(self=f32[3])",
        )
        eye, cross, other = verdicts(gate, *cases)
    assert eye[:2] == cross[:2] == ("skip", "the op's file does not compile")
    assert "Eye.mm" in eye[2] and "unknown type name 'Unknown'" in eye[2]
    assert "CrossKernel.mm" in cross[2]
    assert other[0] == "pass"


def test_a_core_file_that_does_not_compile_is_a_set_up_error(gate, tree):
    file = tree / "aten" / "src" / "ATen" / "mps" / "MPSEvent.mm"
    with edited(file, "namespace at::mps {", "namespace at::mps { Unknown x;"):
        run = gate("run", "--case", "neg(self=f32[3])")
    assert run.status == 2
    assert run.stderr.endswith("error: unknown type name 'Unknown'\n")
