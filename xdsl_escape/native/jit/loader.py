# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Loads object code into this process with ORC, and finds the symbols that it needs."""

import ctypes
from collections.abc import Callable, Mapping, Sequence

from llvmlite import binding
from xdsl.ir import Operation

from xdsl_escape.native.compile.compiler import Collector, ObjectCode, host_machine
from xdsl_escape.passes.convert_obj_to_llvm.symbols import RUNTIME_PREFIX
from xdsl_escape.support.errors import UserError

WRAPPED_BY_BOEHM = {f"pthread_{verb}" for verb in ("create", "join", "detach", "exit", "cancel")}
"""The collector must know of every thread that allocates, to stop it and to scan its stack."""


def resolve(
    code: ObjectCode,
    libraries: Sequence[ctypes.CDLL],
    gc: Collector,
    declaration: Callable[[str], Operation | None],
) -> dict[str, int]:
    """The address of each symbol that the code takes from outside the runtime."""
    addresses: dict[str, int] = {}
    for name in code.imports:
        if name.startswith(RUNTIME_PREFIX):
            continue
        symbol = f"GC_{name}" if gc == "boehm" and name in WRAPPED_BY_BOEHM else name
        found = (_address_in(library, symbol) for library in libraries)
        if (address := next(filter(None, found), None)) is not None:
            addresses[name] = address
        elif name not in code.weak_imports:
            cause = f"unresolved symbol @{name}: no library defines it; add one with --link"
            raise UserError(cause, declaration(name))
    return addresses


def _address_in(library: ctypes.CDLL, name: str) -> int | None:
    try:
        return ctypes.cast(library[name], ctypes.c_void_p).value
    except AttributeError:
        return None


class Image:
    """Code that stays loaded for as long as this object lives."""

    def __init__(
        self, parts: Sequence[ObjectCode], imports: Mapping[str, int], exports: Sequence[str]
    ):
        builder = binding.JITLibraryBuilder().add_current_process()
        for part in parts:
            builder.add_object_img(part.image)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        # The default linker maps each section on its own, and aborts if two are 2 GiB apart.
        self._jit = binding.create_lljit_compiler(
            host_machine(), use_jit_link=True, suppress_errors=True
        )
        try:
            self._library = builder.link(self._jit, "program")
        except RuntimeError as error:
            raise UserError(f"cannot link the module: {error}") from None

    def address_of(self, export: str) -> int:
        return self._library[export]
