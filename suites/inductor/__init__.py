"""The Metal code that torch.compile generates, compiled and run."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from mpsgate import _engine
from mpsgate._engine import Call, Case, Context, Outcome, Plan
from mpsgate.functions import dtype_name

from . import compiling
from .reports import REPORTS

_PREFIX = "inductor/"
_TWIN = "/broken-twin"
_REPORTS_GROUP = "reports"


def _needing_metal(run: Callable[[Context], Outcome], context: Context) -> Outcome:
    if context.device.type != "mps":
        return Outcome.skip("the device has no Metal")
    if not find_spec("torch._inductor.codegen.mps"):
        return Outcome.skip("this torch has no code generator for Metal, which came in 2.7")
    return run(context)


def _call_case(call: Call) -> Case:
    run = partial(_needing_metal, partial(compiling.check_op, call))
    return Case(_PREFIX + call.id, run, _engine.base_name(call.op), dtype_name(call.dtype))


def _report_case(name: str, broken: bool = False) -> Case:
    report = REPORTS[name]
    if broken and report.twin is None:
        raise ValueError(f"{_PREFIX}{name} has no broken twin")
    run = partial(_needing_metal, partial(report.run, report.twin if broken else None))
    return Case(_PREFIX + name + (_TWIN if broken else ""), run)


def _cases(plan: Plan, group: str) -> list[Case]:
    if group == _REPORTS_GROUP:
        return [_report_case(name) for name in REPORTS]
    # In a narrow dtype, two value mutations can give the same call.
    calls = {call.id: call for call in _engine.swept_calls(group, plan)}
    return [_call_case(call) for call in calls.values()]


def _rebuild(case_id: str) -> Case | None:
    if not case_id.startswith(_PREFIX):
        return None
    rest = case_id.removeprefix(_PREFIX)
    if "(" in rest:
        call = Call(rest)
        _engine.target_of(call.op)
        return _call_case(call)
    name = rest.removesuffix(_TWIN)
    if name not in REPORTS:
        raise ValueError(f"there is no case {case_id}")
    return _report_case(name, broken=name != rest)


_engine.register_suite(
    "inductor",
    "the Metal code that torch.compile generates",
    groups=lambda: [_REPORTS_GROUP, *_engine.swept_ops()],
    cases=_cases,
    groups_are_ops=True,
    rebuild=_rebuild,
)
