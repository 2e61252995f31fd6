"""Ops that keep the errors of a removed op. They declare no effects, so stock passes keep them."""

from collections.abc import Sequence
from typing import ClassVar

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
from xdsl.utils.exceptions import VerifyException

from xdsl_escape.dialects.obj._declarations import ClassOp
from xdsl_escape.dialects.obj._types import RefType
from xdsl_escape.dialects.obj.symbols import resolve


@irdl_op_definition
class CheckOp(IRDLOperation):
    """Fails for null and, if it lists classes, for an object that is an instance of none."""

    name = "obj.check"

    object = operand_def(RefType)
    classes = opt_prop_def(ArrayAttr[SymbolRefAttr])
    cause = opt_prop_def(StringAttr)
    """The message for an object of another class."""

    assembly_format = "$object (`is` $classes^ `,` $cause)? attr-dict"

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
