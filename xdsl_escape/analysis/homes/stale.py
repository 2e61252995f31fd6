"""Which references a pass may compare. A program can hold a dead one, or an undefined one."""

from collections.abc import Iterable

from xdsl_escape.analysis.points_to.nodes import UNDEFINED, Kind
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.vocabulary import Home


class Staleness:
    """It outlasts our edits, as none of them lets the program reach a stale reference."""

    def __init__(self, timelines: Iterable[Timeline | None]):
        """None stands for a function that could not be analysed."""
        self._travels = any(one is None or _lets_stale_out(one) for one in timelines)

    def may_compare(self, timeline: Timeline, nodes: ObjectSet) -> bool:
        members = timeline.flows.members(nodes & timeline.flows.objects)
        if self._travels and any(node.kind is not Kind.SITE for node in members):
            return False
        return not timeline.may_be_stale(nodes)


def _lets_stale_out(timeline: Timeline) -> bool:
    """Whether one may reach another function, or come back to this one through a global."""
    flows = timeline.flows
    # Nothing compares buffers.
    nodes = flows.nodes_of_type(obj.RefType)
    stack = flows.set_of(*(node for node, home in flows.off_heap.items() if home is Home.STACK))
    if nodes & (flows.set_of(UNDEFINED) | stack & flows.outlasting):
        return True
    return bool(flows.off_heap) and timeline.may_be_stale(nodes & (flows.passed | flows.outlasting))
