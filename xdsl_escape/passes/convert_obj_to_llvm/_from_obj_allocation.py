"""Making objects, and ending the lives of those on the stack and in zones.

A collection may come between any two instructions, so nothing here ever changes the type id of a
heap object, even for a moment.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i8, i32
from xdsl.ir import Attribute, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.failures import NEGATIVE_LENGTH
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm._frame_zones import FRAME_ZONE_BYTES
from xdsl_escape.passes.convert_obj_to_llvm._from_obj import (
    dereference,
    element_of,
    forget_hash,
    is_object,
    length_of,
    type_id_of,
)
from xdsl_escape.passes.convert_obj_to_llvm._placement import allocate, on_heap
from xdsl_escape.passes.convert_obj_to_llvm.builder import Operand, constant_of
from xdsl_escape.passes.convert_obj_to_llvm.cells import LARGEST_ARRAY_BYTES, LENGTH, TYPE_ID
from xdsl_escape.passes.convert_obj_to_llvm.type_table import class_references, read_type_map
from xdsl_escape.passes.convert_obj_to_llvm.types import holds_references, ptr
from xdsl_escape.support.layout import (
    ELEMENTS_OFFSET,
    HEADER_BYTES,
    LENGTH_OFFSET,
    LOCK_OFFSET,
    WORD_BYTES,
    array_bytes,
    object_bytes,
    size_of,
)

rules = Rules()

_FRAME_ZONE_WORDS = 3
"""The size of `%frame_zone` in early.ll."""


@rules.lowers(obj.AllocOp, obj.MaterializeOp)
def lower_object(b: Lowering, op: obj.AllocOp | obj.MaterializeOp) -> SSAValue:
    class_op = op.class_op()
    type_id = b.integer(b.program.type_ids.classes[class_op].start, i32)
    object = allocate(b, op, b.integer(object_bytes(class_op)), type_id)
    b.store(type_id, object, TYPE_ID)
    if isinstance(op, obj.MaterializeOp):
        for field, value in zip(class_op.all_fields(), op.values, strict=True):
            address = b.advance(object, b.program.field_offsets[field])
            b.store(b[value], address, b.program.cells.field(field))
    return object


@rules.lowers(obj.ReuseOp)
def lower_reuse(b: Lowering, op: obj.ReuseOp) -> SSAValue:
    object = dereference(b, op.old)
    b.clear(b.advance(object, LOCK_OFFSET), object_bytes(op.class_op()) - LOCK_OFFSET)
    forget_hash(b, object)
    return object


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
        # The collector scans the whole cell, so nothing may be left past the new end.
        old_size = _array_bytes(b, length_of(b, array), size_of(type))
        with b.only_if(b.compare("ugt", old_size, size)):
            b.clear(b.advance(array, size), b.binary(llvm.SubOp, old_size, size), volatile=True)
    b.clear(b.advance(array, LOCK_OFFSET), b.add(size, -LOCK_OFFSET))
    forget_hash(b, array)
    b.store(length, b.advance(array, LENGTH_OFFSET), LENGTH)
    return array


def _new_array(
    b: Lowering, op: obj.AllocArrayOp | obj.MaterializeArrayOp, length: SSAValue
) -> SSAValue:
    size = _checked_array_bytes(b, length, op.element_type)
    type_id = b.integer(b.program.type_ids.arrays[op.element_type], i32)
    array = allocate(b, op, size, type_id)
    b.store(type_id, array, TYPE_ID)
    b.store(length, b.advance(array, LENGTH_OFFSET), LENGTH)
    return array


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
    size, _ = _measure(b, source)
    copy = allocate(b, op, size, type_id_of(b, source))
    b.move(source=source, target=copy, size=size)
    b.store(b.integer(0, i32), b.advance(copy, LOCK_OFFSET))
    forget_hash(b, copy)
    return copy


@rules.lowers(obj.HeapifyOp)
def lower_heapify(b: Lowering, op: obj.HeapifyOp) -> SSAValue:
    source = dereference(b, op.source)
    size, _ = _measure(b, source)
    copy = on_heap(b, size, type_id_of(b, source))
    b.move(source=source, target=copy, size=size)
    b.runtime("lock_moved", b.advance(source, LOCK_OFFSET), b.advance(copy, LOCK_OFFSET))
    _drop_references(b, op.source)
    return copy


@rules.lowers(obj.LifetimeEndOp)
def lower_lifetime_end(b: Lowering, op: obj.LifetimeEndOp) -> None:
    _drop_references(b, op.object)


def _drop_references(b: Lowering, reference: SSAValue) -> None:
    """Clears the references of a dead object or null, with stores that LLVM may not drop.

    Its type id and length stay, so this may happen twice.
    """
    object = b[reference]
    match made := reference.owner:
        case obj.AllocOp() | obj.MaterializeOp():
            for offset in class_references(made.class_op()):
                b.clear(b.advance(object, offset), WORD_BYTES, volatile=True)
        case obj.AllocArrayOp() | obj.MaterializeArrayOp():
            if holds_references(made.element_type):
                count = b[made.length] if isinstance(made, obj.AllocArrayOp) else len(made.values)
                size = b.multiply(count, size_of(made.element_type))
                b.clear(b.advance(object, ELEMENTS_OFFSET), size, volatile=True)
        case _:
            with b.only_if(is_object(b, object)):
                size, has_references = _measure(b, object)
                with b.only_if(has_references):
                    start = b.select(_is_instance(b, object), HEADER_BYTES, ELEMENTS_OFFSET)
                    rest = b.binary(llvm.SubOp, size, start)
                    b.clear(b.advance(object, start), rest, volatile=True)


def _is_instance(b: Lowering, object: SSAValue) -> SSAValue:
    return b.compare("ult", type_id_of(b, object), b.program.type_ids.first_array)


def _measure(b: Lowering, object: SSAValue) -> tuple[SSAValue, SSAValue]:
    """Returns the size of an object of any type, and whether it holds references."""
    b.program.needs_type_table = True
    unit, has_references = read_type_map(b, type_id_of(b, object))
    size = b.choose(
        _is_instance(b, object), lambda: unit, lambda: _array_bytes(b, length_of(b, object), unit)
    )
    return size, has_references


@rules.lowers(obj.ZoneOpenOp)
def lower_zone_open(b: Lowering, op: obj.ZoneOpenOp) -> SSAValue:
    if op.results[0] not in b.program.frame_zones.zones:
        return b.runtime_value("zone_open", ptr)
    record = b.slot(llvm.LLVMArrayType(_FRAME_ZONE_WORDS, ptr))
    room = b.data_slot(llvm.LLVMArrayType(FRAME_ZONE_BYTES, i8))
    b.runtime("frame_zone_open", record, room, FRAME_ZONE_BYTES)
    return record


@rules.lowers(obj.ZoneReleaseOp)
def lower_zone_release(b: Lowering, op: obj.ZoneReleaseOp) -> None:
    b.runtime("zone_release", b[op.zone])


@rules.lowers(obj.ZoneCloseOp)
def lower_zone_close(b: Lowering, op: obj.ZoneCloseOp) -> None:
    is_in_frame = op.zone in b.program.frame_zones.zones
    b.runtime("frame_zone_close" if is_in_frame else "zone_close", b[op.zone])
