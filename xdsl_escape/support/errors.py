"""The one kind of error that users are shown: a cause and, when known, where it is."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, CallSiteLoc, FileLineColLoc, FusedLoc, NameLoc
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.hints import isa


class UserError(DiagnosticException):
    """Bad input or a failing program. Its text is the single line that the command prints."""

    backtrace: Sequence[str] = ()
    """The lines that follow it, if the program was asked for its chain of calls."""

    def __init__(self, cause: str, op: Operation | None = None):
        super().__init__(error_line(cause, op))


def error_line(cause: str, op: Operation | None = None) -> str:
    position = None if op is None else position_of(op)
    return f"error: {cause}" if position is None else f"{position}: error: {cause}"


class Position(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def position_of(op: Operation) -> str | None:
    """Returns the op's position as `file:line:column`, if it has one."""
    return None if (position := find_position(op)) is None else str(position)


def find_position(op: Operation) -> Position | None:
    """Returns the position of the op, or else of the nearest op around it that has one."""
    current: Operation | None = op
    while current is not None:
        if (position := position_in(current.location)) is not None:
            return position
        current = current.parent_op()
    return None


def position_in(location: Attribute) -> Position | None:
    pending = [location]
    while pending:
        match pending.pop():
            case FileLineColLoc(filename=file, line=line, column=column):
                return Position(file.data, line.data, column.data)
            case CallSiteLoc(callee=inner) | NameLoc(location=inner):
                pending.append(inner)
            case FusedLoc(locations=parts) if isa(parts, ArrayAttr):
                pending += reversed(parts.data)
            case _:
                pass
    return None
