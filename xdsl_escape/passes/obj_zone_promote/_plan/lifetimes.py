"""Which objects share a zone, and where it opens and closes.

A zone is open exactly while one of its objects is needed. Objects share one if the same loop
bounds their lives, or if none does and they die with the call. Generations get two, in turns.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.placement.generations import outliving_next_trip
from xdsl_escape.passes.placement.live import (
    alive_at,
    loop_body,
    loop_headers,
    loop_span,
    needed_at,
)
from xdsl_escape.passes.placement.sites import most_bytes
from xdsl_escape.support.graphs import union

_LARGE_BYTES = 4096


class Group(NamedTuple):
    nodes: ObjectSet
    loop: Junction | None = None
    """None if they die with the call."""
    takes_turns: bool = False
    """They die by the end of the next trip, not of their own."""


class Action(Enum):
    OPEN = auto()
    CLOSE = auto()
    TURN = auto()
    """Close the older of the two zones, and open another for the next trip."""


class Switch(NamedTuple):
    where: Operation | Edge
    """Just before an op, or on an edge."""
    action: Action


class Lives:
    def __init__(self, escapes: FunctionEscapes, recursive_calls: Mapping[Operation, ObjectSet]):
        """`recursive_calls` has the nodes that each of them needs."""
        self._escapes, self._points_to = escapes, escapes.points_to
        self._recursive_calls = recursive_calls

    def groups(self, nodes: ObjectSet) -> Iterator[Group]:
        """What a recursive call does not need is kept apart, or each level would hold its own."""
        deep = self._whole_calls(union(self._recursive_calls.values()), nodes)
        for group in self._by_loop(nodes):
            parts = (group.nodes & deep, group.nodes & ~deep)
            yield from (group._replace(nodes=part) for part in parts if part)

    def _by_loop(self, nodes: ObjectSet) -> Iterator[Group]:
        escapes, segments = self._escapes, self._points_to.graph.segments
        for header in reversed(loop_headers(escapes)):
            made = nodes & union(escapes.made[segments[index]] for index in loop_span(header))
            alive = union(alive_at(escapes, segment) for segment in header.segments)
            outliving = self._whole_calls(alive, made)
            yield Group(made & ~outliving, header)
            nodes &= ~made | outliving
            if outliving:
                outliving &= union(escapes.made[segment] for segment in loop_body(header))
                outliving &= ~self._whole_calls(outliving_next_trip(escapes, header), outliving)
                yield Group(outliving, header, takes_turns=True)
                nodes &= ~outliving
        yield Group(nodes)

    def pinning(self, groups: Sequence[Group], lent: ObjectSet) -> ObjectSet:
        """The nodes whose dead objects could pile up in a zone, each holding a large heap object.

        The collector scans a zone whole, and the zone's cap counts only the holders.
        """
        escapes, points_to = self._escapes, self._points_to
        zoned = lent | union(group.nodes for group in groups)
        lasting = union(group.nodes for group in groups if not group.takes_turns)
        piling = lent | self._whole_calls(escapes.carried, lasting)

        def is_large(node: Node) -> bool:
            # Its size is not known, but it is judged at the site in the cycle that makes it.
            if node.kind is Kind.HELD and node.op in self._recursive_calls:
                return False
            bytes = most_bytes(points_to, points_to.set_of(node))
            return node not in points_to.off_heap and (bytes is None or bytes > _LARGE_BYTES)

        held = points_to.members(points_to.contents(piling) & ~points_to.outer & ~zoned)
        large = union(points_to.set_of(node) for node in held if is_large(node))

        def pins(node: ObjectSet) -> bool:
            # A large object that is made once, for many holders, does not pile up.
            as_many = large & escapes.repeated if node & escapes.repeated else large
            return bool(points_to.contents(node) & as_many)

        return union(filter(pins, points_to.each(piling if large else NO_OBJECTS)))

    def _whole_calls(self, some: ObjectSet, among: ObjectSet) -> ObjectSet:
        """One call takes one zone, for all that it makes."""
        ops = (node.op for node in self._points_to.members(some & among))
        return among & union(self._points_to.made[op] for op in ops if op is not None)

    @cached_property
    def _needed(self) -> dict[Operation, ObjectSet]:
        return needed_at(self._escapes, self._points_to.graph.meanings)

    def switches(self, group: Group) -> Iterator[Switch]:
        """In the order in which they must run, where several come at one place."""
        escapes, nodes = self._escapes, group.nodes
        open_at_end = set[Segment]()

        def is_open(at: Segment | Junction | None) -> bool:
            """At the end of a segment, or on the way through a junction."""
            if isinstance(at, Junction):
                return any(alive_at(escapes, segment) & nodes for segment in at.segments)
            return at in open_at_end

        for segment in self._points_to.graph.segments:
            was_open, alive = is_open(segment.origin), alive_at(escapes, segment) & nodes
            for op in segment.ops if was_open or escapes.made[segment] & nodes else ():
                alive &= self._needed[op]
                if was_open and not alive:
                    yield Switch(op, Action.CLOSE)
                if (made := self._points_to.made.get(op, NO_OBJECTS) & nodes) and not alive:
                    yield Switch(op, Action.OPEN)
                was_open = bool(alive := alive | made)
            if was_open:
                open_at_end.add(segment)
            for edge in segment.edges:
                ends_trip = edge.target is group.loop and edge.target.is_back_edge(edge)
                if was_open != is_open(edge.target):
                    yield Switch(edge, Action.CLOSE if was_open else Action.OPEN)
                elif was_open and ends_trip and group.takes_turns:
                    yield Switch(edge, Action.TURN)
