"""The model of taking a buffer's address only to compare it, as MLIR's deallocation does.

    %p = memref.extract_aligned_pointer_as_index %a
    memref.store %p, %table[%c0]
    func.call @dealloc_helper(%table, ...)         loads addresses, and compares them

This follows the number through local tables and calls. If it may get anywhere else it could become
a pointer, so the op has no model and the buffer escapes.
"""

from collections.abc import Collection, Iterator

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.semantics.memref import holds_numbers
from xdsl_escape.semantics.registry import is_reference, model
from xdsl_escape.semantics.vocabulary import TakesAddress
from xdsl_escape.support.graphs import nested_ops

_Address = memref.ExtractAlignedPointerAsIndexOp
_Allocation = memref.AllocOp | memref.AllocaOp
_RENAMES = (memref.CastOp, memref.ExtractStridedMetaDataOp)
_EQUALITIES = [arith.CMPI_COMPARISON_OPERATIONS.index(name) for name in ("eq", "ne")]


@model(_Address)
def _address(op: _Address) -> TakesAddress | None:
    if not holds_numbers(op.source.type) or (holders := _holders(op.results[0])) is None:
        return None
    return TakesAddress(op.source, is_kept=not _is_compared_at_once(op, holders))


def _holders(address: SSAValue) -> Collection[SSAValue] | None:
    """Returns the numbers and tables that may hold the address, if they are only compared."""
    holders, pending = {address}, [address]
    for holder in pending:
        for use in holder.uses:
            if (further := _passed_to(use.operation, use.index)) is None:
                return None
            pending += (value for value in further if value not in holders)
            holders.update(further)
    return holders


def _passed_to(user: Operation, position: int) -> list[SSAValue] | None:
    is_table = not isinstance(user.operands[position].type, IndexType)
    match user:
        case arith.CmpiOp() if user.predicate.value.data in _EQUALITIES:
            return []
        case memref.StoreOp() if not is_table and position == 0:
            table = _uncast(user.memref)
            return [table] if isinstance(table.owner, _Allocation) else None
        case memref.StoreOp() if is_table and position == 1:
            return []
        case memref.DimOp() | memref.DeallocOp() if is_table:
            return []
        case memref.LoadOp() | memref.CastOp() if is_table:
            return [*user.results]
        case func.CallOp():
            callee = lookup(user, user.callee.string_value())
            entry = callee.body.first_block if isinstance(callee, func.FuncOp) else None
            # A pass may ask while it has changed the callee's arguments and not yet the call's.
            if entry is None or entry.arg_types != user.operand_types:
                return None
            return [entry.args[position]]
        case _:
            return None


def _uncast(buffer: SSAValue) -> SSAValue:
    while isinstance(buffer.owner, memref.CastOp):
        buffer = buffer.owner.source
    return buffer


def _is_compared_at_once(op: _Address, holders: Collection[SSAValue]) -> bool:
    """Returns whether each buffer that it is compared with is in use at the op.

    Two such buffers differ wherever a pass puts them. A later one could take over the memory.
    """
    tables = (holder.owner for holder in holders if isinstance(holder.owner, _Allocation))
    if any(table.parent is not op.parent for table in tables):
        return False
    users = {use.operation for holder in holders for use in holder.uses}
    unseen = {user for user in users if isinstance(user, arith.CmpiOp)}
    for later in _from_here_on(op):
        if not unseen or _may_bring_a_buffer(later):
            break
        ran = [later]
        if isinstance(later, func.CallOp) and later in users:
            ran = list(nested_ops(lookup(later, later.callee.string_value()) or later))
            if any(isinstance(inner, _Address | func.CallOp) for inner in ran):
                return False
        unseen.difference_update(ran)
    return not unseen


def _from_here_on(op: Operation) -> Iterator[Operation]:
    while op.next_op is not None:
        yield from nested_ops(op := op.next_op)


def _may_bring_a_buffer(op: Operation) -> bool:
    """Returns whether the op may give a further buffer whose address is taken."""
    if isinstance(op, _RENAMES) or not any(map(is_reference, op.result_types)):
        return False
    return not (isinstance(op, _Allocation) and _is_only_a_table(op.results[0]))


def _is_only_a_table(buffer: SSAValue) -> bool:
    def is_plain_use(user: Operation) -> bool:
        if isinstance(user, memref.CastOp):
            return _is_only_a_table(user.dest)
        is_access = isinstance(user, memref.LoadOp | memref.DimOp | memref.DeallocOp)
        if isinstance(user, memref.StoreOp):
            return user.value is not buffer
        return is_access or (isinstance(user, func.CallOp) and not user.results)

    return all(is_plain_use(use.operation) for use in buffer.uses)
