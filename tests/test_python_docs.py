"""Runs the examples in the docs of the Python package."""

import re
import subprocess
import sys

import pytest

from conftest import ROOT

API, REST = (ROOT / "docs" / "python.md").read_text().split("\n## The pytest plugin\n")
PLUGIN = REST.split("\n## ")[0]


def examples(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def shell(tmp_path, environment):
    def run(script):
        commands = "".join(
            f'{name}() {{ "$PYTHON" -m {name} "$@"; }}\n' for name in ("mpsgate", "pytest")
        )
        env = environment | {"PYTHON": sys.executable, "PYTEST_PLUGINS": "mpsgate.pytest_plugin"}
        subprocess.run(["bash", "-ec", commands + script], cwd=tmp_path, env=env, check=True)

    return run


def test_python_page(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in examples(API, "python"):
        exec(example, {"__name__": "example"})
    (script,) = examples(API, "sh")
    shell(script)


def test_pytest_page(shell, tmp_path):
    (tmp_path / "test_example.py").write_text(examples(PLUGIN, "python")[0])
    (script,) = examples(PLUGIN, "sh")
    shell(script)
    assert "test_example.py" in (tmp_path / "merged" / "gate.md").read_text().replace("\\", "")
