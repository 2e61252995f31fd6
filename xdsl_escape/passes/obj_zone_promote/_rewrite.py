"""Opens, releases and closes zones, and gives them to allocations and callees."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import AttrSizedOperandSegments

from xdsl_escape.analysis.calls.dispatch import among
from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_zone_promote._plan import ZonePlan
from xdsl_escape.passes.obj_zone_promote._plan.lifetimes import Action
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.dispatch import redirect
from xdsl_escape.rewrite.dispatchers import define_dispatcher
from xdsl_escape.rewrite.editor import FunctionEditor, Local
from xdsl_escape.rewrite.functions import Cloner
from xdsl_escape.rewrite.specialiser import Specialised


class ZoneRewriter:
    def __init__(self, analyses: Analyses, pass_name: str):
        self._analyses = analyses
        self._pass_name = pass_name
        self._dispatchers: dict[Hashable, FuncOp] = {}

    def rewrite(
        self,
        function: Specialised,
        plan: ZonePlan,
        callees: Mapping[tuple[Operation, FuncOp], FuncOp],
    ) -> None:
        copies = defaultdict[Operation, dict[FuncOp, FuncOp]](dict)
        for (op, callee), copy in callees.items():
            copies[op][callee] = copy
        editor, given = FunctionEditor(function.root), function.parameter
        zones = {op: given for op in (*plan.sites, *copies) if given and plan.uses_callers_zone(op)}
        for op, zone in (zones | _open_zones(editor, function, plan)).items():
            if op in copies:
                callee = self._callee(plan.escapes.points_to.callees(op), function[op], copies[op])
                redirect(self._analyses.program.calls, function[op], callee, [zone])
            else:
                whose = "that its caller opens" if zone is given else "that closes when it is dead"
                may_escape = (
                    zone is not given and plan.sites[op] & plan.escapes.points_to.outlasting
                )
                until = ", or releases it if it escapes" if may_escape else ""
                record(Remark(function[op], self._pass_name, True, f"is in a zone {whose}{until}"))
                _put_in_zone(function[op], zone)
        editor.finish()

    def _callee(
        self, targets: Sequence[FuncOp], call: Operation, copies: Mapping[FuncOp, FuncOp]
    ) -> FuncOp:
        """Returns a function that takes the zone, and does what the call did."""
        if len(targets) == 1:
            return copies[targets[0]]
        assert isinstance(call, obj.InvokeOp)
        possible = self._analyses.program.calls.targets(call, call.method.data)
        key = possible, frozenset(copies.get(target, target) for target in targets)
        if key not in self._dispatchers:
            dispatch = among([possible], targets).calling(copies)
            self._dispatchers[key] = define_dispatcher(self._analyses, self._names, call, dispatch)
        return self._dispatchers[key]

    @cached_property
    def _names(self) -> Cloner:
        return Cloner(self._analyses)


def _open_zones(
    editor: FunctionEditor, function: Specialised, plan: ZonePlan
) -> dict[Operation, SSAValue]:
    """Emits the function's own zones, and returns the one for each allocation and call."""
    edges, zones = _edges_in(function, plan), dict[Operation, SSAValue]()
    for members, switches, takes_turns in plan.zones:
        turns = [editor.local(obj.ZoneType(), "zone") for _ in range(1 + takes_turns)]
        for where, action in switches:
            point = edges[where] if isinstance(where, Edge) else function[where]
            with editor.before(point) as builder:
                _switch(builder, action, turns)
        for op in members:
            with editor.before(function[op]) as builder:
                zones[op] = turns[0].get(builder)
    return zones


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
