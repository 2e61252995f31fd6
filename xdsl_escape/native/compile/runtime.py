# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""The files of the runtime, and what a program's LLVM IR says to it."""

from enum import IntEnum
from importlib.resources import files
from typing import Any

from llvmlite import binding, ir

from xdsl_escape.passes.convert_obj_to_llvm.symbols import REGISTER_ROOTS, RUNTIME_PREFIX, TYPES
from xdsl_escape.support.heap_options import Collector, HeapOptions

COUNTERS = RUNTIME_PREFIX + "counters"
SETTINGS = RUNTIME_PREFIX + "settings"

_FOLDER = files("xdsl_escape.native") / "runtime"
_WORD, _POINTER = ir.IntType(64), ir.PointerType()


class Launcher(IntEnum):
    """What starts the program, as in runtime.h."""

    BUILT = 0
    RUN_COMMAND = 1
    PYTHON = 2


def inline_text(*parts: str) -> str:
    """Returns the LLVM IR of these fast paths."""
    return "\n".join((_FOLDER / "inline" / f"{part}.ll").read_text("utf-8") for part in parts)


def generated_file(name: str, triple: str) -> bytes:
    """Returns bitcode or an object that was compiled from the runtime's C."""
    return (_FOLDER / "generated" / binding.get_triple_parts(triple).Arch / name).read_bytes()


def unit_of(gc: Collector) -> str:
    """Returns the name of the shared runtime for a collector. `none` is the built-in heap too."""
    return "boehm" if gc == "boehm" else "builtin"


def runtime_procedure(module: ir.Module, name: str, *parameters: ir.Type) -> ir.Function:
    """Returns the declaration of a function of the runtime that has no result."""
    symbol, type = RUNTIME_PREFIX + name, ir.FunctionType(ir.VoidType(), parameters)
    return module.globals.get(symbol) or ir.Function(module, type, symbol)


def call_runtime(b: ir.IRBuilder, name: str, *arguments: Any) -> None:
    # llvmlite remembers what a pointer points to, and would refuse a call with another.
    types = (_POINTER if isinstance(a.type, ir.PointerType) else a.type for a in arguments)
    b.call(runtime_procedure(b.module, name, *types), arguments)


def define_constant(module: ir.Module, name: str, value: ir.Constant) -> ir.GlobalVariable:
    constant = ir.GlobalVariable(module, value.type, name)
    constant.global_constant, constant.initializer = True, value
    return constant


def define_private(module: ir.Module, value: ir.Constant) -> ir.GlobalVariable:
    constant = define_constant(module, module.get_unique_name(RUNTIME_PREFIX + "constant"), value)
    constant.linkage = "private"
    return constant


def define_text(module: ir.Module, text: str) -> ir.GlobalVariable:
    data = bytearray(text.encode(errors="replace") + b"\0")
    return define_private(module, ir.ArrayType(ir.IntType(8), len(data))(data))


def define_settings(
    module: ir.Module,
    launcher: Launcher,
    heap: HeapOptions,
    *,
    count: bool = False,
    scans_libraries: bool = True,
) -> None:
    """Defines the `Settings` of runtime.h. Unless the program is built, it imports its counters."""
    if launcher != Launcher.BUILT:
        ir.GlobalVariable(module, _WORD, COUNTERS)
    collects = heap.gc != "none"
    numbers = launcher, collects, count, heap.limit or 0, heap.collect_every, scans_libraries
    addresses = (module.globals.get(n, _POINTER(None)) for n in (REGISTER_ROOTS, TYPES, COUNTERS))
    fields = [*(_WORD(int(number)) for number in numbers), *addresses]
    define_constant(module, SETTINGS, ir.Constant.literal_struct(fields))
