"""Arithmetic. Fast-math and overflow flags are dropped, so that both engines agree."""

from collections.abc import Sequence

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules
from xdsl_escape.passes.convert_obj_to_llvm.builder import BinaryOp, constant_of
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, lower_type, width_of
from xdsl_escape.support.attributes import Rounding, rounding_of

rules = Rules()

_INSTRUCTIONS: dict[type[Operation], BinaryOp] = {
    arith.AddiOp: llvm.AddOp,
    arith.SubiOp: llvm.SubOp,
    arith.MuliOp: llvm.MulOp,
    arith.AndIOp: llvm.AndOp,
    arith.OrIOp: llvm.OrOp,
    arith.XOrIOp: llvm.XOrOp,
    arith.ShLIOp: llvm.ShlOp,
    arith.ShRUIOp: llvm.LShrOp,
    arith.ShRSIOp: llvm.AShrOp,
    arith.AddfOp: llvm.FAddOp,
    arith.SubfOp: llvm.FSubOp,
    arith.MulfOp: llvm.FMulOp,
    arith.DivfOp: llvm.FDivOp,
}

_INTRINSICS: dict[type[Operation], str] = {
    arith.MinSIOp: "smin",
    arith.MaxSIOp: "smax",
    arith.MinUIOp: "umin",
    arith.MaxUIOp: "umax",
    arith.MinimumfOp: "minimum",
    arith.MaximumfOp: "maximum",
    # Unlike `minnum` and `maxnum`, these leave nothing about zeros and NaNs to the target.
    arith.MinnumfOp: "minimumnum",
    arith.MaxnumfOp: "maximumnum",
}


@rules.lowers(arith.ConstantOp)
def lower_constant(b: Lowering, op: arith.ConstantOp) -> SSAValue:
    value, type = op.value, lower_type(op.result.type)
    if isa(value, IntegerAttr):
        return b.integer(value.value.data, type)
    if isa(value, FloatAttr):
        return b.real(value.value.data, type)
    if isinstance(value, DenseIntOrFPElementsAttr) and isa(
        type, VectorType[IntegerType | AnyFloat]
    ):
        return b.value(llvm.ConstantOp(DenseIntOrFPElementsAttr(type, value.data), type))
    raise Unsupported(f"a constant of type {op.result.type} is not supported")


@rules.lowers(*_INSTRUCTIONS)
def lower_instruction(b: Lowering, op: Operation) -> SSAValue:
    return b.binary(_INSTRUCTIONS[type(op)], *b.each(op.operands))


@rules.lowers(*_INTRINSICS)
def lower_intrinsic(b: Lowering, op: Operation) -> SSAValue:
    return b.intrinsic(_INTRINSICS[type(op)], *b.scalars(op))


@rules.lowers(arith.NegfOp)
def lower_negate(b: Lowering, op: arith.NegfOp) -> SSAValue:
    return b.value(llvm.FNegOp(b[op.operand]))


@rules.lowers(arith.SelectOp)
def lower_select(b: Lowering, op: arith.SelectOp) -> SSAValue:
    if op.cond.type != i1:
        raise Unsupported(f"a condition of type {op.cond.type} is not supported")
    return b.select(*b.each(op.operands))


@rules.lowers(arith.CmpiOp)
def lower_compare_integers(b: Lowering, op: arith.CmpiOp) -> SSAValue:
    return b.compare(arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data], *b.scalars(op))


@rules.lowers(arith.CmpfOp)
def lower_compare_floats(b: Lowering, op: arith.CmpfOp) -> SSAValue:
    lhs, rhs = b.scalars(op)
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate in ("false", "true"):
        return b.integer(int(predicate == "true"), i1)
    return b.value(llvm.FCmpOp(lhs, rhs, predicate))


# Division


def _divisor(b: Lowering, value: SSAValue) -> SSAValue:
    if not constant_of(value):
        b.check(lambda: b.compare("ne", value, 0), "division by zero")
    return value


@rules.lowers(arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp)
def lower_unsigned_division(b: Lowering, op: Operation) -> SSAValue:
    lhs, rhs = b.scalars(op)
    kind = llvm.URemOp if isinstance(op, arith.RemUIOp) else llvm.UDivOp
    result = b.binary(kind, lhs, _divisor(b, rhs))
    if not isinstance(op, arith.CeilDivUIOp):
        return result
    is_inexact = b.compare("ne", b.binary(llvm.URemOp, lhs, rhs), 0)
    return b.add(result, b.resize(is_inexact, lhs.type, signed=False))


@rules.lowers(arith.RemSIOp)
def lower_signed_remainder(b: Lowering, op: arith.RemSIOp) -> SSAValue:
    lhs, rhs = b.scalars(op)
    _divisor(b, rhs)
    if lhs.type == i1:
        return b.integer(0, i1)
    if constant_of(rhs) in (None, -1):
        # The least integer modulo -1 is 0, but the instruction traps. Modulo 1 is the same.
        rhs = b.select(b.compare("eq", rhs, -1), 1, rhs)
    return b.binary(llvm.SRemOp, lhs, rhs)


@rules.lowers(arith.DivSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp)
def lower_signed_division(b: Lowering, op: Operation) -> SSAValue:
    lhs, rhs = b.scalars(op)
    _divisor(b, rhs)
    if constant_of(rhs) in (None, -1):
        least = 1 << (width_of(lhs.type) - 1)
        # The dividend may be poison unless the divisor is -1, and `or` would not stop that.
        b.check(
            lambda: b.select(b.compare("ne", rhs, -1), 1, b.compare("ne", lhs, least)),
            "division overflow",
        )
    truncated = b.binary(llvm.SDivOp, lhs, rhs)
    if isinstance(op, arith.DivSIOp):
        return truncated

    floors = isinstance(op, arith.FloorDivSIOp)
    is_inexact = b.compare("ne", b.binary(llvm.SRemOp, lhs, rhs), 0)
    went_wrong_way = b.compare("slt" if floors else "sge", b.binary(llvm.XOrOp, lhs, rhs), 0)
    corrected = b.add(truncated, -1 if floors else 1)
    return b.select(b.binary(llvm.AndOp, is_inexact, went_wrong_way), corrected, truncated)


# Results in two parts


@rules.lowers(arith.AddUIExtendedOp)
def lower_extended_sum(b: Lowering, op: arith.AddUIExtendedOp) -> Sequence[SSAValue]:
    lhs, rhs = b.scalars(op)
    total = b.add(lhs, rhs)
    return total, b.compare("ult", total, lhs)


@rules.lowers(arith.MulUIExtendedOp, arith.MulSIExtendedOp)
def lower_extended_product(b: Lowering, op: Operation) -> Sequence[SSAValue]:
    lhs, rhs = b.scalars(op)
    width, signed = width_of(lhs.type), isinstance(op, arith.MulSIExtendedOp)
    wide = [b.resize(value, IntegerType(2 * width), signed=signed) for value in (lhs, rhs)]
    low = b.multiply(*wide)
    return [
        b.resize(half, lhs.type, signed=False) for half in (low, b.binary(llvm.LShrOp, low, width))
    ]


# Casts


@rules.lowers(arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)
def lower_resize(b: Lowering, op: Operation) -> SSAValue:
    (value,) = b.scalars(op)
    return b.resize(value, lower_type(op.result_types[0]), signed=not isinstance(op, arith.ExtUIOp))


@rules.lowers(arith.ExtFOp, arith.TruncFOp)
def lower_resize_float(b: Lowering, op: Operation) -> SSAValue:
    (value,), rounding = b.scalars(op), rounding_of(op)
    nearest = b.resize_float(value, op.result_types[0])
    if rounding is Rounding.TO_NEAREST_EVEN:
        return nearest
    return _rounded_otherwise(b, value, nearest, rounding)


def _rounded_otherwise(
    b: Lowering, exact: SSAValue, nearest: SSAValue, rounding: Rounding | None
) -> SSAValue:
    """Corrects the nearest float, which leaves the thread's own rounding mode alone.

    The bits of a float, taken as an integer, count up with its magnitude as far as infinity.
    """

    def holds(lhs: SSAValue, predicate: str, rhs: SSAValue) -> SSAValue:
        return b.value(llvm.FCmpOp(lhs, rhs, predicate))

    def magnitude_of(bits: SSAValue) -> SSAValue:
        narrow = b.value(llvm.BitcastOp(bits, nearest.type))
        return b.intrinsic("fabs", b.resize_float(narrow, exact.type))

    magnitude = b.intrinsic("fabs", exact)
    bits = b.value(llvm.BitcastOp(nearest, IntegerType(width_of(nearest.type))))
    inner = b.select(holds(magnitude_of(bits), "ogt", magnitude), b.add(bits, -1), bits)
    outer = b.add(inner, 1)
    if rounding is Rounding.TOWARD_ZERO:
        bits = inner
    elif rounding is Rounding.TO_NEAREST_AWAY:
        below = b.binary(llvm.FSubOp, magnitude, magnitude_of(inner))
        above = b.binary(llvm.FSubOp, magnitude_of(outer), magnitude)
        bits = b.select(holds(below, "oeq", above), outer, bits)
    else:
        side = holds(exact, "ogt" if rounding is Rounding.UPWARD else "olt", b.real(0, exact.type))
        is_inexact = holds(magnitude_of(inner), "olt", magnitude)
        bits = b.select(b.binary(llvm.AndOp, side, is_inexact), outer, inner)
    return b.value(llvm.BitcastOp(bits, nearest.type))


@rules.lowers(arith.BitcastOp)
def lower_bitcast(b: Lowering, op: arith.BitcastOp) -> SSAValue:
    value, type = b[op.input], lower_type(op.result.type)
    return value if value.type == type else b.value(llvm.BitcastOp(value, type))


@rules.lowers(arith.FPToSIOp, arith.FPToUIOp)
def lower_float_to_integer(b: Lowering, op: Operation) -> SSAValue:
    (value,), type = b.scalars(op), lower_type(op.result_types[0])
    name = f"llvm.{op.name.removeprefix('arith.')}.sat.{type}.{value.type}"
    return b.value(llvm.CallIntrinsicOp(name, [value], [type]))


@rules.lowers(arith.SIToFPOp)
def lower_signed_to_float(b: Lowering, op: arith.SIToFPOp) -> SSAValue:
    return b.value(llvm.SIToFPOp(b.scalars(op)[0], op.result.type))


@rules.lowers(arith.UIToFPOp)
def lower_unsigned_to_float(b: Lowering, op: arith.UIToFPOp) -> SSAValue:
    """Converts an unsigned integer by way of the signed conversion, the dialect's only one."""
    (value,), type = b.scalars(op), op.result.type
    if width_of(value.type) < 64:
        return b.value(llvm.SIToFPOp(b.resize(value, i64, signed=False), type))
    # Halving keeps the lowest bit, so that the half rounds as the whole would.
    halved = b.binary(llvm.OrOp, b.binary(llvm.LShrOp, value, 1), b.binary(llvm.AndOp, value, 1))
    is_large = b.compare("slt", value, 0)
    converted = b.value(llvm.SIToFPOp(b.select(is_large, halved, value), type))
    return b.select(is_large, b.binary(llvm.FAddOp, converted, converted), converted)
