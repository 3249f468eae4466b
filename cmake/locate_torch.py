"""Print, as JSON, what CMake needs to build against this Python's torch."""

import json
import sys
import sysconfig
from pathlib import Path

import torch

package = Path(torch.__file__).parent
# A wheel keeps its headers in the package; conda keeps them in the prefix.
include = package / "include"
if not (include / "ATen").exists():
    include = Path(sys.base_prefix) / "include"
facts = {
    "version": torch.__version__,
    "include": str(include),
    "lib": str(next((package / "lib").glob("libc10.*")).resolve().parent),
    "python_include": sysconfig.get_path("include"),
    "abi": int(torch.compiled_with_cxx11_abi()),
}
print(json.dumps(facts))
