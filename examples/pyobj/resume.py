"""Runs the rest of a function in Python, from the middle.

Python cannot jump into a loop, so each loop round the starting point gets a special first trip:

    while test:                 resuming = True
        before                  while resuming or test:
        start                       if resuming:
        after                           resuming = False; start; after
                                    else:
                                        before; start; after
"""

import __future__

import ast
from contextlib import nullcontext
from typing import Any


def remainder(block: list[ast.stmt], start: ast.stmt) -> list[ast.stmt]:
    """Code for what the block has left to do at `start`. Empty if that is not within it."""
    for index, statement in enumerate(block):
        if statement is start:
            return block[index:]
        if inner := _remainder_within(statement, start):
            return inner + block[index + 1 :]
    return []


def _remainder_within(statement: ast.stmt, start: ast.stmt) -> list[ast.stmt]:
    match statement:
        case ast.If(_, body, orelse):
            return remainder(body, start) or remainder(orelse, start)
        case ast.With(_, body):  # No other thread can reach the object, so its lock is moot.
            return remainder(body, start)
        case ast.While(test, body) if rest := remainder(body, start):
            flag = f"resuming.{statement.lineno}"
            resuming = ast.Name(flag, ast.Load())
            trip = ast.If(resuming, [_set(flag, False), *rest], body)
            return [_set(flag, True), ast.While(ast.BoolOp(ast.Or(), [resuming, test]), [trip], [])]
    return []


def _set(flag: str, value: bool) -> ast.stmt:
    return ast.Assign([ast.Name(flag, ast.Store())], ast.Constant(value))


class PythonSide:
    """The program's own classes and functions, as Python defines them."""

    def __init__(self, file: str, tree: ast.Module):
        self._file = file
        self.names: dict[str, Any] = {
            "__name__": "pyobj.program",
            "locked": nullcontext,
            "noinline": lambda function: function,
        }
        self._execute([each for each in tree.body if not isinstance(each, ast.ImportFrom)])

    def finish(self, rest: list[ast.stmt], variables: dict[str, object]) -> Any:
        names = [ast.arg(name) for name in variables]
        parameters = ast.arguments([], names, None, [], [], None, [])
        self._execute([ast.FunctionDef("pyobj.resumed", parameters, rest, [])])
        return self.names.pop("pyobj.resumed")(*variables.values())

    def _execute(self, statements: list[ast.stmt]) -> None:
        module = ast.fix_missing_locations(ast.Module(statements, []))
        exec(compile(module, self._file, "exec", __future__.annotations.compiler_flag), self.names)
