"""Spells the constants that `arith.constant` cannot give, as casts of signless integers.

    %x = arith.constant 0 : ui8      =>    %0 = arith.constant 0 : i8
                                           %x = builtin.unrealized_conversion_cast %0 : i8 to ui8
    %y = arith.constant 0.0 : f80    =>    %1 = arith.constant 0 : i80
                                           %y = arith.bitcast %1 : i80 to f80

The first does not verify, and xDSL cannot print the second. The passes work with plain constants,
which they can fold, until they are done.
"""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    Signedness,
    UnrealizedConversionCastOp,
)
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.semantics.constants import integer_op
from xdsl_escape.support.graphs import nested_ops


@contextmanager
def casting_constants(module: ModuleOp) -> Generator[None]:
    """Surrounds a pass. A type of which the input has such a constant is left as it is."""
    given = {op.results[0].type for op in nested_ops(module) if cast_needed_by(op)}
    yield
    for op in list(nested_ops(module)):
        if (cast := cast_needed_by(op)) is None or (type := op.results[0].type) in given:
            continue
        assert isinstance(op, arith.ConstantOp)
        assert isa(type, IntegerType | AnyFloat)
        number = op.value.value.data if isinstance(op.value, IntegerAttr) else 0
        bits = integer_op(number, IntegerType(type.bitwidth))
        casted = cast.create(operands=bits.results, result_types=[type])
        bits.location = casted.location = op.location
        Rewriter.replace_op(op, [bits, casted])


def cast_needed_by(op: Operation) -> type[Operation] | None:
    """Returns the kind of cast that the op will become, if it is such a constant."""
    if type(op) is not arith.ConstantOp or is_plain(op.result.type):
        return None
    if isinstance(op.value, IntegerAttr):
        return UnrealizedConversionCastOp
    # Any other float came with the input, and xDSL cannot give its bits.
    is_zero = isinstance(op.value, FloatAttr) and op.value.value.data.hex() == (0.0).hex()
    return arith.BitcastOp if is_zero else None


def is_plain(type: Attribute) -> bool:
    """Returns whether a constant of this type needs no cast."""
    if isa(type, IntegerType):
        return type.signedness.data is Signedness.SIGNLESS
    if isinstance(type, AnyFloat):
        try:
            type.pack((0.0,))
        except NotImplementedError:
            return False
    return True
