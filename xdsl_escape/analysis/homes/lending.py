"""Objects that are better off on the stack than allocated as late as possible.

    %p = obj.alloc @Box
    scf.for ... { func.call @use(%p) }

Scalar replacement would build %p in the loop, on its first trip. There it would seem to outlive
the trip, and could have no slot.
"""

from xdsl.ir import Operation

from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.homes.live import alive_at, loop_headers, loop_span, reached_by
from xdsl_escape.analysis.points_to.nodes import Kind
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.semantics.vocabulary import AccessesCell


def lent_in_loops(timeline: Timeline) -> list[Operation]:
    """The sites whose object a later loop needs in memory, at an op where it does not escape."""
    flows, lent = timeline.flows, NO_OBJECTS

    def needed_by(op: Operation) -> ObjectSet:
        meaning = flows.graph.meanings[op]
        if isinstance(meaning, AccessesCell) and meaning.place is None:
            return reached_by(timeline, [meaning.reference])
        return flows.reach(flows.operands_of(op)) if op in flows.bindings else NO_OBJECTS

    needed = [
        union(needed_by(op) & ~timeline.escaping_at(op) for op in segment.ops)
        for segment in flows.graph.segments
    ]
    for header in loop_headers(timeline):
        older = union(alive_at(timeline, segment) for segment in header.segments)
        lent |= older & union(needed[index] for index in loop_span(header))
    nodes = flows.members(lent & ~timeline.carried)
    return [node.op for node in nodes if node.op is not None and node.kind is Kind.SITE]
