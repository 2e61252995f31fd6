"""Decides where a function can be inlined with its `affine` ops still valid.

    func.func @fill(%n: index) { affine.for %i = 0 to %n }      scf.for %j ... { call @fill(%j) }

A symbol must be a constant, or be defined at the top level of a function. `%n` is, and `%j` is not.
"""

from collections.abc import Iterator

from xdsl.dialects import affine
from xdsl.dialects.builtin import IndexType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.analysis.frames.pressure import is_constant
from xdsl_escape.semantics.affine_uses import is_affine
from xdsl_escape.semantics.exits import needs_a_scope


class AffineSymbols:
    """The symbols of one function that are valid only because they are at its top level."""

    def __init__(self) -> None:
        self._symbols: set[SSAValue] = set()

    def note(self, op: Operation) -> None:
        if is_affine(op):
            self._symbols.update(_symbols_of(op))

    def stay_valid_at(self, call: Operation, callee: FuncOp) -> bool:
        if not self._symbols:
            return True
        arguments = self._symbols.intersection(callee.args)
        is_at_top_level = isinstance(call.parent_op(), FuncOp)
        if arguments != self._symbols and (not is_at_top_level or needs_a_scope(callee)):
            return False
        pairs = zip(callee.args, call.operands, strict=True)
        return all(_is_symbol(operand) for own, operand in pairs if own in arguments)


def _symbols_of(op: Operation) -> Iterator[SSAValue]:
    """Yields the op's symbols, and its dimensions too unless an `affine` op defines them."""
    if isinstance(op, affine.YieldOp):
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
        if isinstance(value.type, IndexType) and not is_dimension and not is_constant(value):
            yield value


def _is_symbol(value: SSAValue) -> bool:
    return is_constant(value) or isinstance(value.owner.parent_op(), FuncOp)
