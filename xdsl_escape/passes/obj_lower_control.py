"""Lowers the structured control flow of each function to `cf`, as `rewrite.control` does."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.rewrite.control import flatten

__all__ = ["ObjLowerControlPass"]


@dataclass(frozen=True)
class ObjLowerControlPass(ModulePass):
    """Lowers `scf`, scopes and guards to `cf`."""

    name = "obj-lower-control"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            modules = [op]
            while modules:
                for member in modules.pop().ops:
                    if isinstance(member, ModuleOp):
                        modules.append(member)
                    elif isinstance(member, func.FuncOp | llvm.FuncOp):
                        flatten(member.body)
