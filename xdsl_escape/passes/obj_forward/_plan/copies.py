"""Finds the copies that their originals can replace.

    %b = memref.alloc()
    memref.copy %a, %b          =>      use(%a)
    memref.dealloc %a
    use(%b)

Nothing may be able to reach the original afterwards, and it must do for all that the copy would:
be unlocked, have no hash yet, and live as long.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import VIEW, Effect, Kind, Node
from xdsl_escape.passes.obj_forward._plan.callees import Callees, Hazard
from xdsl_escape.passes.obj_forward._plan.cells import MOST_STEPS
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v

# Every live reference is checked at every copy.
_MOST_LIVE = 1024


@dataclass(frozen=True)
class NeedlessCopy:
    copy: OpResult
    original: SSAValue
    ops: Sequence[Operation]
    """The ops that go with the copy's allocation: its filling, and the frees of the original."""


def find_needless_copies(
    escapes: FunctionEscapes, callees: Callees, gone: Container[Operation]
) -> list[NeedlessCopy]:
    """Returns the copies that can go, once the loads and stores in `gone` have."""
    copies = _Copies(escapes, callees, gone)
    return [copy for segment in escapes.graph.segments for copy in copies.within(segment)]


class _Copies:
    def __init__(self, escapes: FunctionEscapes, callees: Callees, gone: Container[Operation]):
        self._escapes = escapes
        self._callees = callees
        self._gone = gone
        self._points_to = escapes.points_to
        self._graph = escapes.graph
        self._reach = cache(escapes.points_to.reach)

    def within(self, segment: Segment) -> Iterator[NeedlessCopy]:
        meanings = self._graph.meanings
        if not any(isinstance(meanings[op], v.Clones | v.CopiesAll) for op in segment.ops):
            return
        liveness = self._escapes.liveness
        live = set(liveness.live_at(segment))
        for position, op in enumerate(segment.ops):
            live.update(result for result in op.results if is_reference(result.type))
            live.difference_update(liveness.dying.get(op, ()))
            if (pair := self._copy_and_original(op)) is None:
                continue
            copy, original = pair
            if not self._is_unshared(copy, original, live):
                continue
            frees = self._last_uses(segment, position, original) if original in live else []
            if frees is not None:
                yield NeedlessCopy(copy, original, frees if copy.op is op else [op, *frees])

    def _copy_and_original(self, op: Operation) -> tuple[OpResult, SSAValue] | None:
        """Returns the copy that the op makes and its original, if that is as good as a copy."""
        match self._graph.meanings[op]:
            case v.Clones(original, placement):
                copy = op.results[0]
            case v.CopiesAll(original, OpResult() as copy) if self._first_fills(op, copy):
                allocation = self._graph.meanings[copy.op]
                assert isinstance(allocation, v.Allocates)
                placement = allocation.placement
            case _:
                return None
        points_to = self._points_to
        objects = points_to.objects_of(original)
        unfit = self._escapes.escaped_by(op) | points_to.set_of(VIEW)
        unfit |= points_to.affected(Effect.LOCK | Effect.HASH) & points_to.objects
        if original.type != copy.type or not objects or points_to.nodes_of(original) & unfit:
            return None
        if objects.bit_count() > MOST_STEPS or original is copy:
            return None
        for node in points_to.members(objects):
            if not self._lives_as_long(node, placement):
                return None
            if copy.op is not op and not _is_made_like(node, copy.op):
                return None
        return copy, original

    def _first_fills(self, op: Operation, target: OpResult) -> bool:
        """Returns whether the op runs once for each new target, ahead of its other uses."""
        allocation = self._graph.meanings.get(target.op)
        if not isinstance(allocation, v.Allocates) or target.op.parent is not op.parent:
            return False
        between = target.op.next_op
        for _ in range(MOST_STEPS):
            if between is None or between is op:
                return between is op
            if between.regions or target in between.operands:
                return False
            between = between.next_op
        return False

    def _lives_as_long(self, node: Node, placement: v.Placement) -> bool:
        if node.op is None:
            return False
        if node.kind is not Kind.SITE:
            return Hazard.OFF_HEAP not in self._callees.hazards(self._points_to, node.op)
        own = self._points_to.off_heap.get(node, v.Placement.HEAP)
        # A stack object dies when its op runs again, which may be while the copy is in use.
        runs_once = not self._points_to.made[node.op] & self._escapes.repeated
        return own is v.Placement.HEAP or (own is placement is v.Placement.STACK and runs_once)

    def _is_unshared(self, copy: OpResult, original: SSAValue, live: set[SSAValue]) -> bool:
        """Returns whether only `original` itself still leads to the object."""
        points_to = self._points_to
        objects = points_to.objects_of(original)
        # One that holds itself, at any depth, is still reached through the copy's cells.
        held = points_to.contents(points_to.objects_of(copy))
        if objects & held or len(live) > _MOST_LIVE:
            return False
        others = (value for value in live if value is not copy and value is not original)
        return not any(objects & self._reach(points_to.nodes_of(value)) for value in others)

    def _last_uses(self, origin: Segment, at: int, original: SSAValue) -> list[Operation] | None:
        """Returns the original's frees after the copy, or None if more is done with it."""
        liveness, steps_left = self._escapes.liveness, MOST_STEPS
        is_clone = isinstance(self._graph.meanings[origin.ops[at]], v.Clones)
        frees: list[Operation] = []
        pending, seen = [(origin, at + 1)], set[Segment]()
        for segment, start in pending:
            for position in range(start, len(segment.ops)):
                op = segment.ops[position]
                if (steps_left := steps_left - 1) < 0:
                    return None
                if op in self._gone or original not in liveness.uses.get(op, ()):
                    continue
                meaning = self._graph.meanings[op]
                if isinstance(meaning, v.Frees):
                    # One that can be reached without the copy is still needed on that path.
                    if not self._graph.dominators.dominates(origin, segment):
                        return None
                    frees.append(op)
                elif not (is_clone and isinstance(meaning, v.Inspects)):
                    return None
            if any(original in edge.sender.values for edge in segment.edges):
                return None
            for successor in segment.successors():
                if successor in seen or successor.defines_on_entry(original):
                    continue
                if liveness.is_live_at(successor, original):
                    seen.add(successor)
                    pending.append((successor, 0))
        return frees


def _is_made_like(node: Node, allocation: Operation) -> bool:
    """Returns whether the node has the allocation's alignment, and is freed in the same way."""
    op = node.op
    return (
        op is not None
        and type(op) is type(allocation)
        and op.result_types == allocation.result_types
        and (op.properties, op.attributes) == (allocation.properties, allocation.attributes)
    )
