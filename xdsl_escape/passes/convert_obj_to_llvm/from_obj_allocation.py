"""Making objects: on the heap, in a slot of the frame, or in a zone."""

from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i32, i64
from xdsl.ir import Attribute, SSAValue

from xdsl_escape._layout import (
    ELEMENTS_OFFSET,
    LENGTH_OFFSET,
    LOCK_OFFSET,
    WORD_BYTES,
    array_bytes,
    object_bytes,
    size_of,
)
from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.context import Lowering, Program, Rules
from xdsl_escape.passes.convert_obj_to_llvm.from_obj import (
    dereference,
    element_of,
    length_of,
    type_id_of,
)
from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references, ptr

rules = Rules()

_Allocating = (
    obj.AllocOp | obj.AllocArrayOp | obj.MaterializeOp | obj.MaterializeArrayOp | obj.CopyOp
)

_LARGEST_ARRAY_BYTES = 2**56
"""More than any machine has, and little enough that no size overflows."""

_LARGEST_SLOT_BYTES = 2**26
"""A function takes its slots on entry, so a huge one would fail even if its op never ran."""


def _allocate(b: Lowering, op: _Allocating, size: SSAValue, scanned: SSAValue) -> SSAValue:
    """Zeroed memory, where the op asks for it."""
    if op.zone is not None:
        return b.runtime_value("zone_alloc", ptr, b[op.zone], size)
    if op.stack is None:
        b.count_allocation(size)
    elif (known := constant_of(size)) is not None and known <= _LARGEST_SLOT_BYTES:
        b.clear(slot := _slot(b, known), size)
        return slot
    return b.runtime_value("alloc", ptr, size, scanned)


def _slot(b: Lowering, size: int) -> SSAValue:
    return b.slot(llvm.LLVMArrayType(size // WORD_BYTES, i64))


def _has_references(class_op: obj.ClassOp) -> bool:
    return any(holds_references(field.type) for field in class_op.all_fields())


@rules.lowers(obj.AllocOp, obj.MaterializeOp)
def lower_object(b: Lowering, op: obj.AllocOp | obj.MaterializeOp) -> SSAValue:
    class_op = op.class_op()
    scanned = b.integer(int(_has_references(class_op)), i32)
    object = _allocate(b, op, b.integer(object_bytes(class_op)), scanned)
    b.store(b.integer(b.program.type_ids.classes[class_op].start, i32), object)
    if isinstance(op, obj.MaterializeOp):
        for field, value in zip(class_op.all_fields(), op.values, strict=True):
            b.store(b[value], b.advance(object, b.program.field_offsets[field]))
    return object


@rules.lowers(obj.AllocArrayOp)
def lower_alloc_array(b: Lowering, op: obj.AllocArrayOp) -> SSAValue:
    length, known = b[op.length], _known_length(b, op)
    if known is not None:
        return _new_array(b, op, length, b.integer(array_bytes(op.element_type, known)))
    b.check(lambda: b.compare("sge", length, 0), "negative length {}", length)
    b.check(
        lambda: b.compare("ule", length, _longest(op.element_type)),
        "out of memory: an array of {} elements is too large",
        length,
    )
    payload = b.multiply(length, size_of(op.element_type))
    return _new_array(b, op, length, _round_up(b, b.add(payload, ELEMENTS_OFFSET)))


@rules.lowers(obj.MaterializeArrayOp)
def lower_materialize_array(b: Lowering, op: obj.MaterializeArrayOp) -> SSAValue:
    length = len(op.values)
    array = _new_array(b, op, b.integer(length), b.integer(array_bytes(op.element_type, length)))
    for index, value in enumerate(op.values):
        b.store(b[value], element_of(b, array, index, op.element_type))
    return array


def _new_array(
    b: Lowering, op: obj.AllocArrayOp | obj.MaterializeArrayOp, length: SSAValue, size: SSAValue
) -> SSAValue:
    array = _allocate(b, op, size, b.integer(int(holds_references(op.element_type)), i32))
    b.store(b.integer(b.program.type_ids.arrays[op.element_type], i32), array)
    b.store(length, b.advance(array, LENGTH_OFFSET))
    return array


def _longest(element_type: Attribute) -> int:
    return _LARGEST_ARRAY_BYTES // max(size_of(element_type), 1)


def _known_length(b: Lowering, op: obj.AllocArrayOp | obj.MaterializeArrayOp) -> int | None:
    """The length, if it is a constant that needs no check."""
    length = constant_of(b[op.length]) if isinstance(op, obj.AllocArrayOp) else len(op.values)
    return length if length is not None and 0 <= length <= _longest(op.element_type) else None


def _round_up(b: Lowering, size: SSAValue) -> SSAValue:
    return b.binary(llvm.AndOp, b.add(size, WORD_BYTES - 1), -WORD_BYTES)


@rules.lowers(obj.CopyOp)
def lower_copy(b: Lowering, op: obj.CopyOp) -> SSAValue:
    source = dereference(b, op.source)
    size, scanned = _measure(b, source)
    if op.stack is None:
        copy = _allocate(b, op, size, scanned)
    else:
        # The slot is not cleared: it may be the source, as the last iteration's copy.
        capacity = _copy_capacity(b, op)
        copy = b.choose(
            b.compare("ule", size, capacity),
            lambda: _slot(b, capacity),
            lambda: b.runtime_value("alloc", ptr, size, scanned),
        )
    b.move(source=source, target=copy, size=size)
    b.store(b.integer(0, i32), b.advance(copy, LOCK_OFFSET))
    return copy


def _copy_capacity(b: Lowering, op: obj.CopyOp) -> int:
    """Room for any object, or for the source if that is an array of constant length."""
    origin = op.source.owner
    while isinstance(origin, obj.CopyOp):
        origin = origin.source.owner
    if isinstance(origin, obj.AllocArrayOp | obj.MaterializeArrayOp):
        return min(
            array_bytes(origin.element_type, _known_length(b, origin) or 0), _LARGEST_SLOT_BYTES
        )
    return b.program.largest_object_bytes


def _measure(b: Lowering, object: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The size of an object of any type, and whether it holds references."""
    table = b.address_of(b.program.helper("type_table", partial(_define_type_table, b.program)))
    id = b.resize(type_id_of(b, object), i64, signed=False)
    row = b.advance(table, id, llvm.LLVMArrayType(2, i64))
    unit, scanned = b.load(row, i64), b.load(b.advance(row, 1, i64), i64)
    size = b.choose(
        b.compare("ult", id, b.program.type_ids.first_array),
        lambda: unit,
        lambda: _round_up(b, b.add(b.multiply(length_of(b, object), unit), ELEMENTS_OFFSET)),
    )
    return size, b.resize(scanned, i32, signed=False)


def _define_type_table(program: Program, name: str) -> None:
    """For each type id: the size of the object or of one element, and whether it is scanned."""
    cells = [0, 0]
    for class_op in program.type_ids.classes:
        cells += object_bytes(class_op), int(_has_references(class_op))
    for element_type in program.type_ids.arrays:
        cells += size_of(element_type), int(holds_references(element_type))
    value = DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(cells)]), cells)
    program.symbols.add_constant(name, llvm.LLVMArrayType(len(cells), i64), value)


@rules.lowers(obj.ZoneOpenOp)
def lower_zone_open(b: Lowering, op: obj.ZoneOpenOp) -> SSAValue:
    return b.runtime_value("zone_open", ptr)


@rules.lowers(obj.ZoneCloseOp)
def lower_zone_close(b: Lowering, op: obj.ZoneCloseOp) -> None:
    b.runtime("zone_close", b[op.zone])
