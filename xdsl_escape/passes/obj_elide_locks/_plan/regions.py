"""Pairs locks with unlocks.

    obj.lock %p                                              one region, with two ends
    scf.if %c { obj.unlock %p } else { obj.unlock %p }       with just one, %p has no region

A value is *regular* if its own locks and unlocks give every point of the function one depth, and
never a negative one. Only a regular value has regions: whatever else is done to its object, such
a value releases no more than it took.
"""

from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment, always_fails
from xdsl_escape.semantics.vocabulary import Locks
from xdsl_escape.support.graphs import strong_components


@dataclass(eq=False)
class LockRegion:
    value: SSAValue
    depth: int
    """The depth of nesting, which is 1 for an outermost region."""
    own: list[Operation] = field(default_factory=list[Operation])
    """The locks that open the region and the unlocks that close it."""
    within: list[Operation] = field(default_factory=list[Operation])
    """All the ops that run while it is held, its own included."""
    left_open: bool = False
    """The function may return with the lock held."""


class LockRegions:
    def __init__(self, graph: FlowGraph):
        self.regions: list[LockRegion] = []
        self.irregular: dict[Operation, Locks] = {}
        """The locks and unlocks of values that have no regions."""
        by_value: dict[SSAValue, dict[Operation, Locks]] = {}
        positions: dict[Operation, tuple[Segment, int]] = {}
        for segment in graph.segments:
            for index, op in enumerate(segment.ops):
                if isinstance(meaning := graph.meanings[op], Locks):
                    by_value.setdefault(meaning.reference, {})[op] = meaning
                    positions[op] = segment, index
        for value, ops in by_value.items():
            walk = _RegionWalk(ops)
            if all(walk.reaches(op, *positions[op]) for op in ops) and walk.joins_agree():
                self.regions += walk.regions(value, graph)
            else:
                self.irregular |= ops

    @property
    def has_unpaired_unlock(self) -> bool:
        return any(lock.change < 0 for lock in self.irregular.values())


_Held = tuple[Operation, ...]
"""The locks that are held, one for each level."""


class _RegionWalk:
    """Follows one value for as long as it is held, so the cost is the size of its regions."""

    def __init__(self, ops: dict[Operation, Locks]):
        self._ops = ops
        self._at_top: dict[Segment, _Held] = {}
        self._at_bottom: dict[Segment, _Held] = {}
        self._during: dict[Operation, _Held] = {}
        self._same_region: dict[Operation, list[Operation]] = {op: [] for op in ops}

    def reaches(self, op: Operation, segment: Segment, index: int) -> bool:
        """Returns whether the op is in a region. Taken in order, a new lock starts one."""
        if op in self._during:
            return True
        pending: list[tuple[Segment, int, _Held]] = [(segment, index, ())]
        while pending and self._ops[op].change > 0:
            segment, index, held = pending.pop()
            if held := self._over(segment, index, held):
                self._at_bottom[segment] = held
                for successor in segment.successors():
                    if successor not in self._at_top:
                        self._at_top[successor] = held
                        pending.append((successor, 0, held))
        return op in self._during

    def _over(self, segment: Segment, start: int, held: _Held) -> _Held:
        for index in range(start, len(segment.ops)):
            op = segment.ops[index]
            change = self._ops[op].change if op in self._ops else 0
            held = self._during[op] = (*held, op) if change > 0 else held
            if change < 0 and not (held := held[:-1]):
                break
        return held

    def joins_agree(self) -> bool:
        for segment, held in self._at_top.items():
            for before in segment.predecessors():
                arriving = self._at_bottom.get(before, ())
                if len(arriving) != len(held):
                    return False
                for one, other in zip(arriving, held, strict=True):
                    self._same_region[one].append(other)
                    self._same_region[other].append(one)
        return True

    def regions(self, value: SSAValue, graph: FlowGraph) -> list[LockRegion]:
        locks = [op for op, meaning in self._ops.items() if meaning.change > 0]
        region_of: dict[Operation, LockRegion] = {}
        for joined in strong_components(locks, self._same_region.__getitem__):
            region_of |= dict.fromkeys(joined, LockRegion(value, len(self._during[joined[0]])))
        for op, held in self._during.items():
            if op in self._ops:
                region_of[held[-1]].own.append(op)
            for lock in held:
                region_of[lock].within.append(op)
        for segment, held in self._at_bottom.items():
            if not (
                segment.successors() or any(always_fails(graph.meanings[op]) for op in segment.ops)
            ):
                for lock in held:
                    region_of[lock].left_open = True
        return list(dict.fromkeys(region_of[lock] for lock in locks))
