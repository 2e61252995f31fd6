"""Which objects are *needed* at each point: those that a live reference may reach.

    %box = obj.materialize @Box(%list)       %list is dead from here on,
    func.call @use(%box)                     but its objects are needed until this call ends

It errs towards "needed", since which object holds which is the same at every point.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.support.graphs import union


class LiveObjects:
    def __init__(self, points_to: PointsTo, liveness: Liveness, ignored: ObjectSet = NO_OBJECTS):
        """A reference to one of the `ignored` nodes makes nothing needed."""
        self._points_to = points_to
        self._liveness = liveness
        self._ignored = ignored
        self._segments = points_to.graph.segments

    def reached_by(self, values: Iterable[SSAValue]) -> ObjectSet:
        nodes = union(map(self._points_to.nodes_of, values))
        return self._points_to.reach(nodes & ~self._ignored)

    @cached_property
    def needed(self) -> dict[Segment, ObjectSet]:
        """The nodes that are needed at the top of each segment."""
        return {s: self.reached_by(self._liveness.live_at(s)) for s in self._segments}

    @cached_property
    def arriving(self) -> dict[Segment, ObjectSet]:
        """The fresh nodes that may have an object as control comes to each segment."""
        made = self._points_to.made_in
        return self._points_to.graph.forward(
            NO_OBJECTS, lambda s, alive: alive & self.needed[s] | made[s]
        )

    def alive_at(self, where: Segment | Junction) -> ObjectSet:
        """Returns the fresh nodes that may have an object there which is still needed."""
        segments = where.segments if isinstance(where, Junction) else [where]
        return union(self.arriving[segment] & self.needed[segment] for segment in segments)

    def alive_in(self, segment: Segment) -> ObjectSet:
        """Returns the fresh nodes that are alive at its top, or that it makes."""
        return self.alive_at(segment) | self._points_to.made_in[segment]

    def needed_at(self, ops: Collection[Operation]) -> dict[Operation, ObjectSet]:
        """Returns the nodes that are needed at or after each of these ops."""
        return {op: self.reached_by(live) for op, live in self._liveness.live_before(ops)}
