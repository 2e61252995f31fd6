"""Models of integer arithmetic, for sizes, indices and branches. `index` is 64 bits wide."""

from collections.abc import Callable
from functools import lru_cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import Commutative
from xdsl.utils.hints import isa

from xdsl_escape.semantics.registry import known_integer, model
from xdsl_escape.semantics.vocabulary import Computes, Nothing, Selects
from xdsl_escape.support.attributes import has_known_predicate
from xdsl_escape.support.xdsl_versions import ub


def _width(type: Attribute) -> int:
    """Returns the bits of a scalar integer type, and zero for any other type."""
    if isinstance(type, IntegerType):
        return type.bitwidth
    return 64 if isinstance(type, IndexType) else 0


def wrap(value: int, type: Attribute) -> int:
    """Returns the signed value of the bits that fit in `type`."""
    half = 1 << (_width(type) - 1)
    return (value + half) % (2 * half) - half


def as_unsigned(value: int, type: Attribute) -> int:
    """Returns the unsigned value of the bits that fit in `type`."""
    return value % (1 << _width(type))


def _truncating_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _truncating_remainder(a: int, b: int) -> int:
    return a - b * _truncating_quotient(a, b)


def _ceiling_quotient(a: int, b: int) -> int:
    return -(-a // b)


_SIGNED: dict[type[Operation], Callable[..., int]] = {
    arith.AddiOp: int.__add__,
    arith.SubiOp: int.__sub__,
    arith.MuliOp: int.__mul__,
    arith.AndIOp: int.__and__,
    arith.OrIOp: int.__or__,
    arith.XOrIOp: int.__xor__,
    arith.MinSIOp: min,
    arith.MaxSIOp: max,
    arith.DivSIOp: _truncating_quotient,
    arith.FloorDivSIOp: int.__floordiv__,
    arith.CeilDivSIOp: _ceiling_quotient,
    arith.RemSIOp: _truncating_remainder,
    arith.ShLIOp: int.__lshift__,
    arith.ShRSIOp: int.__rshift__,
    arith.ExtSIOp: int,
    arith.TruncIOp: int,
    arith.IndexCastOp: int,
}
_UNSIGNED: dict[type[Operation], Callable[..., int]] = {
    arith.MinUIOp: min,
    arith.MaxUIOp: max,
    arith.DivUIOp: int.__floordiv__,
    arith.CeilDivUIOp: _ceiling_quotient,
    arith.RemUIOp: int.__mod__,
    arith.ShRUIOp: int.__rshift__,
    arith.ExtUIOp: int,
}
# Each op has a neutral right operand, and perhaps one that absorbs the other operand.
_IDENTITIES: dict[type[Operation], tuple[int, int | None]] = {
    arith.AddiOp: (0, None),
    arith.SubiOp: (0, None),
    arith.MuliOp: (1, 0),
    arith.AndIOp: (-1, 0),
    arith.OrIOp: (0, -1),
    arith.XOrIOp: (0, None),
}
_SHIFTS = (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp)
_SIGNED_DIVISIONS = (arith.DivSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp)
_ORDERINGS = {"lt": int.__lt__, "le": int.__le__, "gt": int.__gt__, "ge": int.__ge__}


@model(arith.ConstantOp)
def _constant(op: arith.ConstantOp) -> Computes | None:
    value = op.value
    if not isa(value, IntegerAttr) or not _width(value.type):
        return None
    return _constant_of(wrap(value.value.data, value.type))


@lru_cache(maxsize=1024)
def _constant_of(number: int) -> Computes:
    return Computes(lambda: number)


@model(*_SIGNED, *_UNSIGNED)
def _integer_op(op: Operation) -> Computes | None:
    width, result_type = _width(op.operands[0].type), op.results[0].type

    def evaluate(*operands: int) -> int | None:
        if type(op) in _UNSIGNED:
            operands = tuple(operand % (1 << width) for operand in operands)
        if isinstance(op, _SHIFTS) and not 0 <= operands[1] < width:
            return None
        try:
            exact = (_SIGNED.get(type(op)) or _UNSIGNED[type(op)])(*operands)
        except ZeroDivisionError:
            return None
        result = wrap(exact, result_type)
        return None if result != exact and isinstance(op, _SIGNED_DIVISIONS) else result

    if not width or not _width(result_type):
        return None
    return Computes(evaluate, lambda: _shortcut(op))


def _shortcut(op: Operation) -> SSAValue | int | None:
    if type(op) not in _IDENTITIES:
        return None
    neutral, absorbing = _IDENTITIES[type(op)]
    lhs, rhs = op.operands
    for other, constant in [(lhs, rhs), (rhs, lhs)] if op.has_trait(Commutative) else [(lhs, rhs)]:
        if (known := known_integer(constant, 0)) is None:
            continue
        if known == neutral:
            return other
        if known == absorbing:
            return known
        inner = other.owner
        if (
            isinstance(op, arith.XOrIOp)
            and isinstance(inner, arith.XOrIOp)
            and known_integer(inner.rhs, 0) == known
        ):
            return inner.lhs
    return None


@model(arith.CmpiOp)
def _compare(op: arith.CmpiOp) -> Computes | None:
    width = _width(op.lhs.type)
    if not width or not has_known_predicate(op):
        return None

    def evaluate(lhs: int, rhs: int) -> int:
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        if predicate in ("eq", "ne"):
            return wrap((lhs == rhs) == (predicate == "eq"), i1)
        if predicate[0] == "u":
            lhs, rhs = lhs % (1 << width), rhs % (1 << width)
        return wrap(_ORDERINGS[predicate[1:]](lhs, rhs), i1)

    return Computes(evaluate, lambda: evaluate(0, 0) if op.lhs is op.rhs else None)


@model(arith.SelectOp)
def _select(op: arith.SelectOp) -> Selects | None:
    return Selects(op.cond, op.lhs, op.rhs) if op.cond.type == i1 else None


@model(ub.PoisonOp)
def _poison(op: ub.PoisonOp) -> Nothing:
    return Nothing(is_null=False)
