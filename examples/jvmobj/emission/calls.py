"""Calls: direct, dispatched, and of a lazy class's initialiser."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import instructions as ins
from ..descriptors import is_array
from ..linking.literals import GET_CLASS
from ..loading.classes import ARRAY_SUPERTYPES
from ..model import Class, Method
from .builder import Value
from .context import Context
from .symbols import result_types


def call(context: Context, method: Method) -> None:
    arguments = context.emit.pop(len(method.parameters))
    if not method.is_static:
        context.exceptions.check_not_null(arguments[0].ssa, built_in=False)
    # Object's constructor is empty, and every object calls it.
    if method.owner.base is not None or method.name != "<init>":
        _call_directly(context, method, arguments)


def dispatch(context: Context, instruction: ins.Dispatch) -> None:
    emit, method = context.emit, instruction.method
    receiver = emit.frame.stack[-len(method.parameters)]
    may_be_array = instruction.receiver.base is None and (
        receiver.descriptor in ARRAY_SUPERTYPES or is_array(receiver.descriptor)
    )
    targets = context.program.reachability.callees(instruction)
    if len(targets) == 1 and not (may_be_array and method.key == GET_CLASS):
        call(context, targets[0])
        return
    arguments = emit.pop(len(method.parameters))
    context.exceptions.check_not_null(receiver.ssa, built_in=not may_be_array)
    if not may_be_array:
        _invoke(context, instruction, arguments)
        return
    # In `obj` an array has no methods, and in Java it has those of Object.
    is_object = emit(obj.InstanceOfOp(receiver.ssa, context.symbols[instruction.receiver]))
    if method.key == GET_CLASS or method not in targets:
        emit.add(obj.RequireOp(is_object, "the class of an array is not supported"))
        _invoke(context, instruction, arguments)
        return
    on_object, on_array = emit.fork(is_object)
    emit.enter([on_array])
    emit.add(obj.ColdOp())
    _call_directly(context, method, arguments)
    after_array = emit.leave()
    emit.enter([on_object])
    _invoke(context, instruction, arguments)
    emit.enter([emit.leave(), after_array])


def initialise(context: Context, used: Class) -> None:
    """Initialises a class, unless that is sure to have happened."""
    emit, initialisation = context.emit, context.program.initialisation
    lazy = initialisation.lazy_part(used)
    if lazy is None or emit.knows("initialised", lazy):
        return
    flag, starter = initialisation.starter(lazy)
    started = emit(obj.LoadGlobalOp(context.symbols[flag], i32))
    first_use, later_use = emit.fork(emit.compare(started, "eq", 0))
    emit.enter([first_use])
    emit.add(obj.ColdOp())
    _call_directly(context, starter, [])
    emit.enter([emit.leave(), later_use])
    emit.learn("initialised", lazy)


def _call_directly(context: Context, method: Method, arguments: list[Value]) -> None:
    operands = [each.ssa for each in arguments]
    op = func.CallOp(context.symbols[method], operands, result_types(method))
    _push(context, method, context.exceptions.call(op, context.may_throw(method)))


def _invoke(context: Context, instruction: ins.Dispatch, arguments: list[Value]) -> None:
    operands, method = [each.ssa for each in arguments], instruction.method
    op = obj.InvokeOp(context.symbols.selector(instruction), operands, result_types(method))
    may_throw = any(map(context.may_throw, context.program.reachability.callees(instruction)))
    _push(context, method, context.exceptions.call(op, may_throw))


def _push(context: Context, method: Method, results: Sequence[SSAValue]) -> None:
    for result in results:
        context.emit.push(result, method.result)
        # These stand-ins end in `return this` or `return new`.
        if method.owner.name == "java/lang/StringBuilder" and result.type == obj.ref:
            context.emit.never_null.add(result)
