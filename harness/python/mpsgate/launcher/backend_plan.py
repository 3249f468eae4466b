"""The ninja file that compiles a tree's MPS backend. The tree is only ever read."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher.sources import ROOT
from mpsgate.launcher.trees import BACKEND, Tree

OURS = ROOT / "fixtures" / "simulator" / "backend"
PYTHON_OBJECT = "python_module.o"

_DEFINITIONS = (
    "USE_MPS",
    "AT_PER_OPERATOR_HEADERS",
    "PYTORCH_JIT_COMPILE_SHADERS",
    "FMT_HEADER_ONLY",
    "NDEBUG",
)

# A compiler's errors stay beside the object that it did not make.
_RULES = """
rule compile
  command = rm -f $out && $cxx $flags $extra -MD -MF $out.d -c $in -o $out 2> $out.log $after
  depfile = $out.d
  deps = gcc
  description = $out
rule generate
  command = $python $arguments > $log 2>&1
  restat = 1
  description = $out
"""


class Tools(NamedTuple):
    compiler: Path
    ninja: Path
    python: Path
    build: Path  # mpsgate's own
    flags: list[str]  # for PyTorch's files alone


class Sources(NamedTuple):
    """A tree's files, found as its own build finds them."""

    core: list[Path]  # the allocator, the stream and what all ops share
    ops: list[Path]
    shaders: list[Path]
    neutral: list[Path]  # outside the backend, with a branch for it


def find_sources(tree: Tree) -> Sources:
    aten = tree.folder / "aten" / "src" / "ATen"
    folders = [aten / "mps", tree.folder / BACKEND, aten / "native" / "sparse" / "mps"]
    files = sorted(file for folder in folders for file in folder.rglob("*"))
    code = [file for file in files if file.suffix in (".mm", ".cpp")]
    core = [file for file in code if file.parent in folders[:2]]
    neutral = [
        file
        for file in sorted((aten / "native").rglob("*.cpp"))
        if file not in code and b"USE_MPS" in file.read_bytes()
    ]
    ops = [file for file in code if file not in core]
    return Sources(core, ops, [file for file in files if file.suffix == ".metal"], neutral)


def object_of(source: Path, tree: Tree) -> str:
    return f"objects/{source.relative_to(tree.folder / 'aten' / 'src' / 'ATen')}.o"


def plan(tree: Tree, sources: Sources, tools: Tools) -> tuple[str, list[str]]:
    """The file's text, and the objects of the backend's library."""
    lines = [
        f"cxx = {_words([tools.compiler])}",
        f"python = {_words([tools.python, '-B'])}",
        f"flags = {_words(_flags(tree, tools))}",
        _RULES,
    ]

    def step(outputs: str, rule: str, inputs: Iterable[object], **variables: str) -> None:
        lines.append(f"build {outputs}: {rule} {' '.join(map(_path, inputs))}")
        lines.extend(f"  {name} = {value}" for name, value in variables.items())

    def generate(output: str, arguments: list[object], inputs: list[object], **more: str) -> None:
        log = _words([f"{output}.log"])
        step(_path(output), "generate", inputs, arguments=_words(arguments), log=log, **more)

    script, aten = OURS / "generate.py", tree.folder / "aten" / "src" / "ATen"
    registration = "generated/RegisterMPS.cpp"
    described = [*aten.glob("native/*.yaml"), *aten.glob("templates/*")]
    described += (tree.folder / "torchgen").rglob("*.py")
    generate(registration, [script, "ops", tree.folder, registration], [script, *sorted(described)])
    routes = "generated/routes.cpp"
    arguments = [script, "routes", tree.folder, routes, *sources.neutral]
    generate(routes, arguments, [script, *aten.glob("native/*.yaml"), *sources.neutral])
    headers = [f"generated/ATen/native/mps/{s.stem}_metallib.h" for s in sources.shaders]
    for shader, header in zip(sources.shaders, headers, strict=True):
        arguments = [script, "shader", tree.folder, shader, header]
        generate(header, arguments, [script, shader], depfile=_path(f"{header}.d"))
    step("headers", "phony", [registration, *headers])

    objects: list[str] = []

    def compile_(source: object, output: str, *extra: object, after: str = "") -> None:
        needs = ["|", "precompiled.pch"] if "-include-pch" in extra else []
        inputs = [source, *needs, "||", "headers"]
        step(_path(output), "compile", inputs, extra=_words(extra), after=after)
        objects.append(output)

    objc = [f"@{tools.build}/lib/simulator-objc.flags", *tools.flags]
    header_flags = ["-x", "objective-c++-header", "-fpch-instantiate-templates"]
    compile_(OURS / "precompiled.h", "precompiled.pch", *objc, *header_flags)
    compile_(OURS / "python_module.cpp", PYTHON_OBJECT, "-fvisibility=hidden")
    objects.clear()
    # The slowest first.
    compile_(registration, "objects/registration.o")
    for source in sources.neutral:
        # The stock copy has registered all that these would.
        made = object_of(source, tree)
        strip = _words(["objcopy", "--remove-section=*.init_array*", made])
        compile_(source, made, after=f"&& {strip} || rm -f {_words([made])}")
    for source in sources.core + sources.ops:
        if source.suffix == ".mm":
            extra: list[object] = [*objc, "-include-pch", "precompiled.pch"]
        elif source.parent == aten / "mps":
            extra = [*tools.flags, "-include", OURS / "as_macos.h"]
        else:
            extra = [*tools.flags]
        compile_(source, object_of(source, tree), *extra)
    compile_(routes, "objects/routes.o")
    compile_(OURS / "start.mm", "objects/start.o", objc[0])
    return "\n".join(lines) + "\n", objects


def _flags(tree: Tree, tools: Tools) -> list[object]:
    settings = (tree.folder / "CMakeLists.txt").read_text(encoding="utf-8")
    standard = re.search(r"set\(CMAKE_CXX_STANDARD\s+(\d+)", settings)
    # The tree's headers come before the installed ones, which lack the declarations for MPS.
    folders = [OURS / "include", "generated", tree.folder / "aten" / "src", tree.folder, ROOT]
    return [
        f"-std=gnu++{standard[1] if standard else 20}",
        *("-O0", "-fPIC", "-w", "-ferror-limit=5"),
        *(f"-D{name}" for name in _DEFINITIONS),
        *(f"-I{folder}" for folder in folders),
        f"@{tools.build}/lib/simulator-backend.flags",
        *("-include", OURS / "prefix.h"),
    ]


def _path(path: object) -> str:
    text = str(path)
    return text if text in ("|", "||") else re.sub(r"([$ :])", r"$\1", text)


def _words(words: Iterable[object]) -> str:
    return shlex.join(map(str, words)).replace("$", "$$")
