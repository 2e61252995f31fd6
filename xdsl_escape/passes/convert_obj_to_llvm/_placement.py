"""Where an object's memory comes from: the heap, a slot of the frame, or a zone."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import IN_MEMORY, AllocatingOp
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering
from xdsl_escape.passes.convert_obj_to_llvm.builder import constant_of
from xdsl_escape.passes.convert_obj_to_llvm.types import ptr
from xdsl_escape.support.layout import WORD_BYTES


def allocate(b: Lowering, op: AllocatingOp, size: SSAValue, type_id: SSAValue) -> SSAValue:
    """Returns memory where the op asks for it. It is zeroed, unless a copy is about to fill it."""
    memory = _memory_for(b, op, size, type_id)
    # A slot is in the frame anyway.
    if IN_MEMORY in op.attributes and op.stack is None:
        b.runtime("expose", memory)
    return memory


def _memory_for(b: Lowering, op: AllocatingOp, size: SSAValue, type_id: SSAValue) -> SSAValue:
    if op.zone is not None:
        b.program.needs_type_table = True
        if op.zone in b.program.frame_zones.zones:
            return b.runtime_value("frame_zone_alloc", ptr, b[op.zone], size, type_id)
        is_padded = b.integer(int(_may_be_array(b)), i1)
        return b.runtime_value("zone_alloc", ptr, b[op.zone], size, type_id, is_padded)
    if op.stack is not None:
        return _if_fits(
            b,
            size,
            b.program.slots.room(op),
            lambda: _in_slot(b, op, size),
            lambda: _past_slot(b, op, size, type_id),
        )
    return on_heap(b, size, type_id)


def on_heap(b: Lowering, size: SSAValue, type_id: SSAValue) -> SSAValue:
    b.count_allocation(size)
    return b.allocate_on_heap(size, type_id, is_padded=_may_be_array(b))


def _may_be_array(b: Lowering) -> bool:
    """Returns whether the op may make an array, of which a loop may keep only the end."""
    return not isinstance(b.op, obj.AllocOp | obj.MaterializeOp)


def _in_slot(b: Lowering, op: AllocatingOp, size: SSAValue) -> SSAValue:
    slot = b.program.slots[op]
    if slot not in b.slot_addresses:
        b.slot_addresses[slot] = b.data_slot(llvm.LLVMArrayType(slot.bytes // WORD_BYTES, i64))
    # The source of a copy may be in this very slot, as the last iteration's copy.
    if not isinstance(op, obj.CopyOp):
        b.clear(b.slot_addresses[slot], size)
    return b.slot_addresses[slot]


def _past_slot(b: Lowering, op: AllocatingOp, size: SSAValue, type_id: SSAValue) -> SSAValue:
    """Returns heap memory. It counts only past a stated capacity, since other limits are ours."""
    uncounted = partial(b.allocate_on_heap, size, type_id, is_padded=_may_be_array(b))
    if op.capacity is None:
        return uncounted()
    if op.capacity.value.data == b.program.slots.room(op):
        return on_heap(b, size, type_id)
    return _if_fits(b, size, op.capacity.value.data, uncounted, lambda: on_heap(b, size, type_id))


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
