"""Replaces objects by SSA values, and allocates each only on the paths that need it.

    %p = obj.alloc @Box                         scf.if %rare {
    obj.store %x, %p[@Box::@v] : i64              %p = obj.materialize @Box(%x : i64)
    scf.if %rare { "keep"(%p) }          =>       "keep"(%p)
                                                }

No run allocates or locks more than it did before. An object that escapes on every path is left
where it is, and so is an array that is too large or whose size is not a constant.
"""

from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.cfg.flow_graph import root_regions
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_partial_sroa.driver import ScalarReplacement

__all__ = ["ObjPartialSROAPass"]


@dataclass(frozen=True)
class ObjPartialSROAPass(PassWithLimits):
    """Turns objects and buffers into SSA values, and allocates only on paths that need them."""

    name = "obj-partial-sroa"

    materialize: Literal["anywhere", "exits", "never"] = "anywhere"
    """Where an allocation may be moved to: anywhere, into side exits only, or nowhere."""

    maybe_virtual: bool = True
    """Keep an object virtual, under a run-time tag, past a join where it is not on every path."""

    max_cells: int = 64
    """The largest array or buffer to replace."""

    max_growth: int = 400
    """How many ops a function may gain, as a percentage of its size."""

    audit: bool = False
    """Keep every object, and assert at run time that each load gives what would replace it."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # An audit must still know which values are undefined.
        with running_alone(op, keeps_poison=self.audit):
            analyses = Analyses(op)
            for root in root_regions(op):
                ScalarReplacement(self, analyses, root).run()
