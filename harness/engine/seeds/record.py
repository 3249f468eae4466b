"""Record the aten calls of OpInfo's samples: record.py ENGINE-LIBRARY FOLDER."""

import contextlib
import ctypes
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torchgen
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

DTYPES = (
    torch.float32,
    torch.float16,
    torch.bfloat16,
    torch.int64,
    torch.int32,
    torch.int16,
    torch.int8,
    torch.uint8,
    torch.bool,
    torch.complex64,
)


def overloads_with_kernel(key: str) -> list[str]:
    """Those with a kernel of their own for this dispatch key, or a delegate's."""
    path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {
        entry.partition("(")[0]: entry
        for entry in path.read_text(encoding="utf-8").split("\n- func: ")[1:]
    }
    dispatch = re.compile(rf"^ +(\w+, *)*{key}(, *\w+)*:", re.MULTILINE)
    own = {name for name, entry in entries.items() if dispatch.search(entry)}
    delegates = {
        name
        for name, entry in entries.items()
        if key == "MPS"
        and (found := re.search(r"structured_delegate: (\S+)", entry))
        and found[1] in own
    }
    return sorted(own | delegates)


@contextlib.contextmanager
def recording(engine: ctypes.CDLL, *, backward: bool) -> Iterator[None]:
    engine.mpsgate_record_switch(True, backward)
    try:
        yield
    finally:
        engine.mpsgate_record_switch(False, False)


def run_sample(engine: ctypes.CDLL, entry: Any, sample: Any) -> None:
    with recording(engine, backward=False):
        returned = entry.op(sample.input, *sample.args, **sample.kwargs)
    results = [
        leaf
        for leaf in tree_leaves(returned)
        if isinstance(leaf, torch.Tensor) and leaf.requires_grad
    ]
    if results:
        gradients = [torch.randn_like(result) for result in results]
        with recording(engine, backward=True):
            torch.autograd.backward(results, gradients)


def main(library: str, folder: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # So that no recorded value comes from uninitialised memory.
    torch.use_deterministic_algorithms(True, warn_only=True)
    overloads = json.dumps(
        {
            "mps_overloads": overloads_with_kernel("MPS"),
            "sparse_overloads": overloads_with_kernel("SparseMPS"),
        }
    ).encode()
    engine = ctypes.PyDLL(library)
    engine.mpsgate_record_begin(overloads)
    for entry in op_db:
        for dtype in DTYPES:
            if not entry.supports_dtype(dtype, "cpu"):
                continue
            gradients = dtype == torch.float32 and entry.supports_autograd
            samples = entry.sample_inputs("cpu", dtype, requires_grad=gradients)
            for sample in samples:
                # The calls that it made before it raised are still recorded.
                with contextlib.suppress(Exception):
                    run_sample(engine, entry, sample)
    Path(folder).mkdir(parents=True, exist_ok=True)
    engine.mpsgate_record_end(overloads, os.fsencode(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
