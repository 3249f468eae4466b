"""mpsgate.check and assert_matches_cpu."""

import _thread
import signal
import subprocess
import sys
import threading

import pytest
import torch

from mpsgate import (
    DeviceUnavailable,
    Mismatch,
    Unverified,
    _engine,
    assert_matches_cpu,
    check,
    device,
    inject,
)

X = torch.linspace(-2, 2, 20).reshape(4, 5)


def on_device(wrong):
    """Doubles its argument, and lets `wrong` have the last word on the device."""

    def double(x):
        return x * 2 if x.is_cpu else wrong(x, x * 2)

    return double


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda x, beta: x * torch.sigmoid(beta * x), (X, 1.5)),
        (lambda pair: {"sum": pair[0] + pair[1], "count": pair[0].numel()}, ([X, X + 1],)),
        (lambda x, how: how(x).sum().item(), (X, torch.abs)),
        (lambda out, x: out.copy_(x.relu()), (torch.zeros(4, 5), X)),
        (lambda x: x + torch.rand_like(x), (X,)),
        (torch.nn.Linear(5, 3), (X,)),
        (torch.topk, (X, 2)),
        (torch.ops.aten.add.Tensor, (X, 2)),
    ],
    ids=["scalar", "nested", "number", "writes", "random", "module", "builtin", "op"],
)
def test_a_right_function_passes(function, arguments):
    summary = check(function, *arguments)
    assert summary.passed > 20
    assert ("No hardware was verified" in str(summary)) == summary.simulated


def test_a_custom_op_is_checked_against_its_reference():
    @torch.library.custom_op("test_check::triple", mutates_args=(), device_types=device().type)
    def triple(x: torch.Tensor) -> torch.Tensor:
        return x * 3

    assert_matches_cpu(triple, X, reference=lambda x: x * 3)
    with pytest.raises(Mismatch, match="values"):
        assert_matches_cpu(triple, X, reference=lambda x: x * 3.001)


@pytest.mark.parametrize(
    ("wrong", "needle"),
    [
        (lambda x, y: y + 1 if x.storage_offset() else y, ":offset"),
        (lambda x, y: y + 1 if x.dtype == torch.bfloat16 else y, "bf16"),
        (lambda x, y: y + 1 if x.numel() > 1024 else y, "[1025]"),
        (lambda x, y: y.nan_to_num(0, torch.inf, -torch.inf) if x.dtype == X.dtype else y, "nan"),
    ],
    ids=["offset", "dtype", "size", "nan"],
)
def test_a_bug_that_the_example_misses_is_found_and_shrunk(wrong, needle):
    assert_matches_cpu(on_device(wrong), X)
    with pytest.raises(AssertionError) as caught:
        check(on_device(wrong), X)
    assert needle in caught.value.case
    assert "[4,5]" not in caught.value.case
    assert caught.value.case in str(caught.value)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda x, y: y * 1.001, "values"),
        (lambda x, y: y[None], "metadata"),
        (lambda x, y: x.mul_(2), "aliasing"),
        (lambda x, y: (x.zero_(), y)[1], "input"),
        (lambda x, y: {}["oops"], "error"),
    ],
)
def test_each_oracle_judges_the_single_call(wrong, cause):
    with pytest.raises(Mismatch) as caught:
        assert_matches_cpu(on_device(wrong), X)
    assert cause in caught.value.cause


def wrong_backward(x, y):
    return y + (y - y.detach()) * 99


OUTLIER = torch.cat([torch.linspace(1, 2, 999), torch.tensor([1e6])])
HALVES = torch.linspace(1, 2, 64, dtype=torch.bfloat16).reshape(8, 8)


@pytest.mark.parametrize(
    ("function", "argument", "reference", "cause"),
    [
        (lambda x: x * 2.1, torch.ones(1 << 20), lambda x: x * 2, "values"),
        (lambda x: x.where(x > 9, x * 1.01) * 2, OUTLIER, lambda x: x * 2, "values"),
        (lambda x: x @ x * 1.03, HALVES, lambda x: x @ x, "values"),
        (lambda x: 0 - x, torch.zeros(3), lambda x: -x, "values"),
        (lambda x: x.cpu() * 2, X, lambda x: x * 2, "metadata"),
        (lambda x: (x + 1, x.cpu() * 2), X, lambda x: (x + 1, x * 2), "metadata"),
        (on_device(wrong_backward), X.clone().requires_grad_(), None, "gradient"),
        (lambda x: x + None, X, lambda x: x + 1, "error"),
        (lambda x: x.double().float(), X, lambda x: x + 0, "error"),
    ],
    ids=["5%", "outlier", "bf16", "zero", "host", "second", "backward", "none", "float64"],
)
def test_a_wrong_function_never_passes_or_skips(function, argument, reference, cause):
    with pytest.raises(Mismatch) as caught:
        assert_matches_cpu(function, argument, reference=reference)
    assert caught.value.cause == cause


def test_every_result_of_a_random_function_is_judged():
    def noisy(x, scale=1.0):
        return x * torch.rand_like(x), x * scale

    x = X.clone().requires_grad_()
    assert assert_matches_cpu(lambda x: noisy(x), x).passed == 2
    with pytest.raises(Mismatch, match="result 1"):
        assert_matches_cpu(lambda x: noisy(x, 1.01), X, reference=noisy)
    with pytest.raises(Mismatch, match="gradient 0"):
        assert_matches_cpu(
            lambda x: wrong_backward(x, noisy(x)[0]), x, reference=lambda x: noisy(x)[0]
        )


def test_ordinary_training_calls_are_verified():
    functional = torch.nn.functional
    assert_matches_cpu(functional.cross_entropy, X, torch.tensor([0, -100, 4, 1]))
    mask = torch.full((4, 4), torch.finfo(torch.float32).min).triu(1)

    def attention(scale):
        return lambda q, m: functional.scaled_dot_product_attention(q, q, q, m, scale=scale)

    with pytest.raises(Mismatch, match="values"):
        assert_matches_cpu(attention(0.5), X[None], mask, reference=attention(0.25))


def test_the_reference_runs_without_onednn():
    seen = set()

    def spy(x):
        seen.add(torch.backends.mkldnn.enabled)
        return x + 1

    assert_matches_cpu(spy, X)
    assert False in seen
    assert torch.backends.mkldnn.enabled


def test_a_legal_difference_passes_where_default_tolerances_fail():
    a, b = torch.randn(2, 8, 4096, generator=torch.Generator().manual_seed(0))
    with inject("legal-sum-order"):
        with pytest.raises(AssertionError):
            torch.testing.assert_close((a.to(device()) @ b.T.to(device())).cpu(), a @ b.T)
        assert_matches_cpu(torch.mm, a, b.T)


def test_the_layout_of_an_argument_on_the_device_is_kept():
    seen = []
    view = X.to(device()).T[1:]
    assert_matches_cpu(on_device(lambda x, y: (seen.append(x), y)[1]), view)
    assert (seen[0].stride(), seen[0].storage_offset()) == (view.stride(), view.storage_offset())


def test_the_callers_state_is_left_alone():
    x = X.clone().requires_grad_()
    state = torch.get_rng_state()
    with torch.inference_mode():
        check(lambda x: x.mul_(torch.rand_like(x)), x)
        assert torch.is_inference_mode_enabled()
    assert torch.equal(x, X)
    assert torch.equal(state, torch.get_rng_state())


def test_tensors_cross_into_the_engine_without_a_copy():
    x, target, seen = torch.ones(3), _engine.target_of("neg"), []
    call = _engine.describe(target, (x,))
    x.fill_(7)
    spy = _engine.Target(target.schema, torch.neg, lambda x: (seen.append(x.tolist()), -x)[1])
    _engine.check(call, spy, _engine.Context())
    assert seen == [[7, 7, 7]]


def test_other_threads_run_while_the_engine_works():
    call = _engine.Call("mm(self=f32[600,600],mat2=f32[600,600])")
    worker = threading.Thread(
        target=_engine.check, args=(call, _engine.target_of("mm"), _engine.Context())
    )
    interval = sys.getswitchinterval()
    # With no forced switches, this thread runs again only if the engine lets go of the GIL.
    sys.setswitchinterval(100)
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()


def test_ctrl_c_is_no_finding():
    # A shell starts a background job with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            check(on_device(lambda x, y: (_thread.interrupt_main(), y)[1]), X)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: check(3, X), TypeError, "fn must be callable"),
        (lambda: check(torch.neg, X, reference=3), TypeError, "reference must be callable"),
        (lambda: check(abs, 3), TypeError, "no tensor"),
        (lambda: check(lambda x: "text", X), TypeError, "not str"),
        (lambda: check(lambda x: None, X), TypeError, "neither returns nor writes"),
        (lambda: check(torch.neg, X.to_sparse()), TypeError, "dense"),
        (lambda: check(torch.mm, X, X), RuntimeError, "cannot be multiplied"),
        (lambda: check(torch.neg, X, level="all"), ValueError, "smoke, quick, full"),
        (lambda: check(torch.neg, X, seed=-1), ValueError, "seed"),
        (lambda: check(torch.neg, X, device="mpz"), ValueError, "mps"),
        (lambda: check(torch.neg, X, device=0.5), TypeError, "device"),
        (lambda: device(load="nothing.so"), ValueError, "nothing.so"),
        (lambda: inject("typo").__enter__(), ValueError, "typo"),
    ],
)
def test_wrong_arguments_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_what_the_device_lacks_is_no_pass():
    with pytest.raises(Unverified, match="lacks this dtype"):
        check(torch.neg, X.double())


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has the hardware")
def test_mps_never_means_the_simulator():
    simulator = device("sim")
    with pytest.raises(DeviceUnavailable, match="no Apple GPU"):
        check(torch.neg, X, device="mps")
    assert assert_matches_cpu(torch.neg, X, device=simulator).simulated


def test_a_check_works_after_torch_has_looked_for_accelerators(environment):
    script = """if True:
        import torch, mpsgate
        torch.ones(2, requires_grad=True).sum().backward()
        torch.backends.mps.is_available()
        mpsgate.check(torch.tanh, torch.ones(2))
        x = torch.ones(2, device=mpsgate.device(), requires_grad=True)
        x.sum().backward()
        torch.mps.synchronize()
        assert x.grad.tolist() == [1, 1]
    """
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
