from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_simplify import ObjSimplifyPass


@dataclass(frozen=True)
class ObjOptimizePass(ModulePass):
    """Runs all our optimisations, in the order that works best."""

    name = "obj-optimize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # Simplifying first removes escapes on paths that cannot run.
        for step in (ObjSimplifyPass(), ObjPartialSROAPass(), ObjSimplifyPass()):
            step.apply(ctx, op)
