"""Says what to do about an op that does not parse. xDSL reads only part of MLIR's custom syntax."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Position, Span

_OP_NAME = re.compile(r'(?:%[^="]*=\s*)?(?P<quote>"?)(?P<name>[A-Za-z_][\w$.]*)')
_UNREGISTERED = re.compile(r"Operation \S+ is not registered")
_OF_SYNTAX = re.compile(r"expected(?! a name after)|custom format|malformed op|cannot read", re.I)

_PRINT_GENERICALLY = "if MLIR wrote this, print it with --mlir-print-op-generic"
_ALLOW = "--allow-unregistered-dialect takes it as unknown code"


def with_advice(error: ParseError, source: "Input[str]", start: Position) -> ParseError:
    """Returns a better error for the op that starts there."""
    text = source.content
    if (op := _OP_NAME.match(text, start)) is None or error.span.start >= len(text):
        return error
    name, is_generic = op["name"], bool(op["quote"])
    is_ours = name.startswith("obj.")
    if _UNREGISTERED.fullmatch(error.msg):
        # xDSL points at whatever follows the name, which may be on the next line.
        advice = _ALLOW if is_generic else f"{_PRINT_GENERICALLY}, and then {_ALLOW}"
        cause = f"unknown op {name}" if is_ours else f"unknown op {name}; {advice}"
        return ParseError(Span(op.start("name"), op.end("name"), source), cause)
    if is_ours or is_generic or not _OF_SYNTAX.search(error.msg):
        return error
    cause = f"xDSL has no custom syntax for {name}" if "custom format" in error.msg else error.msg
    return ParseError(error.span, f"{cause.rstrip('.!')}; {_PRINT_GENERICALLY}")
