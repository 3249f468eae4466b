"""The hypothesis strategies and the state machine."""

import pytest
import torch
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from mpsgate import device
from mpsgate.strategies import shapes, tensors

SEEDED = settings(
    max_examples=400,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
)


@pytest.mark.parametrize(
    ("wanted", "most_elements"),
    [
        (lambda x: x.storage_offset() > 0, 1),
        (lambda x: not x.is_contiguous(), 4),
        (lambda x: x.numel() > 1 and 0 in x.stride(), 2),
        (lambda x: x.dtype == torch.int8 and x.numel() and x.min() < -100, 1),
        (lambda x: x.isnan().any(), 1),
        (lambda x: x.is_conj(), 1),
        (lambda x: x.numel() == 0, 0),
    ],
    ids=["offset", "strided", "expanded", "int8", "nan", "conj", "empty"],
)
def test_each_sort_of_tensor_is_drawn_and_shrinks(wanted, most_elements):
    assert find(tensors(), wanted, settings=SEEDED).numel() <= most_elements


def test_a_failure_shrinks_to_the_plainest_tensor():
    x = find(tensors(), lambda x: x.numel() >= 3, settings=SEEDED)
    assert (x.tolist(), x.dtype, x.stride(), x.storage_offset()) == ([0] * 3, torch.float, (1,), 0)


@settings(SEEDED, max_examples=50)
@given(st.data())
def test_the_arguments_are_obeyed(data):
    x = data.draw(tensors(shape=shapes(min_dims=2, min_side=2), special=False, contiguous=True))
    assert x.dim() >= 2 and min(x.shape) >= 2 and x.is_contiguous() and x.isfinite().all()
    y = data.draw(tensors(torch.int16, (2, 3), values=st.just(7), device=device()))
    assert (y.tolist(), y.dtype, y.device) == ([[7] * 3] * 2, torch.int16, device())


def test_wrong_arguments_name_their_cause():
    with pytest.raises(TypeError, match="dtype must be"):
        tensors("float32")


def machine_cases(run):
    return [case for case in run.cases if case["id"].startswith("aliasing/state-machine/")]


def test_the_state_machine_is_part_of_the_aliasing_suite(mpsgate, tmp_path):
    run = mpsgate("run", "--suite", "aliasing")
    assert run.status == 0
    assert [case["verdict"] for case in machine_cases(run)] == ["pass"] * 4
    assert [path.name for path in tmp_path.iterdir()] == ["mpsgate-results"]


@pytest.mark.parametrize("fault", ["clone-shares", "everything-copies"])
def test_the_state_machine_finds_and_shrinks_an_aliasing_bug(mpsgate, fault):
    run = mpsgate(
        "run", "--case", "aliasing/state-machine/float32", "--fault", fault, "--confirm", 0
    )
    (case,) = machine_cases(run)
    assert (run.status, case["cause"]) == (1, "aliasing")
    _finding, _create, derive, _write = case["detail"].splitlines()
    assert ("clone" if fault == "clone-shares" else "detach") in derive
