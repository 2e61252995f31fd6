"""The ops for the methods that `linking.natives` lists."""

from xdsl.dialects import arith, printf
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute

from xdsl_escape.dialects import obj

from ..analysis.faults import Fault
from ..linking import natives
from ..model import Method
from .arithmetic import narrow, to_index
from .builder import Builder, Edge, Value
from .context import Context
from .memory import length
from .symbols import cell_type, value_type


def intrinsic(context: Context, method: Method) -> None:
    emit, name = context.emit, natives.full_name(method)
    arguments = emit.pop(len(method.parameters))
    first = arguments[0].ssa
    if name in natives.UNARY:
        result = emit(natives.UNARY[name](first))
        if result.type != value_type(method.result):
            result = emit(arith.TruncIOp(result, i32))
        emit.push(result, method.result)
    elif name in natives.BINARY:
        emit.push(emit(natives.BINARY[name](first, arguments[1].ssa)), method.result)
    elif name in natives.BIT_CASTS:
        emit.push(emit(arith.BitcastOp(first, value_type(method.result))), method.result)
    elif name == natives.ARRAY_COPY:
        _array_copy(context, arguments)
    else:
        _machine(context, method, arguments)


def _machine(context: Context, method: Method, arguments: list[Value]) -> None:
    emit, first = context.emit, arguments[0]
    match method.name:
        case "checkNotNull":
            context.exceptions.check_not_null(first.ssa, built_in=False)
        case "copy":
            context.exceptions.check_not_null(first.ssa)
            emit.push_new(obj.CopyOp(first.ssa), first.descriptor)
        case "copyChars":
            _copy_elements(emit, arguments, cell_type("C"))
        case "identityHash":
            emit.push(emit(obj.IdentityHashOp(first.ssa)), "I")
        case "writeByte":
            emit.add(printf.PrintCharOp(narrow(emit, first.ssa, "B")))
        case _:
            emit.stop(f"{method} was called in a way that is not supported")


def _array_copy(context: Context, arguments: list[Value]) -> None:
    emit = context.emit
    source, _, target, _, _ = arguments
    for array in (source, target):
        context.exceptions.check_not_null(array.ssa, built_in=False)
    kinds, both = context.program.reachability.kinds, context.operands[0] | context.operands[2]
    cells = list(dict.fromkeys(cell_type(each.descriptor[1:]) for each in kinds.arrays(both)))
    if len(cells) == 1 and kinds.arrays(both) == list(kinds.each(both)):
        _checked_copy(context, arguments, cells[0])
        return
    copied: list[Edge] = []
    for cell in cells:
        first, second = (emit(obj.IsArrayOp(each.ssa, cell)) for each in (source, target))
        alike, other = emit.fork(emit(arith.AndIOp(first, second)))
        emit.enter([alike])
        _checked_copy(context, arguments, cell)
        copied.append(emit.leave())
        emit.enter([other])
    emit.stop("java.lang.ArrayStoreException: arraycopy needs two arrays of one type")
    if copied:
        emit.enter(copied)


def _checked_copy(context: Context, arguments: list[Value], cell: Attribute) -> None:
    emit = context.emit
    if context.exceptions.is_catchable(Fault.RANGE):
        source, start, target, at, count = (each.ssa for each in arguments)
        # No subtraction can wrap unless a number is negative, which shows in the sign anyway.
        signs = emit(arith.OrIOp(emit(arith.OrIOp(start, at)), count))
        for array, offset in ((source, start), (target, at)):
            room = emit(arith.SubiOp(length(context, array), offset))
            signs = emit(
                arith.OrIOp(emit(arith.OrIOp(signs, room)), emit(arith.SubiOp(room, count)))
            )
        context.exceptions.check(Fault.RANGE, emit.compare(signs, "slt", 0), fails_if=True)
    _copy_elements(emit, arguments, cell)


def _copy_elements(emit: Builder, arguments: list[Value], cell: Attribute) -> None:
    source, start, target, at, count = (each.ssa for each in arguments)
    start, at, count = (to_index(emit, each) for each in (start, at, count))
    emit.add(obj.CopyElementsOp(source, start, target, at, count, cell))
