"""Python's integer operators on 64 bits.

Each gives Python's answer if that fits. If not, it wraps, or leaves by `Emitter.speculate`.
"""

import ast
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import SSAValue

from .emitter import Emitter


def known(value: SSAValue) -> int | None:
    match value.owner:
        case arith.ConstantOp(value=IntegerAttr() as number):
            return number.value.data
    return None


def add(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    total = emit(arith.AddiOp(a, b))
    emit.speculate(lambda: _same(emit, emit.compare(total, "slt", a), emit.compare(b, "slt", 0)))
    return total


def subtract(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    rest = emit(arith.SubiOp(a, b))
    emit.speculate(lambda: _same(emit, emit.compare(rest, "sgt", a), emit.compare(b, "slt", 0)))
    return rest


def multiply(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    def high_half_is_only_the_sign() -> SSAValue:
        low, high = emit.add(arith.MulSIExtendedOp(a, b))
        return _same(emit, high, emit(arith.ShRSIOp(low, emit.constant(63))))

    emit.speculate(high_half_is_only_the_sign)
    return emit(arith.MuliOp(a, b))


def negative(emit: Emitter, a: SSAValue) -> SSAValue:
    return subtract(emit, emit.constant(0), a)


def floor_divide(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    divisor = _safe_divisor(emit, b)
    quotient = emit(arith.FloorDivSIOp(a, divisor))
    if divisor is b:
        return quotient
    # Dividing by 1 in place of -1 left the sign to be flipped.
    sign = emit(arith.SelectOp(_same(emit, divisor, b), emit.constant(1), b))
    return multiply(emit, quotient, sign)


def modulo(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    divisor = _safe_divisor(emit, b)
    # The product may wrap, but then the difference wraps back.
    return emit(arith.SubiOp(a, emit(arith.MuliOp(emit(arith.FloorDivSIOp(a, divisor)), divisor))))


def shift_right(emit: Emitter, a: SSAValue, count: SSAValue) -> SSAValue:
    return emit(arith.ShRSIOp(a, _safe_count(emit, count)))


def shift_left(emit: Emitter, a: SSAValue, count: SSAValue) -> SSAValue:
    safe = _safe_count(emit, count)
    shifted = emit(arith.ShLIOp(a, safe))
    if safe is not count:
        shifted = emit(arith.SelectOp(_same(emit, safe, count), shifted, emit.constant(0)))
    emit.speculate(lambda: _same(emit, emit(arith.ShRSIOp(shifted, safe)), a))
    return shifted


def _same(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    return emit.compare(a, "eq", b)


def _safe_divisor(emit: Emitter, b: SSAValue) -> SSAValue:
    """The machine traps on the least integer over -1, so -1 becomes 1."""
    if known(b) not in (None, 0, -1):
        return b
    emit.check(emit.compare(b, "ne", 0), "ZeroDivisionError: integer division or modulo by zero")
    return emit(arith.SelectOp(emit.compare(b, "eq", -1), emit.constant(1), b))


def _safe_count(emit: Emitter, count: SSAValue) -> SSAValue:
    """The machine shifts by 63 at most."""
    if known(count) in range(64):
        return count
    emit.check(emit.compare(count, "sge", 0), "ValueError: negative shift count")
    return emit(arith.MinSIOp(count, emit.constant(63)))


OPERATORS: dict[type[ast.operator], Callable[[Emitter, SSAValue, SSAValue], SSAValue]] = {
    ast.Add: add,
    ast.Sub: subtract,
    ast.Mult: multiply,
    ast.FloorDiv: floor_divide,
    ast.Mod: modulo,
    ast.LShift: shift_left,
    ast.RShift: shift_right,
}
