"""The parts of the ops' syntax that a declarative format cannot spell."""

from xdsl.dialects.builtin import IntegerAttr, StringAttr, i64
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer


@irdl_custom_directive
class MethodName(CustomDirective):
    """The name of a method. xDSL prints text beyond ASCII with escapes, and reads back bytes."""

    method: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        start = parser.pos
        raw = parser.parse_optional_bytes_literal()
        try:
            name = parser.parse_str_literal() if raw is None else raw.decode()
        except UnicodeDecodeError:
            parser.raise_error("a method's name must be UTF-8 text", start)
        self.method.set(state, StringAttr(name))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        self.method.print(printer, state, op)


@irdl_custom_directive
class Capacity(CustomDirective):
    """The optional `(64)` of `stack(64)`."""

    bytes: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if parser.parse_optional_punctuation("("):
            start, bytes = parser.pos, parser.parse_integer(False, allow_negative=False)
            if bytes.bit_length() >= i64.bitwidth:
                parser.raise_error("this capacity is too large", start)
            self.bytes.set(state, IntegerAttr(bytes, i64))
            parser.parse_punctuation(")")

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        if isinstance(bytes := self.bytes.get(op), IntegerAttr):
            printer.print_string(f"({bytes.value.data})")


@irdl_custom_directive
class Elements(CustomDirective):
    """An element type, which is also the type of each of the op's first operands."""

    element_type: AttributeVariable
    types: TypeDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.element_type.set(state, type := parser.parse_type())
        self.types.set(state, [type] * len(state.operands[0] or ()))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        self.element_type.print(printer, state, op)
