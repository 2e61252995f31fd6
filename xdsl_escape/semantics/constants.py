"""The ops that make the constants a rewrite needs."""

from functools import lru_cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Operation, OpResult
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.support.xdsl_versions import ub


def integer_op(value: int, type: Attribute) -> Operation:
    attribute, name = _integer(int(value), type)
    op = arith.ConstantOp.create(properties={"value": attribute}, result_types=[type])
    op.results[0].name_hint = name
    return op


@lru_cache(maxsize=256)
def _integer(value: int, type: Attribute) -> tuple[Attribute, str]:
    """Returns a constant's attribute and name hint. They are cached, as attributes are slow."""
    assert isa(type, IntegerType | IndexType)
    name = str(bool(value)).lower() if type == i1 else f"c{value}".replace("-", "m")
    return IntegerAttr(value, type, truncate_bits=True), name


def is_nothing(value: object) -> bool:
    """Returns whether a value's op means `Nothing`, without the cost of describing other ops."""
    return type(value) is OpResult and type(value.op) in (obj.NullOp, ub.PoisonOp)


def has_zero(type: Attribute) -> bool:
    """Returns whether `blank_op` can give zero or null for the type."""
    return isinstance(type, IntegerType | IndexType | AnyFloat | obj.RefType)


def blank_op(type: Attribute, *, zeroed: bool) -> Operation:
    """Returns an op for zero or null if `zeroed` and the type has one, and else for poison."""
    if zeroed and isa(type, IntegerType | IndexType):
        return integer_op(0, type)
    if zeroed and isinstance(type, AnyFloat):
        op, name = arith.ConstantOp(FloatAttr(0.0, type)), "zero"
    elif zeroed and type == obj.ref:
        op, name = obj.NullOp(), "null"
    else:
        op, name = ub.PoisonOp(type), "undefined"
    op.results[0].name_hint = name
    return op
