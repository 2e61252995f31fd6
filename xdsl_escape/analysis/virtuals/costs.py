"""The cost model: demote whatever the policy forbids, or that would grow code for nothing.

Everything turns on *gains*, the points where being virtual saves something. No branch is guessed
to be rare or common: a path is cold only if it is a side exit or says so.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from xdsl.ir import Operation

from xdsl_escape.analysis.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.graphs import post_order
from xdsl_escape.analysis.virtuals.demotions import Bar, Reason
from xdsl_escape.analysis.virtuals.path import Cause, Trace
from xdsl_escape.analysis.virtuals.solver import Solver
from xdsl_escape.analysis.virtuals.variables import Slot
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Home

_Stretch = Segment | Edge
_Point = tuple[Segment | Edge | Junction, Slot]


def demote_unprofitable(solver: Solver) -> None:
    ledger = _Ledger(solver)
    ledger.enforce_policy()
    ledger.pin_escaping_sites()
    ledger.bar_useless_tags()


class _Ledger:
    def __init__(self, solver: Solver):
        self._solver = solver
        self._demotions = solver.demotions
        self._traces: dict[_Stretch, Trace] = {
            **{segment: visit.path.trace for segment, visit in solver.visits.items()},
            **{edge: arrival.path.trace for edge, arrival in solver.arrivals.items()},
        }
        moves = [move for trace in self._traces.values() for move in trace.moves]
        moves += (move for at in solver.arrivals.values() for move in (at.moves or {}).items())
        self._feeders = defaultdict[Operation, list[Operation]](list)
        for slot, to in moves:
            self._feeders[to.site].append(slot.site)
        self._builds = [
            (stretch, slot, cause)
            for stretch, trace in self._traces.items()
            for slot, cause in trace.builds
            if cause is not Cause.IN_PLACE
        ]
        self._gains = [(at, slot) for at, trace in self._traces.items() for slot in trace.gains]
        self._built = self._origins(slot for _, slot, _ in self._builds)

    def _origins(self, slots: Iterable[Slot]) -> list[Operation]:
        """The sites whose objects may be in these slots."""
        return post_order((slot.site for slot in slots), lambda site: self._feeders[site])

    def enforce_policy(self) -> None:
        allowed = self._demotions.policy.materialize
        forbidden = (
            slot
            for stretch, slot, _ in self._builds
            if allowed == "never" or (allowed == "exits" and not _segment(stretch).in_exit)
        )
        self._demotions.pin(self._origins(forbidden), Reason.POLICY)
        for site in self._built:
            meaning = self._solver.graph.meanings[site]
            if isinstance(meaning, Allocates | Clones) and meaning.home is not Home.HEAP:
                self._demotions.pin([site], Reason.IMMOVABLE)

    def pin_escaping_sites(self) -> None:
        gaining = set(self._origins(slot for _, slot in self._gains))
        warm = set(self._origins(slot for at, slot in self._gains if not _is_cold(at)))
        copies = Counter(slot.site for _, slot, _ in self._builds)
        for site in self._built:
            if site not in gaining:
                self._demotions.pin([site], Reason.ALWAYS_ESCAPES)
            elif site not in warm and copies[site] > 1:
                self._demotions.pin([site], Reason.NEARLY_ALWAYS_ESCAPES)

    def bar_useless_tags(self) -> None:
        """A tag pays only if its object can still reach a warm gain. Else it is built anyway."""
        built = {site for site in self._built if self._demotions.is_virtual(site)}
        if not built:
            return
        tagged = {
            junction: slots
            for junction, merge in self._solver.merges.items()
            if (slots := [slot for slot in merge.state.tagged_slots() if slot.site in built])
        }
        related = set(self._origins(slot for slots in tagged.values() for slot in slots))
        related.update(site for site, feeders in self._feeders.items() if related & set(feeders))
        gains = [gain for gain in self._gains if gain[1].site in built or gain[1].site in related]
        useful = set(post_order((g for g in gains if not _is_cold(g[0])), self._points_before))

        for junction, slots in tagged.items():
            paying = {
                slot
                for slot in self._solver.merges[junction].state.slots
                if (junction, slot) in useful and not self._only_if_loop_is_skipped(junction, slot)
            }
            wasted = self._arriving_sites(junction, set(slots) - paying)
            wasted -= self._arriving_sites(junction, paying)
            self._demotions.bar(junction, wasted, Bar.USELESS_TAG)

    def _points_before(self, point: _Point) -> Iterator[_Point]:
        place, slot = point
        if isinstance(place, Junction):
            for edge in place.edges:
                yield from ((edge, origin) for origin in self._arriving(edge, {slot}))
            return
        yield from ((place, origin) for origin, to in self._traces[place].moves if to is slot)
        before = place.source if isinstance(place, Edge) else place.origin
        if isinstance(before, Junction):
            if slot in self._solver.merges[before].state.slots:
                yield before, slot
        elif before is not None and slot in self._solver.visits[before].path.state.slots:
            yield before, slot

    def _arriving(self, edge: Edge, joined: set[Slot]) -> list[Slot]:
        """The slots of the edge that end up in these."""
        arrival = self._solver.arrivals[edge]
        moves = arrival.moves or {}
        stayed = [slot for slot in joined if slot in arrival.path.state.slots and slot not in moves]
        return stayed + [slot for slot, to in moves.items() if to in joined]

    def _arriving_sites(self, junction: Junction, joined: set[Slot]) -> set[Operation]:
        return {slot.site for edge in junction.edges for slot in self._arriving(edge, joined)}

    def _only_if_loop_is_skipped(self, header: Junction, slot: Slot) -> bool:
        """Whether the first trip round a loop that is meant to run always builds the object.

        %a = alloc_array %c8
        scf.for %i = ... { store_element %x, %a[%i] }
        """
        back_edges = [edge for edge in header.edges if header.is_back_edge(edge)]
        if not back_edges or any(self._arriving(edge, {slot}) for edge in back_edges):
            return False
        last = max(edge.source.index for edge in back_edges)
        body = self._solver.graph.segments[header.segments[0].index : last + 1]
        traces = [self._traces[at] for segment in body for at in (segment, *segment.edges)]
        if any(slot in trace.gains for trace in traces):
            return False
        loop = None if header.owner is None else self._solver.graph.meanings[header.owner]
        return (isinstance(loop, RunsRegions) and loop.always_loops) or any(
            (slot, Cause.RUN_TIME_INDEX) in trace.builds for trace in traces
        )


def _segment(stretch: _Stretch) -> Segment:
    return stretch.source if isinstance(stretch, Edge) else stretch


def _is_cold(stretch: _Stretch) -> bool:
    leads_to_cold = isinstance(stretch, Edge) and all(to.cold for to in stretch.target.segments)
    return _segment(stretch).cold or leads_to_cold
