"""The cost model demotes whatever the policy forbids, or would grow code for nothing.

Everything turns on *gains*, the points where being virtual saves something. No branch is guessed
to be rare or common: a path is cold only if it is a side exit or says so.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from collections.abc import Set as AbstractSet

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.frames.pressure import Room
from xdsl_escape.analysis.worklist import until_stable
from xdsl_escape.passes.obj_partial_sroa._plan._solver import StateSolver
from xdsl_escape.passes.obj_partial_sroa._plan._state import State
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Bar, Pin
from xdsl_escape.passes.obj_partial_sroa._plan.path import Built, Cause, Trace
from xdsl_escape.passes.obj_partial_sroa._plan.variables import VirtualSlot, values_added_by
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Placement
from xdsl_escape.support.graphs import post_order

_Stretch = Segment | Edge


def demote_unprofitable(solver: StateSolver) -> None:
    model, before = _CostModel(solver), solver.demotions.count
    model.note_needs()
    model.enforce_policy()
    model.pin_escaping_sites()
    model.bar_useless_tags()
    # What has just been demoted may have made room for the rest.
    if solver.room is not None and solver.demotions.count == before:
        model.fit_frame(solver.room)


class _CostModel:
    def __init__(self, solver: StateSolver):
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
            for slot, cause, _ in trace.builds
            if cause is not Cause.IN_PLACE
        ]
        self._gains = [(at, slot) for at, trace in self._traces.items() for slot in trace.gains]
        self._built = self._origins(slot for _, slot, _ in self._builds)

    def _origins(self, slots: Iterable[VirtualSlot]) -> list[Operation]:
        """Returns the sites whose objects may be in these slots."""
        return post_order((slot.site for slot in slots), lambda site: self._feeders[site])

    def note_needs(self) -> None:
        found: dict[Operation, Operation] = {}
        for stretch, trace in self._traces.items():
            op = stretch.sender.op if isinstance(stretch, Edge) else None
            for event in reversed(trace.log) if trace.builds else ():
                if isinstance(event, Operation):
                    op = event
                elif isinstance(event, Built) and op is not None:
                    sites = post_order(
                        [event.slot.site], lambda site: () if site in found else self._feeders[site]
                    )
                    found.update((site, op) for site in sites if site not in found)
        self._demotions.needed_by |= found

    def enforce_policy(self) -> None:
        allowed = self._demotions.policy.materialize
        forbidden = (
            slot
            for stretch, slot, _ in self._builds
            if allowed == "never" or (allowed == "exits" and not _segment(stretch).in_exit)
        )
        self._demotions.pin(self._origins(forbidden), Pin.POLICY)
        off_heap = (site for site in self._built if self._placement(site) is not Placement.HEAP)
        self._demotions.pin(off_heap, Pin.IMMOVABLE)

    def _placement(self, site: Operation) -> Placement:
        meaning = self._solver.graph.meanings[site]
        return meaning.placement if isinstance(meaning, Allocates | Clones) else Placement.HEAP

    def pin_escaping_sites(self) -> None:
        gaining = set(self._origins(slot for _, slot in self._gains))
        warm = set(self._origins(slot for at, slot in self._gains if not _is_cold(at)))
        copies = Counter(slot.site for _, slot, _ in self._builds)
        for site in self._built:
            if site not in gaining:
                self._demotions.pin([site], Pin.ALWAYS_ESCAPES)
            elif site not in warm and copies[site] > 1:
                self._demotions.pin([site], Pin.NEARLY_ALWAYS_ESCAPES)

    def fit_frame(self, room: Room) -> None:
        """Pins the largest objects until the rest fit. One on the stack is in the frame anyway."""
        demotions = self._demotions

        def counts(site: Operation) -> bool:
            return demotions.is_virtual(site) and self._placement(site) is not Placement.STACK

        for op, crowd in (one for trace in self._traces.values() for one in trace.crowds):
            slots = sorted((s for s in crowd if counts(s.site)), key=lambda slot: slot.shape.size)
            values = values_added_by(slots)
            while not room.grants(op, values):
                values -= values_added_by([largest := slots.pop()])
                sites = list(filter(demotions.is_virtual, self._origins([largest])))
                demotions.pin(sites, Pin.FRAME)
                room.left_in_memory.update(sites)

    def bar_useless_tags(self) -> None:
        """Bars the tagged objects that can reach no warm gain, as they are built anyway."""
        built = {site for site in self._built if self._demotions.is_virtual(site)}
        if not built:
            return
        for junction, paying in self._useful_slots().items():
            state = self._solver.merges[junction].state
            paying = paying - self._only_if_loop_is_skipped(junction, paying)
            if idle := {slot for slot in state.slots.keys() - paying if slot.site in built}:
                wasted = self._arriving_sites(junction, idle & state.tagged_slots())
                wasted -= self._arriving_sites(junction, paying)
                self._demotions.bar(junction, wasted, Bar.USELESS_TAG)

    def _useful_slots(self) -> dict[Junction, AbstractSet[VirtualSlot]]:
        """Returns the slots that can reach a warm gain. It works backwards, and sets only grow."""
        solver, segments = self._solver, self._solver.graph.segments
        at_top = {segment: set[VirtualSlot]() for segment in segments}

        def through(junction: Junction) -> AbstractSet[VirtualSlot]:
            return set[VirtualSlot]().union(*(at_top[segment] for segment in junction.segments))

        def visit(segment: Segment) -> Iterator[Segment]:
            after = set[VirtualSlot]().union(*(at_top[to] for to in segment.followers))
            for edge in segment.edges:
                arriving = self._arriving(edge, through(edge.target))
                after |= self._useful_before(edge, arriving, solver.visits[segment].path.state)
            useful = self._useful_before(segment, after, solver.visits[segment].entry)
            if useful != at_top[segment]:
                # Sharing equal sets keeps the memory down.
                alike = (at_top[to] for to in segment.successors() if at_top[to] == useful)
                at_top[segment] = next(alike, useful)
                yield from segment.predecessors()

        until_stable(reversed(segments), visit)
        return {
            j: at_top[j.segments[0]] if len(j.segments) == 1 else through(j) for j in solver.merges
        }

    def _useful_before(
        self, stretch: _Stretch, after: set[VirtualSlot], entry: State
    ) -> set[VirtualSlot]:
        trace = self._traces[stretch]
        after.update(() if _is_cold(stretch) else trace.gains)
        if trace.moves:
            origins = defaultdict[VirtualSlot, list[VirtualSlot]](list)
            for origin, to in trace.moves:
                origins[to].append(origin)
            after.update(post_order(after.intersection(origins), origins.__getitem__))
        return after.intersection(entry.slots)

    def _arriving(self, edge: Edge, joined: AbstractSet[VirtualSlot]) -> set[VirtualSlot]:
        """Returns the slots of the edge that end up in the `joined` ones."""
        arrival = self._solver.arrivals[edge]
        moves = arrival.moves or {}
        stayed = (arrival.path.state.slots.keys() & joined).difference(moves)
        return stayed.union(slot for slot, to in moves.items() if to in joined)

    def _arriving_sites(
        self, junction: Junction, joined: AbstractSet[VirtualSlot]
    ) -> set[Operation]:
        return {slot.site for edge in junction.edges for slot in self._arriving(edge, joined)}

    def _only_if_loop_is_skipped(
        self, header: Junction, slots: AbstractSet[VirtualSlot]
    ) -> set[VirtualSlot]:
        """Returns the slots that a loop's first trip always builds, if the loop is meant to run.

        %a = alloc_array %c8
        scf.for %i = ... { store_element %x, %a[%i] }
        """
        back_edges = [edge for edge in header.edges if header.is_back_edge(edge)]
        lost = set(slots if back_edges else ())
        for arrival in (self._solver.arrivals[edge] for edge in back_edges):
            moves = arrival.moves or {}
            lost.difference_update(arrival.path.state.slots.keys() - moves, moves.values())
        if not lost:
            return lost
        last = max(edge.source.index for edge in back_edges)
        body = self._solver.graph.segments[header.segments[0].index : last + 1]
        traces = [self._traces[at] for segment in body for at in (segment, *segment.edges)]
        lost.difference_update(*(trace.gains for trace in traces))
        loop = None if header.owner is None else self._solver.graph.meanings[header.owner]
        if isinstance(loop, RunsRegions) and loop.always_loops:
            return lost
        builds = (build for trace in traces for build in trace.builds)
        return lost.intersection(slot for slot, cause, _ in builds if cause is Cause.RUN_TIME_INDEX)


def _segment(stretch: _Stretch) -> Segment:
    return stretch.source if isinstance(stretch, Edge) else stretch


def _is_cold(stretch: _Stretch) -> bool:
    leads_to_cold = isinstance(stretch, Edge) and all(to.cold for to in stretch.target.segments)
    return _segment(stretch).cold or leads_to_cold
