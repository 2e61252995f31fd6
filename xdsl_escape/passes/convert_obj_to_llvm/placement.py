"""Where an object's memory comes from: the heap, a slot of the frame, or a zone."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Operation, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import IN_MEMORY, AllocatingOp
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering
from xdsl_escape.passes.convert_obj_to_llvm._frame_zones import FRAME_ZONE_BYTES
from xdsl_escape.passes.convert_obj_to_llvm._from_obj import is_object
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.support.layout import WORD_BYTES, ZONE_BYTES

INSTANCE = "obj_instance"
"""The attribute of a call to the allocator that is not for an array."""


def allocate(b: Lowering, op: AllocatingOp, size: SSAValue, scanned: SSAValue) -> SSAValue:
    """Memory where the op asks for it. It is zeroed, unless a copy is about to fill it."""
    memory = _memory_for(b, op, size, scanned)
    # A slot is in the frame anyway.
    if IN_MEMORY in op.attributes and op.stack is None:
        b.runtime("expose", memory)
    return memory


def _memory_for(b: Lowering, op: AllocatingOp, size: SSAValue, scanned: SSAValue) -> SSAValue:
    if op.zone is not None:
        return _in_zone(b, op.zone, size, scanned)
    if op.stack is not None:
        return _if_fits(
            b,
            size,
            b.program.slots.room(op),
            lambda: _in_slot(b, op, size),
            lambda: _past_slot(b, op, size, scanned),
        )
    return on_heap(b, size, scanned)


def on_heap(b: Lowering, size: SSAValue, scanned: SSAValue) -> SSAValue:
    b.count_allocation(size)
    return _uncounted(b, size, scanned)


def _uncounted(b: Lowering, size: SSAValue, scanned: SSAValue) -> SSAValue:
    object = b.runtime_value("alloc", ptr, size, scanned)
    if isinstance(b.op, obj.AllocOp | obj.MaterializeOp):
        assert isinstance(object.owner, Operation)
        object.owner.attributes[INSTANCE] = UnitAttr()
    return object


def _in_zone(b: Lowering, zone: SSAValue, size: SSAValue, scanned: SSAValue) -> SSAValue:
    name = "frame_zone_alloc" if zone in b.zone_rooms else "zone_alloc"
    cut = b.runtime_value(name, ptr, b[zone], size, ZONE_BYTES)
    object = b.choose(is_object(b, cut), lambda: cut, lambda: on_heap(b, size, scanned))
    # Only a frame's room is dirty. LLVM drops what the stores that follow would overwrite.
    if b.program.frame_zones.may_include(zone) and not isinstance(b.op, obj.CopyOp):
        b.clear(object, b.select(b.compare("ule", size, FRAME_ZONE_BYTES), size, 0))
    return object


def _in_slot(b: Lowering, op: AllocatingOp, size: SSAValue) -> SSAValue:
    slot = b.program.slots[op]
    if slot not in b.slot_addresses:
        b.slot_addresses[slot] = b.slot(llvm.LLVMArrayType(slot.bytes // WORD_BYTES, i64))
    # The source of a copy may be in this very slot, as the last iteration's copy.
    if not isinstance(op, obj.CopyOp):
        b.clear(b.slot_addresses[slot], size)
    return b.slot_addresses[slot]


def _past_slot(b: Lowering, op: AllocatingOp, size: SSAValue, scanned: SSAValue) -> SSAValue:
    """Only passing a stated capacity counts. Other limits are this engine's own."""
    uncounted = partial(_uncounted, b, size, scanned)
    if op.capacity is None:
        return uncounted()
    if op.capacity.value.data == b.program.slots.room(op):
        return on_heap(b, size, scanned)
    return _if_fits(b, size, op.capacity.value.data, uncounted, lambda: on_heap(b, size, scanned))


def _if_fits(
    b: Lowering,
    size: SSAValue,
    room: int,
    then: Callable[[], SSAValue],
    otherwise: Callable[[], SSAValue],
) -> SSAValue:
    if (known := constant_of(size)) is None:
        return b.choose(b.compare("ule", size, room), then, otherwise)
    return then() if 0 <= known <= room else otherwise()
