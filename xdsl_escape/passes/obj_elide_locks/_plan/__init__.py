"""Decides which locks can go without any other thread being able to tell.

`regions` pairs each lock with its unlocks, and `_covered` finds the regions that are private or
nested throughout. A lock that does not pair up within its function stays.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.dispatch import Dispatch, by_class_flow, by_points_to
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.doubts import find_doubts
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_elide_locks._plan._covered import Cover, CoveredLocks, Elision
from xdsl_escape.rewrite.specialiser import (
    Specialiser,
    Variant,
    VariantPlan,
    calling_only,
    leading_to,
)
from xdsl_escape.semantics.requirements import Present


@dataclass(frozen=True)
class ElisionPlan(VariantPlan):
    """The edits to one variant. Its `calls` are keyed by the op and one of its targets."""

    ops: Sequence[Operation]
    may_be_null: Sequence[Operation]
    """The ops that must leave a check for null."""
    sites: Sequence[Operation]
    dispatches: Mapping[Operation, Dispatch]

    @property
    def has_own_edits(self) -> bool:
        return bool(self.ops)


def plan_elisions(
    specialiser: Specialiser, analyses: Analyses
) -> dict[Variant[Cover], ElisionPlan]:
    program, locks = analyses.program, CoveredLocks(analyses)
    analysed = locks.analysed

    def plan(variant: Variant[Cover]) -> ElisionPlan:
        elision = locks.elision(variant.root, variant.context or Cover())
        return _plan(elision, analysed[variant.root].points_to, program.calls)

    plans = specialiser.explore(analysed, plan)
    gaining = (v for v, plan in plans.items() if set(plan.ops) - set(plans[Variant(v.root)].ops))
    return calling_only(leading_to(gaining, plans), plans)


def _plan(elision: Elision, points_to: PointsTo, graph: CallGraph) -> ElisionPlan:
    calls: dict[tuple[Operation, FuncOp], Variant[Cover]] = {}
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
    return ElisionPlan(calls, elision.ops, may_be_null, elision.sites, dispatches)
