"""Finds two things that a call may do, at any depth, which its summary does not tell."""

from enum import Flag, auto

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.calls.pinned import may_change
from xdsl_escape.analysis.cfg.doubts import find_doubts
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Junction
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Asserts, Unreachable
from xdsl_escape.support.graphs import strong_components


class Hazard(Flag):
    NONE = 0
    STOPS = auto()
    """The call may fail, or never end."""
    OFF_HEAP = auto()
    """The call may hand over an object that is not on the heap."""


class Callees:
    def __init__(self, program: ProgramEscapes):
        self._program = program
        self._hazards: dict[Callee, Hazard] = {}

    def hazards(self, points_to: PointsTo, call: Operation) -> Hazard:
        total = Hazard.NONE
        for callee, _ in points_to.bindings.get(call, ()):
            if callee not in self._hazards:
                for component in strong_components([callee], self._unsolved_callees):
                    self._solve(component)
            total |= self._hazards[callee]
        return total

    def _unsolved_callees(self, caller: Callee) -> list[Callee]:
        return [to for to in self._program.successors(caller) if to not in self._hazards]

    def _solve(self, component: list[Callee]) -> None:
        total = Hazard.NONE
        for member in component:
            total |= self._own_hazards(member.body) if isinstance(member, FuncOp) else Hazard.NONE
            for callee in self._program.successors(member):
                # One that has no answer yet is in this cycle.
                total |= self._hazards.get(callee, Hazard.STOPS)
        self._hazards.update(dict.fromkeys(component, total))

    def _own_hazards(self, root: Region) -> Hazard:
        if root.parent is not None and may_change(root.parent):
            return Hazard.STOPS | Hazard.OFF_HEAP
        if (escapes := self._program.of(root)) is None:
            return Hazard.STOPS  # What unknown code hands over is never fresh.
        points_to, graph, total = escapes.points_to, escapes.graph, Hazard.NONE
        asserts = any(isinstance(one, Asserts | Unreachable) for one in graph.meanings.values())
        loops = any(may_loop_forever(graph, junction) for junction in graph.junctions)
        if asserts or loops or find_doubts(graph, graph.meanings):
            total |= Hazard.STOPS
        if any(points_to.set_of(node) & points_to.outlasting for node in points_to.off_heap):
            total |= Hazard.OFF_HEAP
        return total


def may_loop_forever(graph: FlowGraph, junction: Junction) -> bool:
    meaning = None if junction.owner is None else graph.meanings[junction.owner]
    return junction.is_loop_header and (not isinstance(meaning, RunsRegions) or meaning.may_hang)
