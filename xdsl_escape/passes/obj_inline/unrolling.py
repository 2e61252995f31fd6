"""Inlines small functions into themselves. It frees no object, so obj-optimize does it last."""

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes.obj_inline._plan.bodies import calls_among
from xdsl_escape.passes.obj_inline._plan.cycles import set_depth
from xdsl_escape.passes.obj_inline._plan.recursion import self_calls_to_inline
from xdsl_escape.passes.obj_inline._rewrite import open_scopes, replace_by_body
from xdsl_escape.rewrite.functions import clone
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.support.source_frames import note_inlining


def unroll_recursions(analyses: Analyses) -> bool:
    """Returns whether anything changed."""
    plans = list(self_calls_to_inline(analyses))
    for function, calls in plans:
        for call, (source, copies) in [(call, clone(function)) for call in calls]:
            analyses.note_copies(copies)
            note_inlining(source, call)
            ops, _ = replace_by_body(call, source)
            for inner in calls_among(ops):
                set_depth(inner, 1)
        open_scopes(function)
        analyses.note_edit(function.body)
        simplify(function.body, analyses)
    return bool(plans)
