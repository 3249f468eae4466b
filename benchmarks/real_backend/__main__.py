"""Measures the quick level against upstream's tests, on PyTorch's own backend.

    PYTHONPATH=benchmarks ./gate python -m real_backend coverage
    PYTHONPATH=benchmarks ./gate python -m real_backend planted --seed 2028

Both first run each side once on an unedited copy of the tree, and keep that in --work.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from real_backend.lines import compare
from real_backend.planted import plant
from real_backend.workspace import Workspace

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("measure", choices=("coverage", "planted"))
parser.add_argument("--source", default="debian")
parser.add_argument("--macos", choices=("14", "15"), default="15")
parser.add_argument("--work", type=Path, default=Path("build/real-backend"))
parser.add_argument("--unrun", action="store_true", help="list the lines that quick leaves")
parser.add_argument("--seed", type=int, default=0, help="chooses the edits")
parser.add_argument("--count", type=int, default=60, help="of edits that change a result")
parser.add_argument("--seconds", type=float, default=40, help="that each side has for one edit")
options = parser.parse_args()

workspace = Workspace(options.work, options.source, options.macos)
if options.measure == "coverage":
    compare(workspace, options.unrun)
else:
    plant(workspace, options.seed, options.count, options.seconds)
