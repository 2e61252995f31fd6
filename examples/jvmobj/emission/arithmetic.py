"""Java's arithmetic on the machine's: masked shifts, wrapping division, saturating conversions."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, i32, i64
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ..analysis.numbers import BITS, convert
from ..instructions import Test
from ..model import Number
from .builder import Builder, Value
from .symbols import cell_type

_ON_INTEGERS = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "div": arith.DivSIOp,
    "rem": arith.RemSIOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "shl": arith.ShLIOp,
    "shr": arith.ShRSIOp,
    "ushr": arith.ShRUIOp,
}
_ON_FLOATS = {"add": arith.AddfOp, "sub": arith.SubfOp, "mul": arith.MulfOp, "div": arith.DivfOp}
_SMALL = ("Z", "B", "C", "S")


def negate(emit: Builder, value: Value) -> SSAValue:
    if value.descriptor in "FD":
        return emit(arith.NegfOp(value.ssa))
    return emit(arith.SubiOp(emit.number(0, value.ssa.type), value.ssa))


def binary(emit: Builder, operator: str, left: Value, right: SSAValue) -> SSAValue:
    """Applies the operator. A division by zero is left to the caller, or to the built-in error."""
    if left.descriptor in "FD":
        return emit(_ON_FLOATS[operator](left.ssa, right))
    make, type = _ON_INTEGERS[operator], left.ssa.type
    known = emit.numbers.get(right)
    if operator in ("shl", "shr", "ushr"):
        mask = BITS[left.descriptor] - 1
        if known is not None:
            return emit(make(left.ssa, emit.number(int(known) & mask, type)))
        count = emit(arith.AndIOp(right, emit.number(mask, i32)))
        return emit(make(left.ssa, count if type == i32 else emit(arith.ExtUIOp(count, i64))))
    if operator not in ("div", "rem") or known not in (None, -1):
        return emit(make(left.ssa, right))
    # MIN_VALUE / -1 wraps in Java, and is an error in `arith`.
    is_minus_one = emit.compare(right, "eq", -1)
    plain = emit(make(left.ssa, emit(arith.SelectOp(is_minus_one, emit.number(1, type), right))))
    if operator == "rem":
        return plain
    return emit(arith.SelectOp(is_minus_one, negate(emit, left), plain))


def widen(emit: Builder, cell: SSAValue, descriptor: str) -> SSAValue:
    """Turns what a field or element holds into what the stack holds."""
    if descriptor not in _SMALL:
        return cell
    return emit((arith.ExtUIOp if descriptor == "C" else arith.ExtSIOp)(cell, i32))


def narrow(emit: Builder, value: SSAValue, descriptor: str) -> SSAValue:
    """Turns what the stack holds into what a field or element holds."""
    if descriptor not in _SMALL:
        return value
    type = cell_type(descriptor)
    assert isa(type, IntegerType)
    if value in emit.numbers:
        return emit.number(emit.numbers[value], type)
    if isinstance(maker := value.owner, arith.ExtUIOp | arith.ExtSIOp) and maker.input.type == type:
        return maker.input
    return emit(arith.TruncIOp(value, type))


def to_index(emit: Builder, value: SSAValue) -> SSAValue:
    if value in emit.numbers:
        return emit.number(emit.numbers[value], IndexType())
    return emit(arith.IndexCastOp(value, IndexType()))


def conversion(emit: Builder, value: Value, target: str) -> SSAValue:
    source, type = value.descriptor, cell_type(target)
    if value.ssa in emit.numbers:
        converted = convert(Number(source, emit.numbers[value.ssa]), target)
        return emit.number(converted.value, cell_type(converted.kind))
    if target in _SMALL:
        return widen(emit, narrow(emit, value.ssa, target), target)
    if source in "FD" and target in "IJ":
        return _saturate(emit, value.ssa, target)
    make = {"IJ": arith.ExtSIOp, "JI": arith.TruncIOp, "FD": arith.ExtFOp, "DF": arith.TruncFOp}
    chosen = make.get(source + target, arith.SIToFPOp)
    return emit(chosen.create(operands=[value.ssa], result_types=[type]))


def _saturate(emit: Builder, value: SSAValue, target: str) -> SSAValue:
    """Converts a float as Java does: NaN gives 0, and what does not fit gives the nearest end."""
    type, limit = (i32 if target == "I" else i64), 1 << BITS[target] - 1
    # A select drops the undefined result of a conversion that is out of range.
    result = emit(arith.FPToSIOp(value, type))
    for test, bound, answer in (("oge", limit, limit - 1), ("ole", -limit, -limit), ("uno", 0, 0)):
        applies = emit.compare(value, test, bound)
        result = emit(arith.SelectOp(applies, emit.number(answer, type), result))
    return result


def test_order(emit: Builder, left: Value, test: Test, right: SSAValue, unordered: int) -> SSAValue:
    """Returns whether `sign(left - right)` passes the test against zero."""
    if left.descriptor not in "FD":
        return emit.compare(left.ssa, test if test in ("eq", "ne") else f"s{test}", right)
    passes_for_nan = test == "ne" or test[0] == ("l" if unordered < 0 else "g")
    return emit.compare(left.ssa, ("u" if passes_for_nan else "o") + test, right)


def sign_of_difference(emit: Builder, left: Value, right: SSAValue, unordered: int) -> SSAValue:
    more = emit(arith.ExtUIOp(test_order(emit, left, "gt", right, unordered), i32))
    less = test_order(emit, left, "lt", right, unordered)
    return emit(arith.SelectOp(less, emit.number(-1, i32), more))
