"""Moves objects and buffers into their function's frame.

    %p = obj.alloc @Box                     %p = obj.alloc stack @Box
    func.call @use(%p)              =>      func.call @use(%p)

One that escapes on some paths is moved to the heap there. It leaves alone an object that may
still be needed when its op runs again, and all within the region of an op with no model.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes._placement.buffer_lending import lend_buffers
from xdsl_escape.passes._placement.destination_passing import pass_destinations
from xdsl_escape.passes._standalone import running_alone
from xdsl_escape.passes.obj_stack_promote._plan import StackPlanner
from xdsl_escape.passes.obj_stack_promote._plan.callers import dying_in_callers
from xdsl_escape.passes.obj_stack_promote._rewrite import promote
from xdsl_escape.passes.obj_stack_promote._rewrite.heapify import NAME
from xdsl_escape.rewrite.dispatchers import add_dispatchers
from xdsl_escape.rewrite.frames import bar_inlining

__all__ = ["ObjStackPromotePass"]


@dataclass(frozen=True)
class ObjStackPromotePass(PassWithLimits):
    """Moves objects into frames, and back to the heap on a path where they escape."""

    name = NAME

    max_object_bytes: int = 4096
    """The largest object to promote."""

    bounded_bytes: int = 1024
    """The slot for an array of run-time length. A longer one stays on the heap."""

    max_frame_bytes: int = 16384
    """What the slots of one function may total."""

    max_recursive_frame_bytes: int = 128
    """The same, for a function that may be in a cycle of calls."""

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with running_alone(op):
            promote_to_stack(self, Analyses(op))


def promote_to_stack(options: ObjStackPromotePass, analyses: Analyses) -> None:
    frames = analyses.frames
    frames.look_again()
    lend_buffers(analyses, NAME, options.max_growth, options.max_object_bytes)
    pass_destinations(analyses, StackPlanner(options, analyses).results, NAME, options.max_growth)

    # Promotion changes nothing that a summary says, but an edit would spoil the points-to graphs.
    planner = StackPlanner(options, analyses)
    analysed = {f: e for f in analyses.functions if (e := analyses.program.of(f.body)) is not None}
    for_zones = dying_in_callers(analysed)
    plans = {f: planner.plan(escapes, for_zones[f]) for f, escapes in analysed.items()}
    slots = {function: sum(slot.bytes for slot in plan.slots) for function, plan in plans.items()}
    graphs = (escapes.graph for escapes in analysed.values())
    for function in frames.too_large_to_inline(slots, options.max_recursive_frame_bytes, graphs):
        bar_inlining(function)
    for function, plan in plans.items():
        for site, why in plan.refusals.items():
            record(Remark(site.op, NAME, False, f"is not on the stack: {why}"))
        if plan.bytes:
            promote(analysed[function], plan)
            analyses.note_edit(function.body)

    # A result that is only sometimes fresh is worth a slot too: in a cycle of calls, or if it is
    # null because its callee has thrown.
    if analyses.recursion.cycles:
        add_dispatchers(analyses, planner.would_suit_a_slot, options.max_growth)
    if analyses.recursion.cycles or any(thrown_position(f) is not None for f in analysed):
        wanted = StackPlanner(options, analyses).results_sure_of_a_slot
        pass_destinations(analyses, wanted, NAME, options.max_growth, on_stack=True)
