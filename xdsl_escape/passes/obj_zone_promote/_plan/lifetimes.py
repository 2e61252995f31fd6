"""Decides which objects share a zone, and where it opens, releases and closes.

A zone is open exactly while one of its objects may be needed and not have escaped. Objects share
one if the same loop bounds their lives, or none does, and if the same ops let them escape.

    %zone = obj.zone_open
    %list = func.call @build.zoned(%zone)
    scf.if %rare {
      obj.zone_release %zone               the list is the collector's from here on
      obj.store_global %list, @kept
    }
    obj.zone_close %zone
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple, cast

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.cfg.loops import Loop
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.recursion import Recursion
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes._placement.generations import outliving_next_trip
from xdsl_escape.semantics.vocabulary import Returns
from xdsl_escape.support.graphs import union


class Group(NamedTuple):
    nodes: ObjectSet
    loop: Loop[Segment] | None = None
    """The loop whose trips bound their lives. None if they die with the call."""
    takes_turns: bool = False
    """They die by the end of the next trip, not of their own, and so get two zones."""


class Action(Enum):
    OPEN = auto()
    CLOSE = auto()
    TURN = auto()
    """Close the older of the two zones, and open another for the next trip."""
    RELEASE = auto()


class Switch(NamedTuple):
    where: Operation | Edge
    """It runs just before an op, or on an edge."""
    action: Action


def whole_calls(points_to: PointsTo, nodes: ObjectSet) -> ObjectSet:
    """Returns all that the ops of these nodes make."""
    return union(points_to.made[node.op] for node in points_to.members(nodes) if node.op)


def groups_of(escapes: FunctionEscapes, nodes: ObjectSet, recursion: Recursion) -> Iterator[Group]:
    points_to = escapes.points_to
    # What a recursive call does not need is kept apart, or each level would hold its own.
    deep = union(recursion.calls_in(escapes).values()) if nodes else NO_OBJECTS
    leaks = [(op, lost) for op in points_to.stores if (lost := escapes.escaping_at(op) & nodes)]
    for group in _by_loop(escapes, nodes):
        parts = defaultdict[Hashable, ObjectSet](ObjectSet)
        for node in points_to.members(group.nodes):
            together = whole_calls(points_to, points_to.set_of(node)) & group.nodes
            releases = frozenset(op for op, lost in leaks if lost & together)
            parts[not together & deep, releases] |= together
        yield from (group._replace(nodes=part) for part in parts.values())


def _by_loop(escapes: FunctionEscapes, nodes: ObjectSet) -> Iterator[Group]:
    points_to = escapes.points_to
    for loop in escapes.graph.loop_forest.loops if nodes else ():
        if not (made := nodes & points_to.made_by(loop.nodes)):
            continue
        alive = escapes.unescaped_live.alive_at(cast(Junction, loop.header.origin))
        outliving = made & whole_calls(points_to, alive & made)
        yield Group(made & ~outliving, loop)
        nodes &= ~made | outliving
        if outliving:
            outliving &= ~whole_calls(points_to, outliving_next_trip(escapes, loop) & outliving)
            yield Group(outliving, loop, takes_turns=True)
            nodes &= ~outliving
    yield Group(nodes)


def switches_of(
    escapes: FunctionEscapes, needed: Mapping[Operation, ObjectSet], group: Group
) -> Iterator[Switch]:
    """Yields them in the order in which they must run, where several come at one place."""
    live, points_to, nodes = escapes.unescaped_live, escapes.points_to, group.nodes
    open_at_end = set[Segment]()

    def is_open(at: Segment | Junction | None) -> bool:
        return bool(live.alive_at(at) & nodes) if isinstance(at, Junction) else at in open_at_end

    for segment in escapes.graph.segments:
        was_open, alive = is_open(segment.origin), live.alive_at(segment) & nodes
        for op in segment.ops if was_open or points_to.made_in[segment] & nodes else ():
            alive &= needed[op]
            made = points_to.made.get(op, NO_OBJECTS) & nodes
            if was_open and not alive:
                yield Switch(op, Action.CLOSE)
            if made and not alive:
                yield Switch(op, Action.OPEN)
            was_open = bool(alive := alive | made)
            if alive & escapes.escaping_at(op):
                # What the op itself makes and lets escape never dies here, so is in no group.
                yield Switch(op, Action.RELEASE)
            if was_open and isinstance(escapes.graph.meanings[op], Returns):
                yield Switch(op, Action.CLOSE)
        if was_open:
            open_at_end.add(segment)
        for edge in segment.edges:
            is_header = group.loop is not None and edge.target is group.loop.header.origin
            if was_open != is_open(edge.target):
                yield Switch(edge, Action.CLOSE if was_open else Action.OPEN)
            elif was_open and group.takes_turns and is_header and edge.target.is_back_edge(edge):
                yield Switch(edge, Action.TURN)
