"""The four Metal suites: green as they are, and red with each broken twin."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest
import torch
from torch.utils.cpp_extension import include_paths

from conftest import Run
from mpsgate import _engine, device
from mpsgate.devices import open_context

Gate = Callable[..., Run]
Results = dict[str, dict[str, Any]]

HAS_191104 = pytest.mark.skipif(
    not torch.__version__.startswith("2.13."), reason="pytorch#191104 is a bug of torch 2.13"
)
TWIN = "/broken-twin"
SECOND_ENCODER = "A command encoder is already encoding to this command buffer"

# Each case, and its twin's verdict, cause and part of its detail, on sim:m1.
TWINS = {
    "extension/softshrink/model/float32": ("CRASH", "SIGABRT", SECOND_ENCODER),
    "extension/relu/second-call/float16": ("CRASH", "SIGABRT", SECOND_ENCODER),
    "extension/relu/after-torch-op/float32": ("CRASH", "SIGABRT", SECOND_ENCODER),
    "pipeline/missing-kernel": ("CRASH", "SIGSEGV", ""),
    "pipeline/failed-compile": ("FAIL", "missing error", "never_declared"),
    "pipeline/failed-build": ("FAIL", "missing error", "greedy"),
    "pipeline/index-float32-by-2xint64/after-index-float32-by-2xint32": ("FAIL", "values", ""),
    "pipeline/accumulate-int8-by-1xint32/after-accumulate-int8-by-1xint64": ("FAIL", "values", ""),
    "pipeline/index_put-float32-by-1xint64/repeats": ("FAIL", "pipeline builds", "built 3"),
    "simd/shuffle-down/22-lanes": ("FAIL", "values", "expected 8"),
    "simd/shuffle-down/32-lanes": ("FAIL", "values", "expected 8"),
    "simd/shuffle-and-fill-down": ("FAIL", "values", "expected -1"),
    "simd/shuffle-sum/int64/22": ("FAIL", "values", "depends on an inactive lane"),
    "inductor/deterministic-source": ("FAIL", "source", "different Metal"),
    "inductor/extract-kernels": ("FAIL", "source", "run_and_get_kernels"),
    "inductor/divide-by-sum": ("FAIL", "invalid shader", "undeclared identifier"),
    "inductor/batch-norm": ("FAIL", "invalid shader", "undeclared identifier"),
    "inductor/dynamic-min-max": ("FAIL", "invalid shader", "is ambiguous"),
    "inductor/bitcast-to-half": ("FAIL", "values", ""),
    "inductor/flipped-cat": ("FAIL", "values", ""),
    "inductor/bitcast-to-short": ("FAIL", "values", ""),
    "inductor/unrolled-half-sum": ("FAIL", "values", ""),
    "inductor/simd-sum-float32": ("FAIL", "values", ""),
    "inductor/simd-sum-int64": ("FAIL", "values", "depends on an inactive lane"),
    "inductor/large-broadcast-reduction": ("FAIL", "source", "threadgroup size"),
    "inductor/broadcast-difference-sum": ("FAIL", "values", ""),
    "inductor/large-tanh": ("FAIL", "values", "nan"),
    "inductor/layer-norm": ("FAIL", "values", ""),
}


def by_id(run: Run) -> Results:
    assert run.status in (0, 1, 3), run.stderr
    return {case["id"]: case for case in run.cases}


def run_cases(mpsgate: Gate, name: str, ids: Iterable[str]) -> Results:
    options = [word for case_id in ids for word in ("--case", case_id)]
    return by_id(mpsgate("run", "--device", name, "--strict", "--confirm", 0, *options))


@pytest.mark.parametrize("suite", ["extension", "pipeline", "simd", "inductor"])
def test_each_case_is_green_and_its_twin_red(mpsgate: Gate, suite: str) -> None:
    ids = [case_id for case_id in TWINS if case_id.startswith(suite)]
    results = run_cases(mpsgate, "sim:m1", [*ids, *(case_id + TWIN for case_id in ids)])
    for case_id in ids:
        verdict, cause, detail = TWINS[case_id]
        twin = results[case_id + TWIN]
        assert results[case_id]["verdict"] == "pass", results[case_id]
        assert (twin["verdict"].upper(), twin.get("cause")) == (verdict, cause), twin
        assert detail in twin.get("detail", ""), twin


def test_twins_survive_where_their_bugs_hide(mpsgate: Gate) -> None:
    ids = ["extension/relu/once/float32" + TWIN, "simd/shuffle-sum/int64/22" + TWIN]
    assert [case["verdict"] for case in run_cases(mpsgate, "sim:m4", ids).values()] == ["pass"] * 2


@pytest.mark.parametrize(
    ("chip", "tail"), [("m4", "0 0 0 0 0 0 0 0"), ("m1", "14 15 16 17 18 19 20 21")]
)
def test_the_report_shows_each_chips_lanes(mpsgate: Gate, chip: str, tail: str) -> None:
    run = mpsgate("run", "--device", f"sim:{chip}", "--case", "simd/shuffle-down/22-lanes")
    lanes = " ".join(map(str, range(8, 22)))
    assert f"{lanes} {tail}" in (run.out / "gate.md").read_text()


def test_the_native_suites_pass_but_for_what_is_known(mpsgate: Gate) -> None:
    run = mpsgate("run", "--device", "sim", "--suite", "extension,pipeline,simd")
    assert run.status == 0, run.stdout
    skipped = [case["id"] for case in run.cases if case["verdict"] == "skip"]
    assert "pipeline/missing-kernel-in-torch" in skipped
    assert not [case_id for case_id in skipped if case_id.startswith("extension")]


@HAS_191104
def test_what_the_simulator_finds_in_torch_is_known_on_a_mac(mpsgate: Gate) -> None:
    run = mpsgate("run", "--device", "sim", "--suite", "simd")
    manifest, cases = run.manifest, (run.out / "cases.jsonl").read_text()
    manifest["runner"] |= {"device": "mps", "simulated": False}
    (run.out / "run.json").write_text(json.dumps(manifest))
    # Only the simulator knows why a result is wrong.
    as_on_a_mac = cases.replace("; the result depends on an inactive lane", "")
    assert as_on_a_mac != cases
    (run.out / "cases.jsonl").write_text(as_on_a_mac)
    assert mpsgate("report", run.out).status == 0
    (run.out / "cases.jsonl").write_text(as_on_a_mac.replace('got 0"', 'got 7"'))
    assert mpsgate("report", run.out).status == 1


@HAS_191104
def test_torchs_int64_reductions_fail_only_in_partial_groups(mpsgate: Gate) -> None:
    red = ["simd/reduction/max/int64/22", "simd/reduction/prod/int64/33", "inductor/simd-max-int64"]
    green = ["simd/reduction/max/int64/32", "simd/reduction/max/int32/22"]
    results = run_cases(mpsgate, "sim", red + green)
    assert [results[case_id]["verdict"] for case_id in green] == ["pass"] * 2
    for case_id in red:
        assert results[case_id]["verdict"] == "fail"
        assert "depends on an inactive lane" in results[case_id]["detail"]


def test_compiled_ops_run_generated_metal_or_skip(mpsgate: Gate) -> None:
    compiled = "inductor/sin(self=f16[1025])"
    eager = "inductor/linalg_inv_ex(A=f32[3,3]:definite)"
    results = run_cases(mpsgate, "sim", [compiled, eager])
    assert results[compiled]["verdict"] == "pass"
    assert results[eager]["cause"] == "Inductor generates no Metal for this call"


def test_metal_cases_skip_by_name_on_other_devices(mpsgate: Gate) -> None:
    run = mpsgate(
        "run", "--device", "cpu", "--suite", "extension,simd,inductor", "--level", "smoke"
    )
    assert run.status == 3
    assert {(case["verdict"], case["cause"]) for case in run.cases} == {
        ("skip", "the device has no Metal")
    }


@pytest.mark.parametrize(
    ("case_id", "message"),
    [
        ("simd/reduction/max/int64/22" + TWIN, "has no broken twin"),
        ("extension/gelu", "there is no case"),
        ("inductor/absent", "there is no case"),
    ],
)
def test_a_bad_id_is_refused(mpsgate: Gate, case_id: str, message: str) -> None:
    run = mpsgate("run", "--device", "sim", "--case", case_id)
    assert run.status == 2
    assert message in run.stderr


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("out_ptr0[0] = never_declared + ", "macOS 13 cannot compile simd_shuffle_and_fill_down"),
        ("out_ptr0[0] = 1 + ", "values"),
    ],
)
def test_macos_13_excuses_only_a_kernel_that_does_not_build(broken: str, cause: str) -> None:
    from mpsgate.suites.inductor.compiling import Compiled

    context = open_context("sim")
    context.runner.os = "macOS 13.2"
    compiled = Compiled(lambda x: x.sum(), lambda source: source.replace("out_ptr0[0] = ", broken))
    call = _engine.Call("inductor::total(x=i64[64])")
    outcome = compiled.check(call, "inductor::total(Tensor x) -> Tensor", _engine.Traits(), context)
    assert outcome.cause == cause


def test_the_simulator_compiles_each_shader_header_that_torch_installs():
    device("sim")
    headers = [
        file.relative_to(folder)
        for folder in include_paths()
        for pattern in ("c10/metal/*.h", "ATen/native/mps/kernels/*.h")
        for file in Path(folder).glob(pattern)
    ]
    assert headers
    # Some count on what their .metal file has before them.
    start = "#include <metal_stdlib>\n#include <c10/metal/utils.h>\nusing namespace metal;\n"
    needs = {"SortRadix.h": "#include <ATen/native/mps/kernels/SortMerge.h>\n"}
    for header in headers:
        library = torch.mps.compile_shader(
            f"{start}{needs.get(header.name, '')}#include <{header}>\n"
            "kernel void one(device int* x) { *x = 1; }"
        )
        library.one(x := torch.zeros(1, dtype=torch.int32, device="mps"))
        assert x.item() == 1, header
