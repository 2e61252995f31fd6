"""Calls: direct, dispatched, and of a lazy class's initialiser."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from xdsl_escape.dialects import obj

from .. import instructions as ins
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
    emit = context.emit
    targets = context.program.reachability.select(instruction, context.operands[0])
    receiver = emit.frame.stack[-len(context.operands)].ssa
    if len(distinct := set(targets.values())) == 1:
        context.exceptions.check_not_null(receiver, built_in=False)
        call(context, distinct.pop())
        return
    arguments = emit.pop(len(instruction.method.parameters))
    on_objects = {kind: to for kind, to in targets.items() if isinstance(kind, Class)}
    may_be_array = len(on_objects) < len(targets)
    context.exceptions.check_not_null(receiver, built_in=not may_be_array)
    if not may_be_array:
        _invoke(context, instruction, on_objects, arguments)
        return
    is_object = emit(obj.InstanceOfOp(receiver, context.symbols[instruction.receiver]))
    on_object, on_array = emit.fork(is_object)
    emit.enter([on_array])
    emit.add(obj.ColdOp())
    _call_directly(context, instruction.on_array, arguments)
    after_array = emit.leave()
    emit.enter([on_object])
    _invoke(context, instruction, on_objects, arguments)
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


def _invoke(
    context: Context, call: ins.Dispatch, targets: dict[Class, Method], arguments: list[Value]
) -> None:
    selector = context.symbols.selector(call, targets)
    op = obj.InvokeOp(selector, [each.ssa for each in arguments], result_types(call.method))
    may_throw = any(map(context.may_throw, targets.values()))
    _push(context, call.method, context.exceptions.call(op, may_throw))


def _push(context: Context, method: Method, results: Sequence[SSAValue]) -> None:
    for result in results:
        context.emit.push(result, method.result)
