"""The syntax of a method's name."""

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer


@irdl_custom_directive
class MethodName(CustomDirective):
    """A string. xDSL prints text beyond ASCII with escapes, and reads that back as raw bytes."""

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
