"""Fails if torch's macOS library sends a message that no class of the simulator has.

./gate python .ci/mac/check_selectors.py LLVM-OBJCOPY libtorch_cpu.dylib
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mpsgate.launcher.setup import prepare


def selectors_in(objcopy: str, library: str) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        names = Path(folder, "names")
        section = f"--dump-section=__TEXT,__objc_methname={names}"
        subprocess.run([objcopy, section, library, os.devnull], check=True)
        return list(filter(None, names.read_bytes().split(b"\0")))


build = prepare(sys.executable, tests=True).build
simulator = ctypes.CDLL(str(build / "lib" / "libmpsgate_graph.so"))
simulator.mpsgate_simulator_implements.restype = ctypes.c_bool
sent = selectors_in(*sys.argv[1:])
missing = [name for name in sent if not simulator.mpsgate_simulator_implements(name)]
for name in missing:
    print(f"the simulator lacks {name.decode()}")
print(f"The simulator has {len(sent) - len(missing)} of the {len(sent)} selectors that torch sends")
sys.exit(bool(missing) or not sent)
