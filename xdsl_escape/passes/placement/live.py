"""Liveness at single ops and loop headers."""

from collections.abc import Collection, Iterable, Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.semantics import is_reference
from xdsl_escape.support.graphs import post_order, union


def live_before(
    escapes: FunctionEscapes, ops: Collection[Operation]
) -> Iterator[tuple[Operation, list[SSAValue]]]:
    """The references that are needed at or after each of these ops, in the order of the graph."""
    liveness = escapes.liveness
    for segment in escapes.points_to.graph.segments:
        if not any(op in ops for op in segment.ops):
            continue
        live = dict.fromkeys(liveness.live_at(segment))
        for op in segment.ops:
            if op in ops:
                yield op, list(live)
            live |= dict.fromkeys(result for result in op.results if is_reference(result.type))
            for value in liveness.dying.get(op, ()):
                live.pop(value, None)


def reached_by(escapes: FunctionEscapes, values: Iterable[SSAValue]) -> ObjectSet:
    return escapes.points_to.reach(union(map(escapes.points_to.nodes_of, values)))


def needed_at(escapes: FunctionEscapes, ops: Collection[Operation]) -> dict[Operation, ObjectSet]:
    """The nodes that are needed at or after each of these ops."""
    return {op: reached_by(escapes, live) for op, live in live_before(escapes, ops)}


def alive_at(escapes: FunctionEscapes, segment: Segment) -> ObjectSet:
    """The fresh nodes that may have an object which is still needed at its top."""
    return escapes.arriving[segment] & escapes.needed[segment]


def loop_span(header: Junction) -> range:
    """The indices of its loop's segments. It may take in some that only lie between them."""
    last = max(edge.source.index for edge in header.edges)
    return range(header.segments[0].index, last + 1)


def loop_headers(escapes: FunctionEscapes) -> list[Junction]:
    """Outer ones first."""
    headers = [
        junction for junction in escapes.points_to.graph.junctions if junction.is_loop_header
    ]
    return sorted(headers, key=lambda header: header.segments[0].index)


def loop_body(header: Junction) -> list[Segment]:
    """Those on a way from the header round to it. With another way in, all before that too."""
    latches = (edge.source for edge in header.edges if header.is_back_edge(edge))
    return post_order(latches, lambda s: () if s.origin is header else s.predecessors())


def held_from_outside(escapes: FunctionEscapes, header: Junction) -> list[SSAValue]:
    """The references that are live at the header, other than those that it carries."""
    live = ((s, value) for s in header.segments for value in escapes.liveness.live_at(s))
    return [value for segment, value in live if value not in segment.parameters]
