"""The edits: a body in place of a call, and calls in place of an invoke.

Inlined ops keep their names and locations.
"""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import IndexType, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.graphs import nested_ops
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_inline._bodies import children
from xdsl_escape.passes.obj_inline._targets import Dispatch
from xdsl_escape.semantics.constants import blank_op, integer_op
from xdsl_escape.semantics.shape import Shape

_OpT = TypeVar("_OpT", bound=Operation)

_HOLD_MANY_BLOCKS = (func.FuncOp, obj.ScopeOp, obj.GuardOp, scf.ExecuteRegionOp)


def hoist(allocas: Sequence[Operation], caller: func.FuncOp) -> None:
    for alloca in allocas:
        alloca.detach()
    Rewriter.insert_op(allocas, InsertPoint.at_start(caller.body.blocks[0]))


def replace_by_body(
    call: func.CallOp, source: func.FuncOp
) -> tuple[Sequence[Operation], Sequence[SSAValue]]:
    """Takes the body from `source`. Gives the ops and values that stand for the call."""
    entry = source.body.blocks[0]
    for parameter, argument in zip(entry.args, call.operands, strict=True):
        parameter.replace_all_uses_with(argument)
    end = entry.last_op
    assert end is not None
    if entry.next_block is None and _exits_of(source) == [end]:
        values = tuple(end.operands)
        Rewriter.erase_op(end)
        ops = list(entry.ops)
        Rewriter.inline_block(entry, InsertPoint.before(call))
    else:
        for parameter in reversed(entry.args):
            entry.erase_arg(parameter)
        for block in source.body.blocks:
            if isinstance(end := block.last_op, func.ReturnOp):
                _replace(end, obj.ExitOp(*end.operands))
        scope = obj.ScopeOp(call.result_types, Region())
        source.body.move_blocks(scope.body)
        ops, values = [_Emitter(InsertPoint.before(call), call).insert(scope)], scope.results
    _give_results(call, values)
    return ops, values


def _exits_of(owner: Operation) -> list[Operation]:
    exits: list[Operation] = []
    pending = children(owner)
    while pending:
        op = pending.pop()
        if isinstance(op, obj.ExitOp | func.ReturnOp):
            exits.append(op)
        elif op.regions and not isinstance(op, obj.ScopeOp):
            pending += children(op)
    return exits


def open_scopes(function: func.FuncOp) -> None:
    """Use `cf` or `scf` for each scope that has no side exit, so that stock passes know it."""
    # Last first: splitting a block moves all that follows the split.
    for scope in [op for op in nested_ops(function) if isinstance(op, obj.ScopeOp)][::-1]:
        exits = _exits_of(scope)
        if not exits or any(exit.parent_op() is not scope for exit in exits):
            continue
        if isinstance(scope.parent_op(), _HOLD_MANY_BLOCKS):
            _splice(scope, exits)
        elif scope.results:  # Without one, xDSL prints an execute_region that it cannot parse.
            for exit in exits:
                _replace(exit, scf.YieldOp(*exit.operands))
            _replace(scope, scf.ExecuteRegionOp(scope.result_types, scope.detach_region(0)))


def _splice(scope: obj.ScopeOp, exits: Sequence[Operation]) -> None:
    head, region = scope.parent, scope.parent_region()
    assert head is not None
    assert region is not None
    # `Block.split_before` searches the region for the block.
    tail = Block(arg_types=scope.result_types)
    region.insert_block_after(tail, head)
    while (following := scope.next_op) is not None:
        tail.add_op(head.detach_op(following))
    for exit in exits:
        _replace(exit, cf.BranchOp(tail, *exit.operands))
    entry = scope.body.blocks[0]
    scope.body.move_blocks_before(tail)
    _give_results(scope, tail.args)
    Rewriter.inline_block(entry, InsertPoint.at_end(head))


def replace_by_calls(invoke: obj.InvokeOp, dispatch: Dispatch) -> list[Operation]:
    """Gives every op that it makes."""
    emitter = _Emitter(InsertPoint.before(invoke), invoke)
    values: Sequence[SSAValue] | None = None

    def finish(op: Operation) -> None:
        nonlocal values
        emitter.insert(op)
        if values is None:
            values = op.results
        else:
            emitter.insert(scf.YieldOp(*op.results))

    for target, shapes in dispatch.tested:
        condition = _test_for(emitter, invoke.arguments[0], shapes)
        taken, other = Block(), Block()
        finish(scf.IfOp(condition, invoke.result_types, Region(taken), Region(other)))
        emitter.point = InsertPoint.at_end(taken)
        finish(_call_to(target, invoke))
        emitter.point = InsertPoint.at_end(other)
    if dispatch.otherwise is None:
        emitter.insert(obj.ColdOp())
        finish(invoke.clone())
    else:
        finish(_call_to(dispatch.otherwise, invoke))
    assert values is not None
    _give_results(invoke, values)
    return emitter.made


def _test_for(emitter: "_Emitter", receiver: SSAValue, shapes: Sequence[Shape]) -> SSAValue:
    condition = shapes[0].test(emitter, receiver)
    for shape in shapes[1:]:
        condition = emitter.insert(arith.OrIOp(condition, shape.test(emitter, receiver))).result
    return condition


def _call_to(target: func.FuncOp, invoke: obj.InvokeOp) -> func.CallOp:
    call = func.CallOp(SymbolRefAttr(target.sym_name), invoke.operands, invoke.result_types)
    call.attributes.update(invoke.attributes)
    return call


def _give_results(op: Operation, values: Sequence[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        value.name_hint = value.name_hint or result.name_hint
    Rewriter.replace_op(op, [], values)


def _replace(op: Operation, new: Operation) -> None:
    _give_results(op, _Emitter(InsertPoint.before(op), op).insert(new).results)


class _Emitter:
    """Gives new ops the location of the one that they stand for."""

    def __init__(self, point: InsertPoint, origin: Operation):
        self.point = point
        self.made: list[Operation] = []
        self._location = origin.location

    def insert(self, op: _OpT) -> _OpT:
        op.location = self._location
        Rewriter.insert_op(op, self.point)
        self.made.append(op)
        return op

    def index(self, value: int) -> SSAValue:
        return self.insert(integer_op(value, IndexType())).results[0]

    def blank(self, type: Attribute, *, zeroed: bool) -> SSAValue:
        return self.insert(blank_op(type, zeroed=zeroed)).results[0]
