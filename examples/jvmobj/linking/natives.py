"""The methods that become ops in place, whether or not they have code."""

from xdsl.dialects import arith, math

from ..model import Method
from .assembler import MACHINE

_MATH = "java/lang/Math"

UNARY = {
    f"{_MATH}.abs(D)D": math.AbsFOp,
    f"{_MATH}.abs(F)F": math.AbsFOp,
    f"{_MATH}.acos(D)D": math.AcosOp,
    f"{_MATH}.asin(D)D": math.AsinOp,
    f"{_MATH}.atan(D)D": math.AtanOp,
    f"{_MATH}.cbrt(D)D": math.CbrtOp,
    f"{_MATH}.ceil(D)D": math.CeilOp,
    f"{_MATH}.cos(D)D": math.CosOp,
    f"{_MATH}.cosh(D)D": math.CoshOp,
    f"{_MATH}.exp(D)D": math.ExpOp,
    f"{_MATH}.expm1(D)D": math.ExpM1Op,
    f"{_MATH}.floor(D)D": math.FloorOp,
    f"{_MATH}.log(D)D": math.LogOp,
    f"{_MATH}.log10(D)D": math.Log10Op,
    f"{_MATH}.log1p(D)D": math.Log1pOp,
    f"{_MATH}.rint(D)D": math.RoundEvenOp,
    f"{_MATH}.sin(D)D": math.SinOp,
    f"{_MATH}.sinh(D)D": math.SinhOp,
    f"{_MATH}.sqrt(D)D": math.SqrtOp,
    f"{_MATH}.tan(D)D": math.TanOp,
    f"{_MATH}.tanh(D)D": math.TanhOp,
    "java/lang/StrictMath.sqrt(D)D": math.SqrtOp,
    "java/lang/Integer.bitCount(I)I": math.CtPopOp,
    "java/lang/Integer.numberOfLeadingZeros(I)I": math.CountLeadingZerosOp,
    "java/lang/Integer.numberOfTrailingZeros(I)I": math.CountTrailingZerosOp,
    "java/lang/Long.bitCount(J)I": math.CtPopOp,
    "java/lang/Long.numberOfLeadingZeros(J)I": math.CountLeadingZerosOp,
    "java/lang/Long.numberOfTrailingZeros(J)I": math.CountTrailingZerosOp,
}
BINARY = {
    f"{_MATH}.atan2(DD)D": math.Atan2Op,
    f"{_MATH}.max(II)I": arith.MaxSIOp,
    f"{_MATH}.max(JJ)J": arith.MaxSIOp,
    f"{_MATH}.min(II)I": arith.MinSIOp,
    f"{_MATH}.min(JJ)J": arith.MinSIOp,
    f"{MACHINE}.power(DD)D": math.PowFOp,
}
BIT_CASTS = {
    "java/lang/Double.doubleToRawLongBits(D)J",
    "java/lang/Double.longBitsToDouble(J)D",
    "java/lang/Float.floatToRawIntBits(F)I",
    "java/lang/Float.intBitsToFloat(I)F",
}
ARRAY_COPY = "java/lang/System.arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V"
_KEEP_KIND = (
    "java/util/Objects.requireNonNull(",
    "java/util/Arrays.copyOf([Ljava/lang/Object;I)",
    "java/util/Arrays.copyOfRange([Ljava/lang/Object;II)",
)


def full_name(method: Method) -> str:
    return f"{method.owner.name}.{method.key}"


def is_intrinsic(method: Method) -> bool:
    """Says whether the method is in a table above, or is a native method of `Machine`."""
    name = full_name(method)
    if name in UNARY or name in BINARY or name in BIT_CASTS or name == ARRAY_COPY:
        return True
    return method.owner.name == MACHINE and method.decode is None


def keeps_kind(method: Method) -> bool:
    """Says whether the method returns its first argument, or a copy of it, and never null."""
    return full_name(method).startswith(_KEEP_KIND)
