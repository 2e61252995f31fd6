"""Calls and returns need no record: like any undescribed op, they let their operands escape."""

from xdsl.dialects import func, llvm
from xdsl.ir import Operation

from xdsl_escape.semantics.control import Defines
from xdsl_escape.semantics.registry import model


@model(func.FuncOp, llvm.FuncOp)
def _function(op: Operation) -> Defines:
    return Defines()
