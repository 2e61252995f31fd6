"""Answers mod/ref for any op and reference, though `FunctionEscapes` knows only live ones."""

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.semantics.vocabulary import Placement
from xdsl_escape.support.graphs import nested_ops


def mod_ref(escapes: FunctionEscapes, op: Operation, reference: SSAValue) -> Effect:
    objects, total = escapes.points_to.objects_of(reference), Effect.NONE
    escaped = _escaped_anyway(escapes, op, reference)
    is_buffer = isa(reference.type, MemRefType)
    for inner in nested_ops(op):
        total |= escapes.effects(inner, objects, escaped=escaped)
        if _replaces_stack_object(escapes, inner, objects):
            total |= Effect.FREE
        if is_buffer and _lets_others_at(escapes, inner, objects, escaped):
            total |= Effect.FREE
    return total


def _lets_others_at(
    escapes: FunctionEscapes, op: Operation, objects: ObjectSet, escaped: ObjectSet
) -> bool:
    """Returns whether another thread may run during the op, and reach these objects."""
    escaped |= escapes.escaped_by(op)
    locks = escapes.points_to.locks.get(op, ())
    return bool(objects & escaped) and any(lock.nodes & escaped for lock in locks)


def _escaped_anyway(escapes: FunctionEscapes, op: Operation, reference: SSAValue) -> ObjectSet:
    """Returns the nodes that must count as escaped at the op, even if they have not yet."""
    points_to = escapes.points_to
    # store %x, %new[f]          This writes the object of %later,
    # store_global %new, @g      which escapes only afterwards.
    # %later = load_global @g
    if not escapes.is_defined_before(reference, op):
        return points_to.exposed
    # In a loop, it may be an earlier iteration's object, which is forgotten once it is dead.
    maker = reference.owner
    newest = points_to.made.get(maker, NO_OBJECTS) if isinstance(maker, Operation) else NO_OBJECTS
    return points_to.objects_of(reference) & escapes.repeated & points_to.exposed & ~newest


def _replaces_stack_object(escapes: FunctionEscapes, op: Operation, objects: ObjectSet) -> bool:
    points_to = escapes.points_to
    if points_to.off_heap.get(Node(Kind.SITE, op)) is not Placement.STACK:
        return False
    return points_to.may_share(points_to.made[op] & escapes.repeated, objects, points_to.exposed)
