# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""The runtime that programs in this process share: one for each collector, never unloaded.

Threads keep its keys, destructors and signal handler for as long as they live, so it must outlast
any program.
"""

import ctypes
import threading
from collections.abc import Mapping, Sequence
from functools import cache

from llvmlite import binding

from xdsl_escape.native.compile.compiler import host_machine, symbols_of
from xdsl_escape.native.compile.runtime import generated_file, unit_of
from xdsl_escape.native.jit._loader import Image
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector

_loading = threading.Lock()


def shared_runtime(gc: Collector) -> Mapping[str, int]:
    """Returns the address of each symbol of the collector's runtime, which it loads once."""
    if gc == "boehm":
        try:
            ctypes.CDLL("libgc.so.1", ctypes.RTLD_GLOBAL)
        except OSError:
            raise UserError("--gc boehm needs libgc: install it (Debian: libgc-dev)") from None
    with _loading:
        return _load(unit_of(gc)).addresses


def host_file(name: str) -> bytes:
    """Returns a generated file of the runtime for this machine."""
    triple = host_machine().triple
    try:
        return generated_file(name, triple)
    except FileNotFoundError:
        raise UserError(f"there is no runtime for {triple}; use --engine interp") from None


@cache
def exports_of(unit: str) -> Sequence[str]:
    """Returns the symbols that a part of the runtime defines for compiled code."""
    module = binding.parse_bitcode(host_file(f"{unit}.bc"))
    defined = (symbol.name for symbol in symbols_of(module) if not symbol.is_declaration)
    return [name for name in defined if name.startswith(RUNTIME_PREFIX)]


@cache
def _load(unit: str) -> Image:
    # Code generation calls on these for what the CPU has no instruction for.
    for name in ("libm.so.6", "libgcc_s.so.1"):
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return Image([host_file(f"{unit}.o")], {}, exports_of(unit))
