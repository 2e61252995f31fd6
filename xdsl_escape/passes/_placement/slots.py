"""Lets stack objects share a slot, if no two of them are ever needed at once.

%a = obj.alloc stack @Pair             One slot serves both, since nothing
func.call @use(%a)                     needs %a once %b is made.
%b = obj.alloc stack @Triple
"""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, NO_OBJECTS, ObjectSet


@dataclass(eq=False)
class Slot:
    kind: Hashable
    """Only objects of one kind share."""
    bytes: int = 0
    sites: list[Operation] = field(default_factory=list[Operation])
    nodes: ObjectSet = NO_OBJECTS
    conflicts: ObjectSet = NO_OBJECTS
    """The nodes that are needed while one of its sites runs."""


class Frame:
    def __init__(self, escapes: FunctionEscapes, sites: Collection[Operation]):
        """`sites` are all those that may be added."""
        self.slots: list[Slot] = []
        self.bytes = 0
        self._points_to = escapes.points_to
        self._needed = escapes.live.needed_at(sites)

    def add(self, site: Operation, bytes: int, kind: Hashable, budget: int | None = None) -> bool:
        """Gives the site a slot unless that would pass the budget, and returns whether it did."""
        node, conflicts = self._points_to.made[site], self._needed[site]
        # Liveness knows nothing of what others can reach.
        if node & self._points_to.outlasting:
            conflicts = ALL_OBJECTS
        free = (
            slot
            for slot in self.slots
            if slot.kind == kind and not (slot.nodes & conflicts or slot.conflicts & node)
        )
        slot = min(free, key=lambda slot: abs(slot.bytes - bytes), default=None) or Slot(kind)
        growth = max(bytes - slot.bytes, 0)
        if budget is not None and growth and self.bytes + growth > budget:
            return False
        if not slot.sites:
            self.slots.append(slot)
        slot.sites.append(site)
        slot.bytes, self.bytes = slot.bytes + growth, self.bytes + growth
        slot.nodes |= node
        slot.conflicts |= conflicts
        return True
