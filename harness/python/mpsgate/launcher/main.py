"""The command behind both ./gate and an installed `mpsgate`."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from mpsgate.launcher import EXIT_USAGE, SetupError, say
from mpsgate.launcher.environments import installed_releases, torch_environment
from mpsgate.launcher.setup import Setup, prepare
from mpsgate.launcher.trees import Tree, find_tree

_TORCH_CHOICES = {"--torch", "--python"}
_CHOICES = {*_TORCH_CHOICES, "--source", "--macos"}


def main() -> int:
    try:
        return _launch(sys.argv[1:])
    except (SetupError, OSError) as error:
        say(str(error))
        return EXIT_USAGE
    except KeyboardInterrupt:
        say("interrupted")
        return 128 + signal.SIGINT


def _launch(arguments: list[str]) -> int:
    typed = list(arguments)
    choices = _take_choices(arguments)
    command, *rest = arguments or ["run"]
    if macos := choices.get("--macos"):
        if macos not in ("14", "15"):
            raise SetupError(f"--macos takes 14 or 15, not {macos!r}")
        os.environ["MPSGATE_MACOS"] = macos
    if "--source" in choices and sys.platform != "linux":
        raise SetupError("--source needs the simulator, which runs only on Linux")
    if "--source" in choices and command == "test":
        raise SetupError("test takes no --source; it uses Debian's for the tests that need one")
    tree = find_tree(choices["--source"]) if "--source" in choices else None
    python = _chosen_python(choices, tree)
    if command == "test":
        from mpsgate.launcher.project_checks import run_checks

        return run_checks(python, rest)

    setup = prepare(python, tree=tree)
    # The words that reach this torch again, for the commands that rerun a case.
    name, *choice = setup.env.get("MPSGATE_COMMAND", "mpsgate").split("\n")
    choice = typed[: len(typed) - len(arguments)] or choice
    setup.env["MPSGATE_COMMAND"] = "\n".join([name, *choice])
    if command == "python":
        # What the package's entry point does once it is installed.
        plugins = [*setup.env.get("PYTEST_PLUGINS", "").split(","), "mpsgate.pytest_plugin"]
        setup.env["PYTEST_PLUGINS"] = ",".join(dict.fromkeys(filter(None, plugins)))
        return _become(setup, setup.python, rest)
    if command == "check-extension":
        return _become(setup, setup.python, ["-m", "mpsgate.extension", *rest])
    if command == "gtest":
        return _become(setup, setup.build / "bin" / "mpsgate-gtest", rest)
    if command == "repro":
        setup.env["MPSGATE_RELEASES"] = ",".join(installed_releases())
    return _become(setup, setup.build / "bin" / "mpsgate", [command, *rest])


def _take_choices(arguments: list[str]) -> dict[str, str]:
    """Remove the options that stand before the command."""
    chosen: dict[str, str] = {}
    while arguments and arguments[0].partition("=")[0] in _CHOICES:
        option, equals, value = arguments.pop(0).partition("=")
        if not equals and arguments:
            value = arguments.pop(0)
        if not value:
            raise SetupError(f"{option} needs a value")
        if option in _TORCH_CHOICES and chosen.keys() & _TORCH_CHOICES:
            raise SetupError("give one --torch or one --python, not several")
        if option in chosen:
            raise SetupError(f"give one {option}, not several")
        chosen[option] = value
    return chosen


def _chosen_python(choices: dict[str, str], tree: Tree | None) -> str | Path | None:
    if value := choices.get("--python"):
        path = Path(value).expanduser()
        if path.is_dir():
            return path.absolute() / "bin" / "python"
        return path.absolute() if os.sep in value else value
    version = choices.get("--torch") or (tree and tree.release)
    if tree and version:
        tree.require_match(version)
    return torch_environment(version) if version else None


def _become(setup: Setup, program: Path, arguments: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals and the exit status need no relaying."""
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execve(program, [str(program), *arguments], setup.env)
    except OSError as error:
        raise SetupError(f"cannot run {program}: {error.strerror}") from None
