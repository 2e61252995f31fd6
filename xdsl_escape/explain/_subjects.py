"""Names ops as their author would."""

from collections.abc import Iterator
from enum import Enum, auto

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation, TypeAttribute

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import POOLED, REFILL
from xdsl_escape.explain.report import Kind, Subject
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.support.errors import find_position
from xdsl_escape.support.messages import op_name


class Role(Enum):
    """What an op does with objects. What a pass makes of an op has the role that the op had."""

    ALLOCATION = auto()
    LOAD = auto()
    STORE = auto()
    CALL = auto()
    UNKNOWN = auto()
    OTHER = auto()


def role_of(meaning: v.Meaning | None) -> Role:
    match meaning:
        case v.Allocates() | v.Clones():
            return Role.ALLOCATION
        case v.Reads() | v.ReadsGlobal():
            return Role.LOAD
        case v.Writes() | v.WritesGlobal() | v.CopiesCells():
            return Role.STORE
        case v.Calls() | v.Dispatches():
            return Role.CALL
        case _:
            return Role.UNKNOWN if meaning is None else Role.OTHER


def is_allocation(op: Operation) -> bool:
    return isinstance(op, obj.HeapifyOp) or isinstance(describe(op), v.Allocates | v.Clones)


def is_reused(allocation: Operation) -> bool:
    return REFILL in allocation.attributes


def is_pooled(allocation: Operation) -> bool:
    return POOLED in allocation.attributes


def placement_of(allocation: Operation) -> Kind:
    if is_reused(allocation):
        return "reused"
    meaning = describe(allocation)
    return meaning.placement.value if isinstance(meaning, v.Allocates | v.Clones) else "heap"


def is_guard(op: Operation) -> bool:
    return isinstance(meaning := describe(op), RunsRegions) and meaning.side_exit


def ancestors(op: Operation) -> Iterator[Operation]:
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def function_name(op: Operation) -> str | None:
    names = (around.get_attr_or_prop("sym_name") for around in (op, *ancestors(op)))
    return next((name.data for name in names if isinstance(name, StringAttr)), None)


def subject_of(op: Operation) -> Subject:
    """Returns the op as its author would name it, such as `%p = obj.alloc @Point`."""
    words = [op_name(op)]
    words += (str(p) for p in op.properties.values() if isinstance(p, SymbolRefAttr))
    if is_allocation(op):
        result = op.results[0]
        types = (*op.properties.values(), result.type)
        words += (f": {t}" for t in types if isinstance(t, TypeAttribute) and t != obj.ref)
        if result.name_hint is not None:
            words.insert(0, f"%{result.name_hint} =")
    return Subject(find_position(op), " ".join(words), function_name(op))
