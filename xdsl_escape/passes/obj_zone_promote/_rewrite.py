"""Opens, releases and closes zones, and gives them to allocations and callees."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import AttrSizedOperandSegments

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_zone_promote._plan import ZonePlan
from xdsl_escape.passes.obj_zone_promote._plan.lifetimes import Action
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.dispatch import redirect
from xdsl_escape.rewrite.editor import FunctionEditor, Local
from xdsl_escape.rewrite.specialiser import Specialised


def put_in_zones(
    calls: CallGraph,
    pass_name: str,
    function: Specialised,
    plan: ZonePlan,
    callees: Mapping[Operation, FuncOp],
) -> None:
    editor, edges = FunctionEditor(function.root), _edges_in(function, plan)
    given = function.parameter
    zones = {op: given for op in (*plan.sites, *callees) if given and plan.uses_callers_zone(op)}
    for members, switches, takes_turns in plan.zones:
        turns = [editor.local(obj.ZoneType(), "zone") for _ in range(1 + takes_turns)]
        for where, action in switches:
            with editor.before(
                edges[where] if isinstance(where, Edge) else function[where]
            ) as builder:
                _switch(builder, action, turns)
        for op in members:
            with editor.before(function[op]) as builder:
                zones[op] = turns[0].get(builder)
    for op, zone in zones.items():
        if op in callees:
            redirect(calls, function[op], callees[op], [zone])
        else:
            whose = "that its caller opens" if zone is given else "that closes when it is dead"
            may_escape = zone is not given and plan.sites[op] & plan.escapes.points_to.outlasting
            until = ", or releases it if it escapes" if may_escape else ""
            record(Remark(function[op], pass_name, True, f"is in a zone {whose}{until}"))
            _put_in_zone(function[op], zone)
    editor.finish()


def _edges_in(function: Specialised, plan: ZonePlan) -> dict[Edge, Edge]:
    """Returns the copy's own edge for each edge of the plan."""
    planned = plan.escapes.graph
    actual = FlowGraph(function.root) if plan.zones and function.ops else planned
    edges: dict[Edge, Edge] = {}
    for segment in (segment for segment in planned.segments if segment.edges and plan.zones):
        twin = actual.segment_of[function[segment.ops[-1]]] if actual is not planned else segment
        edges.update(zip(segment.edges, twin.edges, strict=True))
    return edges


def _switch(builder: Builder, action: Action, turns: Sequence[Local]) -> None:
    """`turns` has the zone of this trip, and perhaps that of the last."""
    if action is Action.RELEASE:
        for variable in turns:
            builder.insert(obj.ZoneReleaseOp(variable.get(builder)))
        return
    for variable in {Action.OPEN: (), Action.CLOSE: turns, Action.TURN: turns[1:]}[action]:
        builder.insert(obj.ZoneCloseOp(variable.get(builder)))
    if action is Action.TURN:
        turns[1].set(builder, turns[0].get(builder))
    for variable in {Action.OPEN: turns, Action.CLOSE: (), Action.TURN: turns[:1]}[action]:
        (zone,) = builder.insert(obj.ZoneOpenOp()).results
        zone.name_hint = "zone"
        variable.set(builder, zone)


def _put_in_zone(op: Operation, zone: SSAValue) -> None:
    op.operands = [*op.operands, zone]
    if isinstance(op, obj.MaterializeOp | obj.MaterializeArrayOp):
        sizes = DenseArrayBase.from_list(i32, [len(op.operands) - 1, 1])
        op.properties[AttrSizedOperandSegments.attribute_name] = sizes
