"""Solves the forward dataflow over states, with one worklist in reverse post-order.

A loop header keeps all that it has ever merged, so its state only grows, and `StateMerge` reports a
site before it can add slots without end. Any other junction is merged afresh from its edges.
Inner loops are never solved from scratch for an outer one.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Junction, Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.frames.pressure import Room
from xdsl_escape.passes.obj_partial_sroa._plan import steps as s
from xdsl_escape.passes.obj_partial_sroa._plan._merge import Moves, StateMerge, handover
from xdsl_escape.passes.obj_partial_sroa._plan._state import NOTHING, SlotPool, State
from xdsl_escape.passes.obj_partial_sroa._plan._transfer import transfer
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Bar, Demotions
from xdsl_escape.passes.obj_partial_sroa._plan.path import Path, untaggable
from xdsl_escape.passes.obj_partial_sroa._plan.variables import VirtualSlot, values_added_by
from xdsl_escape.rewrite.ssa import Variable
from xdsl_escape.semantics import is_reference

# More objects than this are counted only now and then, which keeps the work linear.
_CREDIT_PER_OP = 32


@dataclass
class Visit:
    """The latest run over a segment."""

    entry: State
    path: Path
    plan: s.SegmentPlan


@dataclass
class Arrival:
    """The latest run over an edge."""

    path: Path
    moves: Moves | None = None


class _Turn(NamedTuple):
    """The time of a visit. A nest of region loops is settled before what follows it.

    Its loops all go round together, or each would go round again for every one outside it. A loop
    of blocks may be listed round the rest of the function, so it waits for the next sweep.
    """

    sweep: int
    nest: int
    trip: int
    segment: int


def _nests(graph: FlowGraph) -> list[int]:
    """Returns the first segment of the outermost region loop around each, or else itself."""
    nests = list(range(len(graph.segments)))
    for header in (j for j in graph.junctions if j.owner is not None and j.is_loop_header):
        first, last = header.segments[0].index, max(edge.source.index for edge in header.edges)
        if nests[first] == first:
            nests[first : last + 1] = [first] * (last + 1 - first)
    return nests


class StateSolver:
    def __init__(
        self, graph: FlowGraph, liveness: Liveness, demotions: Demotions, room: Room | None
    ):
        self.graph = graph
        self.room = room
        self._credit = 0
        self.demotions = demotions
        self.visits: dict[Segment, Visit] = {}
        self.arrivals: dict[Edge, Arrival] = {}
        self._liveness = liveness
        self._pool = SlotPool()
        self.merges = {junction: StateMerge(self._pool) for junction in graph.junctions}
        # A junction's own name for each live reference that it carries.
        self._carried = {
            junction: {
                position: Variable(parameter.type, parameter.name_hint)
                for position in liveness.live_positions(junction)
                for parameter in [junction.parameters[position]]
            }
            for junction in graph.junctions
        }
        self._solve()

    def _solve(self) -> None:
        segments = self.graph.segments
        nests = _nests(self.graph)
        pending = [_Turn(0, nests[index], 0, index) for index in range(len(segments))]
        while pending:
            sweep, nest, trip, index = heapq.heappop(pending)
            segment = segments[index]
            if not self._visit(segment):
                continue
            for edge in segment.edges:
                self.arrivals[edge] = Arrival(self._follow(edge))
            for to in (successor.index for successor in segment.successors()):
                if nests[to] == nest:
                    heapq.heappush(pending, _Turn(sweep, nest, trip + (to <= index), to))
                else:
                    heapq.heappush(pending, _Turn(sweep + (to <= index), nests[to], 0, to))

    def _visit(self, segment: Segment) -> bool:
        """Runs over the segment, and returns whether the state at its end has changed."""
        origin = segment.origin
        if isinstance(origin, Junction):
            entry = self._merge(origin)
        else:
            entry = State() if origin is None else self.visits[origin].path.state
        previous = self.visits.get(segment)
        if previous is not None and previous.entry == entry:
            return False

        path = Path(entry, self._pool, self.demotions)
        if isinstance(origin, Junction):
            self._receive(path, origin, segment)
        path.forget(self._liveness.lost_entering(segment))
        entry_steps = path.take_steps()
        plans: list[s.OpPlan] = []
        for op in segment.ops:
            uses, dying = self._liveness.uses.get(op, ()), self._liveness.dying.get(op, ())
            if plan := transfer(path, op, self.graph.meanings[op], uses, dying):
                plans.append(plan)
                path.trace.log.append(op)
            if self.room is not None and path.state.slots:
                # Only a junction or an allocation adds objects, and only a call takes registers.
                is_new = self.demotions.is_virtual(op) or op is segment.ops[0]
                if is_new or op in self.room.calls:
                    self._note_crowd(path, op, self.room)
        path.collect()
        self.visits[segment] = Visit(entry, path, s.SegmentPlan(entry_steps, plans))
        return previous is None or previous.path.state != path.state

    def _note_crowd(self, path: Path, op: Operation, room: Room) -> None:
        self._credit += _CREDIT_PER_OP
        if (count := len(path.state.slots)) > self._credit:
            return
        self._credit = min(self._credit - count, _CREDIT_PER_OP)
        if not room.is_negligible(op, values_added_by(path.state.slots)):
            path.collect()
            path.trace.crowds.append((op, list(path.state.slots)))

    def _receive(self, path: Path, junction: Junction, segment: Segment) -> None:
        carried = self._carried[junction]
        for position, variable in carried.items():
            parameter, targets = segment.parameters[position], path.state.targets(variable)
            if not self._liveness.is_live_at(segment, parameter):
                continue
            if targets.slots:
                path.move({parameter: variable})
            elif targets == NOTHING:
                path.point(parameter, targets)
        path.forget(carried.values())

    def _follow(self, edge: Edge) -> Path:
        junction, sent = edge.target, edge.sender.values
        path = Path(self.visits[edge.source].path.state, self._pool, self.demotions)
        if junction.opaque:
            for value in sent:
                path.escape(value)
        if sent:
            path.move({variable: sent[i] for i, variable in self._carried[junction].items()})
        path.forget(self._liveness.lost_on(edge))
        path.collect()
        if junction.is_back_edge(edge):
            path.compact()
        return path

    def _merge(self, junction: Junction) -> State:
        arrivals = {edge: self.arrivals[edge] for edge in junction.edges if edge in self.arrivals}
        afresh = not junction.is_loop_header
        while any(arrival.moves is None for arrival in arrivals.values()):
            if afresh:
                self.merges[junction] = StateMerge(self._pool)
            merge = self.merges[junction]
            for edge, arrival in arrivals.items():
                if afresh or arrival.moves is None:
                    arrival.path.prepare_to_meet(junction)
                    is_back_edge = junction.is_back_edge(edge)
                    arrival.moves = merge.add(arrival.path.state, is_back_edge=is_back_edge)
            merged = [(arrival.path.state, arrival.moves or {}) for arrival in arrivals.values()]
            demotions = self.demotions
            news = demotions.bar(junction, merge.runaway, Bar.RUNAWAY)
            untagged = untaggable(merge, merged, demotions)
            if demotions.bar(junction, untagged, demotions.why_untagged) or news:
                afresh = True
                for arrival in arrivals.values():
                    arrival.moves = None
        return self.merges[junction].state

    def plan(self) -> s.ReplacementPlan:
        edges: dict[Edge, s.EdgePlan] = {}
        dropped: dict[Junction, list[int]] = {}
        for junction, merge in self.merges.items():
            carried = self._carried[junction]
            kept = {i: held for i, held in carried.items() if not merge.state.targets(held).slots}
            dropped[junction] = [
                position
                for position, parameter in enumerate(junction.parameters)
                if is_reference(parameter.type) and position not in kept
            ]

            def already_set(slot: VirtualSlot, junction: Junction = junction) -> bool:
                made, here = self.graph.segment_of[slot.site], junction.segments[0]
                return made is not here and self.graph.dominators.dominates(made, here)

            for edge in junction.edges:
                path, moves = self.arrivals[edge].path, self.arrivals[edge].moves or {}
                steps = [*path.steps, handover(path.state, merge.state, moves, already_set)]
                tracked = self.visits[edge.source].path.state.holders
                sent = {
                    position: path.state.real_value(kept[position])
                    for position, value in enumerate(edge.sender.values)
                    if position in kept and value in tracked
                }
                sites = [event[0].site for event in (*path.trace.builds, *path.trace.moves)]
                edges[edge] = s.EdgePlan(steps, sent, sites)
        segments = {segment: visit.plan for segment, visit in self.visits.items()}
        return s.ReplacementPlan(segments, edges, dropped)
