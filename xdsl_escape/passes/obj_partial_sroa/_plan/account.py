"""Finds whose objects a solution builds, where, and for which op. Only remarks need this.

A slot is named after one site, but joins move other sites' objects into it:

    %p = scf.if %c { yield (alloc @Box) } else { yield (alloc @Box) }
    scf.if %rare { "keep"(%p) }           one build, for the objects of both sites

So the sites that may be in each slot are found by a forward dataflow, in which they only grow.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.worklist import until_stable
from xdsl_escape.passes.obj_partial_sroa._plan._solver import StateSolver
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Bar, Meeting
from xdsl_escape.passes.obj_partial_sroa._plan.path import Born, Built, Cause, Trace
from xdsl_escape.passes.obj_partial_sroa._plan.variables import VirtualSlot
from xdsl_escape.rewrite.ssa import Variable

_Tenants = dict[VirtualSlot, frozenset[Operation]]
_NOBODY = frozenset[Operation]()


@dataclass(frozen=True)
class Materialization:
    pointer: Variable
    sites: frozenset[Operation]
    op: Operation
    """The op that needs the object or, on an edge, the op that sends it."""
    cause: Cause
    bar: Bar | None
    """The reason why the object, or what holds it, may not pass a meeting."""
    in_exit: bool


class Account:
    def __init__(self, solver: StateSolver):
        self._solver = solver
        self._entering = defaultdict[Segment, _Tenants](dict)
        self.born: dict[Operation, None] = {}
        self.materializations: dict[Variable, Materialization] = {}
        until_stable(solver.graph.segments, self._visit)
        self.of_site = defaultdict[Operation, list[Materialization]](list)
        for materialization in self.materializations.values():
            for site in materialization.sites:
                self.of_site[site].append(materialization)

    def _visit(self, segment: Segment) -> Iterator[Segment]:
        """Replays the segment, and yields the successors that have learned something."""
        path = self._solver.visits[segment].path
        tenants = self._replay(path.trace, self._entering[segment], segment, None)
        leaving = {slot: tenants.get(slot, _NOBODY) for slot in path.state.slots}
        yield from (to for to in segment.followers if self._add(to, leaving))
        for edge in segment.edges:
            arrival = self._solver.arrivals[edge]
            crossing = edge.sender.op, edge.target
            tenants = self._replay(arrival.path.trace, leaving, segment, crossing)
            slots, moves = arrival.path.state.slots, arrival.moves or {}
            arriving = {moves.get(slot, slot): tenants.get(slot, _NOBODY) for slot in slots}
            yield from (to for to in edge.target.segments if self._add(to, arriving))

    def _add(self, segment: Segment, arriving: _Tenants) -> bool:
        known = self._entering[segment]
        news = {s: sites for s, sites in arriving.items() if not sites <= known.get(s, _NOBODY)}
        known.update((slot, sites | known.get(slot, _NOBODY)) for slot, sites in news.items())
        return bool(news)

    def _replay(
        self,
        trace: Trace,
        before: _Tenants,
        segment: Segment,
        crossing: tuple[Operation, Junction] | None,
    ) -> _Tenants:
        tenants = dict(before)
        pending: list[tuple[Built, frozenset[Operation]]] = []

        def blame(op: Operation, meeting: Meeting) -> None:
            barred = self._solver.demotions.barred_at(meeting)
            roots = (built.slot.site for built, _ in pending if built.cause is Cause.MEETING)
            any_bar = next((barred[site] for site in roots), None)
            for (slot, cause, pointer), sites in pending:
                if cause is not Cause.IN_PLACE:
                    bar = barred[slot.site] if cause is Cause.MEETING else any_bar
                    self.materializations[pointer] = Materialization(
                        pointer, sites, op, cause, bar, segment.in_exit
                    )
            pending.clear()

        for event in trace.log:
            match event:
                case Born(slot, surely):
                    self.born[slot.site] = None
                    others = _NOBODY if surely else tenants.get(slot, _NOBODY)
                    tenants[slot] = others | {slot.site}
                case Built(slot):
                    pending.append((event, tenants.get(slot, _NOBODY)))
                case Operation():
                    blame(event, event)
                case moves:
                    tenants |= {
                        to: tenants.get(to, _NOBODY) | tenants.get(slot, _NOBODY)
                        for slot, to in moves.items()
                    }
        if crossing is not None:
            blame(*crossing)
        return tenants
