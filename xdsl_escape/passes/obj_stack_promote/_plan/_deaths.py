"""Finds where each stack object stops being needed, so that its slot can be cleared there.

%job = obj.alloc stack @Job
func.call @fill(%job)
obj.lifetime_end %job                  or each level of the recursion keeps its job's data
func.call @recurse()
"""

from collections.abc import Iterator, Mapping

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes._placement.sites import Site, Sites
from xdsl_escape.semantics.vocabulary import Returns, Unreachable
from xdsl_escape.support.graphs import union


def deaths(escapes: FunctionEscapes, sites: Sites) -> Iterator[tuple[Operation | Edge, Site]]:
    """Yields the places: just before an op, or on an edge. A return ends all that is left."""
    if not sites.nodes:
        return
    live, made = escapes.unescaped_live, escapes.points_to.made
    needed = live.needed_at(escapes.graph.meanings)
    at_end: dict[Segment | Junction | None, ObjectSet] = {None: NO_OBJECTS}
    for segment in escapes.graph.segments:
        if _is_error_exit(escapes, segment):
            continue
        origin = segment.origin
        alive = live.alive_at(origin) if isinstance(origin, Junction) else at_end[origin]
        for op in segment.ops:
            is_return = isinstance(escapes.graph.meanings[op], Returns)
            dead = alive if is_return else alive & ~needed[op]
            yield from ((op, site) for site in sites.among(dead))
            alive = alive & ~dead | made.get(op, NO_OBJECTS)
        at_end[segment] = alive
        for edge in segment.edges:
            if all(_is_error_exit(escapes, to) for to in edge.target.segments):
                continue
            yield from ((edge, site) for site in sites.among(alive & ~live.alive_at(edge.target)))


def _is_error_exit(escapes: FunctionEscapes, segment: Segment) -> bool:
    """The frame goes with the failing call, so nothing in it needs clearing."""
    return segment.cold and isinstance(escapes.graph.meanings[segment.ops[-1]], Unreachable)


def uncleared_at(escapes: FunctionEscapes, dead: Mapping[Operation, ObjectSet]) -> ObjectSet:
    """Returns the nodes that may be dead at their ops here, and yet seem to be needed there."""
    live, graph, uncleared = escapes.unescaped_live, escapes.graph, NO_OBJECTS
    for op, needed in live.needed_at(dead).items() if dead else ():
        if suspects := dead[op] & needed:
            segment = graph.segment_of[op]
            earlier = segment.ops[: segment.ops.index(op)]
            made = union(escapes.points_to.made.get(other, NO_OBJECTS) for other in earlier)
            uncleared |= suspects & (live.alive_at(segment) | made)
    return uncleared
