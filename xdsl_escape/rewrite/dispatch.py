"""Turns an invoke into calls, behind class tests where it has several targets."""

from collections.abc import Sequence

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_escape.analysis.calls.dispatch import Dispatch
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.checks import emit_checks, receiver_doubts
from xdsl_escape.rewrite.replacing import InPlace, give_results
from xdsl_escape.semantics.shape import Shape


def replace_by_calls(invoke: obj.InvokeOp, dispatch: Dispatch, calls: CallGraph) -> list[Operation]:
    """Gives every op that it makes."""
    emitter = InPlace(InsertPoint.before(invoke), invoke)
    values: Sequence[SSAValue] | None = None

    def finish(op: Operation) -> None:
        nonlocal values
        emitter.insert(op)
        if values is None:
            values = op.results
        else:
            emitter.insert(scf.YieldOp(*op.results))

    for target, shapes in dispatch.tested:
        condition = is_any_of(emitter, invoke.arguments[0], shapes)
        taken, other = Block(), Block()
        finish(scf.IfOp(condition, invoke.result_types, Region(taken), Region(other)))
        emitter.point = InsertPoint.at_end(taken)
        finish(_call_to(target, invoke))
        emitter.point = InsertPoint.at_end(other)
    if dispatch.otherwise is None:
        emitter.insert(obj.ColdOp())
        finish(invoke.clone())
    else:
        # An object that passed a test has the method. Null and all the rest come here.
        emit_checks(emitter, receiver_doubts(invoke, calls))
        finish(_call_to(dispatch.otherwise, invoke))
    assert values is not None
    give_results(invoke, values)
    return emitter.made


def is_any_of(emitter: InPlace, receiver: SSAValue, shapes: Sequence[Shape]) -> SSAValue:
    condition = shapes[0].test(emitter, receiver)
    for shape in shapes[1:]:
        condition = emitter.insert(arith.OrIOp(condition, shape.test(emitter, receiver))).result
    return condition


def _call_to(target: func.FuncOp, invoke: obj.InvokeOp) -> func.CallOp:
    call = func.CallOp(SymbolRefAttr(target.sym_name), invoke.operands, invoke.result_types)
    call.attributes.update(invoke.attributes)
    return call
