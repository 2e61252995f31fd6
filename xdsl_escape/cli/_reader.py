"""Reads a module from a file, so that every op and every error knows its line and column."""

import io
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    FileLineColLoc,
    IndexType,
    IntAttr,
    IntegerType,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue, TypeAttribute
from xdsl.ir.affine import AffineBinaryOpExpr, AffineExpr, AffineMap, AffineSet
from xdsl.parser import Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import DiagnosticException, MultipleSpansParseError, ParseError
from xdsl.utils.hints import isa
from xdsl.utils.lexer import Input, Position, Span
from xdsl.utils.mlir_lexer import MLIRToken, MLIRTokenKind

from xdsl_escape.cli._advice import with_advice
from xdsl_escape.cli._mended_lexer import MendedLexer
from xdsl_escape.cli._mended_parser import MendedParser
from xdsl_escape.cli._upstream import UpstreamParser
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.messages import describe

MAX_BYTES = 128 << 20
MAX_NESTING = 1000
"""The greatest depth of ops. The attributes and types of each may be as deep again."""
RECURSION_LIMIT = 30 * MAX_NESTING
"""Python's limit, as xDSL takes up to 15 frames for each level of either kind."""
MAX_INTEGER_BITS = 2**24 - 1
"""The widest integer type, as in MLIR. xDSL computes two to the power of a width."""
MAX_EXPANSION = 1000
"""The greatest ratio of the aliases' length, with each use written out, to the input's."""
MIN_EXPANSION_LIMIT = 1 << 20
"""The length that the aliases may reach in any input."""

_EMPTY = "the input is empty"
_SPLIT_MARKER = re.compile(r"^[ \t]*// -----[ \t]*$", re.M)

_ParsedT = TypeVar("_ParsedT")


class SourceError(UserError):
    """An error in the text, where there is no op yet to give the position."""

    def __init__(self, cause: str, position: str):
        super().__init__(cause)
        self.args = (f"{position}: {self}",)


def read_module(context: Context, file: str) -> ModuleOp:
    """Parses a file, or standard input for `-`. The module is not verified."""
    name, text = _read_text(file)
    return _parse(context, text, _Lines(name, text))


def read_pieces(
    new_context: Callable[[], Context], file: str
) -> Iterator[tuple[Context, ModuleOp]]:
    """Parses each piece between `// -----` lines. Positions are those of the whole file."""
    (name, text), first_line = _read_text(file), 1
    for piece in _SPLIT_MARKER.split(text):
        context, lines = new_context(), _Lines(name, piece, first_line)
        is_empty = MendedLexer(Input(piece, name)).is_only_comments()
        yield context, ModuleOp([]) if is_empty else _parse(context, piece, lines)
        first_line += piece.count("\n")


def _read_text(file: str) -> tuple[str, str]:
    """Returns the input's name and its text."""
    name = "<stdin>" if file == "-" else file
    try:
        return name, _decode(_read_bytes(file, name))
    except OSError as error:
        raise UserError(f"cannot read {name}: {describe(error)}") from None
    except UnicodeDecodeError as error:
        before = _decode(error.object[: error.start])
        position = _Lines(name, before).position(len(before))
        raise SourceError(f"{name} is not UTF-8 text: {error.reason}", position) from None


def _parse(context: Context, text: str, lines: "_Lines") -> ModuleOp:
    try:
        return _LocatingParser(context, text, lines).parse_module()
    except ParseError as error:
        start = error.span.start
        is_cut_short = start >= len(text) and error.msg != _EMPTY
        cause = f"the input ends too soon: {error.msg}" if is_cut_short else error.msg
        raise SourceError(cause, lines.position(min(start, len(text)))) from None


def _read_bytes(file: str, name: str) -> bytes:
    """Reads no more than the limit, since a pipe has no size to ask for and may never end."""
    if file != "-":
        with open(file, "rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    elif sys.stdin:
        content = sys.stdin.buffer.read(MAX_BYTES + 1)
    else:
        raise UserError(f"cannot read {name}: it is closed")
    if len(content) > MAX_BYTES:
        raise UserError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB")
    return content


def _decode(content: bytes) -> str:
    # A stream of `utf-8-sig` would take half a byte-order mark for an empty file.
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8").read().removeprefix("\ufeff")


class _Lines:
    """An index of line starts. xDSL's spans count lines from the start of the file each time."""

    def __init__(self, name: str, text: str, first_line: int = 1):
        self.name = StringAttr(name)
        self.first_line = first_line
        self.starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.starts, offset)
        return self.first_line + line - 1, offset - self.starts[line - 1] + 1

    def position(self, offset: int) -> str:
        line, column = self.line_and_column(offset)
        return f"{self.name.data}:{line}:{column}"

    def location(self, offset: int) -> FileLineColLoc:
        line, column = self.line_and_column(offset)
        return FileLineColLoc(self.name, IntAttr(line), IntAttr(column))


class _ShallowParser(MendedParser, UpstreamParser):
    """A parser that refuses attributes, types and locations that are too deep or wide.

    Python hashes and compares them on the C stack, which no recursion limit can make longer. And it
    visits a shared part once for each use, so forty aliases that each double would take for ever.
    """

    def __init__(self, context: Context, text: str, name: str):
        super().__init__(context, "")
        self._parser_state = ParserState(MendedLexer(Input(text, name)))
        self._starts: list[Position] = []
        self._deepest = 0
        self._alias_depths: dict[str, int] = {}
        self._alias_lengths: dict[str, int] = {}
        self._expansion = 0
        self._expansion_limit = max(MIN_EXPANSION_LIMIT, MAX_EXPANSION * len(text))

    def parse_optional_attribute(self) -> Attribute | None:
        return self._one_level(super().parse_optional_attribute)

    def parse_optional_type(self) -> TypeAttribute | None:
        return self._one_level(super().parse_optional_type)

    def _parse_location(self) -> LocationAttr:
        return self._one_level(super()._parse_location)

    def parse_optional_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _ParsedT], context_msg: str = ""
    ) -> list[_ParsedT] | None:
        """Counts the lists of a dense literal, which nest with no attribute between them."""
        whole = partial(super().parse_optional_comma_separated_list, delimiter, parse, context_msg)
        return self._one_level(whole) if delimiter is Parser.Delimiter.SQUARE else whole()

    def parse_affine_map(self) -> AffineMap:
        start, map = self.pos, super().parse_affine_map()
        self._limit_expressions(map.results, start)
        return map

    def parse_affine_map_of_ssa_ids(self) -> tuple[AffineMap, Sequence[SSAValue[IndexType]]]:
        start, (map, operands) = self.pos, super().parse_affine_map_of_ssa_ids()
        self._limit_expressions(map.results, start)
        return map, operands

    def parse_affine_set(self) -> AffineSet:
        start, set = self.pos, super().parse_affine_set()
        self._limit_expressions((side for c in set.constraints for side in (c.lhs, c.rhs)), start)
        return set

    def _limit_expressions(self, expressions: Iterable[AffineExpr], start: Position) -> None:
        """Limits the depth of expressions. A sum is flat as written, but has a level per term."""
        level, depth = list(expressions), len(self._starts)
        while operators := [it for it in level if isinstance(it, AffineBinaryOpExpr)]:
            if depth > MAX_NESTING:
                cause = f"an affine expression is too long or deep: over {MAX_NESTING} levels"
                self.raise_error(cause, start)
            self._deepest = max(self._deepest, depth)
            level, depth = [side for it in operators for side in (it.lhs, it.rhs)], depth + 1

    def _limit_width(self, parsed: object, token: MLIRToken) -> None:
        if isinstance(parsed, IntegerType) and parsed.bitwidth > MAX_INTEGER_BITS:
            self.raise_error(f"an integer type has at most {MAX_INTEGER_BITS} bits", token.span)

    def _parse_alias_def(self) -> None:
        name, self._deepest = self._current_token.text, 0
        # A definition costs nothing until an op uses it, so it is measured apart from the ops.
        start, in_ops, self._expansion = self.pos, self._expansion, 0
        super()._parse_alias_def()
        self._alias_depths[name] = self._deepest
        self._alias_lengths[name] = self.pos - start + self._expansion
        self._expansion = in_ops

    def _count_expansion(self, token: MLIRToken) -> None:
        self._expansion += self._alias_lengths.get(token.text, 0)
        if self._expansion > self._expansion_limit:
            cause = f"aliases expand to over {self._expansion_limit} characters"
            self.raise_error(f"{cause}, which is too much for an input of this size", token.span)

    def _one_level(self, parse: Callable[[], _ParsedT]) -> _ParsedT:
        token = self._current_token
        if self._starts and self._starts[-1] == token.span.start:
            return parse()  # A type that was asked for as an attribute is one level.
        depth = len(self._starts) + self._alias_depths.get(token.text, 0)
        if depth > MAX_NESTING:
            self.raise_error(
                f"attributes or types are nested too deeply: over {MAX_NESTING} levels"
            )
        self._deepest = max(self._deepest, depth)
        self._starts.append(token.span.start)
        try:
            parsed = parse()
        finally:
            self._starts.pop()
        if parsed is not None:
            self._limit_width(parsed, token)
            self._count_expansion(token)
        return parsed


class _LocatingParser(_ShallowParser):
    """A parser that stamps ops with their position, and raises nothing but `ParseError`."""

    def __init__(self, context: Context, text: str, lines: _Lines):
        super().__init__(context, text, lines.name.data)
        self.lines = lines
        self.depth = 0
        self.has_failed = False
        self.forward_uses: dict[str, int] = {}
        self.later_locations: dict[int, tuple[UnknownLoc, MLIRToken]] = {}
        """The alias behind each placeholder, by identity, since all placeholders are equal."""
        self.located_later: dict[Operation, MLIRToken] = {}

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        if self._current_token.kind is MLIRTokenKind.EOF:
            self.raise_error(_EMPTY)
        try:
            module = super().parse_module(allow_implicit_module)
        except ParseError as error:
            self._reword(error)
            raise
        except Exception as error:
            # Many ops and attributes reject their input by failing to be built.
            self.raise_error(_cause_of(error))
        for op, alias in self.located_later.items():
            if not isa(location := self.attribute_aliases.get(alias.text), LocationAttr):
                self.raise_error(f"{alias.text} is not defined as a location", alias.span)
            self._count_expansion(alias)
            if not isinstance(location, UnknownLoc):
                op.location = location
        return module

    def _reword(self, error: ParseError) -> None:
        """Raises a better error where xDSL gives no cause, or points past the fault."""
        if error.msg.startswith("values used but not defined"):
            name = next(iter(self.forward_ssa_references))
            self.raise_error(f"%{name} is not defined", self.forward_uses.get(name))
        if isinstance(error, MultipleSpansParseError) and "missing block" in error.msg:
            use, _ = error.refs[0]
            self.raise_error(f"{use.text} is not defined", use.start)
        if error.msg.startswith("Could not parse entire input"):
            self.raise_error("expected an op")

    def parse_operation(self) -> Operation:
        start = self.pos
        if self.depth > MAX_NESTING:
            self.raise_error(f"ops are nested more than {MAX_NESTING} deep")
        self.depth += 1
        try:
            op = super().parse_operation()
        except RecursionError:
            raise
        except ParseError as error:
            raise self._advised(error, start) from None
        except Exception as error:
            failure = ParseError(Span(start, start, self.lexer.input), _cause_of(error))
            raise self._advised(failure, start) from None
        self.depth -= 1
        if isinstance(op.location, UnknownLoc):
            if (alias := self.later_locations.pop(id(op.location), None)) is not None:
                self.located_later[op] = alias[1]
            op.location = self.lines.location(start)
        return op

    def _advised(self, error: ParseError, start: Position) -> ParseError:
        """Returns the error with advice, if it is in the op that starts there and not within it."""
        is_innermost, self.has_failed = not self.has_failed, True
        return with_advice(error, self.lexer.input, start) if is_innermost else error

    def _parse_location(self) -> LocationAttr:
        """Parses a location, which may be an alias that MLIR defines at the end of the file."""
        token = self._current_token
        is_alias = token.kind is MLIRTokenKind.HASH_IDENT and not self._starts
        if not is_alias or token.text in self.attribute_aliases:
            location = super()._parse_location()
            if isinstance(location, FileLineColLoc) and self.parse_optional_keyword("to"):
                # MLIR prints a range as `"f":1:2 to 3:4` or `to :4`. Its start is the position.
                self.parse_optional_integer(allow_boolean=False, allow_negative=False)
                self.parse_punctuation(":")
                self.parse_integer(allow_boolean=False, allow_negative=False)
            return location
        placeholder = UnknownLoc()
        self.later_locations[id(placeholder)] = placeholder, self._consume_token()
        return placeholder

    def _parse_block(self) -> Block:
        label = self._current_token
        if label.kind is not MLIRTokenKind.CARET_IDENT:
            self.raise_error("expected an op, a block's label or '}'")
        if label.text[1:] in self.blocks and label.text[1:] not in self.forward_block_references:
            self.raise_error(f"{label.text} is defined twice")
        return super()._parse_block()

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> SSAValue:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self.forward_uses[name] = operand.span.start
        return super().resolve_operand(operand, type)


def _cause_of(error: Exception) -> str:
    """Returns an error's cause. A failed assertion or lookup says nothing to act on."""
    if isinstance(error, DiagnosticException | ValueError | MemoryError | RecursionError):
        return describe(error)
    if isinstance(error, NotImplementedError) and str(error):
        return f"xDSL cannot read this: {error}"
    return "malformed op: an operand, type or attribute is not of the kind that it needs"
