"""One-line bugs of the kinds that the backend's history is full of, drawn at random."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mpsgate.launcher.trees import BACKEND

_NAME = r"[\w.]+(?:\(\))?"
_CALL = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
# Lines that only check or report, where an edit can change no result of a valid call.
_NO_SITE = re.compile(r"^\s*(//|/\*|\*|#|template)|TORCH_(CHECK|WARN|INTERNAL)|Profiler|assert")


class Rule(NamedTuple):
    kind: str
    suffix: str  # of the files that it applies to
    pattern: str
    replacement: str


_RULES = (
    Rule("cache key", ".mm", rf"(?:std::)?to_string{_CALL}", "std::string()"),
    Rule("cache key", ".mm", rf"(?:mps::)?(?:getArrayRefString|getMPSTypeString){_CALL}", '""'),
    Rule("cache key", ".mm", r"\[\w+ UTF8String\]|mem_format_key", '""'),
    Rule("offset", ".mm", rf"{_NAME}\.storage_offset\(\)", "0"),
    Rule(
        "offset", ".metal", r" \+ \w*[oO]ff(?:set|s)\w*(?:\[\w+\])?(?:\.[xyz])?(?=[;)\],]| \+)", ""
    ),
    Rule("contiguous", ".mm", r"\.contiguous\(\)", ""),
    Rule("contiguous", ".mm", rf"(?:mps::)?needsGather{_CALL}", "false"),
    Rule("contiguous", ".mm", rf"{_NAME}\.is_contiguous{_CALL}", "true"),
    *(
        Rule("bound", suffix, pattern, replacement)
        for suffix in (".mm", ".metal")
        for pattern, replacement in (
            (" < ", " <= "),
            (" <= ", " < "),
            (" > ", " >= "),
            (" >= ", " > "),
            (r" [-+] 1(?=[;)\],])", ""),
        )
    ),
    Rule(
        "cast", ".mm", r"(?:mps::)?castMPSTensor\(mpsGraph, (\w+), (?:[^()]|\([^()]*\))*\)", r"\1"
    ),
    Rule("cast", ".mm", r"\[mpsGraph castTensor:(\w+) toType:[^\]]*\]", r"\1"),
    Rule("cast", ".mm", r"\.to(?:Double\(\)|<double>\(\)|<float>\(\))", ".toLong()"),
    Rule("cast", ".metal", r"static_cast<(?:float|T)>", "static_cast<int>"),
    Rule("cast", ".metal", r"\bfloat(?= \w+ = )", "half"),
    Rule("empty check", ".mm", rf"{_NAME}\.numel\(\) == 0", "false"),
    Rule("empty check", ".mm", rf"{_NAME}\.numel\(\) (?:>|!=) 0", "true"),
)


class Edit(NamedTuple):
    kind: str
    file: Path  # in the tree
    number: int
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.file.name}:{self.number} ({self.kind})"

    def applied_to(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.number - 1] = self.after
        return "\n".join(lines)


def _edits_in(file: Path, tree: Path) -> Iterator[Edit]:
    statement = ""  # from its start to the end of this line
    for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), start=1):
        statement += line
        builds_key = re.search(r"\b\w*[kK]ey\w* \+?=", statement)
        usable = not _NO_SITE.search(line) and not _NO_SITE.search(statement)
        for rule in _RULES if usable else ():
            if rule.suffix == file.suffix and (builds_key or rule.kind != "cache key"):
                for found in re.finditer(rule.pattern, line.partition("//")[0]):
                    new = line[: found.start()] + found.expand(rule.replacement)
                    yield Edit(
                        rule.kind, file.relative_to(tree), number, line, new + line[found.end() :]
                    )
        if line.rstrip().endswith((";", "{", "}")) or re.match(r"\s*(//|#|$)", line):
            statement = ""


def draw(tree: Path, seed: int) -> Iterator[Edit]:
    """First a kind, then one of its places, so that the rarer kinds have their share."""
    by_kind = defaultdict(list)
    for file in sorted((tree / BACKEND).rglob("*.m*")):
        for edit in _edits_in(file, tree):
            by_kind[edit.kind].append(edit)
    chance = random.Random(seed)
    while kinds := sorted(kind for kind, edits in by_kind.items() if edits):
        edits = by_kind[chance.choice(kinds)]
        yield edits.pop(chance.randrange(len(edits)))
