"""Which objects share a zone, and where it opens and closes.

A zone is open exactly while one of its objects is needed. Objects share one if the same loop
bounds their lives, or if none does and they die with the call.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.homes.live import alive_at, loop_headers, loop_span
from xdsl_escape.semantics.vocabulary import Returns


class Switch(NamedTuple):
    where: Operation | Edge
    """Just before an op, or on an edge."""
    opens: bool


def by_lifetime(timeline: Timeline, nodes: int) -> dict[Junction | None, int]:
    """The nodes, by the innermost loop whose every trip sees them die."""
    segments, groups = timeline.flows.graph.segments, dict[Junction | None, int]()
    for header in reversed(loop_headers(timeline)):
        made = nodes & union(timeline.made[segments[index]] for index in loop_span(header))
        outliving = union(alive_at(timeline, segment) for segment in header.segments)
        # One call takes one zone, for all that it makes.
        for node in timeline.flows.members(made & outliving):
            assert node.op is not None
            made &= ~timeline.flows.made[node.op]
        if made:
            groups[header] = made
            nodes &= ~made
    if nodes:
        groups[None] = nodes
    return groups


def switches(timeline: Timeline, nodes: int) -> Iterator[Switch]:
    """In the order in which they must run, where several come before one op."""
    flows = timeline.flows

    def is_open(at: Segment | Junction | None) -> bool:
        """At the end of a segment, or on the way through a junction."""
        if isinstance(at, Junction):
            return any(alive_at(timeline, segment) & nodes for segment in at.segments)
        return at is not None and bool((alive_at(timeline, at) | timeline.made[at]) & nodes)

    for segment in flows.graph.segments:
        if not alive_at(timeline, segment) & nodes:
            if is_open(segment.origin):
                yield Switch(segment.ops[0], opens=False)
            if is_open(segment):
                yield Switch(next(op for op in segment.ops if flows.made.get(op, 0) & nodes), True)
        if is_open(segment) and isinstance(flows.graph.meanings[segment.ops[-1]], Returns):
            yield Switch(segment.ops[-1], opens=False)
        for edge in segment.edges:
            if is_open(segment) != is_open(edge.target):
                yield Switch(edge, opens=is_open(edge.target))
