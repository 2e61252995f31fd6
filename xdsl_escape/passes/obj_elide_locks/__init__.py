"""Drops locks that no other thread could be waiting for.

    %c = obj.alloc @Counter                  %c = obj.alloc @Counter
    func.call @add(%c)               =>      func.call @add.unlocked(%c)
    func.call @add(%shared)                  func.call @add(%shared)

An invoke with several targets becomes class tests, so that each arm can call its own copy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.dispatch import Dispatch, by_class_flow, by_points_to
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.doubts import find_doubts
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Node
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_elide_locks._plan import Elision
from xdsl_escape.passes.obj_elide_locks._plan.balance import unproved_unlocks
from xdsl_escape.passes.obj_elide_locks._plan.covered import Cover, CoveredLocks
from xdsl_escape.passes.obj_elide_locks._plan.groups import LockGroups
from xdsl_escape.rewrite.checks import leave_checks
from xdsl_escape.rewrite.dispatch import replace_by_calls
from xdsl_escape.rewrite.specialiser import Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.requirements import Present
from xdsl_escape.semantics.vocabulary import Calls, Locks
from xdsl_escape.support.graphs import post_order

__all__ = ["ObjElideLocksPass"]


@dataclass(frozen=True)
class ObjElideLocksPass(ModulePass):
    """Drops locks on objects that only one thread can reach, or that it holds already."""

    name = "obj-elide-locks"

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def __post_init__(self) -> None:
        if self.max_growth < 0:
            raise ValueError(f"{self.name}: max-growth cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        elide_locks(self, Analyses(op))


def elide_locks(options: ObjElideLocksPass, analyses: Analyses) -> bool:
    """Whether anything changed."""
    changed = False
    for plan in (_plan_regions, _plan_groups):
        if analyses.has(lambda meaning: isinstance(meaning, Locks)):
            program, specialiser = analyses.program, Specialiser(analyses, options.max_growth)
            analysed = {root: program.of(root) for root in reversed(analyses.roots)}
            changed |= _apply(specialiser, plan(specialiser, analysed, program), program.calls)
    return changed


@dataclass(frozen=True)
class _Plan:
    ops: Sequence[Operation]
    may_be_null: Sequence[Operation]
    """Those of the ops that must leave a check."""
    calls: Mapping[Any, Variant]
    """By the op and its target."""
    sites: Sequence[Operation]
    dispatches: Mapping[Operation, Dispatch]
    """For the invokes that have several targets."""

    @staticmethod
    def of(elision: Elision, points_to: PointsTo, graph: CallGraph) -> "_Plan":
        calls: dict[tuple[Operation, FuncOp], Variant] = {}
        dispatches: dict[Operation, Dispatch] = {}
        for (op, callee), context in elision.calls.items():
            if isinstance(op, obj.InvokeOp) and (count := len(points_to.callees(op))) > 1:
                targets = graph.targets(op, op.method.data)
                dispatch = by_points_to(op, targets, points_to) or by_class_flow(targets)
                if dispatch is None or not dispatch.is_within(count):
                    continue
                dispatches[op] = dispatch
            calls[op, callee] = Variant(callee.body, context)
        doubts = find_doubts(points_to.graph, elision.ops)
        may_be_null = [op for op, left in doubts.items() if isinstance(left[0], Present)]
        return _Plan(elision.ops, may_be_null, calls, elision.sites, dispatches)


_Analysed = Mapping[Region, FunctionEscapes | None]


def _plan_regions(
    specialiser: Specialiser, analysed: _Analysed, program: ProgramEscapes
) -> dict[Variant, _Plan]:
    known = {root: escapes for root, escapes in analysed.items() if escapes is not None}
    locks = CoveredLocks(program, known, has_unread_code=len(known) < len(analysed))

    def plan(variant: Variant) -> _Plan:
        elision = locks.elision(variant.root, cast(Cover, variant.context or Cover()))
        return _Plan.of(elision, known[variant.root].points_to, program.calls)

    plans = specialiser.explore(known, plan)
    gaining = (v for v, plan in plans.items() if set(plan.ops) - set(plans[Variant(v.root)].ops))
    worthwhile = leading_to(gaining, plans)
    return {
        variant: replace(p, calls={call: to for call, to in p.calls.items() if to in worthwhile})
        for variant, p in plans.items()
    }


def _plan_groups(
    specialiser: Specialiser, analysed: _Analysed, program: ProgramEscapes
) -> dict[Variant, _Plan]:
    points_to = {
        root: escapes.points_to for root, escapes in analysed.items() if escapes is not None
    }

    def explore(groups: LockGroups) -> dict[Variant, _Plan]:
        def plan(variant: Variant) -> _Plan:
            released = cast(frozenset[Node], variant.context or frozenset())
            return _Plan.of(
                groups.elision(variant.root, released), points_to[variant.root], program.calls
            )

        return specialiser.explore(points_to, plan)

    # A group goes whole, so a copy that the budget refuses means planning again without it.
    fixed: set[Region] = set()
    unproved = unproved_unlocks(points_to)
    while True:
        plans = explore(LockGroups(program, points_to, fixed, unproved))
        wanted = (variant for plan in plans.values() for variant in plan.calls.values())
        if not (refused := {variant.root for variant in wanted if variant not in plans}):
            return plans
        fixed |= refused


def _apply(specialiser: Specialiser, plans: dict[Variant, _Plan], graph: CallGraph) -> bool:
    def callees(variant: Variant) -> list[Variant]:
        return list(plans[variant].calls.values())

    edited = [variant for variant, plan in plans.items() if plan.ops or plan.calls]
    needed = post_order((variant for variant in edited if not variant.context), callees)
    copies = {variant: specialiser.copy(variant, "unlocked") for variant in needed}
    for variant, copy in copies.items():
        for site in plans[variant].sites:
            text = "is not locked while only one thread can reach it"
            record(Remark(copy[site], ObjElideLocksPass.name, True, text))
        for op in plans[variant].may_be_null:
            leave_checks({copy[op]: [Present(copy[op].operands[0])]})
        for op in plans[variant].ops:
            Rewriter.erase_op(copy[op])
        by_op: dict[Operation, dict[FuncOp, FuncOp]] = {}
        for (op, callee), to in plans[variant].calls.items():
            by_op.setdefault(op, {})[callee] = copies[to].function
        for op, unlocked in by_op.items():
            _redirect(graph, copy[op], unlocked, plans[variant].dispatches.get(op))
    specialiser.finish()
    return bool(copies)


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
