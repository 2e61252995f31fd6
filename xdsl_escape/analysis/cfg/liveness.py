"""Finds where each reference is used for the last time.

Forwarding is not a use: a reference that only goes round a loop, and is never read, is dead.

    ^loop(%p):                            %p is dead, and so is whatever is sent to it
      cf.cond_br %c, ^loop(%p), ^done
"""

from collections.abc import Callable, Collection, Iterable, Iterator

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Junction, Segment
from xdsl_escape.analysis.worklist import until_stable
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.support.sparse_bits import NO_BITS, SparseBits


class Liveness:
    """The live values. Its bit masks cover just those that cross a segment's boundary."""

    def __init__(self, graph: FlowGraph, tracks: Callable[[Attribute], bool] = is_reference):
        self._tracks = tracks
        self.uses: dict[Operation, list[SSAValue]] = {}
        """The references that each op needs. Ops that need none are left out."""
        self.dying: dict[Operation, list[SSAValue]] = {}
        """The operands and results of each op that nothing needs after it."""
        self._graph = graph
        self._bits: dict[SSAValue, int] = {}
        self._values: list[SSAValue] = []
        self._at_top = dict.fromkeys(graph.segments, NO_BITS)
        self._at_bottom = dict.fromkeys(graph.segments, NO_BITS)

        for op in graph.meanings:
            if references := [value for value in graph.uses(op) if self._tracks(value.type)]:
                self.uses[op] = references
        self._solve()
        for segment in graph.segments:
            self._find_last_uses(segment)

    def live_positions(self, junction: Junction) -> list[int]:
        """Returns the positions of the junction's references that are needed after it."""
        return [
            position
            for position, parameter in enumerate(junction.parameters)
            if self._tracks(parameter.type)
            and (
                junction.opaque
                or any(self.is_live_at(to, to.parameters[position]) for to in junction.segments)
            )
        ]

    def is_live_at(self, segment: Segment, value: SSAValue) -> bool:
        return self._contains(self._at_top[segment], value)

    def live_at(self, segment: Segment) -> Iterator[SSAValue]:
        return self._members(self._at_top[segment])

    def live_before(self, ops: Collection[Operation]) -> Iterator[tuple[Operation, list[SSAValue]]]:
        """Yields each op, in the order of the graph, with what is needed at or after it."""
        for segment in self._graph.segments:
            if not any(op in ops for op in segment.ops):
                continue
            live = dict.fromkeys(self.live_at(segment))
            for op in segment.ops:
                if op in ops:
                    yield op, list(live)
                live |= dict.fromkeys(result for result in op.results if self._tracks(result.type))
                for value in self.dying.get(op, ()):
                    live.pop(value, None)

    def live_through(self, junction: Junction) -> Iterator[SSAValue]:
        """Yields what is live at the junction, other than the values that it carries."""
        return self._members(self._through(junction))

    def lost_on(self, edge: Edge) -> Iterator[SSAValue]:
        """Yields what is dead under its own name once the edge has forwarded its values."""
        return self._members(self._at_bottom[edge.source] - self._through(edge.target))

    def lost_entering(self, segment: Segment) -> Iterator[SSAValue]:
        """Yields what only the segment's siblings need."""
        origin = segment.origin
        if origin is None:
            return iter(())
        before = self._through(origin) if isinstance(origin, Junction) else self._at_bottom[origin]
        return self._members(before - self._at_top[segment])

    def _solve(self) -> None:
        segments = self._graph.segments
        exposed = {segment: self._mask(self._exposed_uses(segment)) for segment in segments}
        for segment in segments:
            for edge in segment.edges:
                self._mask(value for value in edge.sender.values if self._tracks(value.type))
        defined = {segment: self._known_mask(self._definitions(segment)) for segment in segments}

        def visit(segment: Segment) -> Iterator[Segment]:
            bottom = self._at_bottom[segment] = self._needed_after(segment)
            if (top := exposed[segment] | (bottom - defined[segment])) != self._at_top[segment]:
                self._at_top[segment] = top
                yield from segment.predecessors()

        # Sets only grow. Each sweep runs backwards, so only loops call for another.
        until_stable(reversed(segments), visit)

    def _needed_after(self, segment: Segment) -> SparseBits:
        live = NO_BITS
        for follower in segment.followers:
            live |= self._at_top[follower]
        for edge in segment.edges:
            live |= self._through(edge.target)
            if sent := edge.sender.values:
                live |= self._known_mask(sent[i] for i in self.live_positions(edge.target))
        return live

    def _through(self, junction: Junction) -> SparseBits:
        live = NO_BITS
        for segment in junction.segments:
            live |= self._at_top[segment] - self._known_mask(segment.parameters)
        return live

    def _results(self, op: Operation) -> Iterable[SSAValue]:
        # The results of a region op are the parameters of the segment after it.
        return () if isinstance(self._graph.meanings[op], RunsRegions) else op.results

    def _definitions(self, segment: Segment) -> list[SSAValue]:
        return [result for op in segment.ops for result in self._results(op)]

    def _exposed_uses(self, segment: Segment) -> list[SSAValue]:
        own = set(self._definitions(segment))
        return [value for op in segment.ops for value in self.uses.get(op, ()) if value not in own]

    def _find_last_uses(self, segment: Segment) -> None:
        bottom = self._at_bottom[segment]
        seen: set[SSAValue] = set()
        for op in reversed(segment.ops):
            results = [result for result in self._results(op) if self._tracks(result.type)]
            for value in (*results, *self.uses.get(op, ())):
                if value not in seen and not self._contains(bottom, value):
                    self.dying.setdefault(op, []).append(value)
                seen.add(value)

    def _mask(self, values: Iterable[SSAValue]) -> SparseBits:
        return SparseBits.of(map(self._bit, values))

    def _bit(self, value: SSAValue) -> int:
        if value not in self._bits:
            self._bits[value] = len(self._values)
            self._values.append(value)
        return self._bits[value]

    def _known_mask(self, values: Iterable[SSAValue]) -> SparseBits:
        return SparseBits.of(self._bits[value] for value in values if value in self._bits)

    def _contains(self, mask: SparseBits, value: SSAValue) -> bool:
        return value in self._bits and self._bits[value] in mask

    def _members(self, mask: SparseBits) -> Iterator[SSAValue]:
        return (self._values[bit] for bit in mask.descending())
