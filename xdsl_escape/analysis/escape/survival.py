"""Which objects can get where without escaping.

    %p = obj.alloc @Box
    scf.if %rare { "keep"(%p) }        %p survives to the end, by the other arm

The points-to graph says only that an object may escape. Every pass that can deal with an escape on
some paths asks this whether there are other paths. The sets only grow, one bit for each node.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.support.graphs import union


class Survival(NamedTuple):
    at_end: Mapping[Segment, ObjectSet]
    """The nodes with an object that some path brings to the end of each segment, not escaped."""
    recurring: ObjectSet
    """Those with an object that some path brings round to its op again, not escaped."""

    def leaving(self) -> ObjectSet:
        """Returns the nodes that survive to a place where the function ends."""
        return union(nodes for segment, nodes in self.at_end.items() if not segment.successors())


def survival(
    points_to: PointsTo, escaping_at: Callable[[Operation], ObjectSet], *, warm: bool = False
) -> Survival:
    """Follows arguments from the entry and fresh nodes from their ops, each up to its escapes.

    With `warm`, no path goes through cold code, unless the whole function is cold.
    """
    graph, recurring = points_to.graph, NO_OBJECTS
    at_end = dict.fromkeys(graph.segments, NO_OBJECTS)

    def over(segment: Segment, surviving: ObjectSet) -> ObjectSet:
        nonlocal recurring
        if warm and segment.cold and not graph.segments[0].cold:
            return NO_OBJECTS
        surviving |= NO_OBJECTS if segment.index else points_to.outer
        for op in segment.ops:
            made = points_to.made.get(op, NO_OBJECTS)
            recurring |= surviving & made
            surviving = (surviving | made) & ~escaping_at(op)
        at_end[segment] = surviving
        return surviving

    graph.forward(NO_OBJECTS, over)
    return Survival(at_end, recurring)
