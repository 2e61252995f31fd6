"""The way out of native code, for a function that bet on small integers and lost.

    obj.guard %fits else {
      func.call @pyobj.resume.0(%total, %pair) : (i64, !obj.ref) -> ()
      obj.exit %zero : i64
    }

The compiler passes objects as if they existed. Where the passes have replaced one by its fields,
they rebuild it inside the guard, so only the run that leaves pays for it.
"""

import ast
from dataclasses import dataclass

from xdsl.dialects import func

from .model import Type
from .resume import remainder
from .scope import Scope


@dataclass
class ResumePoint:
    """The start of a statement, and what Python needs to go on from there."""

    symbol: str
    line: int
    remainder: list[ast.stmt]
    variables: dict[str, Type]

    def declaration(self) -> func.FuncOp:
        return func.FuncOp.external(self.symbol, [type.ir for type in self.variables.values()], [])


class ResumePoints:
    def __init__(self) -> None:
        self.by_statement: dict[ast.stmt, ResumePoint] = {}

    def leave_for_python(self, scope: Scope) -> None:
        emit = scope.emit
        if scope.statement not in self.by_statement:
            self.by_statement[scope.statement] = self._new_point(scope)
        point = self.by_statement[scope.statement]
        values = [emit.path.variables[name] for name in point.variables]
        emit.add(func.CallOp(point.symbol, values, []))
        emit.abandon()

    def _new_point(self, scope: Scope) -> ResumePoint:
        rest = remainder(scope.function.node.body, scope.statement)
        nodes = (node for statement in rest for node in ast.walk(statement))
        needed = {node.id for node in nodes if isinstance(node, ast.Name)}
        return ResumePoint(
            f"pyobj.resume.{len(self.by_statement)}",
            scope.statement.lineno,
            rest,
            {name: scope.types[name] for name in scope.emit.path.variables if name in needed},
        )
