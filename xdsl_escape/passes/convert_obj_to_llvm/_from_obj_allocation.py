"""Making objects: fresh ones, copies, and those that take over the memory of another."""

from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i1, i32, i64
from xdsl.ir import Attribute, Block, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import NEGATIVE_LENGTH
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Program, Rules
from xdsl_escape.passes.convert_obj_to_llvm._frame_zones import FRAME_ZONE_BYTES
from xdsl_escape.passes.convert_obj_to_llvm._from_obj import (
    dereference,
    element_of,
    length_of,
    type_id_of,
)
from xdsl_escape.passes.convert_obj_to_llvm.builder import Operand, constant_of
from xdsl_escape.passes.convert_obj_to_llvm.cells import LARGEST_ARRAY_BYTES, LENGTH, TYPE_ID
from xdsl_escape.passes.convert_obj_to_llvm.placement import allocate, on_heap
from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references, ptr
from xdsl_escape.support.layout import (
    ELEMENTS_OFFSET,
    LENGTH_OFFSET,
    LOCK_OFFSET,
    WORD_BYTES,
    array_bytes,
    object_bytes,
    size_of,
)

rules = Rules()

_ZONE_RECORD_WORDS = 4


def _has_references(class_op: obj.ClassOp) -> bool:
    return any(holds_references(field.type) for field in class_op.all_fields())


@rules.lowers(obj.AllocOp, obj.MaterializeOp)
def lower_object(b: Lowering, op: obj.AllocOp | obj.MaterializeOp) -> SSAValue:
    class_op = op.class_op()
    scanned = b.integer(int(_has_references(class_op)), i32)
    object = allocate(b, op, b.integer(object_bytes(class_op)), scanned)
    _label_object(b, object, class_op)
    if isinstance(op, obj.MaterializeOp):
        for field, value in zip(class_op.all_fields(), op.values, strict=True):
            address = b.advance(object, b.program.field_offsets[field])
            b.store(b[value], address, b.program.cells.field(field))
    return object


@rules.lowers(obj.ReuseOp)
def lower_reuse(b: Lowering, op: obj.ReuseOp) -> SSAValue:
    object, class_op = dereference(b, op.old), op.class_op()
    b.clear(object, object_bytes(class_op))
    _label_object(b, object, class_op)
    return object


def _label_object(b: Lowering, object: SSAValue, class_op: obj.ClassOp) -> None:
    b.store(b.integer(b.program.type_ids.classes[class_op].start, i32), object, TYPE_ID)


@rules.lowers(obj.AllocArrayOp)
def lower_alloc_array(b: Lowering, op: obj.AllocArrayOp) -> SSAValue:
    return _new_array(b, op, b[op.length])


@rules.lowers(obj.MaterializeArrayOp)
def lower_materialize_array(b: Lowering, op: obj.MaterializeArrayOp) -> SSAValue:
    array = _new_array(b, op, b.integer(len(op.values)))
    cell = b.program.cells.element(op.element_type)
    for index, value in enumerate(op.values):
        b.store(b[value], element_of(b, array, index, op.element_type), cell)
    return array


@rules.lowers(obj.ReuseArrayOp)
def lower_reuse_array(b: Lowering, op: obj.ReuseArrayOp) -> SSAValue:
    array, length, type = dereference(b, op.old), b[op.length], op.element_type
    size = _checked_array_bytes(b, length, type)
    if holds_references(type):
        # The collector scans all of the memory, so nothing may be left past the new end.
        old_size = _array_bytes(b, length_of(b, array), size_of(type))
        b.branch(b.compare("ugt", old_size, size), shrinking := Block(), done := Block())
        b.enter(shrinking)
        b.clear(b.advance(array, size), b.binary(llvm.SubOp, old_size, size))
        b.jump(done)
        b.enter(done)
    b.clear(array, size)
    _label_array(b, array, length, type)
    return array


def _new_array(
    b: Lowering, op: obj.AllocArrayOp | obj.MaterializeArrayOp, length: SSAValue
) -> SSAValue:
    size = _checked_array_bytes(b, length, op.element_type)
    array = allocate(b, op, size, b.integer(int(holds_references(op.element_type)), i32))
    _label_array(b, array, length, op.element_type)
    return array


def _label_array(b: Lowering, array: SSAValue, length: SSAValue, element_type: Attribute) -> None:
    b.store(b.integer(b.program.type_ids.arrays[element_type], i32), array, TYPE_ID)
    b.store(length, b.advance(array, LENGTH_OFFSET), LENGTH)


def _checked_array_bytes(b: Lowering, length: SSAValue, element_type: Attribute) -> SSAValue:
    longest = LARGEST_ARRAY_BYTES // max(size_of(element_type), 1)
    if (known := constant_of(length)) is not None and 0 <= known <= longest:
        return b.integer(array_bytes(element_type, known))
    b.check(lambda: b.compare("sge", length, 0), NEGATIVE_LENGTH, length)
    b.check(
        lambda: b.compare("ule", length, longest),
        "out of memory: an array of {} elements is too large",
        length,
    )
    return _array_bytes(b, length, size_of(element_type))


def _array_bytes(b: Lowering, length: SSAValue, element_bytes: Operand) -> SSAValue:
    end = b.add(b.multiply(length, element_bytes), ELEMENTS_OFFSET + WORD_BYTES - 1)
    return b.binary(llvm.AndOp, end, -WORD_BYTES)


@rules.lowers(obj.CopyOp)
def lower_copy(b: Lowering, op: obj.CopyOp) -> SSAValue:
    source = dereference(b, op.source)
    size, scanned = _measure(b, source)
    copy = allocate(b, op, size, scanned)
    b.move(source=source, target=copy, size=size)
    b.store(b.integer(0, i32), b.advance(copy, LOCK_OFFSET))
    return copy


@rules.lowers(obj.HeapifyOp)
def lower_heapify(b: Lowering, op: obj.HeapifyOp) -> SSAValue:
    source = dereference(b, op.source)
    size, scanned = _measure(b, source)
    copy = on_heap(b, size, scanned)
    b.move(source=source, target=copy, size=size)
    b.runtime("lock_moved", b.advance(source, LOCK_OFFSET), b.advance(copy, LOCK_OFFSET))
    return copy


def _measure(b: Lowering, object: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The size of an object of any type, and whether it holds references."""
    table = b.address_of(b.program.helper("type_table", partial(_define_type_table, b.program)))
    id = b.resize(type_id_of(b, object), i64, signed=False)
    row = b.advance(table, id, llvm.LLVMArrayType(2, i64))
    unit, scanned = b.load(row, i64), b.load(b.advance(row, 1, i64), i64)
    size = b.choose(
        b.compare("ult", id, b.program.type_ids.first_array),
        lambda: unit,
        lambda: _array_bytes(b, length_of(b, object), unit),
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
    if op.results[0] not in b.program.frame_zones.zones:
        return b.runtime_value("zone_open", ptr)
    record = b.slot(llvm.LLVMArrayType(_ZONE_RECORD_WORDS, i64))
    room = b.slot(llvm.LLVMArrayType(FRAME_ZONE_BYTES // WORD_BYTES, i64))
    b.zone_rooms[op.results[0]] = room
    b.runtime("frame_zone_open", record, room, FRAME_ZONE_BYTES)
    return record


@rules.lowers(obj.ZoneCloseOp)
def lower_zone_close(b: Lowering, op: obj.ZoneCloseOp) -> None:
    if op.zone in b.zone_rooms:
        clears = b.integer(int(op.zone not in b.program.frame_zones.sealed), i1)
        b.runtime("frame_zone_close", b[op.zone], b.zone_rooms[op.zone], FRAME_ZONE_BYTES, clears)
    else:
        b.runtime("zone_close", b[op.zone])
