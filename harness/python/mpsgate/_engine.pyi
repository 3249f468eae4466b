"""The C++ engine, as harness/python/bindings exposes it."""

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any, Final, NoReturn

import torch

# results.cpp

class Verdict(enum.Enum):
    PASS = 0
    FAIL = 1
    CRASH = 2
    TIMEOUT = 3
    FLAKY = 4
    XFAIL = 5
    XPASS = 6
    SKIP = 7

class Outcome:
    failed: Final[bool]
    verdict: Verdict
    cause: str
    detail: str
    def __init__(self, verdict: Verdict, cause: str = "", detail: str = "") -> None: ...
    @staticmethod
    def passed(observed: str = "") -> Outcome: ...
    @staticmethod
    def fail(cause: str, detail: str, /) -> Outcome: ...
    @staticmethod
    def skip(reason: str, detail: str = "") -> Outcome: ...

class Runner:
    name: str
    device: str
    chip: str
    gpu_family: str
    os: str
    torch: str
    is_virtual: bool
    simulated: bool
    source: str

class RunWriter:
    def __init__(self, folder: os.PathLike[str], /) -> None: ...
    def add(self, suite: str, id: str, outcome: Outcome, /) -> None: ...
    def finish(self, runner: Runner, complete: bool, /) -> None: ...
    def write_reports(self) -> str:
        """Gives the text for the terminal."""

def read_outcomes(folder: os.PathLike[str], /) -> list[tuple[str, Outcome]]: ...
def replace_file(path: os.PathLike[str], content: str, /) -> None: ...

# suites.cpp

class Level(enum.IntEnum):
    SMOKE = 0
    QUICK = 1
    FULL = 2

class Hazard(enum.Enum):
    NONE = 0
    LARGE = 1
    HANG = 2
    THREADS = 3

class Plan:
    level: Final[Level]
    seed: Final[int]
    def __init__(self, level: Level = Level.QUICK, seed: int = 0) -> None: ...

class Context:
    device: torch.device
    runner: Runner
    seed: int
    send_invalid_calls: bool
    def __init__(self, other: Context = ..., /) -> None: ...
    def blame_device(self) -> None:
        """From here on, a crash is the device's and not the reference's."""

class Case:
    def __init__(
        self,
        id: str,
        run: Callable[[Context], Outcome],
        op: str = "",
        dtype: str = "",
        hazard: Hazard = Hazard.NONE,
    ) -> None: ...

def register_suite(
    name: str,
    summary: str,
    groups: Callable[[], Sequence[str]],
    cases: Callable[[Plan, str], Sequence[Case]],
    groups_are_ops: bool = False,
    rebuild: Callable[[str], Case | None] | None = None,
) -> None: ...
def swept_ops() -> list[str]: ...
def swept_calls(op: str, plan: Plan, /) -> list[Call]: ...
def compiled_shape(call: Call, /) -> str: ...

# targets.cpp

class Traits:
    name: str
    pointwise: bool
    random: bool

class Target:
    """Each callable is called as the op itself would be, with every argument given."""

    schema: Final[str]
    traits: Final[Traits]
    def __init__(
        self,
        schema: str,
        on_device: Callable[..., Any],
        reference: Callable[..., Any],
        traits: Traits = ...,
    ) -> None: ...

def target_of(op: str, /) -> Target: ...
def describe(
    target: Target, args: tuple[Any, ...], kwargs: dict[str, Any] = ...
) -> Call | None: ...

# calls.cpp

class History(enum.Enum):
    NONE = 0
    REPEATED = 1
    CHAINED = 2
    DIRTY_ALLOCATOR = 3
    THREADS = 4
    LEAK = 5
    SOURCE_FREED = 6

class Arrangement(enum.Enum):
    CONTIGUOUS = 0
    TRANSPOSED = 1
    REVERSED = 2
    CHANNELS_LAST = 3
    STEPPED = 4
    SLICED = 5
    EXPANDED = 6

class Layout:
    def __init__(
        self, arrangement: Arrangement = Arrangement.CONTIGUOUS, dim: int = 0, offset: int = 0
    ) -> None: ...

def geometry_of(layout: Layout, sizes: Sequence[int], /) -> tuple[list[int], int, int]:
    """The strides, the storage offset and the buffer's length."""

class Call:
    id: Final[str]
    dtype: Final[torch.dtype | None]
    op: str
    history: History
    def __init__(self, id_or_other: str | Call, /) -> None: ...

def base_name(op: str, /) -> str: ...
def in_layouts(
    call: Call, target: Target, wanted: set[Arrangement], /
) -> list[dict[Arrangement, Call]]: ...
def in_dtype(call: Call, target: Target, dtype: torch.dtype, /) -> Call: ...
def with_first_size(call: Call, size: int, /) -> Call: ...
def without_data(call: Call, /) -> Call: ...
def mps_dtypes() -> list[torch.dtype]: ...

# checks.cpp

def mutate(seeds: Sequence[Call], target: Target, plan: Plan, /) -> list[Call]: ...
def check(call: Call, target: Target, context: Context, /) -> Outcome: ...
def check_guarded(call: Call, target: Target, context: Context, /) -> Outcome:
    """For use outside a worker: a pass that torch's CPU fallback served becomes a skip."""

def is_safe(call: Call, context: Context, /) -> bool:
    """Whether the call can run with no supervisor behind it."""

def is_from_the_simulator(error: str, /) -> bool:
    """Whether an error is its word on a stray access, or on Metal that it does not model."""

def may_hang(call: Call, context: Context, /) -> bool: ...
def with_backward(call: Call, target: Target, /) -> Call | None:
    """The call with gradients for all that can have one; None if nothing can."""

def shrink(
    call: Call, failure: Outcome, target: Target, context: Context, /
) -> tuple[Call, Outcome, str]:
    """The smallest call that fails in the same way, its outcome, and what the failure needs."""

# devices.cpp

DEFAULT_DEVICE: str

class MetalLibrary:
    def __init__(self, source: str, /) -> None: ...

class MetalKernel:
    def __init__(self, library: MetalLibrary, name: str, /) -> None: ...
    def launch(
        self, buffers: Sequence[torch.Tensor], threads: Sequence[int], group: Sequence[int], /
    ) -> None: ...

def default_generator(device: torch.device, /) -> torch.Generator: ...
def take_device_notes(device: torch.device, /) -> list[str]: ...
def load_libraries(paths: Sequence[str], /) -> None: ...
def set_up(name: str, paths: Sequence[str], /) -> Context: ...
def describe_host(device_name: str, /) -> Runner: ...
def synchronize(device: torch.device, /) -> None: ...
def cpu_fallbacks() -> int: ...
def switch_faults(faults: Sequence[str], device: torch.device, /) -> None: ...
def worker_main() -> NoReturn: ...
