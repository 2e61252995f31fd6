"""Words other people's exceptions and ops for the user."""

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException


def describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, RecursionError):
        return "the input is nested too deeply"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, DiagnosticException | ValueError) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def op_name(op: Operation) -> str:
    """Returns the name as it was written. To xDSL, every unregistered op has the same."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def one_line(message: str) -> str:
    """Returns the message on one line, with what a terminal would hide or obey spelled out."""
    line = " ".join(filter(None, (part.strip(" \t") for part in message.splitlines())))
    return printable(line)


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
