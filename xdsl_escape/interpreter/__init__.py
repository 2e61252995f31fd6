"""The reference semantics. It is the oracle, so it shares no code with analyses and passes.

A function is translated on its first call into segments of closures over a list of registers
(`translation`), which one loop runs with an explicit stack of frames (`_execution`). What an op
without control flow does is in the `*_ops` module of its dialect.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from io import BytesIO

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.interpreter._backtrace import tracing
from xdsl_escape.interpreter._execution import execute
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import number_format
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.interpreter.values import Trap
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.outcome import Outcome
from xdsl_escape.support.source_frames import debug_options

__all__ = ["call", "run"]


def run(
    module: ModuleOp,
    entry: str,
    arguments: Sequence[int | float],
    *,
    capture: bool = False,
    tallied: Sequence[Operation] = (),
) -> Outcome:
    """Calls a function of a verified module, which is left as it was.

    The function takes and gives only numbers. Raises `UserError` at the program's first error.
    """
    captured = BytesIO()
    output = captured if capture else sys.stdout.buffer
    machine = Machine(module, output)
    function = machine.symbols.get(entry)
    if not isinstance(function, func.FuncOp):
        raise UserError(f"there is no function {SymbolRefAttr(entry)}")
    try:
        watching = tracing(machine) if debug_options(module).backtraces else nullcontext(Translator)
        with watching as translator:
            results = call(machine, function, arguments, translator)
    finally:
        output.flush()
    tallies = {op: machine.tallies[op] for op in tallied}
    return Outcome(results, captured.getvalue(), machine.counters, tallies)


def call(
    machine: Machine,
    function: func.FuncOp,
    arguments: Sequence[int | float],
    translator: Callable[[func.FuncOp, Machine], Translator] = Translator,
) -> tuple[int | float, ...]:
    """Calls a function on a given machine, for a caller that watches the run or what it leaves."""
    try:
        inputs = [number_format(type) for type in function.function_type.inputs]
        outputs = [number_format(type) for type in function.function_type.outputs]
        values = [input.from_python(value) for input, value in zip(inputs, arguments, strict=True)]
        results = execute(machine, function, values, translator)
    except Trap as trap:
        raise trap.at(function) from None
    return tuple(format.to_python(value) for format, value in zip(outputs, results, strict=True))
