"""`xdsl-opt -t obj-llvm`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp
from xdsl.utils.target import Target

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.cli._build import flatten_messages
from xdsl_escape.cli._entry import find_entry
from xdsl_escape.native.link.builder import FileBuilder
from xdsl_escape.native.link.command import EntryOp
from xdsl_escape.passes.convert_obj_to_llvm.symbols import symbol_of
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.heap_options import Collector, HeapOptions
from xdsl_escape.support.signals import scratch_folder


@dataclass(frozen=True)
class ObjLLVMTarget(Target):
    """One file of LLVM IR with the program and its runtime, as `xdsl-escape build --emit llvm`."""

    name = "obj-llvm"

    entry: str | None = None
    target: str | None = None
    cpu: str | None = None
    gc: Collector = "builtin"
    exit_status: bool = False

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        heap = HeapOptions(self.gc)
        builder = FileBuilder("llvm", self.target, self.cpu, heap, exit_status=self.exit_status)
        verify(module)
        flatten_messages(module)
        with scratch_folder() as scratch:
            builder.build(module, self._entry_of(module), draft := scratch / "program.ll")
            output.write(draft.read_text(encoding="utf-8"))

    def _entry_of(self, module: ModuleOp) -> EntryOp | None:
        if self.entry is not None or self.exit_status:
            return self._find_entry(module, "main" if self.entry is None else self.entry)
        with suppress(UserError):
            return self._find_entry(module, "main")
        return None

    def _find_entry(self, module: ModuleOp, name: str) -> EntryOp:
        """Returns the entry, which the passes may have lowered already."""
        op = next((op for op in module.ops if symbol_of(op) == name), None)
        if isinstance(op, llvm.FuncOp):
            if op.body.first_block is None or not _has_only_numbers(op.function_type):
                raise UserError(f"the entry @{name} needs a body, and only numbers in its type", op)
            return op
        return find_entry(module, name)


def _has_only_numbers(signature: llvm.LLVMFunctionType) -> bool:
    match signature.output:
        case llvm.LLVMStructType(types=members):
            results = members.data
        case llvm.LLVMVoidType():
            results = ()
        case result:
            results = (result,)
    return all(isinstance(type, IntegerType | AnyFloat) for type in (*signature.inputs, *results))
