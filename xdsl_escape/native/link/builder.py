# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Builds a file from a module. LLVM works in a child process, since it aborts on errors."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.native.child import (
    contents,
    describe_status,
    redirected,
    run_in_child,
    shared_file,
)
from xdsl_escape.native.compile.compiler import object_code
from xdsl_escape.native.compile.target import Target
from xdsl_escape.native.link._standalone import standalone_module
from xdsl_escape.native.link._toolchain import Linker
from xdsl_escape.native.link.command import EntryOp
from xdsl_escape.passes.convert_obj_to_llvm.c_interface import c_interface_name
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import HeapOptions
from xdsl_escape.support.xdsl_versions import require_native_code

Product = Literal["exe", "shared", "obj", "asm", "llvm"]


class FileBuilder:
    def __init__(
        self,
        product: Product,
        triple: str | None,
        cpu: str | None,
        heap: HeapOptions,
        libraries: Sequence[str] = (),
        *,
        backtraces: bool = False,
        exit_status: bool = False,
    ):
        """Refuses the options that cannot work, before any time is spent on the module."""
        self._product: Product = product
        require_native_code()
        self._target = Target.named(triple)
        self._cpu = cpu
        self._heap = heap
        self._linker: Linker | None = None
        if backtraces and not self._target.has_runtime:
            raise UserError(f"--backtrace needs our runtime, and {self._target.triple} has none")
        self._exit_status = exit_status
        if exit_status and (product == "shared" or not self._target.has_runtime):
            raise UserError("--exit-status needs a C main, and this build has none")
        if product in ("exe", "shared"):
            if not self._target.has_runtime:
                raise UserError(
                    f"cannot link for {self._target.triple}: the runtime is for Linux on x86-64, "
                    "AArch64 and RISC-V 64; --emit obj gives the program without it"
                )
            self._linker = Linker(self._target, heap.gc, libraries)
        elif libraries:
            raise UserError(f"--emit {product} links nothing, so it takes no --link")

    def build(self, module: ModuleOp, entry: EntryOp | None, output: Path) -> None:
        """Writes the product to `output`, and may consume the module."""
        if self._linker is None:
            self._compile(module, entry, output)
            return
        declarations = {name(op): op for name in (c_interface_name, symbol_of) for op in module.ops}
        with tempfile.TemporaryDirectory(prefix="xdsl-escape-") as scratch:
            self._compile(module, entry, code := Path(scratch, "program.o"))
            self._linker.link(code, output, declarations.get, shared=self._product == "shared")

    def _compile(self, module: ModuleOp, entry: EntryOp | None, output: Path) -> None:
        refusal = f"LLVM cannot compile the module for {self._target.triple}"

        def compile_and_write(_report: BinaryIO) -> None:
            with redirected(2, log):
                try:
                    output.write_bytes(self._code(module, entry))
                except RuntimeError as error:
                    raise UserError(f"{refusal}: {error}") from None
                except OSError as error:
                    raise UserError(f"cannot write {output}: {error.strerror}") from None

        with shared_file() as log:
            if (status := run_in_child(compile_and_write)) != 0:
                said = contents(log).decode(errors="replace").strip().partition("\n")[0]
                reason = said or f"it {describe_status(status)}"
                raise UserError(f"{refusal}: {reason}")

    def _code(self, module: ModuleOp, entry: EntryOp | None) -> bytes:
        machine = self._target.machine(self._cpu)
        whole = standalone_module(
            module,
            self._target,
            machine,
            heap=self._heap,
            entry=None if self._product == "shared" else entry,
            exports=self._product != "exe",
            exit_status=self._exit_status,
        )
        if self._product == "llvm":
            return str(whole).encode()
        if self._product == "asm":
            return _for_older_assemblers(machine.emit_assembly(whole)).encode()
        return object_code(whole, machine, self._cpu)


def _for_older_assemblers(assembly: str) -> str:
    """Returns the assembly without two spellings that GNU as 2.40 rejects.

    One gives a source file's folder apart from its name. The other names the subsets of RISC-V that
    A and C imply. If either is missed, the assembler refuses the file.
    """
    assembly = re.sub(r'(?m)^(\t\.file\t[1-9]\d* "(?:[^"\\\n]|\\.)*)" "', r"\1/", assembly)
    return re.sub(
        r'(?m)^\t\.attribute\t5, "rv64.*',
        lambda line: re.sub(r"_(?:zaamo|zalrsc|zca|zcd)\d+p\d+", "", line[0]),
        assembly,
    )
