"""Says which buffers MLIR's deallocation is yet to free, and which of those it finds costly.

    %a, %b = scf.if ... { scf.yield %view, %spare }      both may be owned, and may be one buffer

Where a block may own one buffer under two names, that pass tells them apart with five tables, which
it allocates each time that the block runs. It also copies a result that its function does not own.
So a placement that would save one allocation can cost five.
"""

from functools import cache

from xdsl.dialects import memref
from xdsl.ir import Attribute

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.passes._placement.sites import Site
from xdsl_escape.semantics.memref import Buffer, frees_a_buffer
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import union


class Deallocation:
    """It is expected for a buffer that looks bufferized, in a module that frees none."""

    def __init__(self, analyses: Analyses):
        self._has_run = cache(lambda: analyses.has(frees_a_buffer))

    def is_due_for_site(self, site: Site) -> bool:
        return isinstance(site.op, memref.AllocOp) and self._is_due(site.op.alignment)

    def is_due_for_shape(self, shape: Shape) -> bool:
        return isinstance(shape, Buffer) and self._is_due(shape.alignment)

    def _is_due(self, alignment: Attribute | None) -> bool:
        # Bufferization states the alignment of every buffer. Front ends that never free do not.
        return alignment is not None and not self._has_run()


def yielded(escapes: FunctionEscapes) -> ObjectSet:
    """Returns the objects that a region or a branch passes on, and so gives a second name."""
    names = (value for junction in escapes.graph.junctions for value in junction.parameters)
    return union(map(escapes.points_to.objects_of, names))
