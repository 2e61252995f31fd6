"""Finds the buffers that nothing frees, and that can be allocated ahead of their loop.

    scf.for %i = %lb to %ub {                  %b = scf.if (%lb < %ub) { memref.alloc }
      %b = memref.alloc               =>       scf.for %i = %lb to %ub {

A spare would do as well, but MLIR's deallocation tracks the buffers that a loop carries with tables
that it allocates on every trip. The test keeps a short loop from allocating more than it did.
"""

from xdsl.dialects import scf
from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes._placement.sure_allocations import (
    SureAllocation,
    may_leave,
    sure_allocations,
)


def hoistable(graph: FlowGraph) -> dict[Operation, SureAllocation]:
    """Returns the allocations that each trip of an outermost `scf.for` makes, at the same size."""

    def within(loop: scf.ForOp) -> dict[Operation, SureAllocation]:
        sure = sure_allocations(graph, loop.body.block, lambda v: not loop.is_ancestor(v.owner))
        return {allocation.op: allocation for allocation in sure}

    loops = (op for op in graph.meanings if isinstance(op, scf.ForOp) and not may_leave(graph, op))
    outermost = (op for op in loops if graph.segment_of[op] not in graph.loop_forest.innermost)
    return {op: allocation for loop in outermost for op, allocation in within(loop).items()}
