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
from xdsl_escape.semantics.vocabulary import AccessesCell
from xdsl_escape.support.graphs import union


def needed_in_later_loops(escapes: FunctionEscapes) -> list[Operation]:
    """Returns the sites whose object a later loop needs in memory, though not to escape."""
    points_to, in_memory = escapes.points_to, NO_OBJECTS

    def needed_by(op: Operation) -> ObjectSet:
        meaning = points_to.graph.meanings[op]
        if isinstance(meaning, AccessesCell) and meaning.place is None:
            return escapes.live.reached_by([meaning.reference])
        return (
            points_to.reach(points_to.operands_of(op)) if op in points_to.bindings else NO_OBJECTS
        )

    needed = {
        segment: union(needed_by(op) & ~escapes.escaped_by(op) for op in segment.ops)
        for segment in escapes.graph.loop_forest.innermost
    }
    for loop in escapes.graph.loop_forest.loops:
        in_memory |= escapes.live.alive_at(loop.header) & union(needed[s] for s in loop.nodes)
    nodes = points_to.members(in_memory & ~escapes.carried)
    return [node.op for node in nodes if node.op is not None and node.kind is Kind.SITE]
