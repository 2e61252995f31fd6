"""Puts objects in their slots, moves them to the heap where they escape, and ends their lives."""

from collections.abc import Iterable

from xdsl.dialects import memref
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes._placement.sites import Site
from xdsl_escape.passes.obj_stack_promote._plan.frame import StackPlan
from xdsl_escape.passes.obj_stack_promote._rewrite._slots import Placer, SlotState
from xdsl_escape.passes.obj_stack_promote._rewrite.heapify import NAME, Heapifier
from xdsl_escape.rewrite.editor import FunctionEditor


def promote(escapes: FunctionEscapes, plan: StackPlan) -> None:
    editor = FunctionEditor(escapes.graph.root)
    moving = {move.site for moves in plan.moves.values() for move in moves}
    unmixed = (free for free in plan.frees.values() if not free.is_mixed)
    freed = {site for free in unmixed for site in free.sites if site.bytes is None}
    ended = {site for _, site in plan.ends}
    states: dict[Site, SlotState] = {}
    for site, bytes in plan.bytes.items():
        bound = f" when it fits in {bytes} bytes" if site.bytes is None else ""
        until = " until it escapes" if site in moving else ""
        record(Remark(site.op, NAME, True, f"is on the stack{bound}{until}"))
        has_flag = site in moving or site in freed
        type, hint = site.result.type, site.result.name_hint
        states[site] = SlotState(
            editor.local(i1, f"{hint or 'object'}_on_stack") if has_flag else None,
            editor.local(type, "oversize") if site in freed and site not in moving else None,
            editor.local(type, hint) if site in ended else None,
        )

    on_stack = {site: state.on_stack for site, state in states.items() if state.on_stack}
    heapifier = Heapifier(editor, escapes, on_stack)
    heapifier.apply(plan.moves)
    for where, site in plan.ends:
        uncleared = states[site].uncleared
        assert uncleared is not None
        with editor.before(where) as builder:
            builder.insert(obj.LifetimeEndOp(uncleared.get(builder)))
            uncleared.clear(builder)
            heapifier.forget(builder, site)
    placer = Placer(editor)
    slots = {op: slot for slot in plan.slots for op in slot.sites}
    for op, free in plan.frees.items():
        if free.is_mixed:
            buffers = (placer.buffer(site, slots[site.op], plan.bytes[site]) for site in free.sites)
            _free_unless_among(editor, op, dict.fromkeys(buffers))
        else:
            _free_if_on_heap(editor, op, states[free.sites[0]])
    for site, bytes in plan.bytes.items():
        placer.place(site, slots[site.op], bytes, states[site])
    editor.finish()


def _free_if_on_heap(editor: FunctionEditor, free: Operation, state: SlotState) -> None:
    if state.on_stack is not None:
        with (
            editor.before(free) as builder,
            builder.when(builder.negation(state.on_stack.get(builder))) as on_heap,
        ):
            oversize = state.oversize
            on_heap.insert(
                memref.DeallocOp.get(oversize.get(on_heap)) if oversize else free.clone()
            )
    Rewriter.erase_op(free)


def _free_unless_among(editor: FunctionEditor, free: Operation, slots: Iterable[SSAValue]) -> None:
    with editor.before(free) as builder:
        address = builder.address(free.operands[0])
        is_slot = builder.any_of(builder.compare(address, "eq", builder.address(s)) for s in slots)
        with builder.when(builder.negation(is_slot)) as on_heap:
            on_heap.insert(free.clone())
    Rewriter.erase_op(free)
