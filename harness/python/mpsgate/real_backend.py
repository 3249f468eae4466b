"""Under --source, makes device="mps" PyTorch's own backend as soon as torch is imported."""

from __future__ import annotations

import ctypes
import importlib.util
import os
from pathlib import Path
from typing import Any

import torch


def start() -> None:
    path = os.environ.get("MPSGATE_BACKEND")
    if not path:
        return
    # Global and first, so that an extension finds the backend's stream and not the simulator's.
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL).mpsgate_simulator_start(b"")
    vars(torch._C)["_has_mps"] = True
    torch.backends.mps.is_available.cache_clear()
    torch.backends.mps._init()  # type: ignore[attr-defined]
    _add_bindings(Path(path).with_name("_mps.so"))
    _allow_generators()
    _allow_storages()
    # A device's autograd thread can abort Python's exit, by taking the GIL too late.
    torch.autograd.set_multithreading_enabled(False)


def _add_bindings(library: Path) -> None:
    spec = importlib.util.spec_from_file_location("_mps", library)
    if library.exists() and spec and spec.loader:
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        vars(torch._C).update({k: v for k, v in vars(module).items() if k.startswith("_mps_")})


def _is_mps(device: Any) -> bool:
    return device is not None and torch.device(device).type == "mps"


# libtorch_python refuses these two for a device type that it was built without.


def _allow_generators() -> None:
    stock = torch.Generator

    class AsStock(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, stock)

    class Generator(metaclass=AsStock):
        def __new__(cls, device: Any = "cpu") -> Any:
            if not _is_mps(device):
                return stock(device)
            generator = torch._C._mps_get_default_generator().clone_state()
            return generator.manual_seed(stock().initial_seed())

    vars(torch)["Generator"] = Generator


def _allow_storages() -> None:
    stock = torch.UntypedStorage.__new__

    def new(cls: type[torch.UntypedStorage], *args: Any, **kwargs: Any) -> torch.UntypedStorage:
        if not _is_mps(kwargs.get("device")):
            return stock(cls, *args, **kwargs)
        content = args[0] if args else 0
        make = torch.empty if isinstance(content, int) else torch.tensor
        return make(content, dtype=torch.uint8, device="mps").untyped_storage()

    torch.UntypedStorage.__new__ = new  # type: ignore[method-assign,assignment]
