"""Emits every function that `@run` may call, and wraps only the calls that may throw.

Whether a function may throw shows only in its ops. So all are first emitted as if every call could
throw, and those with a catch are then emitted again.
"""

from collections.abc import Callable, Iterator

from xdsl.dialects import func
from xdsl.ir import Operation

from xdsl_escape.dialects import obj

from ..analysis.program import Program
from ..errors import Rejected
from ..model import Method
from .function import FunctionEmitter
from .symbols import Symbols

Functions = dict[Method, func.FuncOp]


def emit_functions(program: Program, symbols: Symbols) -> Functions:
    def emit(method: Method, may_throw: Callable[[Method], bool]) -> func.FuncOp:
        try:
            return FunctionEmitter(program, symbols, method, may_throw).function()
        except LookupError:
            # There is no bytecode verifier, so this is how an empty stack or local shows.
            raise Rejected(f"the code of {method} is malformed") from None

    def callees(op: Operation) -> list[Method]:
        if isinstance(op, obj.InvokeOp):
            return list(symbols.targets[op.method.data].values())
        callee = symbols.entities[op.callee.string_value()] if isinstance(op, func.CallOp) else None
        return [callee] if isinstance(callee, Method) else []

    def emit_from_root(function_for: Callable[[Method], func.FuncOp]) -> Functions:
        functions: Functions = {}
        calls: list[Operation] = []
        pending = [program.root]
        while pending:
            for method in pending:
                functions[method] = function_for(method)
                calls += (op for op in functions[method].walk() if callees(op))
            # A later call may add to the targets of an earlier one's selector.
            named = (callee for op in calls for callee in callees(op))
            pending = [each for each in dict.fromkeys(named) if each not in functions]
        return functions

    drafts = emit_from_root(lambda method: emit(method, lambda callee: True))
    throwing = _throwing(drafts, callees)

    def final(method: Method) -> func.FuncOp:
        if any(isinstance(op, obj.CatchOp) for op in _top_level_ops(drafts[method])):
            return emit(method, throwing.__contains__)
        return drafts[method]

    return emit_from_root(final)


def _top_level_ops(function: func.FuncOp) -> Iterator[Operation]:
    return (op for block in function.body.blocks for op in block.ops)


def _throwing(functions: Functions, callees: Callable[[Operation], list[Method]]) -> set[Method]:
    """Returns the methods with a throw, and those that call one outside a catch."""
    callers: dict[Method, list[Method]] = {method: [] for method in functions}
    pending: list[Method] = []
    for method, function in functions.items():
        for op in _top_level_ops(function):
            if isinstance(op, obj.ThrowOp):
                pending.append(method)
            for callee in callees(op):
                callers[callee].append(method)
    throwing: set[Method] = set()
    while pending:
        if (method := pending.pop()) not in throwing:
            throwing.add(method)
            pending += callers[method]
    return throwing
