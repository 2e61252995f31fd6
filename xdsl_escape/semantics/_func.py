"""Models of functions, calls and returns."""

from xdsl.dialects import func, llvm
from xdsl.ir import Operation

from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.semantics.control import Defines
from xdsl_escape.semantics.registry import model
from xdsl_escape.semantics.vocabulary import Calls, Returns


@model(func.FuncOp, llvm.FuncOp)
def _function(op: Operation) -> Defines:
    return Defines()


@model(func.CallOp)
def _call(op: func.CallOp) -> Calls | None:
    callee = None if op.callee.nested_references else lookup(op, op.callee.root_reference.data)
    return Calls(callee) if isinstance(callee, func.FuncOp) else None


@model(func.ReturnOp)
def _return(op: func.ReturnOp) -> Returns:
    return Returns()
