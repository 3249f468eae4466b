"""Opening, probing and naming each kind of device."""

import sys

import pytest

from scripted import LOAD, verdicts

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
CLONES = ["--suite", "aliasing", "--op", "clone"]


@pytest.fixture
def on_minimal(mpsgate, build):
    def call(script, variation=""):
        return mpsgate(
            *["run", "--device", "tiny", "--suite", "scripted", "--jobs", 1, *LOAD],
            *["--load", build / "lib" / "libminimal_backend.so"],
            env={"SCRIPT": script, "MINIMAL_BACKEND": variation},
        )

    return call


@on_linux
@pytest.mark.parametrize(("device", "chip"), [("sim", "Simulated M4"), ("sim:m1", "Simulated M1")])
def test_the_simulator_is_labelled(mpsgate, device, chip):
    run = mpsgate("run", "--device", device, *CLONES)
    assert run.status == 0
    assert (run.manifest["runner"]["chip"], run.manifest["runner"]["simulated"]) == (chip, True)


@on_linux
def test_mps_never_falls_back_to_the_simulator(mpsgate, build):
    simulator = build / "lib" / "libmpsgate_simulator.so"
    run = mpsgate("run", "--device", "mps", "--load", simulator, *CLONES)
    assert (run.status, run.results["totals"]["pass"]) == (3, 0)
    assert "no Apple GPU" in run.manifest["unavailable"]


def test_an_absent_cuda_gpu_is_unverified(mpsgate):
    run = mpsgate("run", "--device", "cuda", *CLONES, env={"CUDA_VISIBLE_DEVICES": ""})
    assert run.status == 3
    assert "CUDA" in run.manifest["unavailable"]


def test_a_backend_that_runs_cpu_kernels_itself_is_not_the_fallback(mpsgate, build):
    library = build / "lib" / "libmirror_backend.so"
    run = mpsgate("run", "--device", "mirror", "--load", library, *CLONES)
    assert run.status == 0
    assert run.results["totals"]["pass"] > 100
    assert not any("fallback" in case.get("cause", "") for case in run.cases)


def test_a_loaded_backend_needs_no_python_module(mpsgate, build):
    library = build / "lib" / "libmirror_backend.so"
    words = ["--device", "mirror", "--load", library, "--suite", "aliasing", "--level", "smoke"]
    run = mpsgate("run", *words)
    assert run.status == 0, run.stdout
    assert sum("state-machine" in c["id"] and c["verdict"] == "pass" for c in run.cases) == 4


def test_a_minimal_backend_passes_what_it_has_and_skips_the_rest(on_minimal):
    run = on_minimal("neg sin")
    assert run.status == 0
    assert [verdict for verdict, _ in verdicts(run)] == ["pass", "skip"]


def test_the_cpu_fallback_is_seen_every_time_and_excuses_nothing(on_minimal):
    served = ("skip", "torch's CPU fallback served it")
    run = on_minimal("sin neg sin wrong-sin", "fallback")
    assert verdicts(run) == [served, ("pass", ""), served, ("fail", "values")]


@pytest.mark.parametrize(
    ("variation", "why"), [("no-memory", "out of memory"), ("crash", "SIGABRT")]
)
def test_a_device_that_fails_its_probe_is_unverified(on_minimal, variation, why):
    run = on_minimal("pass", variation)
    assert (run.status, run.cases) == (3, [])
    assert why in run.manifest["unavailable"]


def test_a_fault_turns_the_run_red_and_is_recorded(mpsgate, build):
    library = build / "lib" / "libmirror_backend.so"
    run = mpsgate(
        "run", "--device", "mirror", "--load", library, "--fault", "clone-shares", *CLONES
    )
    assert (run.status, run.manifest["faults"]) == (1, ["clone-shares"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")
def test_the_simulator_is_green_where_it_runs_other_code_than_the_cpu(mpsgate):
    run = mpsgate(
        "run", "--device", "sim", "--suite", "ops", "--op", "conj_physical,linalg_pinv,renorm"
    )
    assert run.status == 0, run.stdout
