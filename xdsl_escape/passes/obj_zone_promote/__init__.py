"""Allocates structures that die all at once in a zone.

    scf.for ... {                           scf.for ... {
      %list = func.call @build(%n)            %zone = obj.zone_open
      func.call @sum(%list)           =>      %list = func.call @build.zoned(%n, %zone)
    }                                         func.call @sum(%list)
                                              obj.zone_close %zone
                                            }

It leaves alone whatever may escape at all, and buffers, which the program frees itself.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, i32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import AttrSizedOperandSegments
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.cfg.flow_graph import Edge
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP, Jumps
from xdsl_escape.analysis.frames.pressure import MOST_HANDLES
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import CallSite, call_sites
from xdsl_escape.analysis.points_to.nodes import Node
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_zone_promote._plan.lifetimes import Action, Group, Lives
from xdsl_escape.passes.placement.queues import KEEPS_A_QUEUE, Queues
from xdsl_escape.passes.placement.sites import sites_in
from xdsl_escape.passes.placement.tail_calls import outlasting_a_jump
from xdsl_escape.rewrite.builder import Builder, Variable
from xdsl_escape.rewrite.code import Code
from xdsl_escape.rewrite.specialiser import Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import post_order, union
from xdsl_escape.support.layout import ZONE_BYTES

__all__ = ["ObjZonePromotePass"]

_MOST_ZONES = 64
_KEEPS_LARGE_OBJECTS = "once dead, it would keep large heap objects from the collector"


@dataclass(frozen=True)
class ObjZonePromotePass(ModulePass):
    """Moves unbounded, short-lived structures into a zone that is freed at once."""

    name = "obj-zone-promote"

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def __post_init__(self) -> None:
        if self.max_growth < 0:
            raise ValueError(f"{self.name}: max-growth cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        promote_to_zones(self, Analyses(op))


def promote_to_zones(options: ObjZonePromotePass, analyses: Analyses) -> None:
    program, specialiser = analyses.program, Specialiser(analyses, options.max_growth)
    functions = [f for f in analyses.functions if program.of(f.body) is not None]
    recursion, queues = analyses.recursion, Queues(program)
    frequent = _called_repeatedly(program, functions, recursion.cycles)

    def plan(variant: Variant, root: Region | None = None) -> _Plan:
        escapes = program.of(root or variant.root)
        assert escapes is not None
        lent = cast(frozenset[Node], variant.context or frozenset())
        deep = recursion.calls_in(escapes, variant.function)
        jumps = analyses.frames.jumps(escapes.points_to.graph)
        is_frequent = variant.function in frequent
        return _plan(escapes, lent, queues.nodes(escapes), deep, jumps, is_frequent)

    plans = specialiser.explore((function.body for function in functions), plan)
    refusals = {site: why for one in plans.values() for site, why in one.refusals.items()}
    for site, why in refusals.items():
        record(Remark(site, options.name, False, f"is not in a zone: {why}"))
    useful = leading_to((v for v, plan in plans.items() if plan.fills_lent_zone), _lending(plans))

    def callees(variant: Variant) -> list[Variant]:
        return [callee for callee in plans[variant].calls.values() if callee in useful]

    owners = (v for v, plan in plans.items() if not v.context and (plan.sites or callees(v)))
    copies = {v: specialiser.copy(v, "zoned") for v in post_order(owners, callees)}
    # The edges of a copy are its own, so it is planned again.
    final = {v: plan(v, copy.root) if v.context else plans[v] for v, copy in copies.items()}
    zones = {v: c.add_argument(obj.ZoneType(), "zone") for v, c in copies.items() if v.context}
    for variant, one in final.items():
        calls = {op: copies[to].function for op, to in one.calls.items() if to in copies}
        is_stacked = analyses.frames.is_stacked(one.escapes.points_to.graph)
        most = MOST_HANDLES if is_stacked else _MOST_ZONES
        _rewrite(program.calls, one, calls, zones.get(variant), most)
    specialiser.finish()


@dataclass(frozen=True)
class _Plan:
    escapes: FunctionEscapes
    lives: Lives
    sites: Mapping[Operation, ObjectSet]
    """The node of each."""
    calls: Mapping[Operation, Variant]
    lent: ObjectSet
    """The nodes that go in the caller's zone."""
    groups: Sequence[Group]
    """For each zone of its own."""
    refusals: Mapping[Operation, str]

    @property
    def fills_lent_zone(self) -> bool:
        return any(node & self.lent for node in self.sites.values())

    def nodes_of(self, op: Operation) -> ObjectSet:
        return self.escapes.points_to.made[op] & self._zoned

    @cached_property
    def _zoned(self) -> ObjectSet:
        return union([self.lent, *(group.nodes for group in self.groups)])


class _Lending(NamedTuple):
    calls: Mapping[Operation, Variant]


def _lending(plans: Mapping[Variant, _Plan]) -> dict[Variant, _Lending]:
    """Just the calls that pass on the zone that their function was lent."""
    return {
        variant: _Lending({op: to for op, to in p.calls.items() if p.nodes_of(op) & p.lent})
        for variant, p in plans.items()
    }


def _called_repeatedly(
    program: ProgramEscapes, functions: Sequence[FuncOp], recursive: Collection[FuncOp]
) -> Collection[FuncOp]:
    in_loops = set[Callee](recursive)
    for escapes in filter(None, (program.of(function.body) for function in functions)):
        for op in (
            op for segment in escapes.points_to.graph.loop_forest.innermost for op in segment.ops
        ):
            in_loops.update(callee for callee, _ in escapes.points_to.bindings.get(op, ()))
    return program.calls.reachable(in_loops)


def _plan(
    escapes: FunctionEscapes,
    context: frozenset[Node],
    queues: ObjectSet,
    recursive_calls: Mapping[Operation, ObjectSet],
    jumps: Jumps,
    is_frequent: bool,
) -> _Plan:
    """`context` is what the caller's zone takes."""
    points_to, lives = escapes.points_to, Lives(escapes, recursive_calls)
    sites = {
        site.op: site.node
        for site in sites_in(points_to, Placement.HEAP)
        if site.is_collected and (site.bytes or 0) <= ZONE_BYTES
    }
    calls = [call for call in call_sites(points_to) if call.op in points_to.made]
    # A copy of a callee for a cold call would take the budget from warmer ones.
    warm = (call for call in calls if not points_to.graph.segment_of[call.op].cold)
    calls = [call for call in warm if not jumps.would_lose(call.op)]
    from_calls = union(points_to.made[call.op] for call in calls)
    candidates = (union(sites.values()) | from_calls) & ~queues

    # A few objects, made once, cost the collector nothing.
    many = -1 if is_frequent else escapes.repeated | from_calls
    late = outlasting_a_jump(escapes, jumps) & ~points_to.outlasting
    dying = candidates & ~points_to.outlasting & ~late
    groups = [group for group in lives.groups(dying) if group.loop or group.nodes & many]
    own = union(group.nodes for group in groups)
    lent = union(
        points_to.set_of(node)
        for node in points_to.members(candidates)
        if node.op is not None
        and image(points_to, node) in context
        and not points_to.made[node.op] & own
    )
    pinning = lives.pinning(groups, lent)
    reasons = (
        (late, BEFORE_A_JUMP),
        (queues & ~points_to.outlasting, KEEPS_A_QUEUE),
        (pinning, _KEEPS_LARGE_OBJECTS),
    )
    zoned = (own | lent) & ~pinning

    def variant_for(call: CallSite) -> Variant:
        nodes = points_to.members(points_to.made[call.op] & zoned)
        return Variant(call.callee.body, frozenset(node._replace(op=None) for node in nodes))

    return _Plan(
        escapes,
        lives,
        {op: node for op, node in sites.items() if node & zoned},
        {call.op: variant_for(call) for call in calls if points_to.made[call.op] & zoned},
        lent & zoned,
        [group._replace(nodes=group.nodes & zoned) for group in groups],
        {op: why for nodes, why in reasons for op, node in sites.items() if node & nodes},
    )


def _rewrite(
    graph: CallGraph,
    plan: _Plan,
    calls: Mapping[Operation, FuncOp],
    lent: SSAValue | None,
    most_zones: int,
) -> None:
    builder = Builder(plan.escapes.points_to.graph.root)
    members = [*plan.sites, *calls]
    used = union(map(plan.nodes_of, members))
    zones = {op: lent for op in members if lent is not None and plan.nodes_of(op) & plan.lent}
    groups = [g._replace(nodes=g.nodes & used) for g in plan.groups if g.nodes & used][:most_zones]
    # An edit to an edge would mislead the search for the next group's switches.
    for group, switches in [(group, list(plan.lives.switches(group))) for group in groups]:
        turns = [builder.variable(obj.ZoneType(), "zone") for _ in range(1 + group.takes_turns)]
        for where, action in switches:
            op = where if isinstance(where, Operation) else where.sender.op
            point = InsertPoint.before(op) if where is op else cast(Edge, where).sender.open()
            with builder.at(point, op.location) as code:
                _switch(code, action, turns)
        for op in (op for op in members if plan.nodes_of(op) & group.nodes):
            with builder.before(op) as code:
                zones[op] = turns[0].get(code)

    for op, zone in zones.items():
        if op in calls:
            redirect(graph, op, calls[op], [zone])
        else:
            whose = "that its caller opens" if zone is lent else "that closes when it is dead"
            record(Remark(op, ObjZonePromotePass.name, True, f"is in a zone {whose}"))
            _put_in_zone(op, zone)
    builder.finish()


def _switch(code: Code, action: Action, turns: Sequence[Variable]) -> None:
    """`turns` has the zone of this trip, and perhaps that of the last."""
    for variable in {Action.OPEN: (), Action.CLOSE: turns, Action.TURN: turns[1:]}[action]:
        code.insert(obj.ZoneCloseOp(variable.get(code)))
    if action is Action.TURN:
        turns[1].set(code, turns[0].get(code))
    for variable in {Action.OPEN: turns, Action.CLOSE: (), Action.TURN: turns[:1]}[action]:
        (zone,) = code.insert(obj.ZoneOpenOp()).results
        zone.name_hint = "zone"
        variable.set(code, zone)


def _put_in_zone(op: Operation, zone: SSAValue) -> None:
    op.operands = [*op.operands, zone]
    if isinstance(op, obj.MaterializeOp | obj.MaterializeArrayOp):
        sizes = DenseArrayBase.from_list(i32, [len(op.operands) - 1, 1])
        op.properties[AttrSizedOperandSegments.attribute_name] = sizes
