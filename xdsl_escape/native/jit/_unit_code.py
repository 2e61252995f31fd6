# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Object code for one unit of a program that loads modules, and the stubs between units.

Each function has a *slot*, which holds the address of its newest code. Within a unit calls are
direct, so that LLVM can inline them, but one to a function that may be replaced tests its flag:

    call @f(%x)      =>      if @f.valid { call @f(%x) } else { call (load @f.slot)(%x) }
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from xdsl.dialects import func
from xdsl.dialects.builtin import i64
from xdsl.ir import Region

from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.instructions import instructions_of
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.runtime import (
    Launcher,
    call_runtime,
    define_settings,
)
from xdsl_escape.native.compile.stack_checks import add_stack_checks
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.native.jit.units import REPORTER, Unit
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS, RUNTIME_PREFIX, TYPES
from xdsl_escape.support.heap_options import HeapOptions

FINDER = "(find the rest)"
"""The callback that takes the number of a safepoint, and gives the address of code to go on in."""

_WORD = ir.IntType(64)


class UnitCode(NamedTuple):
    code: compiler.ObjectCode
    exports: Mapping[str, str]
    entries: Mapping[str, tuple[str, Marshaller]]
    """The symbol through which Python calls each function, and the cells that it takes."""
    has_roots: bool


def compile_base(heap: HeapOptions, *, count: bool, scans_libraries: bool) -> compiler.ObjectCode:
    """Returns what the runtime needs to start, and the state that all units share."""
    module = ir.Module()
    ir.GlobalVariable(module, _WORD, TYPES)
    define_settings(module, Launcher.PYTHON, heap, count=count, scans_libraries=scans_libraries)
    ir.GlobalVariable(module, _WORD, compiler.SERIALS_TAKEN).initializer = _WORD(0)
    return compiler.emit(
        compiler.optimized_program(str(module), gc=heap.gc, count=count, is_whole=False)
    )


def compile_unit(
    unit: Unit,
    linkage: Linkage,
    own_data: Sequence[str],
    slot_of: Callable[[str], str],
    number_callback: Callable[[str, Marshaller], int],
    callbacks: Mapping[str, Marshaller],
    heap: HeapOptions,
    *,
    count: bool,
) -> UnitCode:
    """Consumes the unit's module. The linkage must name its imports and resumptions too."""
    module, machine = unit.module, compiler.host_machine()
    if unit.resumptions:
        module.body.block.add_op(func.FuncOp(FINDER, ([i64], [i64]), Region(), "private"))
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    own = {name: Marshaller(functions[name]) for name in (REPORTER, FINDER) if name in functions}
    public = {name: Marshaller(functions[name]) for name in unit.public}

    renamed = lower_module(module, linkage=linkage)
    translated = translate(module, machine)

    def symbol(name: str) -> Any:
        return translated.get_global(renamed.get(name, name))

    if REPORTER in own:
        symbol(REPORTER).blocks.clear()
    hosted = {**callbacks, **own}
    hosted_symbols = [symbol(name).name for name in hosted]
    CConvention(machine, module).adapt_calls(translated, gc=heap.gc, hosted=hosted_symbols)
    room = add_stack_checks(translated, machine.target_data)
    has_roots = REGISTER_ROOTS in translated.globals
    for name in [*own_data, *[REGISTER_ROOTS] * has_roots]:
        symbol(name).linkage = ""

    def newest(name: str) -> Callable[[ir.IRBuilder], Any]:
        slot = ir.GlobalVariable(translated, _WORD, slot_of(name))
        return lambda b: b.load(slot, align=8)

    _redirect_calls(
        translated,
        {symbol(name): (symbol(flag), newest(name)) for name, flag in unit.replaceable.items()},
    )
    for name in unit.imports:
        _define_jump(symbol(name), newest(name))
    for name, number in unit.resumptions.items():
        _define_jump(symbol(name), lambda b, n=number: b.call(symbol(FINDER), [_WORD(n)]))
        symbol(name).attributes.add("cold")
    for name, marshaller in hosted.items():
        marshaller.define_callback(symbol(name), number_callback(name, marshaller))

    exports = {name: f"{RUNTIME_PREFIX}export.{index}" for index, name in enumerate(unit.exports)}
    for name, export in exports.items():
        _define_export(symbol(name), export, room[symbol(name).name])
    entries: dict[str, tuple[str, Marshaller]] = {}
    for name, marshaller in public.items():
        if marshaller.foreign_type is None:
            entries[name] = f"{RUNTIME_PREFIX}entry.{len(entries)}", marshaller
            marshaller.define_entry(symbol(name), entries[name][0], room[symbol(name).name])

    linked = compiler.optimized_program(str(translated), gc=heap.gc, count=count, is_whole=False)
    return UnitCode(compiler.emit(linked), exports, entries, has_roots)


def _redirect_calls(
    module: ir.Module, replaceable: Mapping[ir.Function, tuple[Any, Callable[[ir.IRBuilder], Any]]]
) -> None:
    """Has each call test its callee's flag. A function that is running is valid, so not its own."""
    stubs: dict[ir.Function, ir.Function] = {}
    for caller in module.functions:
        for call in instructions_of(caller):
            callee = call.callee if isinstance(call, ir.CallInstr) else None
            if isinstance(callee, ir.Function) and callee in replaceable and callee is not caller:
                if callee not in stubs:
                    stubs[callee] = _define_switch(callee, *replaceable[callee])
                call.replace_callee(stubs[callee])


def _define_switch(
    old: ir.Function, flag: Any, newest: Callable[[ir.IRBuilder], Any]
) -> ir.Function:
    module = old.module
    stub = ir.Function(module, old.ftype, module.get_unique_name(f"{old.name}.or.newer"))
    stub.linkage = "internal"
    stub.attributes.add("alwaysinline")
    b = ir.IRBuilder(stub.append_basic_block())
    with b.if_then(b.load(flag, align=1), likely=True):
        _return(b, b.call(old, stub.args))
    _jump(b, newest(b))
    return stub


def _define_jump(function: ir.Function, target: Callable[[ir.IRBuilder], Any]) -> None:
    function.linkage = "internal"
    b = ir.IRBuilder(function.append_basic_block())
    _jump(b, target(b))


def _define_export(function: ir.Function, name: str, stack_bytes: int) -> None:
    """Defines the way in from other units. Any call across them may be part of a recursion."""
    export = ir.Function(function.module, function.ftype, name)
    b = ir.IRBuilder(export.append_basic_block())
    call_runtime(b, "check_stack", _WORD(stack_bytes))
    _return(b, b.call(function, export.args, attrs=["noinline"]))


def _jump(b: ir.IRBuilder, address: Any) -> None:
    _return(b, b.call(b.inttoptr(address, b.function.ftype.as_pointer()), b.function.args))


def _return(b: ir.IRBuilder, result: Any) -> None:
    b.ret_void() if isinstance(result.type, ir.VoidType) else b.ret(result)
