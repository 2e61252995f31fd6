"""Says why each heap object that is left has no zone."""

from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.ir import Operation

from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.passes._placement.sites import sites_in
from xdsl_escape.passes.obj_zone_promote._plan import ZonePlan
from xdsl_escape.rewrite.specialiser import Variant
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import post_order

_Plans = Mapping[Variant[Any], ZonePlan]


def refusals(explored: _Plans, settled: _Plans) -> Iterator[tuple[Operation, str]]:
    originals = [variant for variant in settled if variant.context is None]
    used = [settled[one] for one in post_order(originals, lambda v: settled[v].calls.values())]
    placed = {op for plan in used for zone in plan.zones for op in zone.members}
    placed.update(op for plan in used for op in plan.sites if plan.uses_callers_zone(op))
    wanted = (variant for plan in explored.values() for variant in plan.calls.values())
    over_budget = {variant.root for variant in wanted if variant not in explored}
    for variant in originals:
        plan = settled[variant]
        for site in sites_in(plan.escapes.points_to, Placement.HEAP):
            if site.is_collected and site.op not in placed:
                yield site.op, _reason(plan, site.op, site.node, variant.root in over_budget)


def _reason(plan: ZonePlan, op: Operation, node: ObjectSet, is_over_budget: bool) -> str:
    points_to = plan.escapes.points_to
    if node & plan.before_jumps:
        return BEFORE_A_JUMP
    if op in plan.sites:
        return "its function has too many zones"
    if not node & points_to.outlasting or node & plan.escapes.dying_warm:
        return "it is made too seldom to gain from one"
    if node & points_to.leaked:
        return "it may escape on every path that is not cold"
    if is_over_budget:
        return "a copy of its function would pass max-growth"
    return "it outlasts the call, and dies in no caller"
