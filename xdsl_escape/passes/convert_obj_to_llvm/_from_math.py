"""The `math` dialect.

A function that libm only approximates is computed in `f64` and then rounded, as the interpreter
does, so that both engines give the same bits.
"""

from xdsl.dialects import llvm, math
from xdsl.dialects.builtin import f64, i1
from xdsl.ir import Block, Operation, SSAValue

from xdsl_escape.passes.convert_obj_to_llvm._context import Lowering, Rules

rules = Rules()

_EXACT: dict[type[Operation], str] = {
    math.AbsFOp: "fabs",
    math.CeilOp: "ceil",
    math.CopySignOp: "copysign",
    math.CtPopOp: "ctpop",
    math.FloorOp: "floor",
    math.FmaOp: "fma",
    math.RoundEvenOp: "roundeven",
    math.RoundOp: "round",
    math.SqrtOp: "sqrt",
    math.TruncOp: "trunc",
}

_WITH_POISON_FLAG: dict[type[Operation], str] = {
    math.AbsIOp: "abs",
    math.CountLeadingZerosOp: "ctlz",
    math.CountTrailingZerosOp: "cttz",
}

_APPROXIMATE_INTRINSICS = (
    math.AcosOp,
    math.AsinOp,
    math.Atan2Op,
    math.AtanOp,
    math.CoshOp,
    math.CosOp,
    math.Exp2Op,
    math.ExpOp,
    math.Log2Op,
    math.Log10Op,
    math.LogOp,
    math.SinhOp,
    math.SinOp,
    math.TanhOp,
    math.TanOp,
)

# These go through the runtime, since the module may have its own `@erf`.
_APPROXIMATE_CALLS = (
    math.AcoshOp,
    math.AsinhOp,
    math.AtanhOp,
    math.CbrtOp,
    math.ErfOp,
    math.ExpM1Op,
    math.Log1pOp,
    math.PowFOp,
)


@rules.lowers(*_EXACT)
def lower_exact(b: Lowering, op: Operation) -> SSAValue:
    return b.intrinsic(_EXACT[type(op)], *b.scalars(op))


@rules.lowers(*_WITH_POISON_FLAG)
def lower_total(b: Lowering, op: Operation) -> SSAValue:
    return b.intrinsic(_WITH_POISON_FLAG[type(op)], *b.scalars(op), b.integer(0, i1))


@rules.lowers(*_APPROXIMATE_INTRINSICS, *_APPROXIMATE_CALLS)
def lower_approximate(b: Lowering, op: Operation) -> SSAValue:
    name = op.name.removeprefix("math.")
    operands = [b.resize_float(value, f64) for value in b.scalars(op)]
    if isinstance(op, _APPROXIMATE_CALLS):
        result = b.runtime_value(name, f64, *operands)
    else:
        result = b.intrinsic(name, *operands)
    return b.resize_float(result, op.result_types[0])


@rules.lowers(math.RsqrtOp)
def lower_reciprocal_root(b: Lowering, op: math.RsqrtOp) -> SSAValue:
    root = b.intrinsic("sqrt", *b.scalars(op))
    return b.binary(llvm.FDivOp, b.real(1.0, root.type), root)


@rules.lowers(math.FPowIOp)
def lower_float_power(b: Lowering, op: math.FPowIOp) -> SSAValue:
    base, exponent = b.scalars(op)
    wide = b.resize_float(base, f64)
    power = b.runtime_value("powf", f64, wide, b.value(llvm.SIToFPOp(exponent, f64)))
    # A large odd exponent is even as a double.
    is_odd = b.resize(exponent, i1, signed=False)
    return b.resize_float(b.select(is_odd, b.intrinsic("copysign", power, wide), power), base.type)


@rules.lowers(math.IPowIOp)
def lower_integer_power(b: Lowering, op: math.IPowIOp) -> SSAValue:
    """Computes a power by squaring. A negative one is zero unless the base is 1 or -1."""
    base, exponent = b.scalars(op)
    is_negative = b.compare("slt", exponent, 0)
    # The base may be poison unless the power is negative, and `or` would not stop that.
    b.check(lambda: b.select(is_negative, b.compare("ne", base, 0), 1), "division by zero")
    loop, done = Block(arg_types=[base.type] * 3), Block()
    b.jump(loop, b.integer(1, base.type), base, exponent)
    power, square, bits = b.enter(loop)
    power = b.select(b.resize(bits, i1, signed=False), b.multiply(power, square), power)
    bits = b.integer(0, i1) if bits.type == i1 else b.binary(llvm.LShrOp, bits, 1)
    b.branch(b.compare("ne", bits, 0), loop, done, [power, b.multiply(square, square), bits])
    b.enter(done)

    is_unit = b.binary(llvm.OrOp, b.compare("eq", base, 1), b.compare("eq", base, -1))
    return b.select(is_negative, b.select(is_unit, power, 0), power)
