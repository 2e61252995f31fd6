"""Reading a Python file, and saying where in it something is wrong."""

import ast
from pathlib import Path
from typing import Self


class Rejected(Exception):
    """The program is outside the subset. Prints as `file:line:column: error: reason`."""

    def __init__(self, node: ast.AST | None, reason: str):
        super().__init__(reason)
        self.reason = reason
        self.line, self.column = position(node)
        self.file = ""

    def in_file(self, file: str) -> Self:
        self.file = file
        return self

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: error: {self.reason}"


def position(node: ast.AST | None) -> tuple[int, int]:
    """Line and column, both from 1."""
    return getattr(node, "lineno", 1), getattr(node, "col_offset", 0) + 1


def unsupported(node: ast.AST) -> Rejected:
    return Rejected(node, f"`{ast.unparse(node).splitlines()[0]}` is outside the subset")


def parse(file: str) -> ast.Module:
    try:
        text = Path(file).read_bytes()
        # Python's compiler finds what its parser lets by, such as a stray `break`.
        compile(text, file, "exec")
    except OSError as error:
        raise Rejected(None, f"cannot read the file: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        rejected = Rejected(None, error.args[0])
        if isinstance(error, SyntaxError):
            rejected.line, rejected.column = error.lineno or 1, max(error.offset or 1, 1)
        raise rejected from None
    return ast.parse(text)


def is_filler(statement: ast.stmt) -> bool:
    """A docstring, `...` or `pass`."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


def assigned_names(node: ast.AST) -> set[str]:
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    caught = (each.name for each in ast.walk(node) if isinstance(each, ast.ExceptHandler))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)} | {*filter(None, caught)}


def global_names(node: ast.AST) -> set[str]:
    statements = (each for each in ast.walk(node) if isinstance(each, ast.Global))
    return {name for statement in statements for name in statement.names}
