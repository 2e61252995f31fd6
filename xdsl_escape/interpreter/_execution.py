"""The loop that runs segments. Calls push onto a list, so Python's own stack stays flat."""

from collections.abc import Callable, Sequence
from functools import cache

from xdsl.dialects import func

from xdsl_escape.interpreter.behaviour import Registers
from xdsl_escape.interpreter.code import BasicBlock, Call, Code, Throw
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator, uncaught
from xdsl_escape.interpreter.values import UNDEFINED, Lifespan, Limitation, Trap, Value, observed

MAX_CALL_DEPTH = 1_000_000
MAX_STACK_VALUES = 50_000_000
"""A bound on the stack's memory, for when the frames are large."""


def execute(
    machine: Machine,
    entry: func.FuncOp,
    arguments: list[Value],
    translator: Callable[[func.FuncOp, Machine], Translator] = Translator,
) -> list[Value]:
    @cache
    def code_of(function: func.FuncOp) -> Code:
        return translator(function, machine).translate()

    callers: list[tuple[Code, Registers, Call]] = []
    stack_values = 0
    code = code_of(entry)
    registers, segment = _open_frame(code, arguments), code.entry
    while True:
        for step in segment.steps:
            try:
                step(registers)
            except Trap as trap:
                raise trap.at(segment.ops[segment.steps.index(step)]) from None
        try:
            transfer = segment.leave(registers)
            if isinstance(transfer, BasicBlock):
                segment = transfer
            elif isinstance(transfer, Call):
                callers.append((code, registers, transfer))
                stack_values += len(registers)
                if len(callers) > MAX_CALL_DEPTH or stack_values > MAX_STACK_VALUES:
                    raise Limitation(
                        f"stack overflow: the interpreter allows {MAX_CALL_DEPTH} nested calls "
                        f"that hold {MAX_STACK_VALUES} values in all"
                    )
                code = code_of(transfer.callee(registers))
                registers, segment = _open_frame(code, transfer.arguments(registers)), code.entry
            elif isinstance(transfer, Throw):
                _close_frame(code, registers)
                if not callers:
                    raise uncaught(machine)
                code, registers, call = callers.pop()
                stack_values -= len(registers)
                segment = call.unwind
            else:
                results = transfer.results(registers)
                _close_frame(code, registers)
                if not callers:
                    return list(map(observed, results))
                code, registers, call = callers.pop()
                stack_values -= len(registers)
                registers[call.results] = results
                segment = call.resume
        except Trap as trap:
            raise trap.at(segment.ops[-1]) from None


def _open_frame(code: Code, arguments: Sequence[Value]) -> Registers:
    registers = [*arguments, *code.locals]
    if code.frame_life is not None:
        registers[code.frame_life] = Lifespan()
    return registers


def _close_frame(code: Code, registers: Registers) -> None:
    if code.frame_life is not None:
        registers[code.frame_life].ended = "its function returned"
    for register in code.stack_objects:
        if registers[register] is not UNDEFINED:
            registers[register].life.ended = "its function returned"
