from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.verify import verify


@dataclass(frozen=True)
class ObjVerifyPass(ModulePass):
    """Checks what xDSL does not: SSA dominance, and the operands of branches and yields."""

    name = "obj-verify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        verify(op, names_the_place=True)
