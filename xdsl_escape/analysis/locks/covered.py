"""Lock regions that exclude nobody, because the object is private or held already throughout.

    obj.lock %p        this region goes: %p escapes only afterwards
    obj.unlock %p
    obj.store_global %p, @last

A caller can vouch for either condition, which gives its callee a `Cover`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.call_sites import CallSite, call_targets
from xdsl_escape.analysis.flows.nodes import Effect, Kind, Node
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.locks import Elision
from xdsl_escape.analysis.locks.regions import LockRegion, LockRegions
from xdsl_escape.semantics.vocabulary import Locks


@dataclass(frozen=True)
class Cover:
    """What holds for the whole of a call."""

    private: frozenset[Node] = frozenset()
    held: frozenset[int] = frozenset()
    """Positions of arguments."""


class CoveredLocks:
    def __init__(self, timelines: dict[Region, Timeline], has_unread_code: bool):
        """`has_unread_code` says that the module has a region that could not be analysed."""
        self._timelines = timelines
        self._regions = {root: LockRegions(t.flows.graph) for root, t in timelines.items()}
        unpaired = [
            root
            for root, found in self._regions.items()
            if any(lock.change < 0 for lock in found.irregular.values())
        ]
        # Unknown code has no way to unlock but to call us.
        self._unknown_code_releases = has_unread_code or bool(unpaired)
        if self._unknown_code_releases:
            unpaired += (root for root, timeline in timelines.items() if timeline.flows.opaque)
        callers: dict[Region, list[Region]] = {}
        for root, timeline in timelines.items():
            for callee in (to for targets in timeline.flows.bindings.values() for to in targets):
                callers.setdefault(callee.body, []).append(root)
        self._releasing = set(post_order(unpaired, lambda root: callers.get(root, ())))

    def elision(self, root: Region, cover: Cover) -> Elision:
        timeline = self._timelines[root]
        flows = timeline.flows
        vouched = union(map(flows.points_to.known_bit, cover.private))

        def is_private(objects: int, during: Iterable[Operation]) -> bool:
            return not any(objects & timeline.escaped_by(op) & ~vouched for op in during)

        # What is surely held at each op, not counting what the op itself takes.
        always_held = {flows.graph.segments[0].block.args[position] for position in cover.held}
        held_at: dict[Operation, set[SSAValue]] = {}
        ops: list[Operation] = []
        sites = 0
        for region in sorted(self._regions[root].regions, key=lambda region: region.depth):
            objects = flows.objects_of(region.value)
            if any(self._may_release(root, op, objects) for op in region.within):
                continue
            is_nested = region.value in always_held or _is_inside(region, held_at)
            may_stay_open = not objects & flows.points_to.outer
            if is_private(objects, region.within) and (may_stay_open or not region.left_open):
                ops += region.own
                sites |= objects
            elif is_nested and not region.left_open:
                ops += region.own
            else:
                for op in region.within:
                    held_at.setdefault(op, set()).add(region.value)

        def cover_at(call: CallSite) -> Cover:
            locked = {a.alias for a in flows.accesses.get(call.op, ()) if Effect.LOCK in a.effect}
            nodes = [node for node in call.bound if node.position >= 0 and node in locked]
            private = {node for node in nodes if is_private(call.bound[node].nodes, [call.op])}
            held = always_held.union(held_at.get(call.op, ()))
            positions = (node.position for node in nodes if node.kind is Kind.ARGUMENT)
            return Cover(
                frozenset(private), frozenset(i for i in positions if call.op.operands[i] in held)
            )

        covers = [(call, cover_at(call)) for call in call_targets(flows)]
        sites |= union(call.bound[node].nodes for call, given in covers for node in given.private)
        return Elision(
            ops,
            {(call.op, call.callee): given for call, given in covers if given != Cover()},
            [node.op for node in flows.members(sites) if node.op and node.kind is Kind.SITE],
        )

    def _may_release(self, root: Region, op: Operation, objects: int) -> bool:
        """Whether the op may give up a lock that it did not take.

        obj.lock %p
        obj.lock %p
        obj.unlock %alias      without the inner lock, this would let other threads in
        """
        flows = self._timelines[root].flows
        if op not in flows.accesses:
            return False
        if isinstance(meaning := flows.graph.meanings[op], Locks):
            is_suspect = meaning.change < 0 and op in self._regions[root].irregular
        else:
            is_suspect = (op in flows.opaque and self._unknown_code_releases) or any(
                callee.body in self._releasing for callee in flows.bindings.get(op, ())
            )
        return is_suspect and Effect.LOCK in self._timelines[root].effects(op, objects)


def _is_inside(region: LockRegion, held_at: dict[Operation, set[SSAValue]]) -> bool:
    return all(region.value in held_at.get(op, ()) for op in region.own)
