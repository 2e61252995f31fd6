"""Models of the ops that print numbers."""

from xdsl.dialects import printf
from xdsl.ir import Operation

from xdsl_escape.semantics.registry import is_reference, model
from xdsl_escape.semantics.vocabulary import LeavesMemoryAlone


@model(printf.PrintFormatOp, printf.PrintCharOp, printf.PrintIntOp)
def _print(op: Operation) -> LeavesMemoryAlone | None:
    return None if any(map(is_reference, op.operand_types)) else LeavesMemoryAlone()
