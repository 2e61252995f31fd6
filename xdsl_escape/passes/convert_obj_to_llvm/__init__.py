"""Lowers a whole module to the `llvm` dialect.

The output keeps to the subset that both `xdsl-opt -t llvm` and `mlir-translate` accept. What that
subset cannot say, such as atomics, is a call to the runtime in `xdsl_escape.native`.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.passes.convert_obj_to_llvm.module import lower_module

__all__ = ["ConvertObjToLLVMPass"]


@dataclass(frozen=True)
class ConvertObjToLLVMPass(ModulePass):
    """Lowers `obj` and every dialect that it mixes with to `llvm`."""

    name = "convert-obj-to-llvm"

    checks: bool = True
    """Whether a program error stops with a message. `cf.assert` always does."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_module(op, checks=self.checks)
