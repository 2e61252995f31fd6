"""Gives a call another callee, and turns an invoke into calls behind class tests.

    %r = obj.invoke "area"(%s)      =>      %is = obj.instance_of exact %s, @Square
                                            %r = scf.if %is { func.call @square_area(%s) }
                                                 else { func.call @circle_area(%s) }

Null and every untested class take the last arm, so that is where the receiver is checked.
"""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.calls.dispatch import Dispatch
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.dialects import obj
from xdsl_escape.rewrite.builder import Builder, inserting_before
from xdsl_escape.rewrite.checks import emit_checks, receiver_doubts
from xdsl_escape.rewrite.editing import give_results


def call_like(old: Operation, callee: FuncOp, operands: Sequence[SSAValue]) -> CallOp:
    """Returns a call that has the attributes of the call or invoke that it stands for."""
    call = CallOp(SymbolRefAttr(callee.sym_name), operands, callee.function_type.outputs.data)
    call.attributes |= old.attributes
    return call


def redirect(
    calls: CallGraph, old: Operation, callee: FuncOp, extra: Sequence[SSAValue] = ()
) -> None:
    """Makes a call or an invoke go straight to a function with the same results."""
    with inserting_before(old) as builder:
        emit_checks(builder, receiver_doubts(old, calls))
        call = builder.insert(call_like(old, callee, [*old.operands, *extra]))
    give_results(old, call.results)


def replace_by_calls(invoke: obj.InvokeOp, dispatch: Dispatch, calls: CallGraph) -> list[Operation]:
    """Replaces the invoke, and returns every op that it has made."""
    with inserting_before(invoke) as builder:
        untested = builder.nested() if dispatch.tested else builder
        if dispatch.otherwise is None:
            untested.insert(obj.ColdOp())
            last = untested.insert(invoke.clone())
        else:
            emit_checks(untested, receiver_doubts(invoke, calls))
            last = untested.insert(call_like(invoke, dispatch.otherwise, invoke.operands))
        values = emit_class_tests(builder, dispatch, invoke.operands, untested, last)
    give_results(invoke, values)
    return builder.made


def emit_class_tests(
    builder: Builder,
    dispatch: Dispatch,
    arguments: Sequence[SSAValue],
    rest: Builder,
    last: Operation,
) -> Sequence[SSAValue]:
    """Wraps `rest`, which ends with the call `last`, in an `scf.if` for each tested target.

    It works from the inside out, as there may be more targets than Python could recurse over. Each
    target gets as many of the arguments as it takes.
    """
    values = last.results
    for depth, (target, shapes) in reversed(list(enumerate(dispatch.tested))):
        outer, taken = builder.nested() if depth else builder, builder.nested()
        condition = outer.any_of(shape.test(outer, arguments[0]) for shape in shapes)
        call = taken.insert(call_like(last, target, arguments[: len(target.function_type.inputs)]))
        arms = taken.yielding(call.results), rest.yielding(values)
        rest, values = outer, outer.insert(scf.IfOp(condition, last.result_types, *arms)).results
    return values
