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
    python = _take_python(arguments)
    command, *rest = arguments or ["run"]
    if command == "test":
        from mpsgate.launcher.project_checks import run_checks

        return run_checks(python, rest)

    setup = prepare(python, pytest=arguments[:3] == ["python", "-m", "pytest"])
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
    if command == "repro":
        setup.env["MPSGATE_RELEASES"] = ",".join(installed_releases())
    return _become(setup, setup.build / "bin" / "mpsgate", [command, *rest])


def _take_python(arguments: list[str]) -> str | Path | None:
    """Remove a leading --torch or --python, and give the Python that it chooses."""
    chosen: list[tuple[str, str]] = []
    while arguments and arguments[0].partition("=")[0] in ("--torch", "--python"):
        option, equals, value = arguments.pop(0).partition("=")
        if not equals and arguments:
            value = arguments.pop(0)
        if not value:
            raise SetupError(f"{option} needs a value")
        chosen.append((option, value))
    if len(chosen) > 1:
        raise SetupError("give one --torch or one --python, not several")
    if not chosen:
        return None

    option, value = chosen[0]
    if option == "--torch":
        return torch_environment(value)
    path = Path(value).expanduser()
    if path.is_dir():
        return path.absolute() / "bin" / "python"
    return path.absolute() if os.sep in value else value


def _become(setup: Setup, program: Path, arguments: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals and the exit status need no relaying."""
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    try:
        os.execve(program, [str(program), *arguments], setup.env)
    except OSError as error:
        raise SetupError(f"cannot run {program}: {error.strerror}") from None
