"""Lets a loop reuse its heap objects until one escapes.

    scf.for ... {                           scf.for ... iter_args(%spare = %null) {
      %p = obj.alloc @Big           =>        %p = %spare ? obj.reuse %spare : obj.alloc @Big
      scf.if %rare { "keep"(%p) }             scf.if %rare { "keep"(%p) }
    }                                         scf.yield %rare ? %null : %p
                                            }

Where earlier objects may still be in use, there is one more spare than there are such references,
and a test of identity finds one that is free.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._placement.buffer_lending import lend_buffers
from xdsl_escape.passes._placement.destination_passing import pass_destinations
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_reuse._plan import Reuse, ReusePlanner
from xdsl_escape.passes.obj_reuse._pools import pool_buffers
from xdsl_escape.passes.obj_reuse._rewrite import reuse_sites
from xdsl_escape.semantics.memref import frees_a_buffer

__all__ = ["ObjReusePass"]

_MAX_GROWTH = 100
"""How many ops the copies of callees may total, as a percentage of the module's size."""


@dataclass(frozen=True)
class ObjReusePass(PassWithLimits):
    """Lets a loop reuse its heap objects until one escapes."""

    name = "obj-reuse"

    max_generations: int = 3
    """How many objects one allocation may take turns with."""

    max_pool_size: int = 64
    """How many buffers a pool may hold. With 0 there are no pools."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            reuse_objects(self, Analyses(op))


def reuse_objects(options: ObjReusePass, analyses: Analyses) -> None:
    lend_buffers(analyses, options.name, _MAX_GROWTH)
    results = ReusePlanner(analyses, options.max_generations).results
    pass_destinations(analyses, results, options.name, _MAX_GROWTH)
    if options.max_pool_size and analyses.has(frees_a_buffer):
        with_spares = ReusePlanner(analyses, options.max_generations).served_by_spares
        pool_buffers(analyses, with_spares, options.max_pool_size, options.name)
    planner = ReusePlanner(analyses, options.max_generations)
    analysed = filter(None, (analyses.program.of(function.body) for function in analyses.functions))
    for graph, decisions in [(escapes.graph, planner.plan(escapes)) for escapes in analysed]:
        for site, decision in decisions.items():
            is_reused = isinstance(decision, Reuse)
            text = "is reused from trip to trip" if is_reused else f"is not reused: {decision}"
            record(Remark(site.op, options.name, is_reused, text))
        if reuses := [decision for decision in decisions.values() if isinstance(decision, Reuse)]:
            reuse_sites(graph, reuses)
            analyses.note_edit(graph.root)
