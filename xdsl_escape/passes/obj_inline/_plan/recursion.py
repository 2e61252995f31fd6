"""Picks the calls at which a small function is inlined into itself, which halves its calls.

    func.func @sum(%tree) {
      %left = func.call @sum(%l)       this one is inlined, once
      %right = func.call @sum(%r)      LLVM makes this one a loop, so it stays
      return %left + %right

A frame then serves two levels, so the function must have nothing in it that would be doubled.
"""

from collections.abc import Iterator

from xdsl.dialects.func import CallOp, FuncOp

from xdsl_escape.analysis.calls.functions import is_no_inline
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_inline._plan.bodies import survey
from xdsl_escape.passes.obj_inline._plan.cycles import depth_of
from xdsl_escape.semantics.vocabulary import Allocates, Calls, Clones, Meaning, Placement

# A call is a small share of the work of anything larger.
_MOST_OPS, _MOST_ADDED_OPS = 48, 96


def self_calls_to_inline(analyses: Analyses) -> Iterator[tuple[FuncOp, list[CallOp]]]:
    for function in analyses.functions:
        size = analyses.inventory.size_of(function)
        if size > _MOST_OPS or is_no_inline(function):
            continue
        if (graph := analyses.graph_of(function.body)) is None:
            continue
        calls = [
            op
            for op, meaning in graph.meanings.items()
            if isinstance(op, CallOp) and isinstance(meaning, Calls) and meaning.callee is function
        ]
        if not calls or any(depth_of(op) or "no_inline" in op.attributes for op in calls):
            continue
        if (body := survey(function)).obstacle or not all(map(_is_plain, graph.meanings.values())):
            continue
        if any(isinstance(op, obj.ZoneOpenOp) for op in graph.meanings):
            continue
        jumps = analyses.frames.jumps(graph).calls
        calls = [op for op in calls if op not in jumps and not graph.segment_of[op].cold]
        calls = [op for op in calls if body.affine_symbols.stay_valid_at(op, function)]
        if calls and len(calls) * size <= _MOST_ADDED_OPS:
            yield function, calls


def _is_plain(meaning: Meaning | None) -> bool:
    """Returns whether the op is known to take no room in the frame."""
    if isinstance(meaning, Allocates | Clones):
        return meaning.placement is not Placement.STACK
    return meaning is not None
