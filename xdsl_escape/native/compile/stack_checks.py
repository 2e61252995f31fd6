# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Checks that make a stack overflow an ordinary error, on a stack that is not ours.

Only recursion and an `alloca` of run-time size can use stack without bound, so only they are
checked. Each check asks for room for all the fixed frames that may follow it.
"""

from functools import cache

from llvmlite import binding, ir

from xdsl_escape.native.compile.instructions import callees_of, instructions_of
from xdsl_escape.native.compile.runtime import call_runtime
from xdsl_escape.support.graphs import in_cycles, strong_components

_WORD = ir.IntType(64)


def add_stack_checks(module: ir.Module, layout: binding.TargetData) -> dict[str, int]:
    """Returns the room that a caller from outside must check for, by the function's name."""
    functions = module.functions
    callees = cache(callees_of)
    room: dict[ir.Function, int] = {}
    for component in strong_components(functions, callees):
        frame = max(_frame_bytes(function, layout) for function in component)
        below = (room.get(callee, 0) for function in component for callee in callees(function))
        room |= dict.fromkeys(component, frame + max(below, default=0))

    b = ir.IRBuilder()
    for function in in_cycles(functions, callees):
        b.position_at_start(function.entry_basic_block)
        call_runtime(b, "check_stack", _WORD(room[function]))
    for function in functions:
        for slot in [slot for slot in _allocas(function) if not _is_fixed(slot)]:
            b.position_before(slot)
            size = b.mul(b.zext(slot.operands[0], _WORD), _WORD(_element_bytes(slot, layout)))
            call_runtime(b, "check_stack", b.add(size, _WORD(room[function])))
    return {function.name: size for function, size in room.items()}


def _allocas(function: ir.Function) -> list[ir.AllocaInstr]:
    return [each for each in instructions_of(function) if isinstance(each, ir.AllocaInstr)]


def _is_fixed(slot: ir.AllocaInstr) -> bool:
    return all(isinstance(count, ir.Constant) for count in slot.operands)


def _element_bytes(slot: ir.AllocaInstr, layout: binding.TargetData) -> int:
    return slot.allocated_type.get_abi_size(layout)


def _frame_bytes(function: ir.Function, layout: binding.TargetData) -> int:
    return sum(
        _element_bytes(slot, layout) * (slot.operands[0].constant if slot.operands else 1)
        for slot in filter(_is_fixed, _allocas(function))
    )
