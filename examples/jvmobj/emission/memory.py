"""Objects, fields, statics and arrays."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, i32
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from ..analysis.faults import Fault, checked_element_type
from ..constants import Unknown
from ..model import Class, Field
from .arithmetic import narrow, to_index, widen
from .builder import Value
from .context import Context
from .data import needs_holder
from .symbols import cell_type
from .type_tests import check_type


def construct(context: Context, made: Class) -> None:
    emit, fields = context.emit, made.instance_fields()
    read = context.program.reachability.read_fields
    pairs = zip(emit.pop(len(fields)), fields, strict=True)
    cells = [narrow(emit, value.ssa, field.descriptor) for value, field in pairs if field in read]
    emit.push_new(obj.MaterializeOp(context.symbols[made], cells), made.descriptor)


def get(context: Context, field: Field) -> None:
    emit, type = context.emit, cell_type(field.descriptor)
    if field.is_static:
        initialisation = context.program.initialisation
        initial = initialisation.initial_value(field)
        if initialisation.is_constant(field) or isinstance(initial, Unknown):
            context.push_constant(initial)
            return
        if needs_holder(context.program, field):
            load = obj.LoadElementOp(*_holder(context, field), type)
        else:
            load = obj.LoadGlobalOp(context.symbols[field], type)
    else:
        (holder,) = emit.pop(1)
        context.exceptions.check_not_null(holder.ssa)
        load = obj.LoadOp(holder.ssa, context.symbols.field(field), type)
    emit.push(widen(emit, emit(load), field.descriptor), field.descriptor)


def put(context: Context, field: Field) -> None:
    emit, is_read = context.emit, field in context.program.reachability.read_fields
    *holder, value = (each.ssa for each in emit.pop(1 if field.is_static else 2))
    if holder:
        context.exceptions.check_not_null(holder[0], built_in=is_read)
    if not is_read:
        return
    cell = narrow(emit, value, field.descriptor)
    if holder:
        emit.add(obj.StoreOp(cell, holder[0], context.symbols.field(field)))
    elif needs_holder(context.program, field):
        emit.add(obj.StoreElementOp(cell, *_holder(context, field)))
    else:
        emit.add(obj.StoreGlobalOp(cell, context.symbols[field]))


def _holder(context: Context, field: Field) -> tuple[SSAValue, SSAValue]:
    emit = context.emit
    return emit(obj.GetConstantOp(context.symbols[field])), emit.number(0, IndexType())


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
    emit.push(widen(emit, emit(load), element), element)


def store_element(context: Context, element: str) -> None:
    emit = context.emit
    array, index, value = emit.pop(3)
    position = _checked(context, array, index)
    if type := checked_element_type(context.operands, context.program.reachability.kinds):
        check_type(context, Fault.STORE, value.ssa, type)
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
