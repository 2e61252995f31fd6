"""Calls of functions, constructors and methods."""

import ast

from xdsl.dialects import func
from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute

from xdsl_escape.dialects import obj

from .model import NONE, Class, Function, Value, expect
from .scope import Mode, Scope
from .source import Rejected


def result_types(function: Function, mode: Mode) -> list[Attribute]:
    results = [] if function.result == NONE else [function.result.ir]
    return [*results, i1] if mode is Mode.CHECKED else results


def construct(scope: Scope, node: ast.Call, cls: Class, arguments: list[Value]) -> Value:
    """Always on the heap. Finding a better place, or none, is the passes' job."""
    new = Value(scope.emit.assume_not_none(scope.emit(obj.AllocOp(cls.name))), cls)
    if "__init__" in cls.methods:
        call(scope, node, cls.methods["__init__"], [new, *arguments])
    elif arguments:
        raise Rejected(node, f"`{cls}` takes no arguments")
    return new


def method_of(node: ast.Attribute, receiver: Value) -> Function:
    if not isinstance(receiver.type, Class) or node.attr not in receiver.type.methods:
        raise Rejected(node, f"{receiver.type} has no method `{node.attr}`")
    return receiver.type.methods[node.attr]


def call(
    scope: Scope, node: ast.Call, callee: Function, arguments: list[Value], *, virtual: bool = False
) -> Value:
    emit = scope.emit
    if len(arguments) != len(callee.parameters):
        wanted = len(callee.parameters) - (callee.owner is not None)
        raise Rejected(node, f"`{callee.name}` takes {wanted} argument(s), not {len(node.args)}")
    pairs = zip(arguments, callee.parameters.values(), strict=True)
    operands = [expect(node, argument, type) for argument, type in pairs]

    mode = Mode.WRAPPING if scope.mode is Mode.WRAPPING else Mode.CHECKED
    types = result_types(callee, mode)
    if virtual:
        results = emit.call(obj.InvokeOp(mode.symbol(callee.node.name), operands, types))
    else:
        results = emit.call(func.CallOp(mode.symbol(callee.name), operands, types))
    if mode is Mode.CHECKED:
        scope.checked_callees += _targets(scope, callee, arguments[0]) if virtual else [callee]
        emit.speculate(lambda: results[-1])
    return Value(emit.constant(None) if callee.result == NONE else results[0], callee.result)


def _targets(scope: Scope, method: Function, receiver: Value) -> list[Function]:
    classes = (cls for cls in scope.declarations.classes if receiver.type in cls.ancestry())
    return [cls.methods[method.node.name] for cls in classes]
