"""Which references a pass may compare. A program can hold a dead one, or an undefined one."""

from collections.abc import Iterable

from xdsl_escape.analysis.flows.nodes import UNDEFINED, Kind
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import union
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.vocabulary import Home


class Staleness:
    """It outlasts our edits, as none of them lets the program reach a stale reference."""

    def __init__(self, timelines: Iterable[Timeline]):
        self._travels = any(map(_lets_stale_out, timelines))

    def may_compare(self, timeline: Timeline, nodes: int) -> bool:
        members = timeline.flows.members(nodes & timeline.flows.points_to.objects)
        if self._travels and any(node.kind is not Kind.SITE for node in members):
            return False
        return not timeline.may_be_stale(nodes)


def _lets_stale_out(timeline: Timeline) -> bool:
    """Whether one may reach another function, or come back to this one through a global."""
    flows = timeline.flows
    # Nothing compares buffers.
    nodes = union(holder.nodes for value, holder in flows.holders.items() if value.type == obj.ref)
    stack = union(
        flows.points_to.bit(n) for n, home in flows.off_heap.items() if home is Home.STACK
    )
    if nodes & (flows.points_to.known_bit(UNDEFINED) | stack & flows.outlasting):
        return True
    return bool(flows.off_heap) and timeline.may_be_stale(nodes & (flows.passed | flows.outlasting))
