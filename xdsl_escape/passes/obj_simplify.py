"""Cleans up each function, as `rewrite.simplify` does for the other passes."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.flow_graph import root_regions
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.rewrite.simplify import simplify

__all__ = ["ObjSimplifyPass"]


@dataclass(frozen=True)
class ObjSimplifyPass(ModulePass):
    """Folds constants, class tests and branches, and drops dead code and block arguments."""

    name = "obj-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            for root in root_regions(op):
                simplify(root)
