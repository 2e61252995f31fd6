"""Where the `affine` ops of a function stay valid if its body is moved there.

    func.func @fill(%n: index) { affine.for %i = 0 to %n }      scf.for %j ... { call @fill(%j) }

A symbol must be a constant, or be defined at the top level of a function. `%n` is, and `%j` is not.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects import affine
from xdsl.dialects.builtin import IndexType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import ConstantLike

from xdsl_escape.dialects import obj
from xdsl_escape.semantics.affine_uses import is_affine


class AffineSymbols:
    """Those of one function that are valid only because they are at its top level."""

    def __init__(self, function: FuncOp, ops: Sequence[Operation]):
        """`ops` are all those within it."""
        symbols = {value for op in ops for value in _symbols_of(op)}
        entry = function.body.first_block
        self._arguments = [value.index for value in (entry.args if entry else ()) if value in symbols]
        self._has_others = len(symbols) > len(self._arguments)
        self._needs_a_scope = self._has_others and _needs_a_scope(function, ops)

    def stay_valid_at(self, call: Operation) -> bool:
        if self._has_others and (self._needs_a_scope or not isinstance(call.parent_op(), FuncOp)):
            return False
        return all(_is_symbol(call.operands[position]) for position in self._arguments)


def _needs_a_scope(function: FuncOp, ops: Sequence[Operation]) -> bool:
    """An inlined body stays in an `obj.scope` if it has a side exit, or no exit at all."""
    exits = [
        op
        for op in ops
        if isinstance(op, ReturnOp) or (isinstance(op, obj.ExitOp) and op.target() is function)
    ]
    return not exits or any(op.parent_op() is not function for op in exits)


def _symbols_of(op: Operation) -> Iterator[SSAValue]:
    """With the dimensions that are no counters of `affine` loops, as the same rule holds for them."""
    if not is_affine(op) or isinstance(op, affine.YieldOp):
        return
    operands = op.operands
    if isinstance(op, affine.ForOp):
        operands = operands[: len(operands) - len(op.inits)]
    elif isinstance(op, affine.StoreOp):
        operands = op.indices
    for value in operands:
        maker = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
        is_dimension = isinstance(maker, affine.ApplyOp) or (
            isinstance(value.owner, Block) and isinstance(maker, affine.ForOp | affine.ParallelOp)
        )
        if isinstance(value.type, IndexType) and not is_dimension and not _is_constant(value):
            yield value


def _is_constant(value: SSAValue) -> bool:
    owner = value.owner
    return isinstance(owner, Operation) and owner.has_trait(ConstantLike, value_if_unregistered=False)


def _is_symbol(value: SSAValue) -> bool:
    return _is_constant(value) or isinstance(value.owner.parent_op(), FuncOp)
