"""Puts a callee's body in the place of a call. Inlined ops keep their names and locations."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.editing import give_results, replace
from xdsl_escape.rewrite.scopes import open_scope
from xdsl_escape.semantics.exits import exits_of, needs_a_scope
from xdsl_escape.support.graphs import nested_ops


def hoist(allocas: Sequence[Operation], caller: func.FuncOp) -> None:
    for alloca in allocas:
        alloca.detach()
    Rewriter.insert_op(allocas, InsertPoint.at_start(caller.body.blocks[0]))


def replace_by_body(
    call: func.CallOp, source: func.FuncOp
) -> tuple[Sequence[Operation], Sequence[SSAValue]]:
    """Moves the body of `source` to the call. Returns the ops and values that replace it."""
    entry = source.body.blocks[0]
    for parameter, argument in zip(entry.args, call.operands, strict=True):
        parameter.replace_all_uses_with(argument)
    end = entry.last_op
    assert end is not None
    if entry.next_block is None and exits_of(source) == [end]:
        values = tuple(end.operands)
        Rewriter.erase_op(end)
        ops = list(entry.ops)
        Rewriter.inline_block(entry, InsertPoint.before(call))
    else:
        for parameter in reversed(entry.args):
            entry.erase_arg(parameter)
        for block in source.body.blocks:
            if isinstance(end := block.last_op, func.ReturnOp):
                replace(end, obj.ExitOp(*end.operands))
        scope = obj.ScopeOp(call.result_types, Region())
        source.body.move_blocks(scope.body)
        scope.location = call.location
        Rewriter.insert_op(scope, InsertPoint.before(call))
        ops, values = [scope], scope.results
    give_results(call, values)
    return ops, values


def open_scopes(function: func.FuncOp) -> bool:
    """Turns each scope that has no side exit into `cf` or `scf`, which stock passes know.

    Returns False if there was no scope at all.
    """
    scopes = [op for op in nested_ops(function) if isinstance(op, obj.ScopeOp)]
    # Last first: splitting a block moves all that follows the split.
    for scope in reversed(scopes):
        if not needs_a_scope(scope):
            open_scope(scope, exits_of(scope))
    return bool(scopes)
