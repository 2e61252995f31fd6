"""Tracks whose code a function holds, for a program that must know what to compile again.

    func.func @main() attributes {obj.origins = ["main", "helper"]}      // @helper was inlined

A copy of a function has the attribute too. Functions without it are not tracked, and pay nothing.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.hints import isa

_ORIGINS = "obj.origins"


def origins_of(function: Operation) -> list[str]:
    names = function.attributes.get(_ORIGINS)
    return [name.data for name in names] if isa(names, ArrayAttr[StringAttr]) else []


def add_origins(function: Operation, names: Iterable[str]) -> None:
    merged = dict.fromkeys([*origins_of(function), *names])
    function.attributes[_ORIGINS] = ArrayAttr(map(StringAttr, merged))


def pass_on_origins(callee: FuncOp, call: Operation) -> None:
    """Gives the function around the call the origins of a body that takes the call's place."""
    if _ORIGINS not in callee.attributes:
        return
    caller = call.parent_op()
    while not isinstance(caller, FuncOp):
        assert caller is not None
        caller = caller.parent_op()
    add_origins(caller, origins_of(callee))
