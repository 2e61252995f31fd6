"""Objects that are better off on the stack than allocated as late as possible.

    %p = obj.alloc @Box
    scf.for ... { func.call @use(%p) }

Scalar replacement would build %p in the loop, on its first trip. There it would seem to outlive
the trip, and could have no slot.
"""

from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import Kind
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.placement.live import alive_at, loop_headers, loop_span, reached_by
from xdsl_escape.semantics.vocabulary import AccessesCell
from xdsl_escape.support.graphs import union


def lent_in_loops(escapes: FunctionEscapes) -> list[Operation]:
    """The sites whose object a later loop needs in memory, at an op where it does not escape."""
    points_to, lent = escapes.points_to, NO_OBJECTS

    def needed_by(op: Operation) -> ObjectSet:
        meaning = points_to.graph.meanings[op]
        if isinstance(meaning, AccessesCell) and meaning.place is None:
            return reached_by(escapes, [meaning.reference])
        return (
            points_to.reach(points_to.operands_of(op)) if op in points_to.bindings else NO_OBJECTS
        )

    needed = [
        union(needed_by(op) & ~escapes.escaping_at(op) for op in segment.ops)
        for segment in points_to.graph.segments
    ]
    for header in loop_headers(escapes):
        older = union(alive_at(escapes, segment) for segment in header.segments)
        lent |= older & union(needed[index] for index in loop_span(header))
    nodes = points_to.members(lent & ~escapes.carried)
    return [node.op for node in nodes if node.op is not None and node.kind is Kind.SITE]
