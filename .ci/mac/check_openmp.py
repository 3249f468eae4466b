"""Checks that what the launcher would install on a Mac brings one OpenMP runtime.

A second one makes `import torch` abort. Argument: the folder of the unpacked macOS wheel.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from mpsgate.launcher import environments

RUNTIME = re.compile(r"lib(g|i)?omp[\w.]*\.dylib")


def from_conda(scratch: Path) -> list[str]:
    command = ["micromamba", "create", "--dry-run", "--json", "--platform", "osx-arm64"]
    command += ["--override-channels", "--channel", "conda-forge", "--prefix", f"{scratch}/env"]
    plan = json.loads(subprocess.check_output([*command, *environments.CONDA_BESIDE_WHEEL]))
    return [each["name"] for each in plan["actions"]["LINK"] if "openmp" in each["name"]]


def from_pip(scratch: Path) -> list[str]:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(scratch)]
    command += ["--only-binary", ":all:", "--platform", "macosx_14_0_arm64"]
    packages = [*environments.PIP_BESIDE_WHEEL, *environments.RUN_PACKAGES.values()]
    subprocess.run([*command, *packages], check=True)
    names = [name for wheel in scratch.glob("*.whl") for name in zipfile.ZipFile(wheel).namelist()]
    return [name for name in names if RUNTIME.search(name)]


def main() -> int:
    found = [file.name for file in Path(sys.argv[1]).rglob("*.dylib") if RUNTIME.search(file.name)]
    with tempfile.TemporaryDirectory() as scratch:
        found += from_conda(Path(scratch)) + from_pip(Path(scratch))
    print(f"OpenMP runtimes in the set-up for a Mac: {', '.join(found)}")
    return int(len(found) != 1)


if __name__ == "__main__":
    sys.exit(main())
