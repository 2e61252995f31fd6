"""Decides which objects go in which zone.

A function opens a zone for the objects that die in it on some warm path. For those that it hands
to a caller, it may be given the caller's zone. One call takes one zone, for all that it makes,
whichever of its targets runs.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.frames.pressure import MOST_HANDLES
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import Effect, Node
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.passes._placement.sites import sites_in
from xdsl_escape.passes._placement.tail_calls import outlasting_a_jump
from xdsl_escape.passes.obj_zone_promote._plan.lifetimes import (
    Group,
    Switch,
    groups_of,
    switches_of,
    whole_calls,
)
from xdsl_escape.rewrite.specialiser import Variant, VariantPlan, calling_only, leading_to
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import union

_MOST_ZONES = 64

_Context = frozenset[Node]
"""The names, in a callee's summary, of the objects that its caller's zone takes."""


class Zone(NamedTuple):
    members: Sequence[Operation]
    """The allocations and calls that use it."""
    switches: Sequence[Switch]
    takes_turns: bool


@dataclass(frozen=True)
class ZonePlan(VariantPlan):
    """Its `calls` are keyed by the op and one of its targets."""

    escapes: FunctionEscapes
    sites: Mapping[Operation, ObjectSet]
    """The node of each allocation that goes in a zone."""
    in_callers_zone: ObjectSet
    groups: Sequence[Group]
    before_jumps: ObjectSet
    zones: Sequence[Zone] = ()
    """Its own, once it is settled which calls are given one."""

    @property
    def has_own_edits(self) -> bool:
        return bool(self.sites)

    def uses_callers_zone(self, op: Operation) -> bool:
        return bool(self.escapes.points_to.made[op] & self.in_callers_zone)


_Plans = Mapping[Variant[_Context], ZonePlan]


class ZonePlanner:
    def __init__(self, analyses: Analyses):
        self._analyses = analyses
        program = analyses.program
        self._analysed = {f: e for f in analyses.functions if (e := program.of(f.body)) is not None}
        self.functions = list(self._analysed)
        in_loops = {f for f in self.functions if f in analyses.recursion.cycles} | {
            callee
            for escapes in self._analysed.values()
            for op, segment in escapes.graph.calls.items()
            if segment in escapes.graph.loop_forest.innermost
            for callee, _ in escapes.points_to.bindings.get(op, ())
        }
        self._frequent = program.calls.reachable(in_loops)

    def plan(self, variant: Variant[_Context]) -> ZonePlan:
        escapes = self._analysed[variant.function]
        points_to, jumps = escapes.points_to, self._analyses.frames.jumps(escapes.graph)
        heap = (site for site in sites_in(points_to, Placement.HEAP) if site.is_collected)
        reused = points_to.affected(Effect.FREE) & ~points_to.outer
        sites = {site.op: site.node for site in heap if not site.node & reused}
        # A copy of a callee for a cold call would take the budget from warmer ones.
        calls = [
            op
            for op in points_to.bindings
            if op in points_to.made and op not in points_to.opaque
            if not (escapes.graph.segment_of[op].cold or jumps.would_lose(op))
        ]
        from_calls = union(points_to.made[op] for op in calls) & ~(points_to.from_throws | reused)
        if not (candidates := union(sites.values()) | from_calls):
            return ZonePlan({}, escapes, {}, NO_OBJECTS, (), NO_OBJECTS)
        context = variant.context or frozenset()
        given = (
            node for node in points_to.members(candidates) if image(points_to, node) in context
        )
        wanted_by_caller = points_to.set_of(*given)

        private = candidates & ~points_to.outlasting
        rare = candidates & points_to.outlasting & ~whole_calls(points_to, wanted_by_caller)
        rare &= escapes.dying_warm if rare else NO_OBJECTS
        late = outlasting_a_jump(escapes, jumps) & (private | rare)
        # A few objects, made once, cost the collector nothing.
        many = ALL_OBJECTS if variant.function in self._frequent else escapes.repeated | from_calls
        found = groups_of(escapes, (private | rare) & ~late, self._analyses.recursion)
        groups = [group for group in found if group.loop or group.nodes & many]
        own = union(group.nodes for group in groups)
        zoned = own | (in_callers_zone := wanted_by_caller & ~whole_calls(points_to, own))

        return ZonePlan(
            {
                (op, callee.function): callee
                for op in calls
                for callee in self._variants(points_to, op, zoned)
            },
            escapes,
            {op: node for op, node in sites.items() if node & zoned},
            in_callers_zone,
            groups,
            late,
        )

    def _variants(
        self, points_to: PointsTo, call: Operation, zoned: ObjectSet
    ) -> Iterator[Variant[_Context]]:
        """Yields a variant of each target that makes some of these objects."""
        nodes = points_to.members(points_to.made[call] & zoned)
        names = frozenset(node._replace(op=None) for node in nodes)
        for callee in points_to.callees(call) if names else ():
            summary = self._analyses.program.summary(callee)
            if summary is not None and (own := names.intersection(summary.fresh)):
                yield Variant(callee.body, own)

    def settle(self, plans: _Plans) -> _Plans:
        """Drops the calls whose callee would put nothing in its zone, and places the rest."""
        passing_on = {
            variant: VariantPlan({c: to for c, to in p.calls.items() if p.uses_callers_zone(c[0])})
            for variant, p in plans.items()
        }
        filling = (v for v, plan in plans.items() if any(map(plan.uses_callers_zone, plan.sites)))
        useful = calling_only(leading_to(filling, passing_on), plans)
        return {variant: self._with_zones(plan) for variant, plan in useful.items()}

    def _with_zones(self, plan: ZonePlan) -> ZonePlan:
        escapes, made = plan.escapes, plan.escapes.points_to.made
        members = [*plan.sites, *dict.fromkeys(op for op, _ in plan.calls)]
        used = union(made[op] for op in members)
        groups = [
            group._replace(nodes=nodes) for group in plan.groups if (nodes := group.nodes & used)
        ]
        if not groups:
            return plan
        # Those that never escape are the surer gain.
        groups.sort(key=lambda group: bool(group.nodes & escapes.points_to.outlasting))
        most = MOST_HANDLES if self._analyses.frames.is_stacked(escapes.graph) else _MOST_ZONES
        needed = escapes.unescaped_live.needed_at(escapes.graph.meanings)
        zones = [
            Zone(
                [op for op in members if made[op] & group.nodes],
                list(switches_of(escapes, needed, group)),
                group.takes_turns,
            )
            for group in groups[:most]
        ]
        placed = plan.in_callers_zone | union(group.nodes for group in groups[:most])
        calls = {call: to for call, to in plan.calls.items() if made[call[0]] & placed}
        return replace(plan, calls=calls, zones=zones)
