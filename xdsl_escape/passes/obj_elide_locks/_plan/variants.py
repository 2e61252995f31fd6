"""Plans each function, and the copies of callees that its calls ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.dispatch import Dispatch, by_class_flow, by_points_to
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.doubts import find_doubts
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Node
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_elide_locks._plan import Elision
from xdsl_escape.passes.obj_elide_locks._plan._balance import unproved_unlocks
from xdsl_escape.passes.obj_elide_locks._plan._covered import Cover, CoveredLocks
from xdsl_escape.passes.obj_elide_locks._plan._groups import LockGroups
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


_Plans = dict[Variant[Any], ElisionPlan]


def plan_regions(specialiser: Specialiser, analyses: Analyses) -> _Plans:
    program, locks = analyses.program, CoveredLocks(analyses)
    analysed = locks.analysed

    def plan(variant: Variant[Cover]) -> ElisionPlan:
        elision = locks.elision(variant.root, variant.context or Cover())
        return _plan(elision, analysed[variant.root].points_to, program.calls)

    plans = specialiser.explore(analysed, plan)
    gaining = (v for v, plan in plans.items() if set(plan.ops) - set(plans[Variant(v.root)].ops))
    return calling_only(leading_to(gaining, plans), plans)


def plan_groups(specialiser: Specialiser, analyses: Analyses) -> _Plans:
    program = analyses.program
    points_to = {root: escapes.points_to for root, escapes in analyses.analysed().items()}

    def plan(groups: LockGroups, variant: Variant[frozenset[Node]]) -> ElisionPlan:
        elision = groups.elision(variant.root, variant.context or frozenset())
        return _plan(elision, points_to[variant.root], program.calls)

    # A group goes whole, so a copy that the budget refuses means planning again without it.
    fixed: set[Region] = set()
    unproved = unproved_unlocks(points_to)
    while True:
        groups = LockGroups(program, points_to, fixed, unproved)
        plans = specialiser.explore(points_to, partial(plan, groups))
        wanted = (variant for plan in plans.values() for variant in plan.calls.values())
        if not (refused := {variant.root for variant in wanted if variant not in plans}):
            return plans
        fixed |= refused


def _plan(elision: Elision, points_to: PointsTo, graph: CallGraph) -> ElisionPlan:
    calls: dict[tuple[Operation, FuncOp], Variant[Any]] = {}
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
