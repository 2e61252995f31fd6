"""`instanceof` and casts.

An array knows the machine type of its elements and no more, so `String[]` looks like `Object[]`,
and `boolean[]` like `byte[]`. A cast checks that much. An `instanceof` is exact if the program makes
no array that looks alike and should fail it, and otherwise stops rather than guess.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import descriptors
from ..analysis.faults import Fault
from ..errors import printable
from ..loading.classes import ARRAY_SUPERTYPES
from ..model import java_name
from .builder import Value
from .context import Context
from .data import implements
from .symbols import cell_type


def is_instance(context: Context, value: Value, target: str, exact: bool = False) -> SSAValue:
    emit, classes = context.emit, context.program.classes
    if not exact and _is_known(context, value, target):
        return emit.negate(emit.is_null(value.ssa))
    if not descriptors.is_array(target):
        return _is_object_of(context, value.ssa, target, exact)
    cell = cell_type(target[1:])
    alike = [
        each for each in context.program.reachability.array_types if cell_type(each[1:]) == cell
    ]
    fitting = [each for each in alike if classes.is_assignable(each, target)]
    if not fitting:
        return emit.number(0, i1)
    answer = emit(obj.IsArrayOp(value.ssa, cell))
    if fitting != alike:
        reason = f"instanceof {printable(target)} is not supported: arrays do not carry their types"
        emit.add(obj.RequireOp(emit.negate(answer), reason))
    return answer


def cast(context: Context, target: str) -> None:
    emit = context.emit
    (value,) = emit.pop(1)
    if context.program.classes.is_assignable(value.descriptor, target):
        emit.frame.stack.append(value)
        return
    if not _is_known(context, value, target):
        if descriptors.is_array(target):
            fits = emit(obj.IsArrayOp(value.ssa, cell_type(target[1:])))
        else:
            fits = _is_object_of(context, value.ssa, target, exact=False)
        if not emit.is_not_null(value.ssa):
            fits = emit(arith.OrIOp(emit.is_null(value.ssa), fits))
        if context.exceptions.is_catchable(Fault.CAST):
            context.exceptions.check(Fault.CAST, fits, fails_if=False)
        else:
            name = java_name(descriptors.class_name(target))
            emit.add(obj.RequireOp(fits, f"java.lang.ClassCastException: not a {name}"))
        if not descriptors.is_array(target):
            emit.learn(target, value.ssa)
    emit.push(value.ssa, target)


def _is_known(context: Context, value: Value, target: str) -> bool:
    """Says whether the value is sure to be null or of the target type."""
    if context.emit.knows(target, value.ssa):
        return True
    return context.program.classes.is_assignable(value.descriptor, target)


def _is_object_of(context: Context, value: SSAValue, target: str, exact: bool) -> SSAValue:
    emit, program = context.emit, context.program
    tested = program.classes.of(target)
    made = program.reachability.made[tested]
    if not made or (exact and tested not in made):
        answer = emit.number(0, i1)
    elif tested.is_interface:
        answer = implements(emit, context.symbols, value, tested, list(made))
    else:
        answer = emit(obj.InstanceOfOp(value, context.symbols[tested], exact=exact))
    if target not in ARRAY_SUPERTYPES or exact:
        return answer
    is_object = emit(obj.InstanceOfOp(value, context.symbols[program.classes["java/lang/Object"]]))
    is_array = emit.negate(emit(arith.OrIOp(is_object, emit.is_null(value))))
    return emit(arith.OrIOp(answer, is_array))
