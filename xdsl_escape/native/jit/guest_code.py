# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Object code for a module that runs inside Python: the module, its boundary, its stack checks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from llvmlite import ir
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr

from xdsl_escape.native.compile import compiler
from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.stack_checks import add_stack_checks
from xdsl_escape.native.compile.translate import translate
from xdsl_escape.native.jit.boundary import DECLARATIONS, Boundary, first_foreign_type
from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS
from xdsl_escape.support.errors import UserError

START = "xdsl_escape_start_module"


@dataclass(frozen=True)
class GuestCode:
    code: compiler.ObjectCode
    boundary: Boundary
    public_types: Mapping[str, FunctionType]
    entries: Mapping[str, str]
    """The symbol through which to call each public function that Python can call."""
    callback_types: Mapping[str, FunctionType]
    """In the order of their numbers."""


def compile_guest(
    module: ModuleOp, callbacks: Collection[str], *, gc: compiler.Collector, count: bool
) -> GuestCode:
    """It consumes the module."""
    functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
    public = {op.sym_name.data: op.function_type for op in functions if _is_public(op)}
    called_back = {
        op.sym_name.data: _callback_type(op)
        for op in module.ops
        if isinstance(op, func.FuncOp | llvm.FuncOp) and op.sym_name.data in callbacks
    }
    boundary = Boundary([*public.values(), *called_back.values()])

    renamed = lower_module(module)
    translated = translate(module, compiler.host_machine())
    hosted = {renamed.get(name, name) for name in called_back}
    CConvention(compiler.host_machine(), module).adapt_calls(translated, gc=gc, hosted=hosted)
    room = add_stack_checks(translated, compiler.host_machine().target_data)

    glue = [DECLARATIONS, compiler.runtime_text("stack_check"), _start(translated)]
    entries: dict[str, str] = {}
    for name, type in public.items():
        if first_foreign_type(type) is None:
            entries[name] = f"xdsl_escape_entry.{len(entries)}"
            callee = translated.get_global(renamed.get(name, name))
            glue.append(
                boundary.entry(entries[name], callee.get_reference(), type, room[callee.name])
            )
    for number, (name, type) in enumerate(called_back.items()):
        declaration = translated.globals.pop(renamed.get(name, name))
        glue.append(boundary.callback(declaration.get_reference(), number, type))

    linked = compiler.optimized_program("\n".join([str(translated), *glue]), gc=gc, count=count)
    return GuestCode(compiler.emit(linked), boundary, public, entries, called_back)


def _is_public(op: func.FuncOp) -> bool:
    return not op.is_declaration and op.sym_visibility != StringAttr("private")


def _callback_type(op: func.FuncOp | llvm.FuncOp) -> FunctionType:
    name = op.sym_name.data
    if isinstance(op, llvm.FuncOp):
        raise UserError(f"Python cannot stand for @{name}: declare it with func.func", op)
    if not op.is_declaration:
        raise UserError(f"@{name} has a body, so it cannot be an external", op)
    if (foreign := first_foreign_type(op.function_type)) is not None:
        raise UserError(f"Python cannot stand for @{name}: it takes or gives {foreign}", op)
    return op.function_type


def _start(module: ir.Module) -> str:
    call = f"call void @{REGISTER_ROOTS}()" if REGISTER_ROOTS in module.globals else ""
    return f"define void @{START}(ptr %unused) {{\n{call}\nret void\n}}"
