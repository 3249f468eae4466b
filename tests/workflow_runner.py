"""Runs the steps of this project's action on this machine.

Its own scripts run for real. The actions that it uses for artifacts and caches are
stood in for by folders.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import yaml

from conftest import ROOT

ACTION = ROOT / ".github" / "actions" / "gate"


def load(path: Path) -> Any:
    return yaml.safe_load(path.read_text())


def evaluate(expression: str, context: dict[str, str]) -> Any:
    """Enough of GitHub's expressions for the action: names, strings, ==, !=, && and ||."""

    def translate(token: re.Match[str]) -> str:
        words = {"&&": "and", "||": "or", "always()": "True"}
        text = token[0]
        return text if text[0] == "'" else words.get(text, repr(context.get(text, "")))

    return eval(re.sub(r"'[^']*'|&&|\|\||always\(\)|[a-z][\w.-]*", translate, expression))


def expand(value: object, context: dict[str, str]) -> str:
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1].strip(), context)), str(value))


class Repository:
    """A checkout, and what its workflow's jobs share."""

    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.checkout = folder / "checkout"
        self.artifacts = folder / "artifacts"
        self.caches = folder / "caches"
        self.summary = folder / "summary.md"
        self.folder = folder
        self.env = env
        self.log = ""
        self.checkout.mkdir()
        self.artifacts.mkdir()

    def use_action(self, inputs: dict[str, str], github: dict[str, str]) -> int:
        """One job that uses the action. Gives the status of the first step that failed."""
        action = load(ACTION / "action.yml")
        assert set(inputs) <= set(action["inputs"])
        context = {f"github.{key}": value for key, value in github.items()} | {"runner.os": "Linux"}
        for name, declared in action["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, expand(declared["default"], context))
        temp = Path(tempfile.mkdtemp(dir=self.folder))
        self.summary.write_text("")
        status = 0
        for step in action["runs"]["steps"]:
            condition = step.get("if", "'yes'")
            if (status and "always()" not in condition) or not evaluate(condition, context):
                continue
            if "uses" in step:
                options = {key: expand(value, context) for key, value in step["with"].items()}
                self.stand_in(step["uses"].split("@")[0], options)
            else:
                status = status or self.run_step(step, context, temp)
        return status

    def run_step(self, step: Any, context: dict[str, str], temp: Path) -> int:
        outputs = temp / "outputs"
        outputs.write_text("")
        env = self.env | {
            "GITHUB_ACTION_PATH": str(ACTION),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": context["github.repository"],
            "GITHUB_RUN_ID": "1",
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_WORKFLOW": "Gate",
            "RUNNER_ARCH": "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(temp),
        }
        env |= {key: expand(value, context) for key, value in step["env"].items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=self.checkout, env=env, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        for line in outputs.read_text().splitlines():
            key, value = line.split("=", 1)
            context[f"steps.{step['id']}.outputs.{key}"] = value
        context[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
        return done.returncode

    def stand_in(self, action: str, options: dict[str, str]) -> None:
        if action == "actions/upload-artifact":
            assert not set(options["name"]) & set('":<>|*?\r\n\\/')
            target = self.artifacts / options["name"]
            target.mkdir(exist_ok=True)
            for path in map(Path, options["path"].splitlines()):
                for file in path.iterdir() if path.is_dir() else path.parent.glob(path.name):
                    shutil.copy(file, target)
        elif action == "actions/download-artifact":
            for artifact in self.artifacts.glob(options["pattern"]):
                shutil.copytree(artifact, Path(options["path"], artifact.name))
        elif action == "actions/cache/save":
            shutil.copytree(options["path"], self.caches / options["key"], dirs_exist_ok=True)
        elif action == "actions/cache/restore" and (self.caches / options["key"]).exists():
            shutil.copytree(self.caches / options["key"], options["path"])
