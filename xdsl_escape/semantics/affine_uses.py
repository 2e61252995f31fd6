"""Finds the buffers whose defining op must stay, or an `affine` op would become invalid.

scf.for ... {
  %b = memref.alloc(%n) : memref<?xi64>
  %size = memref.dim %b, %c0           a valid symbol only while %b comes from that very op
  affine.for %i = 0 to %size
}
"""

from functools import cache

from xdsl.dialects import affine, arith, memref
from xdsl.dialects.builtin import IndexType, UnregisteredOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue


def is_affine(op: Operation) -> bool:
    """Returns whether the op is of `affine`, even if it is one that xDSL does not define."""
    if isinstance(op, UnregisteredOp):
        return op.op_name.data.startswith(f"{affine.Affine.name}.")
    return _dialect_of(type(op)) == affine.Affine.name


def gives_an_affine_symbol(buffer: SSAValue) -> bool:
    """Returns whether an `affine` op takes a size of the buffer that is read in a nested region."""
    pending, seen = [buffer], {buffer}
    for value in pending:
        is_size = isinstance(value.type, IndexType)
        for user in (use.operation for use in value.uses):
            if is_size and is_affine(user):
                return True
            if _passes_on(user, is_size=is_size) and user.results[0] not in seen:
                seen.add(user.results[0])
                pending.append(user.results[0])
    return False


def _passes_on(user: Operation, *, is_size: bool) -> bool:
    if is_size:
        return _dialect_of(type(user)) == arith.Arith.name and not _is_at_top_level(user)
    if type(user) is memref.DimOp:
        return not _is_at_top_level(user)
    return type(user) is memref.CastOp


def _is_at_top_level(op: Operation) -> bool:
    return isinstance(op.parent_op(), FuncOp)


@cache
def _dialect_of(op_class: type[Operation]) -> str:
    return op_class.dialect_name()
