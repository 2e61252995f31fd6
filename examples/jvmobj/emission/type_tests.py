"""`instanceof` and casts.

An array knows the machine type of its elements and no more, so `String[]` looks like `Object[]`,
and `boolean[]` like `byte[]`. A cast checks that much. An `instanceof` is exact unless arrays that
look alike get to it and should give different answers, and then it stops rather than guess.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import descriptors
from ..analysis.faults import Fault
from ..analysis.kinds import OBJECTS, ZERO
from ..errors import printable
from ..loading.classes import ARRAY_SUPERTYPES
from ..model import java_name
from .context import Context
from .symbols import cell_type


def is_instance(context: Context, value: SSAValue, target: str, exact: bool) -> SSAValue:
    emit, kinds = context.emit, context.program.reachability.kinds
    passing, failing = kinds.partition(context.operands[0], target, exact)
    if not (passing and failing):
        return emit.number(bool(passing), i1)
    if failing == ZERO:
        return emit.negate(emit.is_null(value))
    answer = _test(context, value, target, exact)
    if descriptors.is_array(target):
        cell = cell_type(target[1:])
        if any(cell_type(each.descriptor[1:]) == cell for each in kinds.arrays(failing)):
            cause = "arrays do not carry their types"
            reason = f"instanceof {printable(target)} is not supported here: {cause}"
            emit.add(obj.RequireOp(emit.negate(answer), reason))
    return answer


def cast(context: Context, target: str) -> None:
    if context.exceptions.is_possible(Fault.CAST):
        check_type(context, Fault.CAST, context.emit.frame.stack[-1].ssa, target)


def check_type(context: Context, fault: Fault, value: SSAValue, target: str) -> None:
    """Checks that the step's last operand is null, or of the target type."""
    emit, values = context.emit, context.operands[-1]
    fitting = context.program.reachability.kinds.narrow(values, target)
    fits = _test(context, value, target) if fitting & OBJECTS else emit.number(0, i1)
    if values & ZERO and not emit.is_not_null(value):
        fits = emit(arith.OrIOp(emit.is_null(value), fits))
    if context.exceptions.is_catchable(fault):
        context.exceptions.check(fault, fits, fails_if=False)
    else:
        name = java_name(descriptors.class_name(target))
        emit.add(obj.RequireOp(fits, f"{java_name(fault.exception)}: not a {name}"))


def _test(context: Context, value: SSAValue, target: str, exact: bool = False) -> SSAValue:
    emit, classes, symbols = context.emit, context.program.classes, context.symbols
    if descriptors.is_array(target):
        return emit(obj.IsArrayOp(value, cell_type(target[1:])))
    answer = emit(obj.InstanceOfOp(value, symbols[classes.of(target)], exact=exact))
    if target not in ARRAY_SUPERTYPES or exact:
        return answer
    is_object = emit(obj.InstanceOfOp(value, symbols[classes["java/lang/Object"]]))
    is_array = emit.negate(emit(arith.OrIOp(is_object, emit.is_null(value))))
    return emit(arith.OrIOp(answer, is_array))
