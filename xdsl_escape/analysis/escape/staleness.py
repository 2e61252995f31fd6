"""Decides which references a pass may compare. A program can hold dead or undefined ones.

%p = obj.alloc stack @Box        in a loop, each trip's object takes the place of the last,
obj.same %p, %previous           so a test that a pass added could take the two for one
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import MemRefType

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import UNDEFINED, Kind
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.dialects import obj
from xdsl_escape.semantics.vocabulary import Placement


class Staleness:
    """The module's stale references. It outlasts our edits, as none makes one reachable."""

    def __init__(self, analysed: Iterable[FunctionEscapes | None]):
        """Takes None for a function that could not be analysed."""
        analysed = list(analysed)
        self._travels = any(one is None or _lets_stale_out(one) for one in analysed)
        self._has_undefined_buffers = any(
            one is None or one.points_to.nodes_of_type(MemRefType) & one.points_to.set_of(UNDEFINED)
            for one in analysed
        )

    def may_compare(self, escapes: FunctionEscapes, nodes: ObjectSet) -> bool:
        members = escapes.points_to.members(nodes & escapes.points_to.objects)
        if self._travels and any(node.kind is not Kind.SITE for node in members):
            return False
        return not escapes.may_be_stale(nodes)

    def have_addresses(self, escapes: FunctionEscapes, nodes: ObjectSet) -> bool:
        """Returns whether references to these buffers are defined. A dead one has an address."""
        kinds = {node.kind for node in escapes.points_to.members(nodes)} - {Kind.SITE, Kind.VIEW}
        return Kind.UNDEFINED not in kinds and not (kinds and self._has_undefined_buffers)


def _lets_stale_out(escapes: FunctionEscapes) -> bool:
    """Returns whether a stale reference may reach another function or a global."""
    points_to = escapes.points_to
    nodes = points_to.nodes_of_type(obj.RefType)
    placements = points_to.off_heap.items()
    stack = points_to.set_of(*(node for node, where in placements if where is Placement.STACK))
    if nodes & (points_to.set_of(UNDEFINED) | stack & points_to.outlasting):
        return True
    travelling = nodes & (points_to.passed | points_to.outlasting)
    return bool(points_to.off_heap) and escapes.may_be_stale(travelling)
