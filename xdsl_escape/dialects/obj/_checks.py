"""What a pass leaves of an op that could fail. Stock passes keep ops with unknown effects."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr, IndexType, StringAttr, SymbolRefAttr, i1
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import ClassOp
from xdsl_escape.dialects.obj._types import RefType, ref
from xdsl_escape.dialects.obj.symbols import resolve


@irdl_op_definition
class CheckOp(IRDLOperation):
    """Fails for null and, if it lists classes, for an object that is an instance of none."""

    name = "obj.check"

    object = operand_def(RefType)
    classes = opt_prop_def(ArrayAttr[SymbolRefAttr])
    cause = opt_prop_def(StringAttr)
    """What is reported for an object of another class."""

    def __init__(
        self,
        object: SSAValue,
        classes: Sequence[SymbolRefAttr] | None = None,
        cause: str | None = None,
    ):
        super().__init__(
            operands=[object],
            properties={
                "classes": None if classes is None else ArrayAttr(classes),
                "cause": None if cause is None else StringAttr(cause),
            },
        )

    def class_ops(self) -> list[ClassOp]:
        return [resolve(self, name, ClassOp, "class") for name in self.classes or ()]

    def verify_(self) -> None:
        if (self.classes is None) != (self.cause is None):
            raise VerifyException("a check has both classes and a cause, or neither")
        self.class_ops()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        object = parser.resolve_operand(parser.parse_unresolved_operand(), ref)
        if parser.parse_optional_keyword("is"):
            names = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_symbol_name
            )
            parser.parse_punctuation(",")
            op = cls(object, [*map(SymbolRefAttr, names)], parser.parse_str_literal())
        else:
            op = cls(object)
        op.attributes |= parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.object)
        if self.classes is not None and self.cause is not None:
            printer.print_string(" is ")
            printer.print_attribute(self.classes)
            printer.print_string(", ")
            printer.print_attribute(self.cause)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class RequireOp(IRDLOperation):
    """Fails unless the condition holds. Each `{}` in the cause shows one of the numbers."""

    name = "obj.require"

    condition = operand_def(i1)
    numbers = var_operand_def(IndexType)
    cause = prop_def(StringAttr)

    assembly_format = "$condition `,` $cause (`(` $numbers^ `)`)? attr-dict"

    MOST_NUMBERS: ClassVar = 2

    def __init__(self, condition: SSAValue, cause: str, numbers: Sequence[SSAValue] = ()):
        super().__init__(operands=[condition, numbers], properties={"cause": StringAttr(cause)})

    def verify_(self) -> None:
        count = len(self.numbers)
        if count > self.MOST_NUMBERS or (count and count != self.cause.data.count("{}")):
            raise VerifyException(
                f"a cause shows at most {self.MOST_NUMBERS} numbers, and has one {{}} for each"
            )
