# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""The public functions and globals of a library, as C sees them.

A function is exported as a wrapper that starts the runtime if need be. The module's own calls pass
the wrappers by, so they cost nothing more than in an executable, and no other library can
intercept them.
"""

from collections.abc import Mapping

from llvmlite import binding, ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.native.compile.c_abi import CConvention
from xdsl_escape.native.compile.compiler import symbols_of
from xdsl_escape.native.compile.instructions import number
from xdsl_escape.native.compile.threads import attach_function
from xdsl_escape.native.compile.translate import is_definition
from xdsl_escape.passes.convert_obj_to_llvm.globals import STRONG
from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS, RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError

Symbol = llvm.FuncOp | llvm.GlobalOp

_EXPORT_PREFIX = RUNTIME_PREFIX + "export."
"""While LLVM optimises, an export must not have a name that it may know from libc."""

_LINKAGES = {
    "external": "",
    "common": "weak",
    "weak": "weak",
    "weak_odr": "weak_odr",
    "linkonce": "weak",
    "linkonce_odr": "weak_odr",
}
"""That of the export, for each that is public. LLVM would drop an unused `linkonce`."""

_VISIBILITIES = {1: "hidden", 2: "protected"}

_CALLED_BY_ANY_CODE = {"memcpy", "memmove", "memset", "memcmp", "bcmp", "fmod", "fmodf", "sincos"}
_LIBM_NAMES = {"maxnum": "fmax", "minnum": "fmin"}


def public_symbols(lowered: ModuleOp) -> dict[str, Symbol]:
    return {
        op.sym_name.data: op
        for op in lowered.ops
        if isinstance(op, Symbol)
        and is_definition(op)
        and op.linkage.linkage.data in _LINKAGES
        and op.sym_name.data != REGISTER_ROOTS
    }


def is_weak(op: Symbol) -> bool:
    """Returns whether another definition, which may differ, can replace this public one."""
    return _LINKAGES[op.linkage.linkage.data] == "weak"


def define_exports(
    module: ir.Module, symbols: Mapping[str, Symbol], convention: CConvention
) -> dict[ir.Function, ir.Function]:
    """Exports each symbol under its key, and returns the export of each function."""
    prologue = attach_function(module)
    exports: dict[ir.Function, ir.Function] = {}
    for name, op in symbols.items():
        export = own = module.get_global(op.sym_name.data)
        linkage = "" if STRONG in op.attributes else _LINKAGES[op.linkage.linkage.data]
        if isinstance(op, llvm.GlobalOp):
            export.name = _EXPORT_PREFIX + name
        elif is_weak(op) or op.function_type.is_variadic:
            # The module's own calls must reach a replacement too, and nothing can forward a `...`.
            convention.enter_directly(export, prologue)
            export.name = _EXPORT_PREFIX + name
        else:
            export = convention.define_entry(export, _EXPORT_PREFIX + name, prologue)
        export.linkage = linkage
        if isinstance(op, llvm.FuncOp):
            exports[own] = export
    return exports


def name_exports(module: binding.ModuleRef, public: Mapping[str, Symbol]) -> None:
    """Gives each export its own name, unless that would divert a call meant for C."""
    symbols = {symbol.name: symbol for symbol in symbols_of(module)}
    reserved = _CALLED_BY_ANY_CODE.union(
        *(_c_names(name) for name, symbol in symbols.items() if symbol.is_declaration)
    )
    for name, op in public.items():
        if name in reserved:
            raise UserError(
                f"cannot export @{name}: compiled code calls C's {name}; "
                "rename it or make it private",
                op,
            )
        if name in symbols:  # One that the runtime keeps to itself.
            symbols[name].name = f"runtime.{name}"
        export = symbols[_EXPORT_PREFIX + name]
        export.name = name
        if (visibility := _VISIBILITIES.get(number(op, "visibility_"))) is not None:
            export.visibility = visibility


def _c_names(declared: str) -> set[str]:
    """Returns what a declaration may call in C. `llvm.sin.f64` may become `sin`."""
    if not declared.startswith("llvm."):
        return {declared}
    _, name, *types = declared.split(".")
    name = _LIBM_NAMES.get(name, name)
    return {name, f"{name}f"} if any("f" in type for type in types[-1:]) else set()
