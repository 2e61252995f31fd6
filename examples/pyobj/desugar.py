"""Rewrites `for`, multiple assignment and `except` clauses into simpler Python.

    for i in range(a, b):           next.1, stop.2 = a, b
        body                        while next.1 < stop.2:
                                        i = next.1
                                        next.1 += 1
                                        body

Afterwards all the state of a function is in its variables, and a statement stores at most once,
as its last act. That is what lets Python take over at the start of any statement.
"""

import ast
from itertools import count

from .source import Rejected


def desugar(tree: ast.Module) -> None:
    rewriter = _Rewriter()
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        rewriter.visit(function)
    ast.fix_missing_locations(tree)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._numbers = count(1)
        # The name that each `except` clause around gives, and the hidden one that stands for it.
        self._caught: list[tuple[str | None, str]] = []

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        self.generic_visit(node)
        if node.orelse:
            raise Rejected(node, "a loop's `else` is outside the subset")
        if not isinstance(node.target, ast.Name):
            raise Rejected(node.target, "a loop has one variable")
        counter, limit = self._hidden("next"), self._hidden("stop")
        match node.iter:
            case ast.Call(ast.Name("range"), arguments, []) if 1 <= len(arguments) <= 3:
                start, stop = arguments[:2] if arguments[1:] else (ast.Constant(0), arguments[0])
                step = _step(arguments[2]) if arguments[2:] else 1
                setup = [_assign_int(counter, start), _assign_int(limit, stop)]
                end, item = ast.Name(limit, ast.Load()), ast.Name(counter, ast.Load())
            case items:
                step = 1
                setup = [_assign(limit, items), _assign(counter, ast.Constant(0))]
                saved = ast.Name(limit, ast.Load())
                end = ast.Call(ast.Name("len", ast.Load()), [saved], [])
                item = ast.Subscript(saved, ast.Name(counter, ast.Load()), ast.Load())
        before = ast.Lt() if step > 0 else ast.Gt()
        test = ast.Compare(ast.Name(counter, ast.Load()), [before], [end])
        advance = ast.AugAssign(ast.Name(counter, ast.Store()), ast.Add(), ast.Constant(step))
        loop = ast.While(test, [ast.Assign([node.target], item), advance, *node.body], [])
        return [ast.copy_location(statement, node) for statement in (*setup, loop)]

    def visit_Assign(self, node: ast.Assign) -> ast.stmt | list[ast.stmt]:
        self.generic_visit(node)
        match node.targets, node.value:
            case [ast.Tuple(targets)], ast.Tuple(values) if len(targets) == len(values):
                saved = sources = [self._hidden("value") for _ in values]
            case [_, _, *_] as targets, value:
                values, saved = [value], [self._hidden("value")]
                sources = saved * len(targets)
            case _:
                return node
        statements = [_assign(name, value) for name, value in zip(saved, values, strict=True)]
        for target, name in zip(targets, sources, strict=True):
            statements.append(ast.Assign([target], ast.Name(name, ast.Load())))
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        """Each clause has a variable of its own, which nothing after the clause can name."""
        self._caught.append((node.name, hidden := self._hidden(node.name or "caught")))
        self.generic_visit(node)
        self._caught.pop()
        node.name = hidden
        return node

    def visit_Name(self, node: ast.Name) -> ast.Name:
        for written, hidden in reversed(self._caught):
            if written == node.id:
                if not isinstance(node.ctx, ast.Load):
                    raise Rejected(node, f"`{written}` is a caught exception, so it is fixed")
                return ast.copy_location(ast.Name(hidden, ast.Load()), node)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.Raise:
        self.generic_visit(node)
        match node.exc:
            case None if not self._caught:
                raise Rejected(node, "a bare `raise` must be in an `except` clause")
            case None:
                node.exc = ast.copy_location(ast.Name(self._caught[-1][1], ast.Load()), node)
            case ast.Call(_, [ast.Constant(str())]):
                node.exc.args = []  # There are no strings, so a message is dropped.
        return node

    def visit_Try(self, node: ast.Try) -> ast.Try:
        # A bare `raise` in `finally` would mean the exception in flight, which has no variable.
        for inner in (each for statement in node.finalbody for each in ast.walk(statement)):
            if isinstance(inner, ast.Raise) and inner.exc is None:
                raise Rejected(inner, "a bare `raise` in `finally` is outside the subset")
        self.generic_visit(node)
        return node

    def _hidden(self, hint: str) -> str:
        """A name that no program can spell."""
        return f"{hint}.{next(self._numbers)}"


def _step(node: ast.expr) -> int:
    """It must be known, since its sign chooses the loop's test."""
    match node:
        case ast.Constant(int(step)) if step != 0:
            return step
        case ast.UnaryOp(ast.USub(), operand):
            return -_step(operand)
    raise Rejected(node, "the step of a range must be an integer literal other than 0")


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _assign_int(name: str, value: ast.expr) -> ast.stmt:
    return ast.AnnAssign(ast.Name(name, ast.Store()), ast.Name("int", ast.Load()), value, 1)
