"""mpsgate.check_model, on small models and on resnet18 and distilgpt2."""

import contextlib
import copy
import subprocess
import sys

import pytest
import torch

from mpsgate import Mismatch, UnverifiedWarning, check_model, device, inject

pytestmark = pytest.mark.filterwarnings("error::mpsgate.UnverifiedWarning")


def pretrained(loader, name):
    transformers = pytest.importorskip("transformers")
    try:
        return getattr(transformers, loader).from_pretrained(name).eval()
    except OSError as error:
        pytest.skip(f"{name} cannot be loaded from huggingface.co: {error}")


@contextlib.contextmanager
def wrong_for(op, weight):
    """Gives the device a kernel that is 0.1% off, for the calls that take this weight."""

    def kernel(*arguments):
        on_cpu = [each.cpu() if isinstance(each, torch.Tensor) else each for each in arguments]
        hit = any(isinstance(each, torch.Tensor) and each.equal(weight) for each in on_cpu)
        return (getattr(torch.ops.aten, op)(*on_cpu) * (1.001 if hit else 1)).to(device())

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl(op, kernel, device().type.upper())
        yield


def first_wrong(fault, model, inputs, **options):
    with fault, pytest.raises(Mismatch) as caught:
        check_model(model, inputs, **options)
    assert caught.value.op in str(caught.value)
    assert caught.value.module in str(caught.value)
    return caught.value.op, caught.value.module


@pytest.fixture
def small():
    nn = torch.nn
    return nn.Sequential(
        nn.Embedding(50, 6), nn.Flatten(), nn.BatchNorm1d(18), nn.Dropout(), nn.Linear(18, 2)
    )


TOKENS = torch.tensor([[47, 3, 29], [11, 43, 5]])


def test_resnet18():
    model = pretrained("AutoModelForImageClassification", "microsoft/resnet-18")
    image = torch.rand(1, 3, 64, 64)
    assert check_model(model, image, backward=True).passed > 120
    stem = "resnet.embedder.embedder.convolution"
    assert first_wrong(inject("slightly-off"), model, image) == ("conv2d", stem)
    layer = "resnet.encoder.stages.2.layers.1.layer.0.convolution"
    fault = wrong_for("convolution", model.get_submodule(layer).weight)
    assert first_wrong(fault, model, image) == ("conv2d", layer)


def test_distilgpt2():
    model = pretrained("AutoModelForCausalLM", "distilbert/distilgpt2")
    assert check_model(model, {"input_ids": TOKENS}).passed > 200
    layer = "transformer.h.3.mlp.c_fc"
    fault = wrong_for("addmm", model.get_submodule(layer).weight)
    assert first_wrong(fault, model, TOKENS) == ("addmm", layer)


def test_a_wrong_backward_op_is_pinned_on_its_layer():
    # Only the second layer's backward sums 1,024 terms. A ReLU could zero the one that is dropped.
    nn = torch.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Sequential(nn.Tanh(), nn.Linear(4, 1024)), nn.SiLU())
    x = torch.rand(2, 3)
    with inject("dropped-term"):
        check_model(model, x)
    assert first_wrong(inject("dropped-term"), model, x, backward=True) == ("mm", "1.1")


def test_a_small_error_in_a_long_mean_is_found():
    x = torch.randn(1, 64, 56, 56)
    assert first_wrong(inject("slightly-off"), lambda x: x.relu().mean(), x)[0] == "mean"


@pytest.mark.parametrize("backward", [False, True])
def test_the_calls_that_autocast_makes_are_checked(tmp_path, backward):
    layer = torch.nn.Linear(4, 3)

    def model(x):
        with torch.autocast("mps", dtype=torch.float16):
            inner = layer(x).softmax(1)
        return inner * 2

    check_model(
        model, torch.ones(2, 4).requires_grad_(), backward=backward, save=tmp_path / "a.CALLS"
    )
    calls = (tmp_path / "a.CALLS").read_text()
    assert "linear(input=f16[2,4]" in calls
    assert "mul.Tensor(self=f32[2,3]" in calls
    assert ("mm(self=f16[" in calls) == backward
    assert layer(torch.ones(4)).dtype == torch.float32


def test_the_model_is_left_as_it_was(small):
    before, state = copy.deepcopy(small.state_dict()), torch.get_rng_state()
    check_model(small, TOKENS, backward=True)
    torch.testing.assert_close(small.state_dict(), before, rtol=0, atol=0)
    assert all(parameter.grad is None for parameter in small.parameters())
    assert torch.equal(torch.get_rng_state(), state)


def test_layers_with_ops_that_only_the_cpu_has_are_verified():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    assert check_model(layer, torch.rand(1, 3, 8), backward=True).passed
    assert check_model(torch.nn.LSTM(4, 5), torch.rand(3, 1, 4), backward=True).passed


def test_an_op_that_the_device_lacks_is_named():
    with pytest.warns(UnverifiedWarning, match="sin: the device lacks this dtype"):
        check_model(lambda x: x.neg().double().sin(), torch.ones(2))


def test_saved_shapes_hold_no_data_and_run_as_a_suite(small, mpsgate, tmp_path):
    saved, other = tmp_path / "small net.calls", tmp_path / "other.calls"
    check_model(small, TOKENS, backward=True, save=saved)
    torch.nn.init.normal_(small[0].weight)
    check_model(small, TOKENS - 1, backward=True, save=other)
    assert saved.read_text() == other.read_text()

    green = mpsgate("run", "--suite", saved.name)
    assert green.status == 0
    assert green.results["totals"]["pass"] == len(saved.read_text().splitlines())
    red = mpsgate("run", "--suite", saved.name, "--fault", "slightly-off", "--op", "linear")
    assert (red.status, red.results["totals"]["fail"]) == (1, 1)


def test_a_saved_file_may_be_edited_by_hand(mpsgate, tmp_path):
    saved = tmp_path / "edited.calls"
    saved.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\n  neg(self=f32[2]) \r\nneg(self=f32[2])")
    assert mpsgate("run", "--suite", saved).results["totals"]["cases"] == 1
    (tmp_path / "OLD.CALLS").write_bytes(b"# mine\rneg(self=f32[2])\rabs(self=f32[2])\r")
    assert mpsgate("run", "--suite", "OLD.CALLS").results["totals"]["pass"] == 2
    saved.write_text("neg(self=f32[2])\nneg(self=f33[2])\n")
    for name, words in ((saved.name, "edited.calls:2: "), ("missing.calls", "missing.calls")):
        refused = mpsgate("run", "--suite", name)
        assert refused.status == 2
        assert words in refused.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_models_depth(environment):
    # 40 layers of 4 MB, whose activations are as large again.
    script = """if True:
        import torch, mpsgate
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
        class Scale(torch.nn.Linear):
            forward = lambda self, x: x * self.weight
        model = torch.nn.Sequential(*(Scale(1000, 1000) for _ in range(40)))
        mpsgate.check_model(model[:4], torch.ones(1000, 1000))
        before = peak()
        mpsgate.check_model(model, torch.ones(1000, 1000))
        assert peak() - before < 50, peak() - before
    """
    # Or glibc keeps a varying number of the freed tensors in its heap.
    returned_at_once = {**environment, "MALLOC_MMAP_THRESHOLD_": "65536"}
    subprocess.run([sys.executable, "-c", script], env=returned_at_once, check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_largest_weight_is_copied_only_once(environment):
    script = """if True:
        import torch, mpsgate
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
        model = torch.nn.Linear(1024, 50 * 1024)  # 200 MB
        mpsgate.check_model(torch.nn.Linear(4, 4), torch.ones(1, 4))
        before = peak()
        mpsgate.check_model(model, torch.ones(1, 1024))
        assert peak() - before < 250, peak() - before
    """
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize(
    ("model", "inputs", "options", "error", "words"),
    [
        (3, TOKENS, {}, TypeError, "model must be"),
        (torch.neg, "text", {}, TypeError, "inputs must be"),
        (torch.neg, TOKENS.to("meta"), {}, ValueError, "on the CPU"),
        (torch.neg, TOKENS, {"backward": True}, ValueError, "requires grad"),
        (torch.neg, TOKENS, {"save": "shapes.txt"}, ValueError, ".calls"),
        (lambda x: x, TOKENS, {}, RuntimeError, "no call of the model was verified"),
    ],
)
def test_wrong_arguments_name_their_cause(model, inputs, options, error, words):
    with pytest.raises(error, match=words):
        check_model(model, inputs, **options)
