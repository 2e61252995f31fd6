"""Turns an `obj.scope` with no side exit into straight code, `cf` or `scf`."""

from collections.abc import Sequence

from xdsl.dialects import cf, func, scf
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.editing import give_results, replace, split_after

_HOLD_MANY_BLOCKS = (func.FuncOp, obj.ScopeOp, obj.GuardOp, scf.ExecuteRegionOp)


def open_scope(scope: obj.ScopeOp, exits: Sequence[Operation]) -> None:
    """Opens a scope whose own blocks end in these exits. Any other exit then leaves an outer op."""
    if is_straight(scope, exits):
        inline_straight(scope)
    elif isinstance(scope.parent_op(), _HOLD_MANY_BLOCKS):
        _splice(scope, exits)
    elif scope.results:  # Without one, xDSL prints an execute_region that it cannot parse.
        for exit in exits:
            replace(exit, scf.YieldOp(*exit.operands))
        replace(scope, scf.ExecuteRegionOp(scope.result_types, scope.detach_region(0)))


def is_straight(op: Operation, exits: Sequence[Operation]) -> bool:
    """Returns whether the op has one block, which ends in the only one of its exits."""
    block = op.regions[0].blocks[0]
    return block.next_block is None and list(exits) == [block.last_op]


def inline_straight(op: Operation) -> None:
    """Replaces the op by its one block, whose last op gives the results."""
    block = op.regions[0].blocks[0]
    end = block.last_op
    assert end is not None
    values = tuple(end.operands)
    Rewriter.erase_op(end)
    Rewriter.inline_block(block, InsertPoint.before(op))
    give_results(op, values)


def _splice(scope: obj.ScopeOp, exits: Sequence[Operation]) -> None:
    head, tail = scope.parent, split_after(scope)
    assert head is not None
    for exit in exits:
        replace(exit, cf.BranchOp(tail, *exit.operands))
    entry = scope.body.blocks[0]
    scope.body.move_blocks_before(tail)
    give_results(scope, tail.args)
    Rewriter.inline_block(entry, InsertPoint.at_end(head))
