"""The unity files that a build compiles, and clang-tidy on one of them."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher.setup import cmake_setting
from mpsgate.launcher.sources import PRODUCT, ROOT, TESTS, files_in


class Unit(NamedTuple):
    files: list[Path]
    flags: list[str]


def compiled_units(build: Path) -> list[Unit]:
    """Those that hold our own files, in this build and in the one without torch that it uses."""
    ours = set(files_in(ROOT, PRODUCT + TESTS))
    units = []
    for folder in {build, Path(cmake_setting(build, "MPSGATE_PLAIN_BUILD") or build)}:
        for entry in json.loads((folder / "compile_commands.json").read_bytes()):
            files = [Path(entry["file"])]
            if files[0].parent.name == "Unity":
                files = list(map(Path, re.findall(r'#include "(.+)"', files[0].read_text())))
            words = shlex.split(entry["command"])
            if files := [file for file in files if file in ours]:
                units.append(Unit(files, words[1 : words.index("-o")]))
    return sorted(units, key=lambda unit: -sum(file.stat().st_size for file in unit.files))


def tidy(program: Path, unit: Unit) -> str:
    """The findings, if any. The files are pasted together, since some checks skip includes."""
    lines, places = [], []
    for file in unit.files:
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
            lines.append(line)
            places.append(f"{file}:{number}")
    with tempfile.NamedTemporaryFile(suffix=file.suffix) as pasted:
        Path(pasted.name).write_text("\n".join(lines), encoding="utf-8")
        command = [str(program), "--quiet", f"--config-file={ROOT}/.clang-tidy", pasted.name]
        if file.suffix == ".mm":
            # These two misread @(value), and macros that define methods.
            command += ["--checks=-bugprone-macro-parentheses,-readability-redundant-parentheses"]
        command += ["--", *unit.flags, f"-iquote{file.parent}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return ""
    said = done.stdout + done.stderr or f"clang-tidy died on {file}"
    return re.sub(rf"{re.escape(pasted.name)}:(\d+)", lambda at: places[int(at[1]) - 1], said)
