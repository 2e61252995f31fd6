"""Turns invokes into calls and calls into code, so that scalar replacement sees whole lifetimes.

    %p = obj.alloc @Box                                  %p = obj.alloc @Box
    %v = obj.invoke "get"(%p) : (!obj.ref) -> i64   =>   %v = obj.load %p[@Box::@v] : i64

`_plan` decides, `_rewrite` edits, and `driver` takes turns between them. The pass folds nothing,
and removes no allocation itself.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_inline.driver import Inliner

__all__ = ["ObjInlinePass"]


@dataclass(frozen=True)
class ObjInlinePass(PassWithLimits):
    """Devirtualises, and inlines small callees and those that keep an allocation alive."""

    name = "obj-inline"

    max_size: int = 24
    """The largest callee to inline for no other reason, in ops."""

    max_freeing_size: int = 300
    """The largest callee to inline where that may free an allocation, or at its only call."""

    max_growth: int = 50
    """How many ops the module may gain over all runs, as a percentage of its size."""

    max_recursion: int = 12
    """How deep copies of the functions of one call cycle may lie within each other."""

    max_targets: int = 3
    """The most methods to choose between by class tests."""

    profile: str | None = None
    """A file that `xdsl-escape run --profile` wrote."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            Inliner(self, Analyses(op)).run()
