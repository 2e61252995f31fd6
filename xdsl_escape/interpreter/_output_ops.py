"""The behaviour of the ops that give output: those of `printf`, and a failed `cf.assert`."""

from collections.abc import Callable

from xdsl.dialects import cf, printf

from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import integer_format, number_format
from xdsl_escape.interpreter.values import Reported, Value

BEHAVIOURS = Behaviours()


@BEHAVIOURS.of(printf.PrintFormatOp)
def print_format(op: printf.PrintFormatOp, machine: Machine) -> Behaviour:
    head, *tails = op.format_str.data.split("{}")
    formats = [number_format(type) for type in op.operand_types]

    def write(*values: Value) -> None:
        parts = zip(formats, values, tails, strict=True)
        text = head + "".join(format.show(value) + tail for format, value, tail in parts)
        machine.output.write(text.encode())

    return write


@BEHAVIOURS.of(printf.PrintIntOp)
def print_int(op: printf.PrintIntOp, machine: Machine) -> Callable[[int], object]:
    format = integer_format(op.int.type)
    return lambda bits: machine.output.write(format.show(bits).encode())


@BEHAVIOURS.of(printf.PrintCharOp)
def print_char(op: printf.PrintCharOp, machine: Machine) -> Callable[[int], object]:
    return lambda bits: machine.output.write(bytes([bits]))


@BEHAVIOURS.plain(cf.AssertOp)
def assertion(op: cf.AssertOp, machine: Machine, condition: int) -> None:
    if not condition:
        raise Reported(f"assertion failed: {op.msg.data}")
