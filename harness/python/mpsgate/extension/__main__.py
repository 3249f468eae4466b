"""The command: builds the extension, runs its trials in workers, and explains what failed."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NoReturn

from mpsgate import DeviceUnavailable, _engine, devices
from mpsgate.extension.cures import Cure, cure_for
from mpsgate.extension.subject import SUITE, VARIABLE, Subject
from mpsgate.launcher import EXIT_USAGE, SetupError, say
from mpsgate.launcher.setup import build_for_this_process, cmake_setting

_SUFFIXES = (".mm", ".cpp", ".cc")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SetupError(message)


def _parse() -> tuple[argparse.Namespace, list[str]]:
    parser = _Parser(
        "mpsgate check-extension",
        description="Try on an extension what kills extensions.",
        epilog="Other options, such as --timeout and --runner, go to `mpsgate run`.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "files", nargs="+", type=Path, metavar="FILE", help="a built library, or .mm and .cpp files"
    )
    add("--call", required=True, metavar="CODE", help="an example call, in Python, on CPU tensors")
    add("--reference", metavar="CODE", help="a function that computes the same on the CPU")
    add("-I", dest="includes", action="append", default=[], metavar="DIR", help="for the compiler")
    add("-D", dest="defines", action="append", default=[], metavar="NAME", help="for the compiler")
    add("--device", default=devices.default_name(), metavar="D", help="default: %(default)s")
    add("--out", default="mpsgate-results", type=Path, metavar="DIR", help="default: %(default)s")
    return parser.parse_known_args()


def _compile(options: argparse.Namespace, build: Path) -> Path:
    """Against Metal on a Mac, and against the simulator elsewhere. Gives the library."""
    say(f"compiling {', '.join(source.name for source in options.files)}")
    library: Path = options.out / "ext.so"
    command = [cmake_setting(build, "CMAKE_CXX_COMPILER"), "-o", str(library)]
    command += [source.absolute() for source in options.files]
    command += ["-DTORCH_EXTENSION_NAME=ext", *(f"-I{name}" for name in options.includes)]
    command += [*(f"-D{name}" for name in options.defines), f"@{build}/lib/extension.flags"]
    if subprocess.run(command, stdout=2).returncode != 0:
        raise SetupError("the extension does not compile")
    return library


def _library_of(options: argparse.Namespace, build: Path) -> Path:
    files: list[Path] = options.files
    for file in files:
        if not file.is_file():
            raise SetupError(f"{file} is not a file")
    if all(file.suffix in _SUFFIXES for file in files):
        return _compile(options, build)
    if len(files) > 1:
        raise SetupError(f"give one built library, or only {', '.join(_SUFFIXES)} files")
    return files[0]


def _require_sound(subject: Subject, parts: dict[str, str]) -> None:
    """A mistake in the command is bad usage, not a finding about the extension."""
    for attribute, complaint in parts.items():
        try:
            getattr(subject, attribute)
        except Exception as error:
            raise SetupError(f"{complaint}: {error}".partition("\n")[0]) from None


def _explain(out: Path) -> None:
    failures = {
        case.removeprefix(f"{SUITE}/"): outcome
        for case, outcome in _engine.read_outcomes(out)
        if outcome.failed
    }
    # While the example fails, the other trials only repeat it.
    if "example" in failures:
        failures = {"example": failures["example"]}
    found: dict[Cure, list[str]] = {}
    for trial, outcome in failures.items():
        if cure := cure_for(trial, outcome.detail):
            found.setdefault(cure, []).append(f"{trial} ({outcome.cause})")
    for cure, trials in found.items():
        print()
        for label, text in (
            ("Found", ", ".join(trials)),
            ("Cause", cure.cause),
            ("Cure", cure.cure),
        ):
            print(textwrap.fill(f"{label + ':':<7}{text}", 100, subsequent_indent=" " * 7))


def _check_extension() -> int:
    options, for_run = _parse()
    build = build_for_this_process()
    subject = Subject("", options.call, options.reference)
    _require_sound(subject, {"arguments": "bad --call"})
    options.out.mkdir(parents=True, exist_ok=True)
    subject.library = str(_library_of(options, build).absolute())
    # Without the device, the run itself reports that nothing was verified.
    with contextlib.suppress(DeviceUnavailable):
        devices.device(options.device)
        parts = {"function": "cannot find the function", "reference_function": "bad --reference"}
        _require_sound(subject, parts)

    description = options.out.absolute() / "extension.json"
    _engine.replace_file(description, subject.to_json())
    rerun = ["env", f"{VARIABLE}={description}", os.environ.get("MPSGATE_COMMAND", "mpsgate")]
    env = {**os.environ, VARIABLE: str(description), "MPSGATE_COMMAND": "\n".join(rerun)}
    command = [build / "bin" / "mpsgate", "run", "--suite", SUITE, "--device", options.device]
    # The run takes Ctrl-C itself, and keeps its results.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.run([*command, "--out", options.out, *for_run], env=env).returncode
    if status == 1:
        _explain(options.out)
    outcomes = dict(_engine.read_outcomes(options.out)) if status == 3 else {}
    example = outcomes.get(f"{SUITE}/example")
    if example and example.verdict == _engine.Verdict.SKIP:
        print(f"\nThe example was not verified: {example.detail or example.cause}")
    return status


if __name__ == "__main__":
    try:
        sys.exit(_check_extension())
    except (SetupError, OSError, ValueError) as error:
        say(str(error))
        sys.exit(EXIT_USAGE)
