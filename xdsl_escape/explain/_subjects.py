"""Names ops as their author would."""

from collections.abc import Iterator

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation, TypeAttribute

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.explain.report import Kind, Subject
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import Allocates, Clones
from xdsl_escape.support.errors import find_position


def is_allocation(op: Operation) -> bool:
    return isinstance(op, obj.HeapifyOp) or isinstance(describe(op), Allocates | Clones)


def is_reused(allocation: Operation) -> bool:
    return REFILL in allocation.attributes


def placement_of(allocation: Operation) -> Kind:
    if is_reused(allocation):
        return "reused"
    meaning = describe(allocation)
    return meaning.placement.value if isinstance(meaning, Allocates | Clones) else "heap"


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
    words = [op.name]
    words += (str(p) for p in op.properties.values() if isinstance(p, SymbolRefAttr))
    if is_allocation(op):
        result = op.results[0]
        types = (*op.properties.values(), result.type)
        words += (f": {t}" for t in types if isinstance(t, TypeAttribute) and t != obj.ref)
        if result.name_hint is not None:
            words.insert(0, f"%{result.name_hint} =")
    return Subject(find_position(op), " ".join(words), function_name(op))
