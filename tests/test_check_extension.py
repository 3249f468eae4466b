"""mpsgate check-extension, on tests/extensions/relu.mm."""

import re
import shlex
import subprocess
import sys

import pytest

from conftest import ROOT, read_cases

SOURCE = (ROOT / "tests" / "extensions" / "relu.mm").read_text()


@pytest.fixture(scope="module")
def check_extension(environment):
    def run(folder, *arguments):
        command = [sys.executable, "-m", "mpsgate", "check-extension", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def library(check_extension, tmp_path_factory):
    """Built by the example in the docs, which must pass."""
    folder = tmp_path_factory.mktemp("extension") / "Zoë's kernels"
    folder.mkdir()
    (folder / "relu.mm").write_text(SOURCE)
    page = (ROOT / "docs" / "python.md").read_text()
    example = re.search(r"^mpsgate check-extension (.+)$", page, re.MULTILINE)
    done = check_extension(folder, *shlex.split(example[1]))
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "mpsgate-results" / "ext.so"


def trials(folder, verdict):
    return {
        case["id"].partition("/")[2] for case in read_cases(folder) if case["verdict"] == verdict
    }


def call(op):
    return ["--call", f"x = torch.randn(8, 5); torch.ops.demo.{op}(x)", "--confirm", "0"]


def test_a_sound_extension_passes_every_trial(library):
    passed = trials(library.parent, "pass")
    assert {"twice", "threads", "offset/tensor0", "size/empty", "dtype/int64"} <= passed
    assert len(passed) == 7 + 3 + 3 + 9  # unchanged inputs, layouts, sizes and dtypes
    assert not trials(library.parent, "skip")


def test_a_crash_comes_back_with_its_cause_and_cure(check_extension, library, tmp_path):
    done = check_extension(tmp_path, library, *call("own_encoder"), "--reference", "torch.relu")
    assert done.returncode == 1
    assert "between-torch-ops" in trials(tmp_path / "mpsgate-results", "crash")
    assert "example" in trials(tmp_path / "mpsgate-results", "pass")
    assert "Cause: It opens an encoder while another is open" in done.stdout
    assert "stream->commandEncoder()" in done.stdout


def test_silent_errors_are_found_without_a_reference(check_extension, library, tmp_path):
    done = check_extension(tmp_path, library, *call("careless"))
    failed = trials(tmp_path / "mpsgate-results", "fail")
    assert {"offset/tensor0", "stepped/tensor0", "transposed/tensor0", "dtype/float16"} <= failed
    assert not failed & {"example", "twice", "size/large"}
    assert trials(tmp_path / "mpsgate-results", "skip") >= {"reference"}
    assert done.returncode == 1
    assert "storage_offset() * element_size()" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--call", "torch.ones(3) + 1"], "bad --call: it must end in a call"),
        (call("typo"), "cannot find the function"),
        ([*call("relu"), "--reference", "torch.mm"], "bad --reference"),
        (["missing.mm", *call("relu")], "missing.mm is not a file"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(check_extension, library, tmp_path, arguments, words):
    done = check_extension(tmp_path, library, *arguments)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert words in line


@pytest.mark.skipif(sys.platform != "linux", reason="needs the simulator")
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ('[NSString stringWithFormat:@"%@", device];', 3, "does not model %@ in a format"),
        ('TORCH_CHECK(false, "no library");', 1, "no library"),
    ],
)
def test_no_trial_passes_for_a_kernel_that_never_runs(
    check_extension, tmp_path, line, status, words
):
    (tmp_path / "relu.mm").write_text(SOURCE.replace("NSError* error", f"{line} NSError* error", 1))
    done = check_extension(tmp_path, "relu.mm", *call("relu"), "--reference", "torch.relu")
    assert (done.returncode, trials(tmp_path / "mpsgate-results", "pass")) == (status, set())
    assert words in done.stdout


def test_a_source_that_does_not_compile_is_exit_2(check_extension, tmp_path):
    (tmp_path / "broken.mm").write_text("int main( {")
    done = check_extension(tmp_path, "broken.mm", *call("relu"))
    assert done.returncode == 2
    assert "broken.mm:1" in done.stderr
