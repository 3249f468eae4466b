"""pip install, from a wheel and from a git URL, each into a clean environment."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from mpsgate.launcher.cache import cache_folder
from mpsgate.launcher.environments import tools_environment
from mpsgate.launcher.sources import PRODUCT, ROOT, digest, files_in

USER_TEST = """
import torch, mpsgate

def test_it(mpsgate_device):
    mpsgate.assert_matches_cpu(torch.tanh, torch.ones(3))
"""


@pytest.fixture(scope="module")
def run(build):
    if build.parent != cache_folder().resolve():
        pytest.skip("would build everything again; under ./gate test it reuses the cached build")
    inherited = ("MPSGATE_BUILD_DIR", "MPSGATE_COMMAND", "MPSGATE_PYTHON", "PYTHONPATH")
    env = {name: value for name, value in os.environ.items() if name not in inherited}

    def call(*command, cwd):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


@pytest.fixture(scope="module")
def repository(run, tmp_path_factory):
    """The working tree, committed."""
    folder = tmp_path_factory.mktemp("repository")
    for file in files_in(ROOT, [*PRODUCT, *(p.name for p in ROOT.iterdir() if p.is_file())]):
        if file.name != ".git":
            (folder / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / file.relative_to(ROOT))
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_mpsgate_passes_its_gate(run, repository, tmp_path, route):
    pip = [tools_environment() / "bin" / "python", "-m", "pip"]
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        run(*pip, "wheel", repository, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")

    venv = tmp_path / "Zoë's venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    (packages,) = venv.glob("lib/python3*/site-packages")
    # The user's torch and pytest, lent instead of downloaded again.
    homes = {Path(find_spec(name).origin).parents[1] for name in ("torch", "pytest")}
    (packages / "lent.pth").write_text("".join(f"{home}\n" for home in homes))
    run(*pip, "--python", venv, "install", "--report", "report.json", source, cwd=tmp_path)
    installed = json.loads((tmp_path / "report.json").read_text())["install"]
    assert [package["metadata"]["name"] for package in installed] == ["mpsgate"]
    assert digest(packages / "mpsgate" / "_source", PRODUCT) == digest(ROOT, PRODUCT)
    assert (packages / "mpsgate" / "py.typed").exists()

    mpsgate, python = venv / "bin" / "mpsgate", venv / "bin" / "python"
    prefix = run(mpsgate, "python", "-c", "import sys; print(sys.prefix)", cwd=tmp_path)
    assert prefix == f"{venv}\n"
    run(mpsgate, "run", "--suite=ops,aliasing", "--level=smoke", "--dtype=int64", cwd=tmp_path)
    results = json.loads((tmp_path / "mpsgate-results" / "results.json").read_text())
    assert results["totals"]["pass"] > 1000
    (tmp_path / "test_user.py").write_text(USER_TEST)
    assert "= mpsgate =" in run(python, "-m", "pytest", "test_user.py", cwd=tmp_path)
