# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""The public functions of a library, as C sees them.

Each is a wrapper that starts the runtime if need be. The module's own calls pass the wrappers by,
so they cost nothing more than in an executable, and no other library can intercept them.
"""

from collections.abc import Mapping

from llvmlite import binding, ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape._errors import UserError
from xdsl_escape.native.c_abi import Convention
from xdsl_escape.native.compiler import symbols_of
from xdsl_escape.native.translate import is_definition
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS, RUNTIME_PREFIX

_WRAPPER_PREFIX = RUNTIME_PREFIX + "export."
"""While LLVM optimises, a wrapper must not have a name that it may know from libc."""

_CALLED_BY_ANY_CODE = {"memcpy", "memmove", "memset", "memcmp", "bcmp", "fmod", "fmodf", "sincos"}
_LIBM_NAMES = {"maxnum": "fmax", "minnum": "fmin"}


def public_functions(lowered: ModuleOp) -> dict[str, llvm.FuncOp]:
    return {
        op.sym_name.data: op
        for op in lowered.ops
        if isinstance(op, llvm.FuncOp)
        and is_definition(op)
        and op.linkage.linkage.data not in ("internal", "private")
        and op.sym_name.data != REGISTER_ROOTS
    }


def define_wrappers(
    module: ir.Module, functions: Mapping[str, llvm.FuncOp], convention: Convention
) -> None:
    """`functions` are given by the names to export them under."""
    prologue = _define_prologue(module)
    for name, op in functions.items():
        convention.define_wrapper(
            module.get_global(op.sym_name.data), _WRAPPER_PREFIX + name, prologue
        )


def _define_prologue(module: ir.Module) -> ir.Function:
    void, pointer = ir.VoidType(), ir.PointerType()
    enter = ir.Function(module, ir.FunctionType(void, [pointer]), RUNTIME_PREFIX + "enter")
    prologue = ir.Function(module, ir.FunctionType(void, ()), RUNTIME_PREFIX + "prologue")
    prologue.linkage = "internal"
    b = ir.IRBuilder(prologue.append_basic_block())
    b.call(enter, [module.globals.get(REGISTER_ROOTS, pointer(None))])
    b.ret_void()
    return prologue


def name_wrappers(module: binding.ModuleRef, functions: Mapping[str, llvm.FuncOp]) -> None:
    """Gives each its function's name, unless that would divert a call meant for C."""
    symbols = {symbol.name: symbol for symbol in symbols_of(module)}
    reserved = _CALLED_BY_ANY_CODE.union(
        *(_c_names(name) for name, symbol in symbols.items() if symbol.is_declaration)
    )
    for name, op in functions.items():
        if name in reserved:
            raise UserError(
                f"cannot export @{name}: compiled code calls C's {name}; "
                "rename it or make it private",
                op,
            )
        if name in symbols:  # One that the runtime keeps to itself.
            symbols[name].name = f"runtime.{name}"
        symbols[_WRAPPER_PREFIX + name].name = name


def _c_names(declared: str) -> set[str]:
    """An intrinsic such as `llvm.sin.f64` may become a call to libm."""
    if not declared.startswith("llvm."):
        return {declared}
    _, name, *types = declared.split(".")
    name = _LIBM_NAMES.get(name, name)
    return {name, f"{name}f"} if any("f" in type for type in types[-1:]) else set()
