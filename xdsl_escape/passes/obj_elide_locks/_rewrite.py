"""Erases locks, and sends calls to the copies of their callees that have none."""

from collections.abc import Mapping

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.dispatch import Dispatch
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_elide_locks._plan import ElisionPlan
from xdsl_escape.rewrite.checks import leave_checks
from xdsl_escape.rewrite.dispatch import redirect, replace_by_calls
from xdsl_escape.rewrite.specialiser import Specialised
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.requirements import Present
from xdsl_escape.semantics.vocabulary import Calls


def drop_locks(
    calls: CallGraph,
    pass_name: str,
    function: Specialised,
    plan: ElisionPlan,
    callees: Mapping[tuple[Operation, FuncOp], FuncOp],
) -> None:
    for site in plan.sites:
        text = "is not locked while only one thread can reach it"
        record(Remark(function[site], pass_name, True, text))
    leave_checks({function[op]: [Present(function[op].operands[0])] for op in plan.may_be_null})
    for op in plan.ops:
        Rewriter.erase_op(function[op])
    by_op: dict[Operation, dict[FuncOp, FuncOp]] = {}
    for (op, callee), copy in callees.items():
        by_op.setdefault(op, {})[callee] = copy
    for op, unlocked in by_op.items():
        _redirect(calls, function[op], unlocked, plan.dispatches.get(op))


def _redirect(
    graph: CallGraph, op: Operation, unlocked: Mapping[FuncOp, FuncOp], dispatch: Dispatch | None
) -> None:
    if dispatch is None:
        (function,) = unlocked.values()
        redirect(graph, op, function)
        return
    assert isinstance(op, obj.InvokeOp)
    for made in replace_by_calls(op, dispatch, graph):
        if isinstance(meaning := describe(made), Calls) and meaning.callee in unlocked:
            redirect(graph, made, unlocked[meaning.callee])
