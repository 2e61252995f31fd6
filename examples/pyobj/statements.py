"""Statements, once `desugar` has left `while` as the only loop."""

import ast
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from xdsl.dialects import func

from xdsl_escape.dialects import obj

from . import exceptions, operators
from .emitter import Label
from .expressions import Expressions
from .model import NONE, Class, Value, expect
from .scope import Mode, Scope
from .source import Rejected, assigned_names, is_filler, unsupported


class _Loop(NamedTuple):
    repeat: Label
    leave: Label
    cleanups_outside: int


class _Cleanup(NamedTuple):
    """An unlock or a `finally` block, which every way out of some statements must run."""

    emit: Callable[[], object]
    loops_outside: int
    handlers_outside: int


class Statements:
    def __init__(self, scope: Scope):
        self.scope = scope
        self.emit = scope.emit
        self.expressions = Expressions(scope)
        self._loops: list[_Loop] = []
        self._cleanups: list[_Cleanup] = []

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
                self._clean_up(down_to=loop.cleanups_outside)
                emit.jump(loop.leave if isinstance(node, ast.Break) else loop.repeat)
            case ast.Return(value):
                self._return(node, value)
            case ast.With([ast.withitem(ast.Call(ast.Name("locked"), [monitor], []), None)], body):
                self._locked(monitor, body)
            case ast.Assert(test, None):
                emit.check(expressions.truth(test), "AssertionError")
            case ast.Assert(test, ast.Constant(str(message))):
                emit.check(expressions.truth(test), f"AssertionError: {message}")
            case ast.Raise(ast.expr() as exception, None):
                self._raise(exception)
            case ast.Try(finalbody=[]):
                self._try(node)
            case ast.Try(finalbody=last):
                self._followed_by(lambda: self._block(last), lambda: self._try(node))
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
            self._loops.append(_Loop(repeat, leave, len(self._cleanups)))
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
        self._clean_up(down_to=0)
        if emit.reachable:
            emit.finish(func.ReturnOp(*results))

    def _locked(self, node: ast.expr, body: list[ast.stmt]) -> None:
        monitor = self.expressions.value(node)
        if monitor.type.ir != obj.ref:
            raise Rejected(node, f"expected an object or a list, not {monitor.type}")
        self.emit.check_not_none(monitor.ssa, "TypeError: None cannot be locked")
        self.emit.add(obj.LockOp(monitor.ssa))
        unlock = partial(obj.UnlockOp, monitor.ssa)
        self._followed_by(lambda: self.emit.add(unlock()), lambda: self._block(body))

    def _raise(self, node: ast.expr) -> None:
        name = ast.unparse(node)
        if name not in self.scope.locals and isinstance(
            self.scope.declarations.names.get(name), Class
        ):
            node = ast.copy_location(ast.Call(node, [], []), node)
        exception = self.expressions.value(node)
        if not exceptions.is_exception(exception.type):
            raise Rejected(node, f"expected an exception, not {exception.type}")
        self.emit.check_not_none(exception.ssa, "TypeError: None cannot be raised")
        self.emit.throw(exception.ssa)

    def _try(self, node: ast.Try) -> None:
        """All of the statement but `finally`."""
        emit, after = self.emit, Label()
        caught = [
            exceptions.caught_classes(c, self.scope.declarations.names) for c in node.handlers
        ]
        handler = self._covered(lambda: self._block(node.body))
        self._block(node.orelse)
        emit.jump(after)
        if (thrown := emit.enter_handler(handler)) is not None:
            for clause, classes in zip(node.handlers, caught, strict=True):
                with emit.at(clause):
                    value = exceptions.narrow(emit, clause, thrown, classes, others := Label())
                    self.scope.write(ast.Name(str(clause.name)), value)
                self._block(clause.body)
                emit.jump(after)
                emit.enter(others)
            emit.throw(thrown)
        emit.enter(after)

    def _covered(self, emit_body: Callable[[], None]) -> Label:
        """Gives the paths by which an exception leaves the body."""
        if not self.emit.checks_throw:
            emit_body()
            return Label()
        self.emit.handlers.append(Label())
        emit_body()
        return self.emit.handlers.pop()

    def _followed_by(self, cleanup: Callable[[], object], emit_body: Callable[[], None]) -> None:
        emit, after = self.emit, Label()
        self._cleanups.append(_Cleanup(cleanup, len(self._loops), len(emit.handlers)))
        handler = self._covered(emit_body)
        self._cleanups.pop()
        if emit.reachable:
            cleanup()
        emit.jump(after)
        if (thrown := emit.enter_handler(handler)) is not None:
            cleanup()
            if emit.reachable:
                emit.throw(thrown)
        emit.enter(after)

    def _clean_up(self, *, down_to: int) -> None:
        """Emits each cleanup for a jump, as if it stood outside the statements that it follows."""
        outer = cleanups, loops, handlers = self._cleanups, self._loops, self.emit.handlers
        for depth in reversed(range(down_to, len(cleanups))):
            cleanup, self._cleanups = cleanups[depth], cleanups[:depth]
            self._loops = loops[: cleanup.loops_outside]
            self.emit.handlers = handlers[: cleanup.handlers_outside]
            if self.emit.reachable:
                cleanup.emit()
        self._cleanups, self._loops, self.emit.handlers = outer
