"""Passes and returns fields in place of objects, across calls that stay calls.

    %p = func.call @bounds(%n)                %p_lo, %p_hi = func.call @bounds(%n)
    %lo = obj.load %p[@Pair::@lo]      =>     %p = obj.materialize @Pair(%p_lo, %p_hi)
                                              %lo = obj.load %p[@Pair::@lo]

The caller's own object is left for obj-partial-sroa to remove.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, Region

from xdsl_escape.analysis.calls.functions import may_run_a_body
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, listening, record
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import Layout, all_can_send
from xdsl_escape.passes.obj_flatten_calls._rewrite.signatures import replace_call
from xdsl_escape.passes.obj_flatten_calls.attempt import NAME, Attempt, Barred, convention_of
from xdsl_escape.rewrite.dispatchers import add_dispatchers
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.rewrite.specialiser import Specialiser

__all__ = ["ObjFlattenCallsPass"]

# An object that must stay in one callee may force the same on that callee's callers, and so on.
_MOST_RETRIES = 3


@dataclass(frozen=True)
class ObjFlattenCallsPass(PassWithLimits):
    """Passes and returns fields in place of objects, where identity cannot tell."""

    name = NAME

    max_cells: int = 8
    """How many fields or elements may stand for one argument or result."""

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            flatten_calls(self, analyses := Analyses(op), {})
            flatten_consumed(self, analyses)


def flatten_calls(options: ObjFlattenCallsPass, analyses: Analyses, barred: Barred) -> bool:
    """Applies the pass, and returns whether anything changed. A later run can reuse `barred`."""
    if not analyses.has(may_run_a_body):
        return False
    has_dispatchers = _dispatch_for_results(analyses, options)
    return _pass_fields(analyses, options, barred, consumes=False) or has_dispatchers


def flatten_consumed(options: ObjFlattenCallsPass, analyses: Analyses) -> bool:
    """Leaves it to callees to build the arguments that they rarely keep."""
    return analyses.has(may_run_a_body) and _pass_fields(analyses, options, {}, consumes=True)


def _dispatch_for_results(analyses: Analyses, options: ObjFlattenCallsPass) -> bool:
    can_send = cache(partial(all_can_send, analyses.program, most=options.max_cells))

    def gains(escapes: FunctionEscapes, invoke: obj.InvokeOp, targets: frozenset[FuncOp]) -> bool:
        points_to = escapes.points_to
        return any(
            points_to.objects_of(result) & points_to.made.get(invoke, 0) & escapes.dying
            and can_send(targets, result.index)
            for result in invoke.results
        )

    return add_dispatchers(analyses, gains, options.max_growth)


def _pass_fields(
    analyses: Analyses, options: ObjFlattenCallsPass, barred: Barred, *, consumes: bool
) -> bool:
    specialiser = Specialiser(analyses, options.max_growth)
    attempt = Attempt(analyses, specialiser, options.max_cells, barred, consumes=consumes)
    with listening(None):
        attempt.add(analyses.roots[::-1])
        for _ in range(_MOST_RETRIES):
            attempt.add(attempt.take_back_failures())
    edited = _commit(attempt, analyses.program.calls)
    specialiser.finish(edited)
    return bool(edited)


def _record_builds(call: Operation, position: int, builds: Sequence[Remark]) -> None:
    site = cast(OpResult, call.operands[position]).op
    record(Remark(site, NAME, True, "is passed as its fields", replaces=True))
    for build in builds:
        record(replace(build, op=site))


def _commit(attempt: Attempt, graph: CallGraph) -> list[Region]:
    """Sends the calls of originals to the copies that have worked. Returns those originals."""
    spoilt, edited = attempt.spoilt(), list[Region]()
    for variant, plan in attempt.plans.items():
        for remark in plan.remarks:
            record(remark)
        calls = {op: callee for op, callee in plan.calls.items() if callee not in spoilt}
        if calls and variant.context is None:
            editor = FunctionEditor(variant.root)
            for op, callee in calls.items():
                for position, builds in attempt.plans[callee].builds.items():
                    _record_builds(op, position, builds)
                replace_call(editor, graph, op, attempt.copies[callee], convention_of(callee))
                for layout in (r for r in convention_of(callee).results if isinstance(r, Layout)):
                    for site in filter(None, (case.site for case in layout.cases)):
                        record(Remark(site, NAME, True, "is returned as its fields"))
            editor.finish()
            edited.append(variant.root)
    return edited
