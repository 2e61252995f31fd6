# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Object code for a module that runs inside Python: the module, its entries, its stack checks."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from xdsl_escape.dialects import obj
from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.runtime import Launcher, define_settings
from xdsl_escape.native.compile.stack_checks import add_stack_checks
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions
from xdsl_escape.support.xdsl_versions import require_native_code


@dataclass(frozen=True)
class GuestCode:
    code: compiler.ObjectCode
    public: Mapping[str, Marshaller]
    entries: Mapping[str, str]
    """The symbol through which to call each public function that Python can call."""
    callbacks: Mapping[str, Marshaller]
    """The functions that Python stands for, in the order of their numbers."""


def compile_guest(
    module: ModuleOp,
    callbacks: Collection[str],
    heap: HeapOptions,
    *,
    count: bool,
    has_libraries: bool,
) -> GuestCode:
    """Returns the code of the module, which it consumes."""
    functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
    public = {op.sym_name.data: Marshaller(op) for op in functions if _is_public(op)}
    called_back = callbacks_of(module, callbacks)
    scans_libraries = has_libraries or bool(taking_references(functions, callbacks))

    require_native_code()
    renamed = lower_module(module)
    translated = translate(module, compiler.host_machine())
    hosted = {renamed.get(name, name): marshaller for name, marshaller in called_back.items()}
    CConvention(compiler.host_machine(), module).adapt_calls(translated, gc=heap.gc, hosted=hosted)
    room = add_stack_checks(translated, compiler.host_machine().target_data)

    entries: dict[str, str] = {}
    for name, marshaller in public.items():
        if marshaller.foreign_type is None:
            entries[name] = f"xdsl_escape_entry.{len(entries)}"
            callee = translated.get_global(renamed.get(name, name))
            marshaller.define_entry(callee, entries[name], room[callee.name])
    for number, (name, marshaller) in enumerate(hosted.items()):
        marshaller.define_callback(translated.get_global(name), number)
    define_settings(translated, Launcher.PYTHON, heap, count=count, scans_libraries=scans_libraries)

    linked = compiler.optimized_program(str(translated), gc=heap.gc, count=count)
    return GuestCode(compiler.emit(linked), public, entries, called_back)


def callbacks_of(module: ModuleOp, names: Collection[str]) -> dict[str, Marshaller]:
    return {
        op.sym_name.data: _callback_marshaller(op)
        for op in module.ops
        if isinstance(op, func.FuncOp | llvm.FuncOp) and op.sym_name.data in names
    }


def taking_references(symbols: Iterable[Operation], callbacks: Collection[str]) -> list[Operation]:
    """Returns the functions of C that could keep a reference, in a library of the process."""
    declared = (op for op in symbols if isinstance(op, func.FuncOp) and op.is_declaration)
    in_c = (op for op in declared if op.sym_name.data not in callbacks)
    return [op for op in in_c if obj.ref in op.function_type.inputs]


def _is_public(op: func.FuncOp) -> bool:
    return not op.is_declaration and op.sym_visibility != StringAttr("private")


def _callback_marshaller(op: func.FuncOp | llvm.FuncOp) -> Marshaller:
    name = op.sym_name.data
    if isinstance(op, llvm.FuncOp):
        raise UserError(f"Python cannot stand for @{name}: declare it with func.func", op)
    if not op.is_declaration:
        raise UserError(f"@{name} has a body, so it cannot be an external", op)
    marshaller = Marshaller(op)
    if (foreign := marshaller.foreign_type) is not None:
        raise UserError(f"Python cannot stand for @{name}: it takes or gives {foreign}", op)
    return marshaller
