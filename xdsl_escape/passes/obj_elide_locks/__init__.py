"""Drops locks that no other thread could be waiting for.

    %c = obj.alloc @Counter                  %c = obj.alloc @Counter
    func.call @add(%c)               =>      func.call @add.unlocked(%c)
    func.call @add(%shared)                  func.call @add(%shared)

An invoke with several targets becomes class tests, so that each arm can call its own copy.
"""

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_elide_locks._plan import plan_elisions
from xdsl_escape.passes.obj_elide_locks._plan.regions import LockRegions
from xdsl_escape.passes.obj_elide_locks._rewrite import drop_locks
from xdsl_escape.rewrite.specialiser import Specialiser
from xdsl_escape.semantics.vocabulary import Locks

__all__ = ["ObjElideLocksPass"]


@dataclass(frozen=True)
class ObjElideLocksPass(PassWithLimits):
    """Drops locks on objects that only one thread can reach, or that it holds already."""

    name = "obj-elide-locks"

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            elide_locks(self, Analyses(op))


def has_unpaired_unlock(graph: FlowGraph) -> bool:
    """Returns whether the code may let go of a lock that it has not taken."""
    return LockRegions(graph).has_unpaired_unlock


def elide_locks(options: ObjElideLocksPass, analyses: Analyses) -> bool:
    """Applies the pass, and returns whether anything changed."""
    if not analyses.has(lambda meaning: isinstance(meaning, Locks)):
        return False
    specialiser = Specialiser(analyses, options.max_growth)
    rewrite = partial(drop_locks, analyses.program.calls, options.name)
    return bool(specialiser.apply(plan_elisions(specialiser, analyses), "unlocked", rewrite))
