"""Reads a module from a file, so that every op knows its line and column."""

import io
import re
import sys
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, UnknownLoc
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.parser import Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from xdsl_escape._errors import UserError
from xdsl_escape.cli._messages import describe

MAX_NESTING = 1000
RECURSION_LIMIT = 15 * MAX_NESTING
"""xDSL's parser, printer and walkers take up to a dozen Python frames for each nested op."""


class SourceError(UserError):
    """An error in the text, where there is no op yet to give the position."""

    def __init__(self, cause: str, position: str):
        super().__init__(cause)
        self.args = (f"{position}: {self}",)


def read_module(context: Context, file: str) -> ModuleOp:
    """Parses a file, or standard input for `-`. The module is not verified."""
    name = "<stdin>" if file == "-" else file
    try:
        content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except OSError as error:
        raise UserError(f"cannot read {name}: {describe(error)}") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{name} is not UTF-8 text: {error.reason} at byte {error.start}") from None

    lines = _Lines(name, text)
    try:
        return _LocatingParser(context, text, lines).parse_module()
    except ParseError as error:
        raise SourceError(error.msg, lines.position(error.span.start)) from None


class _Lines:
    """Finds lines by bisection. xDSL's spans count them from the start of the file each time."""

    def __init__(self, name: str, text: str):
        self.name = StringAttr(name)
        self.starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.starts, offset)
        return line, offset - self.starts[line - 1] + 1

    def position(self, offset: int) -> str:
        line, column = self.line_and_column(offset)
        return f"{self.name.data}:{line}:{column}"

    def location(self, offset: int) -> FileLineColLoc:
        line, column = self.line_and_column(offset)
        return FileLineColLoc(self.name, IntAttr(line), IntAttr(column))


class _Utf8Lexer(MLIRLexer):
    """xDSL takes a string for raw bytes if it has both an escape and text beyond ASCII."""

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        token = super()._lex_string_literal(start_pos)
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token


class _LocatingParser(Parser):
    """Stamps ops with their position, and raises nothing but `ParseError`."""

    def __init__(self, context: Context, text: str, lines: _Lines):
        super().__init__(context, text, lines.name.data)
        self._parser_state = ParserState(_Utf8Lexer(self.lexer.input))
        self.text = text
        self.lines = lines
        self.depth = 0
        self.forward_uses: dict[str, int] = {}

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        if self._current_token.kind is MLIRTokenKind.EOF:
            self.raise_error("the input is empty")
        try:
            return super().parse_module(allow_implicit_module)
        except ParseError as error:
            # xDSL reports these at the end of the file.
            if error.msg.startswith("values used but not defined"):
                name = next(iter(self.forward_ssa_references))
                self.raise_error(f"%{name} is not defined", self.forward_uses.get(name))
            raise
        except Exception as error:
            # Many ops and attributes reject their input by failing to be built.
            self.raise_error(describe(error))

    def parse_operation(self) -> Operation:
        start = self.pos
        if self.depth > MAX_NESTING:
            self.raise_error(f"ops are nested more than {MAX_NESTING} deep")
        self.depth += 1
        try:
            op = super().parse_operation()
        except (ParseError, RecursionError):
            raise
        except Exception as error:
            self.raise_error(describe(error), start)
        self.depth -= 1
        if isinstance(op.location, UnknownLoc):
            op.location = self.lines.location(start)
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            # xDSL points at whatever follows the name, which may be on the next line.
            self.raise_error(f"unknown op {name}", max(self.text.rfind(name, 0, self.pos), 0))

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> SSAValue:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self.forward_uses[name] = operand.span.start
        return super().resolve_operand(operand, type)
