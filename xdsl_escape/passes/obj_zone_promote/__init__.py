"""Allocates structures that die all at once in a zone.

    scf.for ... {                           scf.for ... {
      %list = func.call @build(%n)            %zone = obj.zone_open
      func.call @sum(%list)           =>      %list = func.call @build.zoned(%n, %zone)
    }                                         func.call @sum(%list)
                                              obj.zone_close %zone
                                            }

Where a structure escapes, its zone releases it to the collector, with no copy. The pass leaves
alone what escapes on every path, and buffers, which the program frees itself.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, are_wanted, record
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_zone_promote._plan import ZonePlanner
from xdsl_escape.passes.obj_zone_promote._plan.refusals import refusals
from xdsl_escape.passes.obj_zone_promote._rewrite import ZoneRewriter
from xdsl_escape.rewrite.specialiser import Specialiser

__all__ = ["ObjZonePromotePass"]


@dataclass(frozen=True)
class ObjZonePromotePass(PassWithLimits):
    """Moves unbounded, short-lived structures into a zone that is freed at once."""

    name = "obj-zone-promote"

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            promote_to_zones(self, Analyses(op))


def promote_to_zones(options: ObjZonePromotePass, analyses: Analyses) -> None:
    specialiser, planner = Specialiser(analyses, options.max_growth), ZonePlanner(analyses)
    plans = specialiser.explore((function.body for function in planner.functions), planner.plan)
    settled = planner.settle(plans)
    for site, why in refusals(plans, settled) if are_wanted() else ():
        record(Remark(site, options.name, False, f"is not in a zone: {why}"))
    rewriter = ZoneRewriter(analyses, options.name)
    specialiser.apply(settled, "zoned", rewriter.rewrite, lambda _: (obj.ZoneType(), "zone"))
