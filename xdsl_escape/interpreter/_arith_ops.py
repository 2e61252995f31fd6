"""The behaviour of `arith`. Integers wrap whatever their flags, and fast-math changes nothing."""

import math
import operator
from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from xdsl_escape.interpreter.behaviour import Behaviour, Behaviours
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.numbers import (
    IntegerFormat,
    float_format,
    integer_format,
    number_format,
)
from xdsl_escape.interpreter.values import UNDEFINED, Limitation, Reported, Value
from xdsl_escape.support.attributes import rounding_of

BEHAVIOURS = Behaviours()


def constant_value(attribute: Attribute) -> Value:
    if isa(attribute, IntegerAttr) or isa(attribute, FloatAttr):
        return number_format(attribute.type).from_python(attribute.value.data)
    raise Limitation("the interpreter supports only scalar constants")


@BEHAVIOURS.of(arith.SelectOp)
def select(op: arith.SelectOp, machine: Machine) -> Callable[[int, Value, Value], Value]:
    return lambda condition, lhs, rhs: lhs if condition else rhs


_ON_BITS: dict[type[Operation], Callable[[int, int], int]] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.AndIOp: int.__and__,
    arith.OrIOp: int.__or__,
    arith.XOrIOp: int.__xor__,
    arith.MinUIOp: min,
    arith.MaxUIOp: max,
}


@BEHAVIOURS.of(*_ON_BITS)
def on_bits(op: Operation, machine: Machine) -> Callable[[int, int], int]:
    function, mask = _ON_BITS[type(op)], integer_format(op.results[0].type).mask
    return lambda lhs, rhs: function(lhs, rhs) & mask


@BEHAVIOURS.of(arith.MinSIOp, arith.MaxSIOp)
def signed_extreme(op: Operation, machine: Machine) -> Behaviour:
    choose = min if isinstance(op, arith.MinSIOp) else max
    return partial(choose, key=integer_format(op.results[0].type).signed)


def _ceiling_quotient(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


def _truncated_quotient(lhs: int, rhs: int) -> int:
    return lhs // rhs if (lhs < 0) == (rhs < 0) else _ceiling_quotient(lhs, rhs)


_UNSIGNED_DIVISIONS: dict[type[Operation], Callable[[int, int], int]] = {
    arith.DivUIOp: lambda lhs, rhs: lhs // rhs,
    arith.CeilDivUIOp: _ceiling_quotient,
    arith.RemUIOp: operator.mod,
}
_SIGNED_DIVISIONS: dict[type[Operation], Callable[[int, int], int]] = {
    arith.DivSIOp: _truncated_quotient,
    arith.FloorDivSIOp: lambda lhs, rhs: lhs // rhs,
    arith.CeilDivSIOp: _ceiling_quotient,
    arith.RemSIOp: lambda lhs, rhs: lhs - rhs * _truncated_quotient(lhs, rhs),
}


@BEHAVIOURS.of(*_UNSIGNED_DIVISIONS, *_SIGNED_DIVISIONS)
def division(op: Operation, machine: Machine) -> Behaviour:
    function = (_UNSIGNED_DIVISIONS | _SIGNED_DIVISIONS)[type(op)]
    format, is_signed = integer_format(op.results[0].type), type(op) in _SIGNED_DIVISIONS

    def divide(lhs: int, rhs: int) -> int:
        if not rhs:
            raise Reported("division by zero")
        if not is_signed:
            return function(lhs, rhs) & format.mask
        result = function(format.signed(lhs), format.signed(rhs))
        if result == format.sign:
            raise Reported("division overflow")
        return result & format.mask

    return divide


_SHIFTS: dict[type[Operation], Callable[[IntegerFormat, int, int], int]] = {
    arith.ShLIOp: lambda _, bits, count: bits << count,
    arith.ShRUIOp: lambda _, bits, count: bits >> count,
    arith.ShRSIOp: lambda format, bits, count: format.signed(bits) >> count,
}


@BEHAVIOURS.of(*_SHIFTS)
def shift(op: Operation, machine: Machine) -> Callable[[int, int], Value]:
    function, format = _SHIFTS[type(op)], integer_format(op.results[0].type)
    return lambda bits, count: (
        function(format, bits, count) & format.mask if count < format.width else UNDEFINED
    )


_EXTENDED: dict[type[Operation], Callable[[IntegerFormat, int, int], int]] = {
    arith.AddUIExtendedOp: lambda _, lhs, rhs: lhs + rhs,
    arith.MulUIExtendedOp: lambda _, lhs, rhs: lhs * rhs,
    arith.MulSIExtendedOp: lambda format, lhs, rhs: format.signed(lhs) * format.signed(rhs),
}


@BEHAVIOURS.of(*_EXTENDED)
def extended(op: Operation, machine: Machine) -> Behaviour:
    function, format = _EXTENDED[type(op)], integer_format(op.results[0].type)

    def low_and_high(lhs: int, rhs: int) -> tuple[int, int]:
        wide = function(format, lhs, rhs)
        return wide & format.mask, wide >> format.width & format.mask

    return low_and_high


_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


@BEHAVIOURS.of(arith.CmpiOp)
def compare_integers(op: arith.CmpiOp, machine: Machine) -> Callable[[int, int], bool]:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    relation, sign = _RELATIONS[predicate[-2:]], integer_format(op.lhs.type).sign
    if predicate.startswith("s"):
        return lambda lhs, rhs: relation(lhs ^ sign, rhs ^ sign)
    return relation


@BEHAVIOURS.of(arith.CmpfOp)
def compare_floats(op: arith.CmpfOp, machine: Machine) -> Callable[[float, float], bool]:
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if_unordered = predicate == "true" or predicate.startswith("u")
    relation = _RELATIONS.get(predicate[1:], lambda lhs, rhs: predicate in ("true", "ord"))
    return lambda lhs, rhs: (
        if_unordered if math.isnan(lhs) or math.isnan(rhs) else relation(lhs, rhs)
    )


def divide_floats(lhs: float, rhs: float) -> float:
    return lhs / rhs if rhs else lhs * math.copysign(math.inf, rhs)


def _extreme(
    choose: Callable[..., float], *, propagates_nan: bool
) -> Callable[[float, float], float]:
    def signed_zeros_apart(value: float) -> tuple[float, float]:
        return value, math.copysign(1, value)

    def extreme(lhs: float, rhs: float) -> float:
        if math.isnan(lhs) or math.isnan(rhs):
            return lhs if math.isnan(lhs) == propagates_nan else rhs
        return choose(lhs, rhs, key=signed_zeros_apart)

    return extreme


# A double has over twice the digits of each narrower format, so rounding twice is exact here.
_ON_FLOATS: dict[type[Operation], Callable[[float, float], float]] = {
    arith.AddfOp: operator.add,
    arith.SubfOp: operator.sub,
    arith.MulfOp: operator.mul,
    arith.DivfOp: divide_floats,
    arith.MinimumfOp: _extreme(min, propagates_nan=True),
    arith.MaximumfOp: _extreme(max, propagates_nan=True),
    arith.MinnumfOp: _extreme(min, propagates_nan=False),
    arith.MaxnumfOp: _extreme(max, propagates_nan=False),
}


@BEHAVIOURS.of(*_ON_FLOATS)
def on_floats(op: Operation, machine: Machine) -> Callable[[float, float], float]:
    function, format = _ON_FLOATS[type(op)], float_format(op.results[0].type)
    return function if format.width == 64 else lambda lhs, rhs: format.round(function(lhs, rhs))


@BEHAVIOURS.of(arith.NegfOp)
def negate(op: arith.NegfOp, machine: Machine) -> Callable[[float], float]:
    return lambda value: -value


@BEHAVIOURS.of(arith.ExtSIOp, arith.IndexCastOp, arith.TruncIOp)
def resize_signed(op: Operation, machine: Machine) -> Callable[[int], int]:
    source, target = integer_format(op.operands[0].type), integer_format(op.results[0].type)
    return lambda bits: source.signed(bits) & target.mask


@BEHAVIOURS.of(arith.ExtUIOp)
def extend_unsigned(op: arith.ExtUIOp, machine: Machine) -> Behaviour:
    return integer_format(op.result.type).from_python


@BEHAVIOURS.of(arith.ExtFOp, arith.TruncFOp)
def resize_float(op: Operation, machine: Machine) -> Behaviour:
    rounding = rounding_of(op)
    assert rounding is not None
    return partial(float_format(op.results[0].type).round, rounding=rounding)


@BEHAVIOURS.of(arith.SIToFPOp, arith.UIToFPOp)
def integer_to_float(op: Operation, machine: Machine) -> Callable[[int], float]:
    source, target = integer_format(op.operands[0].type), float_format(op.results[0].type)
    if isinstance(op, arith.UIToFPOp):
        return target.round_exact
    return lambda bits: target.round_exact(source.signed(bits))


@BEHAVIOURS.of(arith.FPToSIOp, arith.FPToUIOp)
def float_to_integer(op: Operation, machine: Machine) -> Callable[[float], int]:
    target = integer_format(op.results[0].type)
    least = -target.sign if isinstance(op, arith.FPToSIOp) else 0
    most = least + target.mask
    return lambda value: (
        0 if math.isnan(value) else target.from_python(min(max(value, least), most))
    )


@BEHAVIOURS.of(UnrealizedConversionCastOp)
def change_signedness(op: Operation, machine: Machine) -> Callable[[int], int]:
    match op.operand_types, op.result_types:
        case [IntegerType(bitwidth=source)], [IntegerType(bitwidth=target)] if source == target:
            return lambda bits: bits
        case _:
            raise Limitation(f"the interpreter supports {op.name} only for a change of signedness")


@BEHAVIOURS.of(arith.BitcastOp)
def bitcast(op: arith.BitcastOp, machine: Machine) -> Callable[[Value], Value]:
    source, target = number_format(op.input.type), number_format(op.result.type)
    return lambda value: target.from_bits(source.to_bits(value))
