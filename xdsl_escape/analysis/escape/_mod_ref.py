"""Mod/ref for any op and any reference, though the timeline speaks only of live references."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.graphs import nested_ops
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.semantics.vocabulary import Home


def mod_ref(timeline: Timeline, op: Operation, reference: SSAValue) -> Effect:
    objects, total = timeline.flows.objects_of(reference), Effect.NONE
    escaped = _escaped_anyway(timeline, op, reference)
    is_buffer = isa(reference.type, MemRefType)
    for inner in nested_ops(op):
        total |= timeline.effects(inner, objects, escaped=escaped)
        if _replaces_stack_object(timeline, inner, objects):
            total |= Effect.FREE
        if is_buffer and _lets_others_at(timeline, inner, objects, escaped):
            total |= Effect.FREE
    return total


def _lets_others_at(
    timeline: Timeline, op: Operation, objects: ObjectSet, escaped: ObjectSet
) -> bool:
    """Whether another thread may have its turn during the op, and reach these objects."""
    escaped |= timeline.escaped_by(op)
    locks = (a for a in timeline.flows.accesses.get(op, ()) if Effect.LOCK in a.effect)
    return bool(objects & escaped) and any(lock.nodes & escaped for lock in locks)


def _escaped_anyway(timeline: Timeline, op: Operation, reference: SSAValue) -> ObjectSet:
    """The nodes for which it is no help that they have not escaped yet at the op."""
    flows = timeline.flows
    # store %x, %new[f]          This writes the object of %later,
    # store_global %new, @g      which escapes only afterwards.
    # %later = load_global @g
    if not timeline.is_defined_before(reference, op):
        return flows.exposed
    # In a loop, it may be an earlier iteration's object, which the timeline forgets once dead.
    newest = (
        flows.made.get(reference.op, NO_OBJECTS) if isinstance(reference, OpResult) else NO_OBJECTS
    )
    return flows.objects_of(reference) & timeline.repeated & flows.exposed & ~newest


def _replaces_stack_object(timeline: Timeline, op: Operation, objects: ObjectSet) -> bool:
    flows = timeline.flows
    if flows.off_heap.get(Node(Kind.SITE, op)) is not Home.STACK:
        return False
    return flows.may_share(flows.made[op] & timeline.repeated, objects, flows.exposed)
