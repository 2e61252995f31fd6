"""Writes the facts of the program so far into a copy of a function, for the passes to rely on.

    %v, %e, %at = obj.invoke "area"(%s)      =>      obj.check %s is [@Shape], "..."
                                                     %v = func.call @circle_area(%s)

Here one method can be reached, and it hands on no exception. An invoke with several targets stays,
with a mark that gives its receiver's classes.
"""

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FunctionType, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_escape.analysis.calls.pinned import mark_changing, pin_read_only, pin_receivers
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.loading._facts import Receivers, World
from xdsl_escape.loading._source import Function
from xdsl_escape.native.jit.units import REPORTER
from xdsl_escape.rewrite.builder import inserting, inserting_before
from xdsl_escape.rewrite.dispatch import call_like
from xdsl_escape.rewrite.editing import give_results
from xdsl_escape.rewrite.exceptions.everywhere import THROWN_TYPES
from xdsl_escape.semantics.constants import is_nothing
from xdsl_escape.semantics.control import Receiver
from xdsl_escape.semantics.exits import exits_of
from xdsl_escape.support.xdsl_versions import ub

_EXTRA = len(THROWN_TYPES)


def speculate(
    world: World, function: Function, copy: func.FuncOp, copies: Mapping[Operation, Operation]
) -> None:
    facts = world.facts[function]
    if function in world.speculative:
        mark_changing(copy)
    for op in facts.read_only:
        pin_read_only(copies[op])
    for op in facts.exact:
        copies[op].properties["exact"] = UnitAttr()
    for op, answer in facts.answers.items():
        with inserting_before(test := copies[op]) as builder:
            result = builder.is_present(test.operands[0]) if answer else builder.boolean(False)
            test.results[0].replace_all_uses_with(result)
        Rewriter.erase_op(test)
    for original in function.calls:
        call, targets = copies[original], world.targets(original)
        if isinstance(call, obj.InvokeOp):
            call = _resolve(world, call, facts.invokes[original])
        elif not targets:
            continue
        if not any(world.conventions[target].carries for target in targets):
            _drop_exception(call)
    if facts.convention.carries:
        copy.attributes[THROWS] = IntegerAttr(len(function.written_type.outputs), i64)
    else:
        may_throw = function.throws or any(callee.carries for callee in facts.callees.values())
        _stop_exceptions(copy, may_throw=may_throw)


def method_name(world: World, invoke: obj.InvokeOp, receivers: Receivers) -> str:
    """Returns the name that an invoke of the source asks for, which tells what it is given."""
    if not any(world.conventions[target].carries for target in receivers.targets):
        return invoke.method.data
    return failures.throwing_method(invoke.method.data, _EXTRA, ())


def _resolve(world: World, invoke: obj.InvokeOp, receivers: Receivers) -> Operation:
    if len(receivers.targets) != 1:
        pin_receivers(invoke, receivers.mask)
        invoke.method = StringAttr(method_name(world, invoke, receivers))
        return invoke
    # A plain call holds for a later subclass that inherits the method, too.
    (target,), receiver = receivers.targets, invoke.operands[0]
    with inserting_before(invoke) as builder:
        if receivers.is_total:
            builder.insert(obj.CheckOp(receiver))
        else:
            cause = failures.no_method(invoke.method.data, target.written_type)
            builder.insert(
                obj.CheckOp(receiver, [op.symbol for op in receivers.introducing], cause)
            )
        call = builder.insert(call_like(invoke, target.op, invoke.operands))
    give_results(invoke, call.results)
    return call


def _drop_exception(call: Operation) -> None:
    with inserting(InsertPoint.before(call), call.location) as builder:
        for result in call.results[-_EXTRA:]:
            result.replace_all_uses_with(builder.blank(result.type, zeroed=True))
    Receiver(call).drop(range(len(call.results) - _EXTRA, len(call.results)))


def _stop_exceptions(function: func.FuncOp, *, may_throw: bool) -> None:
    """Takes the exception from the results. Nothing could catch it, so it is an error."""
    for exit in exits_of(function):
        thrown = exit.operands[-_EXTRA:]
        exit.operands = exit.operands[:-_EXTRA]
        if may_throw and not is_nothing(thrown[0]):
            with inserting_before(exit) as builder:
                is_fine = builder.is_one_of(thrown[0], [builder.blank(obj.ref, zeroed=True)])
                error = builder.nested()
                error.insert(func.CallOp(REPORTER, thrown, []))
                error.insert(ub.UnreachableOp())
                builder.insert(obj.GuardOp(is_fine, Region(Block(error.ops))))
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    function.function_type = FunctionType.from_lists(inputs, outputs[:-_EXTRA])
    if function.res_attrs is not None:
        function.res_attrs = ArrayAttr(function.res_attrs.data[:-_EXTRA])
