"""Objects whose cells a limited back end could not carry as values.

    %sum = memref.alloca() : memref<i32>
    scf.for ... { memref.store %x, %sum[] }        would need `iter_args`

Leaving just these in memory saves scalar replacement from retreating in the whole function.
"""

from collections.abc import Iterator

from xdsl.ir import Operation

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.passes.obj_optimize._back_end import BLOCK_ARGUMENTS, BackEnd, form_of
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.vocabulary import CopiesCells, Writes


def needing_lacked_forms(escapes: FunctionEscapes, back_end: BackEnd) -> dict[Operation, str]:
    """Returns the sites that are written beyond such a construct, each with that construct."""
    points_to, found = escapes.points_to, dict[Operation, str]()
    for op, meaning in escapes.graph.meanings.items():
        if isinstance(meaning, Writes | CopiesCells):
            written = meaning.reference if isinstance(meaning, Writes) else meaning.target
            for site in points_to.sites(points_to.objects_of(written)):
                for form in filter(back_end.lacks, _forms_between(site, op)):
                    found.setdefault(site, form)
    return found


def _forms_between(site: Operation, write: Operation) -> Iterator[str]:
    """Yields the constructs that would take a value from the write out to the site's block."""
    op = write
    while op.parent is not site.parent and (region := op.parent_region()) is not None:
        if region.first_block is not region.last_block:
            yield BLOCK_ARGUMENTS
        if region.parent is None or region.is_ancestor(site):
            return
        op = region.parent
        if isinstance(meaning := describe(op), RunsRegions):
            yield form_of(meaning)
