"""Which lines of the backend's host code each op or test ran."""

from __future__ import annotations

import bisect
import json
import subprocess
from collections import defaultdict
from functools import reduce
from operator import or_
from pathlib import Path

from real_backend.workspace import Workspace

from mpsgate.launcher.environments import tools_environment
from mpsgate.launcher.trees import BACKEND

Line = tuple[str, int]  # a file's name, and a line's number


class Coverage:
    """Sets of basic blocks are held as the bits of an integer."""

    def __init__(self, workspace: Workspace, run: str) -> None:
        folder = workspace.record(run) / "coverage"
        self.by_owner = {
            file.stem: int.from_bytes(file.read_bytes(), "little") for file in folder.glob("*.bits")
        }
        # The library changes with each planted bug, so its table is kept with the run.
        table = folder / "lines.json"
        if not table.exists():
            starts = list(map(int, (folder / "blocks").read_text().split()))
            table.write_text(json.dumps(list(_blocks_of_lines(workspace, starts).items())))
        self._blocks = {(name, n): blocks for (name, n), blocks in json.loads(table.read_bytes())}

    def lines(self) -> set[Line]:
        """All that have code."""
        return set(self._blocks)

    def lines_run(self) -> set[Line]:
        run = reduce(or_, self.by_owner.values())
        return {line for line, blocks in self._blocks.items() if any(run >> b & 1 for b in blocks)}

    def owners_of(self, lines: set[Line]) -> list[str]:
        """Those that ran any of these lines. The ones that run the least other code are first."""
        wanted = sum(1 << b for b in {b for line in lines for b in self._blocks.get(line, ())})
        owners = [name for name, run in self.by_owner.items() if run & wanted]
        return sorted(set(owners) - {"start-up"}, key=lambda o: (self.by_owner[o].bit_count(), o))


def _blocks_of_lines(workspace: Workspace, starts: list[int]) -> dict[Line, list[int]]:
    names = {file.name for file in (workspace.tree.folder / BACKEND).rglob("*")}
    # ATen has a file of the same name outside the backend, and the table gives no folders.
    names -= {"Copy.h", "Indexing.h"}
    order = sorted(range(len(starts)), key=starts.__getitem__)
    addresses = [starts[block] for block in order]
    readelf: list[str | Path] = [tools_environment() / "bin" / "readelf", "--wide"]
    table = subprocess.check_output([*readelf, "--debug-dump=decodedline", workspace.library])
    blocks = defaultdict(set)
    for row in map(str.split, table.decode().splitlines()):
        # A function that the linker dropped as a duplicate keeps its rows, near address 0.
        if len(row) >= 3 and (name := Path(row[0]).name) in names and row[1].isdigit():
            place = bisect.bisect_right(addresses, int(row[2], 0)) - 1
            if place >= 0 and row[1] != "0":
                blocks[name, int(row[1])].add(order[place])
    return {line: sorted(found) for line, found in blocks.items()}


def compare(workspace: Workspace, list_unrun: bool) -> None:
    quick, upstream = Coverage(workspace, "quick"), Coverage(workspace, "upstream")
    every = quick.lines()
    unrun = {"quick": every - quick.lines_run(), "upstream": every - upstream.lines_run()}
    neither = unrun["quick"] & unrun["upstream"]
    print(f"{len(every)} lines with code, of which {len(neither)} ran under neither")
    for name, lines in unrun.items():
        share = 1 - len(lines) / len(every)
        only = len(lines - neither)
        print(f"{name:<9} runs {share:.1%}; leaves {len(lines)}, of which the other runs {only}")
    if list_unrun:
        files = {file.name: file for file in (workspace.original / BACKEND).rglob("*")}
        texts = {name: files[name].read_text().splitlines() for name, _ in unrun["quick"]}
        for name, number in sorted(unrun["quick"]):
            mark = " " if (name, number) in neither else "U"
            print(f"{mark} {name}:{number}: {texts[name][number - 1].strip()}")
