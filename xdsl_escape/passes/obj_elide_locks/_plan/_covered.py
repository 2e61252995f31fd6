"""Finds the lock regions that exclude nobody, as the object is private or held throughout.

    obj.lock %p        this region goes: %p escapes only afterwards
    obj.unlock %p
    obj.store_global %p, @last

A caller can vouch for either condition, which gives its callee a `Cover`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.calls.pinned import may_any_call_unlock
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import Binding
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.obj_elide_locks._plan.regions import LockRegion, LockRegions
from xdsl_escape.semantics.vocabulary import Locks
from xdsl_escape.support.graphs import post_order, union

_Caller = Operation | Targets | None


@dataclass(frozen=True)
class Cover:
    """What a caller vouches for during the whole of a call."""

    private: frozenset[Node] = frozenset()
    """The private objects, by their names in the callee's summary."""
    wholly_private: frozenset[int] = frozenset()
    """The positions of the arguments by way of which the callee locks only private objects."""
    held: frozenset[int] = frozenset()
    """The positions of the arguments that the caller holds locked."""

    def __and__(self, other: "Cover") -> "Cover":
        wholly = self.wholly_private & other.wholly_private
        return Cover(self.private & other.private, wholly, self.held & other.held)


class Elision(NamedTuple):
    """The locks that can go from one function, under one cover."""

    ops: Sequence[Operation]
    calls: Mapping[tuple[Operation, FuncOp], Cover]
    """The cover that a call gives its callee, or an invoke one of its targets."""
    sites: Sequence[Operation]


class CoveredLocks:
    def __init__(self, analyses: Analyses):
        self._program = analyses.program
        self.analysed = analysed = analyses.analysed()
        has_unread_code = len(analysed) < len(analyses.roots)
        self._regions = {root: LockRegions(t.points_to.graph) for root, t in analysed.items()}
        unpaired = [root for root, found in self._regions.items() if found.has_unpaired_unlock]
        self._any_call_releases = may_any_call_unlock(analyses.module)
        # Unknown code has no way to unlock but to call us.
        self._unknown_code_releases = has_unread_code or bool(unpaired)
        if self._unknown_code_releases:
            unpaired += (root for root, escapes in analysed.items() if escapes.points_to.opaque)
        callers = defaultdict[_Caller, list[_Caller]](list)
        for root, escapes in analysed.items():
            for callee in escapes.points_to.called:
                if isinstance(callee, Targets) and callee not in callers:
                    for function in callee.functions:
                        callers[function].append(callee)
                callers[callee].append(root.parent)
        self._releasing = set(post_order((root.parent for root in unpaired), callers.__getitem__))

    def elision(self, root: Region, cover: Cover) -> Elision:
        escapes = self.analysed[root]
        points_to = escapes.points_to
        vouched = self._vouched_for(root, cover)

        def is_private(objects: ObjectSet, during: Iterable[Operation]) -> bool:
            return not any(objects & escapes.escaped_by(op) & ~vouched for op in during)

        # What is surely held at each op, not counting what the op itself takes.
        always_held = {points_to.graph.segments[0].block.args[position] for position in cover.held}
        held_at: dict[Operation, set[SSAValue]] = {}
        ops: list[Operation] = []
        freed: list[ObjectSet] = []
        for region in sorted(self._regions[root].regions, key=lambda region: region.depth):
            objects = points_to.objects_of(region.value)
            if any(self._may_release(root, op, objects) for op in region.within):
                continue
            is_nested = region.value in always_held or _is_inside(region, held_at)
            may_stay_open = not objects & points_to.outer
            if is_private(objects, region.within) and (may_stay_open or not region.left_open):
                ops += region.own
                freed.append(objects)
            elif is_nested and not region.left_open:
                ops += region.own
            else:
                for op in region.within:
                    held_at.setdefault(op, set()).add(region.value)

        def cover_by(op: Operation, binding: Binding) -> Cover:
            names = {access.alias for access in points_to.locks[op]}
            locked = [name for name in binding.variables if name.position >= 0 and name in names]
            private = {name for name in locked if is_private(binding.objects(name), [op])}
            shared = {name.position for name in locked if name not in private}
            wholly = {name.position for name in private} - shared
            named = {name for name in private if name.position in shared}
            if isinstance(binding.callee, Targets):
                # A join has its own names for what is loaded.
                named = {name for name in named if name.kind is Kind.ARGUMENT}
            freed.extend(binding.objects(n) for n in private if n in named or n.position in wholly)
            held = always_held.union(held_at.get(op, ()))
            positions = (name.position for name in locked if name.kind is Kind.ARGUMENT)
            return Cover(
                frozenset(named),
                frozenset(wholly),
                frozenset(position for position in positions if op.operands[position] in held),
            )

        covers: dict[tuple[Operation, FuncOp], Cover] = {}
        for op, bindings in points_to.bindings.items():
            for binding in bindings if op in points_to.locks and op not in points_to.opaque else ():
                given = cover_by(op, binding)
                for callee in binding.functions:
                    covers[op, callee] = given & covers.get((op, callee), given)
        calls = {call: given for call, given in covers.items() if given != Cover()}
        return Elision(ops, calls, points_to.sites(union(freed)))

    def _vouched_for(self, root: Region, cover: Cover) -> ObjectSet:
        points_to, function = self.analysed[root].points_to, root.parent
        summary = self._program.summary(function) if isinstance(function, FuncOp) else None
        if summary is None:
            return NO_OBJECTS
        named = (node for node in points_to.nodes if summary.name_of(node) in cover.private)
        wholly = (node for node in points_to.nodes if node.position in cover.wholly_private)
        return points_to.set_of(*named, *wholly)

    def _may_release(self, root: Region, op: Operation, objects: ObjectSet) -> bool:
        """Returns whether the op may give up a lock that it did not take.

        obj.lock %p
        obj.lock %p
        obj.unlock %alias      without the inner lock, this would let other threads in
        """
        points_to = self.analysed[root].points_to
        if op not in points_to.accesses:
            return False
        if isinstance(meaning := points_to.graph.meanings[op], Locks):
            is_suspect = meaning.change < 0 and op in self._regions[root].irregular
        elif self._any_call_releases:
            is_suspect = True
        else:
            is_suspect = (op in points_to.opaque and self._unknown_code_releases) or any(
                callee in self._releasing for callee, _ in points_to.bindings.get(op, ())
            )
        return is_suspect and Effect.LOCK in self.analysed[root].effects(op, objects)


def _is_inside(region: LockRegion, held_at: dict[Operation, set[SSAValue]]) -> bool:
    return all(region.value in held_at.get(op, ()) for op in region.own)
