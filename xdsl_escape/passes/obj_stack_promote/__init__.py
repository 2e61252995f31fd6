"""Moves objects and buffers into their function's frame.

    %p = obj.alloc @Box                     %p = obj.alloc stack @Box
    func.call @use(%p)              =>      func.call @use(%p)

One that escapes on some paths is moved to the heap there. It leaves alone an object that may
still be needed when its op runs again, and all within the region of an op with no model.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.staleness import Staleness
from xdsl_escape.analysis.frames import Frames
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_stack_promote._plan import (
    StackPlan,
    StackPlanner,
    results_for_the_stack,
    results_sure_of_a_slot,
    would_suit_a_slot,
)
from xdsl_escape.passes.obj_stack_promote._plan.callers import dying_in_callers
from xdsl_escape.passes.obj_stack_promote._rewrite.heapify import NAME, Heapifier
from xdsl_escape.passes.obj_stack_promote._rewrite.slots import (
    OVERSIZE,
    Placer,
    has_a_stack_form,
    longest_that_fits,
)
from xdsl_escape.passes.placement.destination_passing import build_results_in_place
from xdsl_escape.passes.placement.queues import KEEPS_A_QUEUE, Queues
from xdsl_escape.passes.placement.sites import Site, sites_in
from xdsl_escape.passes.placement.tail_calls import barred_from_the_frame
from xdsl_escape.rewrite.builder import Builder, negation, when
from xdsl_escape.rewrite.dispatchers import add_dispatchers
from xdsl_escape.rewrite.frames import bar_inlining
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Placement

__all__ = ["ObjStackPromotePass"]


@dataclass(frozen=True)
class ObjStackPromotePass(ModulePass):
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

    def __post_init__(self) -> None:
        for option, value in vars(self).items():
            if value < 0:
                raise ValueError(f"{self.name}: {option.replace('_', '-')} cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        promote_to_stack(self, Analyses(op))


def promote_to_stack(options: ObjStackPromotePass, analyses: Analyses) -> None:
    frames = analyses.frames
    frames.look_again()

    def wanted(function: FuncOp, escapes: FunctionEscapes) -> dict[Operation, Shape]:
        largest = min(_budget(options, frames, escapes), options.max_object_bytes)
        return results_for_the_stack(escapes, largest, _before_jumps(frames, escapes))

    build_results_in_place(analyses, wanted, options.name, options.max_growth)
    program = analyses.program

    # Promotion changes nothing that a summary says, but editing would spoil the flows.
    analysed = {f: t for f in analyses.functions if (t := program.of(f.body)) is not None}
    queues, for_zones = Queues(program), dying_in_callers(analysed)
    plans = {
        f: _plan(options, t, frames, queues.nodes(t), for_zones[f], analyses.staleness)
        for f, t in analysed.items()
    }
    slots = {function: sum(slot.bytes for slot in plan.slots) for function, plan in plans.items()}
    graphs = (escapes.points_to.graph for escapes in analysed.values())
    for function in frames.too_large_to_inline(slots, options.max_recursive_frame_bytes, graphs):
        bar_inlining(function)
    for function, plan in plans.items():
        for site, why in plan.refusals.items():
            _decline(site, why)
        if not plan.bytes:
            continue
        _promote(analysed[function], plan)
        analyses.note_edit(function.body)
    if analyses.recursion.cycles:
        _give_slots_in_cycles(options, analyses)


def _budget(options: ObjStackPromotePass, frames: Frames, escapes: FunctionEscapes) -> int:
    """In a cycle of calls, slots get what replaced fields have left."""
    graph = escapes.points_to.graph
    if not frames.is_stacked(graph):
        return options.max_frame_bytes
    left = max(options.max_recursive_frame_bytes - frames.bytes_gained(graph), 0)
    return min(options.max_frame_bytes, left)


def _before_jumps(frames: Frames, escapes: FunctionEscapes) -> ObjectSet:
    return barred_from_the_frame(escapes, frames.jumps(escapes.points_to.graph))


def _give_slots_in_cycles(options: ObjStackPromotePass, analyses: Analyses) -> None:
    """For results that are only sometimes fresh. A zone at each level costs more than the heap."""
    largest = min(
        options.max_frame_bytes, options.max_recursive_frame_bytes, options.max_object_bytes
    )

    def gains(escapes: FunctionEscapes, invoke: Operation, _targets: object) -> bool:
        is_in_cycle = escapes.points_to.graph.root.parent in analyses.recursion.cycles
        return is_in_cycle and would_suit_a_slot(escapes, invoke, largest)

    add_dispatchers(analyses, gains, options.max_growth)
    queues = Queues(analyses.program)

    def wanted(function: FuncOp, escapes: FunctionEscapes) -> dict[Operation, Shape]:
        if function not in analyses.recursion.cycles:
            return {}
        barred = queues.nodes(escapes) | _before_jumps(analyses.frames, escapes)
        frame_bytes = _budget(options, analyses.frames, escapes)
        return results_sure_of_a_slot(escapes, largest, frame_bytes, barred, analyses.staleness)

    build_results_in_place(analyses, wanted, options.name, options.max_growth, on_stack=True)


def _plan(
    options: ObjStackPromotePass,
    escapes: FunctionEscapes,
    frames: Frames,
    queues: ObjectSet,
    for_zones: ObjectSet,
    staleness: Staleness,
) -> StackPlan:
    wanted: dict[Site, int] = {}
    frame_bytes, before_jumps = _budget(options, frames, escapes), _before_jumps(frames, escapes)
    bounded = min(options.bounded_bytes, options.max_object_bytes, frame_bytes)
    for site in sites_in(escapes.points_to, Placement.HEAP):
        if not has_a_stack_form(site):
            _decline(site, "its dialect has no op for that")
        elif site.node & before_jumps:
            _decline(site, BEFORE_A_JUMP)
        elif site.node & queues and site.is_collected:
            _decline(site, KEEPS_A_QUEUE)
        elif site.node & for_zones & ~escapes.repeated and site.is_collected:
            _decline(site, "it may outlast the call, and a caller's zone can take it")
        elif site.bytes is not None and site.bytes <= options.max_object_bytes:
            wanted[site] = site.bytes
        elif site.bytes is not None:
            _decline(site, f"its {site.bytes} bytes are more than max-object-bytes")
        elif longest_that_fits(site.op, bounded):
            wanted[site] = bounded
        elif OVERSIZE not in site.op.attributes:
            _decline(site, "its size has no bound")
    return StackPlanner(escapes, wanted, frame_bytes, staleness).plan()


def _decline(site: Site, why: str) -> None:
    record(Remark(site.op, NAME, False, f"is not on the stack: {why}"))


def _promote(escapes: FunctionEscapes, plan: StackPlan) -> None:
    builder = Builder(escapes.points_to.graph.root)
    moving = {move.site for moves in plan.moves.values() for move in moves}
    freed = {site for sites in plan.frees.values() for site in sites}
    on_stack = {
        site: builder.variable(i1, f"{site.result.name_hint or 'object'}_on_stack")
        for site in plan.bytes
        if site in moving or (site in freed and site.bytes is None)
    }

    # Freed under a name of its own, the fallback of a bounded slot can then be reused.
    oversize = {
        site: builder.variable(site.result.type, "oversize")
        for site in on_stack
        if site not in moving
    }

    def note(site: Site, text: str) -> None:
        record(Remark(site.op, ObjStackPromotePass.name, True, text))

    for site, bytes in plan.bytes.items():
        bound = f" when it fits in {bytes} bytes" if site.bytes is None else ""
        note(site, f"is on the stack{bound}" + (" until it escapes" if site in moving else ""))
    Heapifier(builder, escapes, on_stack).apply(plan.moves)

    for op, (site, *_) in plan.frees.items():
        if site in on_stack:
            with (
                builder.before(op) as code,
                when(code, negation(code, on_stack[site].get(code))) as on_heap,
            ):
                free = (
                    memref.DeallocOp.get(oversize[site].get(on_heap))
                    if site in oversize
                    else op.clone()
                )
                on_heap.insert(free)
        Rewriter.erase_op(op)

    placer = Placer(builder)
    slots: dict[Operation, object] = {op: slot for slot in plan.slots for op in slot.sites}
    for site, bytes in plan.bytes.items():
        placer.place(site, slots[site.op], bytes, on_stack.get(site), oversize.get(site))
    builder.finish()
