"""The behaviour of `math`. Where Python raises, these give what C does: a NaN or an infinity."""

import math
from collections.abc import Callable
from fractions import Fraction

from xdsl.dialects import math as dialect
from xdsl.dialects.builtin import f64
from xdsl.ir import Operation

from xdsl_escape.interpreter._arith_ops import divide_floats
from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import (
    IntegerFormat,
    float_format,
    integer_format,
    round_half_away,
)
from xdsl_escape.interpreter.values import Trap

BEHAVIOURS = Behaviours()


def _logarithm(function: Callable[[float], float], pole: float = 0) -> Callable[[float], float]:
    return lambda x: -math.inf if x == pole else function(x)


def _integral(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _atanh(x: float) -> float:
    return x * math.inf if abs(x) == 1 else math.atanh(x)


def _sinh(x: float) -> float:
    try:
        return math.sinh(x)
    except OverflowError:
        return math.copysign(math.inf, x)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and exponent % 1:
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


_ON_FLOATS: dict[type[Operation], Callable[..., float]] = {
    dialect.AbsFOp: math.fabs,
    dialect.AcosOp: math.acos,
    dialect.AcoshOp: math.acosh,
    dialect.AsinOp: math.asin,
    dialect.AsinhOp: math.asinh,
    dialect.Atan2Op: math.atan2,
    dialect.AtanOp: math.atan,
    dialect.AtanhOp: _atanh,
    dialect.CbrtOp: math.cbrt,
    dialect.CeilOp: _integral(math.ceil),
    dialect.CopySignOp: math.copysign,
    dialect.CosOp: math.cos,
    dialect.CoshOp: math.cosh,
    dialect.ErfOp: math.erf,
    dialect.Exp2Op: math.exp2,
    dialect.ExpM1Op: math.expm1,
    dialect.ExpOp: math.exp,
    dialect.FloorOp: _integral(math.floor),
    dialect.Log10Op: _logarithm(math.log10),
    dialect.Log1pOp: _logarithm(math.log1p, pole=-1),
    dialect.Log2Op: _logarithm(math.log2),
    dialect.LogOp: _logarithm(math.log),
    dialect.PowFOp: _power,
    dialect.RoundEvenOp: _integral(round),
    dialect.RoundOp: _integral(round_half_away),
    dialect.SinOp: math.sin,
    dialect.SinhOp: _sinh,
    dialect.SqrtOp: math.sqrt,
    dialect.TanOp: math.tan,
    dialect.TanhOp: math.tanh,
    dialect.TruncOp: _integral(math.trunc),
}


@BEHAVIOURS.of(*_ON_FLOATS)
def on_floats(op: Operation, machine: Machine) -> Behaviour:
    function, format = _ON_FLOATS[type(op)], float_format(op.results[0].type)

    def total(*operands: float) -> float:
        try:
            return format.round(function(*operands))
        except ValueError:
            return math.nan
        except OverflowError:
            return math.inf

    return total


@BEHAVIOURS.of(dialect.RsqrtOp)
def reciprocal_root(op: dialect.RsqrtOp, machine: Machine) -> Callable[[float], float]:
    round = float_format(op.result.type).round
    return lambda x: math.nan if x < 0 else round(divide_floats(1, round(math.sqrt(x))))


@BEHAVIOURS.of(dialect.FmaOp)
def fused_multiply_add(op: dialect.FmaOp, machine: Machine) -> Behaviour:
    format = float_format(op.result.type)

    def fma(a: float, b: float, c: float) -> float:
        if not (math.isfinite(a) and math.isfinite(b)):
            return a * b + c
        if not math.isfinite(c):
            return c
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        # A fraction has no negative zero.
        return format.round_exact(exact) if exact else a * b + c

    return fma


@BEHAVIOURS.of(dialect.FPowIOp)
def float_to_integer_power(op: dialect.FPowIOp, machine: Machine) -> Callable[[float, int], float]:
    format, exponent = float_format(op.result.type), integer_format(op.rhs.type)
    double = float_format(f64)

    def power(base: float, bits: int) -> float:
        result = _power(base, double.round_exact(exponent.signed(bits)))
        # A large odd exponent is even as a double.
        return format.round(math.copysign(result, base) if bits & 1 else result)

    return power


@BEHAVIOURS.of(dialect.IPowIOp)
def integer_power(op: dialect.IPowIOp, machine: Machine) -> Behaviour:
    format = integer_format(op.result.type)

    def power(base: int, exponent: int) -> int:
        if format.signed(exponent) < 0:
            if base == 0:
                raise Trap("division by zero")
            if abs(format.signed(base)) != 1:
                return 0
        return pow(base, exponent, format.mask + 1)

    return power


_ON_BITS: dict[type[Operation], Callable[[IntegerFormat, int], int]] = {
    dialect.AbsIOp: lambda format, bits: abs(format.signed(bits)),
    dialect.CountLeadingZerosOp: lambda format, bits: format.width - bits.bit_length(),
    dialect.CountTrailingZerosOp: lambda format, bits: (
        ~bits & (bits - 1) & format.mask
    ).bit_count(),
    dialect.CtPopOp: lambda _, bits: bits.bit_count(),
}


@BEHAVIOURS.of(*_ON_BITS)
def on_bits(op: Operation, machine: Machine) -> Callable[[int], int]:
    function, format = _ON_BITS[type(op)], integer_format(op.results[0].type)
    return lambda bits: function(format, bits) & format.mask
