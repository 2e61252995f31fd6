# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Tells the collector of a thread on which C calls a function by its address.

A function that only computes with numbers is spared that, since a thread's first call takes the
collector's lock, which a signal handler must not.
"""

from collections.abc import Sequence
from functools import cache

from llvmlite import ir

from xdsl_escape.native.compile.instructions import callees_of, instructions_of
from xdsl_escape.native.compile.runtime import runtime_procedure
from xdsl_escape.support.graphs import post_order

_NUMBERS = (ir.IntType, ir.HalfType, ir.FloatType, ir.DoubleType, ir.VectorType, ir.VoidType)


def needing_attachment(functions: Sequence[ir.Function]) -> set[ir.Function]:
    """Returns the functions that may come to hold the only reference to an object."""
    callees, takes_reference = cache(callees_of), cache(_takes_reference)
    return {f for f in functions if any(map(takes_reference, post_order([f], callees)))}


def _takes_reference(function: ir.Function) -> bool:
    """Returns whether it moves an address to or from memory or, if it is external, gives one."""
    if function.is_declaration:
        copies = function.name.startswith(("llvm.memcpy", "llvm.memmove"))
        return copies or not isinstance(function.ftype.return_type, _NUMBERS)
    moved = (
        each.type if isinstance(each, ir.LoadInstr) else each.operands[0].type
        for each in instructions_of(function)
        if isinstance(each, ir.LoadInstr | ir.StoreInstr)
    )
    return not all(isinstance(type, _NUMBERS) for type in moved)


def attach_function(module: ir.Module) -> ir.Function:
    """Returns the function that starts the runtime and attaches the thread, if need be."""
    return runtime_procedure(module, "enter")
