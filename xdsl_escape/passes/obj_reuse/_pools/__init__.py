"""Pools: a loop lends freed buffers to later allocations, its callees' too.

    scf.for ... {                             %pool = memref.alloca
      %r = func.call @f(%x)           =>      scf.for ... {
      scf.if %owned {                           %r = func.call @f.pooled(%x, %pool)
        memref.dealloc %base                    scf.if %owned { release %base to %pool }
      }                                       }
    }                                         free what is idle in %pool

A pool knows its buffers by their addresses, at run time. So it needs no proof of which buffer an op
frees, or when: flags, views, run-time sizes and buffers that take turns all come to the same. It
needs only to see every free of a buffer that it has lent.
"""

from collections.abc import Callable

from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes.obj_reuse._pools._plan import PoolPlanner
from xdsl_escape.passes.obj_reuse._pools._rewrite import PoolRewriter
from xdsl_escape.rewrite.specialiser import Specialiser

# A function has one copy at most, so this refuses none.
_MAX_GROWTH = 100


def pool_buffers(
    analyses: Analyses,
    with_spares: Callable[[FunctionEscapes], set[Operation]],
    capacity: int,
    pass_name: str,
) -> None:
    """`with_spares` gives the sites that a spare of their own serves as well as a pool would."""
    plans = PoolPlanner(analyses, with_spares, capacity).plans()
    if plans:
        rewriter = PoolRewriter(analyses, plans.values(), pass_name)
        Specialiser(analyses, _MAX_GROWTH).apply(plans, "pooled", rewriter.rewrite)
        rewriter.finish()
