"""Statements, once `desugar` has left `while` as the only loop."""

import ast
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from . import operators
from .emitter import Label
from .expressions import Expressions
from .model import NONE, Value, expect
from .scope import Mode, Scope
from .source import Rejected, assigned_names, is_filler, unsupported


class _Loop(NamedTuple):
    repeat: Label
    leave: Label
    locks_outside: int


class Statements:
    def __init__(self, scope: Scope):
        self.scope = scope
        self.emit = scope.emit
        self.expressions = Expressions(scope)
        self._loops: list[_Loop] = []
        self._locks: list[SSAValue] = []

    def function_body(self) -> None:
        function = self.scope.function
        self._block(function.node.body)
        if self.emit.reachable:
            if function.result.ir != obj.ref:
                raise Rejected(function.node, f"`{function.name}` may end without a `return`")
            self._return(function.node, None)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.emit.reachable and not is_filler(statement):
                self.scope.statement = statement
                with self.emit.at(statement):
                    self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        emit, expressions = self.emit, self.expressions
        match node:
            case ast.Expr(value):
                expressions.value(value)
            case ast.Assign([target], value):
                self._assign(target, value)
            case ast.AnnAssign(ast.Name() as target, annotation, value):
                self.scope.annotate(target, annotation)
                if value is not None:
                    self._assign(target, value)
            case ast.AugAssign(target, _, value):
                place = expressions.place(target)
                place.store(operators.binary(emit, node, place.load(), expressions.value(value)))
            case ast.If():
                self._if(node)
            case ast.While(orelse=[]):
                self._while(node)
            case ast.Break() | ast.Continue():
                loop = self._loops[-1]
                self._unlock(down_to=loop.locks_outside)
                emit.jump(loop.leave if isinstance(node, ast.Break) else loop.repeat)
            case ast.Return(value):
                self._return(node, value)
            case ast.With([ast.withitem(ast.Call(ast.Name("locked"), [monitor], []), None)], body):
                self._locked(monitor, body)
            case ast.Assert(test, None):
                emit.check(expressions.truth(test), "AssertionError")
            case ast.Assert(test, ast.Constant(str(message))):
                emit.check(expressions.truth(test), f"AssertionError: {message}")
            case ast.Global():
                pass
            case ast.While():
                raise Rejected(node, "a loop's `else` is outside the subset")
            case _:
                raise unsupported(node)

    def _assign(self, target: ast.expr, source: ast.expr) -> None:
        value = self.expressions.value(source)
        self.expressions.place(target).store(value)

    def _if(self, node: ast.If) -> None:
        yes, no, after = Label(), Label(), Label()
        self.expressions.branch(node.test, yes, no)
        for label, statements in ((yes, node.body), (no, node.orelse)):
            self.emit.enter(label)
            self._block(statements)
            self.emit.jump(after)
        self.emit.enter(after)

    def _while(self, node: ast.While) -> None:
        body, leave = Label(), Label()
        with self.emit.loop(assigned_names(node)) as repeat:
            # Only a `break` gets past `while True`, so no `return` need follow it.
            if not (isinstance(node.test, ast.Constant) and node.test.value is True):
                self.expressions.branch(node.test, body, leave)
                self.emit.enter(body)
            self._loops.append(_Loop(repeat, leave, len(self._locks)))
            self._block(node.body)
            self._loops.pop()
        self.emit.enter(leave)

    def _return(self, node: ast.stmt, source: ast.expr | None) -> None:
        emit, type = self.emit, self.scope.function.result
        value = self.expressions.value(source) if source else Value(emit.constant(None), NONE)
        result = expect(node, value, type)
        results = [] if type == NONE else [result]
        if self.scope.mode is Mode.CHECKED:
            results.append(emit.constant(True))
        self._unlock(down_to=0)
        emit.finish(func.ReturnOp(*results))

    def _locked(self, node: ast.expr, body: list[ast.stmt]) -> None:
        monitor = self.expressions.value(node)
        if monitor.type.ir != obj.ref:
            raise Rejected(node, f"expected an object or a list, not {monitor.type}")
        self.emit.check_not_none(monitor.ssa, "TypeError: None cannot be locked")
        self.emit.add(obj.LockOp(monitor.ssa))
        self._locks.append(monitor.ssa)
        self._block(body)
        if self.emit.reachable:
            self._unlock(down_to=len(self._locks) - 1)
        self._locks.pop()

    def _unlock(self, *, down_to: int) -> None:
        for monitor in reversed(self._locks[down_to:]):
            self.emit.add(obj.UnlockOp(monitor))
