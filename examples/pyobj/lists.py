"""Lists, as `obj` arrays: their length is fixed when they are made."""

import ast
import math

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IndexType, i64
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .emitter import Emitter, Label
from .integers import known
from .model import INT, List, Type, Value, common_type, expect
from .source import Rejected


def display(emit: Emitter, node: ast.List, items: list[Value]) -> Value:
    """`[a, b, c]`"""
    if not items:
        raise Rejected(node, "`[]` has no element type, and lists cannot grow")
    element = common_type(node, [item.type for item in items])
    array = emit(obj.MaterializeArrayOp([item.ssa for item in items], element.ir))
    return Value(emit.assume_not_none(array), List(element), is_new_list=True)


def repeat(emit: Emitter, node: ast.expr, item: Value, times: Value) -> Value:
    """`[item] * times`"""
    size = emit(arith.MaxSIOp(expect(node, times, INT), emit.constant(0)))
    array = emit(obj.AllocArrayOp(as_index(emit, size), item.type.ir))
    if not _is_zero(item.ssa):
        _fill(emit, array, size, item.ssa)
    return Value(emit.assume_not_none(array), List(item.type), is_new_list=True)


def element_type(node: ast.expr, items: Value) -> Type:
    if not isinstance(items.type, List):
        raise Rejected(node, f"expected a list, not {items.type}")
    return items.type.element


def length(emit: Emitter, node: ast.expr, items: Value) -> SSAValue:
    element_type(node, items)
    emit.check_not_none(items.ssa, "TypeError: expected a list, not None")
    return emit(arith.IndexCastOp(emit(obj.LengthOp(items.ssa)), i64))


def checked_index(emit: Emitter, node: ast.Subscript, items: Value, given: Value) -> SSAValue:
    size, index = length(emit, node.value, items), expect(node.slice, given, INT)
    from_the_end = emit(arith.AddiOp(index, size))
    index = emit(arith.SelectOp(emit.compare(index, "slt", 0), from_the_end, index))
    # Unsigned, so an index that is still negative is too large.
    emit.check(emit.compare(index, "ult", size), "IndexError: list index out of range")
    return as_index(emit, index)


def as_index(emit: Emitter, integer: SSAValue) -> SSAValue:
    return emit(arith.IndexCastOp(integer, IndexType()))


def _is_zero(value: SSAValue) -> bool:
    """Whether a new array is already full of it."""
    match value.owner:
        case arith.ConstantOp(value=FloatAttr() as number):
            return number.value.data == 0 and math.copysign(1, number.value.data) > 0
    return isinstance(value.owner, obj.NullOp) or known(value) == 0


def _fill(emit: Emitter, array: SSAValue, size: SSAValue, item: SSAValue) -> None:
    body, done, counter = Label(), Label(), "fill.index"
    emit.bind(counter, emit.constant(0))
    with emit.loop({counter}):
        index = emit.path.variables[counter]
        emit.branch(emit.compare(index, "slt", size), body, done)
        emit.enter(body)
        emit.add(obj.StoreElementOp(item, array, as_index(emit, index)))
        emit.bind(counter, emit(arith.AddiOp(index, emit.constant(1))))
    emit.enter(done)
    del emit.path.variables[counter]
