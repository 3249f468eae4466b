"""Builds a tree's MPS backend into a library for the simulator, in the cache."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mpsgate.launcher import SetupError, say
from mpsgate.launcher.backend_plan import PYTHON_OBJECT, Tools, find_sources, object_of, plan
from mpsgate.launcher.build import job_count
from mpsgate.launcher.cache import Entry, short_hash, signature
from mpsgate.launcher.trees import Tree

LIBRARY = "libmpsgate_backend.so"

# torch calls each such entry point as its import ends.
_AUTOLOAD = {
    "METADATA": "Metadata-Version: 2.1\nName: mpsgate-backend\nVersion: 0\n",
    "entry_points.txt": "[torch.backends]\nmpsgate = mpsgate.real_backend:start\n",
}


def ensure_backend(tree: Tree, tools: Tools, env: Mapping[str, str]) -> Path:
    """The folder of the library. It also goes on Python's path."""
    entry = Entry(f"backend-{tree.release}-{short_hash(tree.folder, tools.build, *tools.flags)}")
    with entry.locked():
        folder = entry.folder
        if not (folder / LIBRARY).exists():
            say(f"building the MPS backend of PyTorch {tree.release} in {folder}")
        sources = find_sources(tree)
        text, objects = plan(tree, sources, tools)
        _write(folder / "build.ninja", text)
        for name, content in _AUTOLOAD.items():
            _write(folder / "mpsgate_backend-0.dist-info" / name, content)
        _run_ninja(folder, tools, env)

        broken = {}
        for source in sources.ops:
            if not (folder / (made := object_of(source, tree))).exists():
                broken[source] = _first_error(folder, made, tree)
                objects.remove(made)
        for made in objects:
            if not (folder / made).exists():
                error = _first_error(folder, made, tree)
                raise SetupError(f"the core of this tree's backend does not compile: {error}")
        for source, error in broken.items():
            say(f"{source.name} does not compile, so its ops are SKIP: {error}")

        facts = {
            "objects": [[made, _time(folder / made)] for made in [*objects, PYTHON_OBJECT]],
            "broken": list(broken.values()),
            "simulator": signature(tools.build / "lib" / "libmpsgate_graph.so"),
        }
        if not entry.holds(facts):
            _link(folder, objects, broken, tools)
            entry.seal(facts, ["*.so"])
    return folder


def _time(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.exists() else None


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists() or file.read_text(encoding="utf-8") != text:
        file.write_text(text, encoding="utf-8")


def _run_ninja(folder: Path, tools: Tools, env: Mapping[str, str]) -> None:
    """What fails is found afterwards, by the objects that are missing."""
    env = {**env, "PATH": f"{tools.compiler.parent}{os.pathsep}{env['PATH']}"}
    jobs = env.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(job_count())
    ninja: list[str | Path] = [tools.ninja, "-C", folder, "-j", jobs]
    done = subprocess.run([*ninja, "headers", "generated/routes.cpp"], env=env, capture_output=True)
    if done.returncode != 0:
        logs = [log for log in folder.glob("generated/**/*.log") if log.stat().st_size > 0]
        said = max(logs, key=os.path.getmtime).read_bytes() if logs else done.stdout + done.stderr
        last = os.fsdecode(said.strip().splitlines()[-1])
        raise SetupError(f"this tree's code generation fails: {last}")
    # Otherwise the objects of a broken header's last good state would be linked.
    if subprocess.run([*ninja, "precompiled.pch"], env=env, capture_output=True).returncode != 0:
        error = _first_error(folder, "precompiled.pch", None)
        raise SetupError(f"the headers of this tree's backend do not compile: {error}")
    if subprocess.run([*ninja, "-k", "0"], env=env, capture_output=True).returncode not in (0, 1):
        raise SetupError("the backend's build was stopped")


def _first_error(folder: Path, made: str, tree: Tree | None) -> str:
    log = folder / f"{made}.log"
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    found = re.search(r"^.*\berror: .*$", text, re.MULTILINE)
    error = found[0] if found else f"the compiler made no {made}"
    return error.replace(f"{tree.folder}/", "") if tree else error


def _link(folder: Path, objects: list[str], broken: Mapping[Path, str], tools: Tools) -> None:
    flags = f"@{tools.build}/lib/simulator-backend-link.flags"

    def link(output: str, *inputs: str) -> subprocess.CompletedProcess[str]:
        # Running workers keep the file that they have loaded.
        command = [str(tools.compiler), "-shared", "-o", f"{output}.new", *inputs, flags]
        done = subprocess.run([*command, *tools.flags], cwd=folder, capture_output=True, text=True)
        if done.returncode == 0:
            (folder / f"{output}.new").replace(folder / output)
        return done

    strict = ["-Wl,-z,defs,-Bsymbolic-functions,--no-demangle,--error-limit=0", *objects]
    done = link(LIBRARY, *strict)
    missing = sorted(set(re.findall(r"undefined (?:hidden )?symbol: (\S+)", done.stderr)))
    if missing or broken:
        _write(folder / "missing.cpp", _missing_code(missing, broken))
        done = link(LIBRARY, *strict, "-fPIC", "missing.cpp")
    if done.returncode != 0:
        raise SetupError(f"this tree's backend does not link: {done.stderr.splitlines()[0]}")
    (folder / "_mps.so").unlink(missing_ok=True)
    if (folder / PYTHON_OBJECT).exists():
        libraries = ["-L.", "-lmpsgate_backend", "-ltorch_python", "-Wl,-rpath,$ORIGIN"]
        link("_mps.so", PYTHON_OBJECT, *libraries)


def _missing_code(symbols: list[str], broken: Mapping[Path, str]) -> str:
    """A function that throws, for each that the library lacks.

    Some belong to files that did not compile. The rest are hidden parts of other backends, which
    the device-neutral files name and mps tensors never reach.
    """
    texts = {file: file.read_text(encoding="utf-8", errors="replace") for file in broken}

    def body(file: Path | None) -> str:
        why = f"{file.name}, which does not compile: {broken[file]}" if file else "other backends"
        return f"{{ mpsgate_backend_lacks({json.dumps(why, ensure_ascii=False)}); }}"

    lines = [
        'extern "C" void mpsgate_backend_lacks(const char*);',
        'extern "C" void mpsgate_backend_set_kernel(const char*, void (*)());',
    ]
    for number, symbol in enumerate(symbols):
        name = _own_name(symbol)
        homes = [file for file, text in texts.items() if re.search(rf"\b{name}\b", text)]
        home = next(iter(homes or broken), None)
        lines.append(f'void missing_{number}() __asm__("{symbol}");')
        lines.append(f"void missing_{number}() {body(home)}")
    for file, text in texts.items():
        for stub in re.findall(r"REGISTER_(?:MPS_)?DISPATCH\(\s*(\w+)", text):
            setting = (
                f'mpsgate_backend_set_kernel("_ZN2at6native{len(stub)}{stub}E", []{body(file)})'
            )
            lines.append(f"static bool set_{len(lines)} = ({setting}, true);")
    return "\n".join(lines) + "\n"


def _own_name(symbol: str) -> str:
    """A mangled function's name as its source file spells it, without its namespaces."""
    names, rest = [], symbol.lstrip("_ZNK")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    own = [name.removeprefix("structured_") for name in names if name != "impl"]
    return re.escape(own[-1] if own else symbol)
