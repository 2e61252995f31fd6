"""Objects, fields, statics and arrays."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import descriptors
from ..analysis.faults import Fault
from ..constants import Unknown
from ..model import Class, Field
from .arithmetic import narrow, to_index, widen
from .builder import Value
from .context import Context
from .symbols import cell_type


def construct(context: Context, made: Class) -> None:
    emit, fields = context.emit, made.instance_fields()
    pairs = zip(emit.pop(len(fields)), fields, strict=True)
    cells = [narrow(emit, value.ssa, field.descriptor) for value, field in pairs]
    emit.push_new(obj.MaterializeOp(context.symbols[made], cells), made.descriptor)


def get(context: Context, field: Field) -> None:
    emit, type = context.emit, cell_type(field.descriptor)
    if field.is_static:
        initialisation = context.program.initialisation
        initial = initialisation.initial_value(field)
        if initialisation.is_constant(field) or isinstance(initial, Unknown):
            context.push_constant(initial)
            return
        load = obj.LoadGlobalOp(context.symbols[field], type)
    else:
        (holder,) = emit.pop(1)
        context.exceptions.check_not_null(holder.ssa)
        load = obj.LoadOp(holder.ssa, context.symbols.field(field), type)
    cell = emit(load)
    if field.owner.name in _HOLD_CHARACTERS and field.descriptor == "[C":
        emit.never_null.add(cell)
    emit.push(widen(emit, cell, field.descriptor), field.descriptor)


# These are stand-ins, whose constructors all set the array.
_HOLD_CHARACTERS = ("java/lang/String", "java/lang/StringBuilder")


def put(context: Context, field: Field) -> None:
    emit = context.emit
    cell = narrow(emit, emit.pop(1)[0].ssa, field.descriptor)
    if field.is_static:
        emit.add(obj.StoreGlobalOp(cell, context.symbols[field]))
    else:
        (holder,) = emit.pop(1)
        context.exceptions.check_not_null(holder.ssa)
        emit.add(obj.StoreOp(cell, holder.ssa, context.symbols.field(field)))


def new_array(context: Context, descriptor: str) -> None:
    emit = context.emit
    size = emit.pop(1)[0].ssa
    if emit.numbers.get(size, -1) < 0 and context.exceptions.is_catchable(Fault.SIZE):
        is_negative = emit.compare(size, "slt", 0)
        context.exceptions.check(Fault.SIZE, is_negative, fails_if=True, details=[size])
    emit.push_new(obj.AllocArrayOp(to_index(emit, size), cell_type(descriptor[1:])), descriptor)


def length(context: Context, array: SSAValue) -> SSAValue:
    context.exceptions.check_not_null(array)
    return context.emit(arith.IndexCastOp(context.emit(obj.LengthOp(array)), i32))


def load_element(context: Context, element: str) -> None:
    emit = context.emit
    array, index = emit.pop(2)
    load = obj.LoadElementOp(array.ssa, _checked(context, array, index), cell_type(element))
    if descriptors.is_reference(element) and array.descriptor[:2] in ("[L", "[["):
        element = array.descriptor[1:]
    emit.push(widen(emit, emit(load), element), element)


def store_element(context: Context, element: str) -> None:
    emit = context.emit
    array, index, value = emit.pop(3)
    position = _checked(context, array, index)
    emit.add(obj.StoreElementOp(narrow(emit, value.ssa, element), array.ssa, position))


def _checked(context: Context, array: Value, index: Value) -> SSAValue:
    """Checks an access to an element, and returns its position as an `index`."""
    emit, exceptions = context.emit, context.exceptions
    exceptions.check_not_null(array.ssa)
    access = array.ssa, index.ssa
    if exceptions.is_catchable(Fault.BOUNDS) and not emit.knows("in bounds", access):
        size = length(context, array.ssa)
        is_within = emit.compare(index.ssa, "ult", size)
        exceptions.check(Fault.BOUNDS, is_within, fails_if=False, details=[index.ssa, size])
    emit.learn("in bounds", access)
    return to_index(emit, index.ssa)
