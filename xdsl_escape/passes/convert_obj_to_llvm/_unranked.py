"""Where the descriptor that an unranked memref points to is kept.

As in MLIR, it is in the frame of the function that made it, and a callee only borrows it. A
function returns a copy from `malloc`, which its caller frees. Unlike in MLIR, a loop does not grow
the stack, since each op has one slot. A descriptor that would outlast its slot is on the heap:

    %u = memref.cast %m : memref<4xi64> to memref<*xi64>
    obj.store_global %u, @last : memref<*xi64>
"""

from xdsl.dialects import arith, cf, func, llvm, memref
from xdsl.dialects.builtin import UnrankedMemRefType, i32, i64
from xdsl.ir import Block, SSAValue

from xdsl_escape.dialects import obj
from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering
from xdsl_escape.passes.convert_obj_to_llvm.types import descriptor_type, ptr, struct
from xdsl_escape.support.layout import HEADER_BYTES, WORD_BYTES, size_of

_MOST_RANK = 8
"""Of a result that fits the slot of its call."""

_BORROWERS = (
    func.CallOp,
    func.ReturnOp,
    memref.DeallocOp,
    memref.DimOp,
    memref.ExtractAlignedPointerAsIndexOp,
    memref.ReinterpretCastOp,
    obj.InvokeOp,
)
_FORWARDERS = (arith.SelectOp, memref.CastOp, memref.MemorySpaceCastOp)
_BRANCHES = (cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)


def is_unranked(value: SSAValue) -> bool:
    return isinstance(value.type, UnrankedMemRefType)


def erase_rank(b: Lowering, result: SSAValue, descriptor: SSAValue, rank: int) -> SSAValue:
    """Returns what `result` becomes: the rank, and the address of a copy of the descriptor."""
    if _outlasts_slot(b, result):
        memory = _on_heap(b, b.integer(size_of(descriptor.type)))
    else:
        memory = b.slot(descriptor.type)
    b.store(descriptor, memory)
    return _pack(b, b.integer(rank), memory)


def take_argument(b: Lowering, source: SSAValue, lowered: SSAValue) -> SSAValue:
    """Copies a borrowed descriptor if the function keeps it."""
    if not is_unranked(source) or not _outlasts_slot(b, source):
        return lowered
    return _copy(b, lowered, _on_heap(b, _bytes(b, lowered)))


def give_result(b: Lowering, source: SSAValue) -> SSAValue:
    if not is_unranked(source):
        return b[source]
    memory = b.runtime_value("alloc_buffer", ptr, _bytes(b, b[source]), b.integer(0, i32))
    return _copy(b, b[source], memory)


def take_result(b: Lowering, source: SSAValue, lowered: SSAValue) -> SSAValue:
    """Frees a descriptor that a callee has given, and goes on with a copy."""
    if not is_unranked(source):
        return lowered
    size = _bytes(b, lowered)
    if _outlasts_slot(b, source):
        memory = _on_heap(b, size)
    else:
        fits = b.compare("ule", b.extract(lowered, 0), _MOST_RANK)
        slot = b.slot(descriptor_type(_MOST_RANK))
        memory = b.choose(fits, lambda: slot, lambda: _on_heap(b, size))
    copy = _copy(b, lowered, memory)
    b.runtime("free_buffer", b.extract(lowered, 1), b.integer(0, i32))
    return copy


def _outlasts_slot(b: Lowering, origin: SSAValue) -> bool:
    """Returns whether the value may be used once its function has returned, or its op run again.

    A block's argument can be alive when the op runs again only if that block dominates the op's,
    and so comes no later in the order.
    """
    block = origin.owner if isinstance(origin.owner, Block) else origin.owner.parent
    assert block is not None
    position = b.loop_forest.position
    pending, seen = [origin], {origin}
    while pending:
        value = pending.pop()
        for op in (use.operation for use in value.uses if use.operation.parent in position):
            if isinstance(op, _BRANCHES):
                takers = [to for to in op.successors if value.type in to.arg_types]
                if any(position[to] <= position[block] for to in takers):
                    return True
                copies = [argument for to in takers for argument in to.args]
            elif isinstance(op, _FORWARDERS):
                copies = op.results
            elif isinstance(op, _BORROWERS):
                continue
            else:
                return True
            pending += (fresh := [c for c in copies if is_unranked(c) and c not in seen])
            seen.update(fresh)
    return False


def _bytes(b: Lowering, unranked: SSAValue) -> SSAValue:
    per_axis = b.multiply(b.extract(unranked, 0), 2 * WORD_BYTES)
    return b.add(per_axis, size_of(descriptor_type(0)))


def _on_heap(b: Lowering, size: SSAValue) -> SSAValue:
    """Returns the room that follows the header of an object of no type."""
    block = b.allocate_on_heap(b.add(size, HEADER_BYTES), b.integer(0, i32), is_padded=False)
    return b.advance(block, HEADER_BYTES)


def _copy(b: Lowering, unranked: SSAValue, memory: SSAValue) -> SSAValue:
    """Returns the memref with its descriptor copied. An undefined one points to null."""
    descriptor = b.extract(unranked, 1)
    is_defined = b.compare("ne", b.value(llvm.PtrToIntOp(descriptor)), 0)
    b.move(source=descriptor, target=memory, size=b.select(is_defined, _bytes(b, unranked), 0))
    return _pack(b, b.extract(unranked, 0), memory)


def _pack(b: Lowering, rank: SSAValue, memory: SSAValue) -> SSAValue:
    return b.pack(struct(i64, ptr), [((0,), rank), ((1,), memory)])
