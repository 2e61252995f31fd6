"""Emits the spare of a buffer. A buffer starts undefined, so it needs no reset."""

from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite._objects import has_room, refill, slack_of
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.semantics.vocabulary import Returns
from xdsl_escape.support.layout import size_of
from xdsl_escape.support.xdsl_versions import dim_op


def reuse_buffer(editor: FunctionEditor, graph: FlowGraph, reuse: Reuse) -> SSAValue:
    """Returns what stands for the new buffer."""
    site, type = reuse.site, reuse.site.result.type
    spare, has_spare = editor.local(type, "spare"), editor.local(i1, "has_spare")
    room = editor.local(IndexType(), "room")  # The product of the spare's run-time lengths.

    def free_spare(builder: Builder) -> None:
        with builder.when(has_spare.get(builder)) as freeing:
            freeing.insert(memref.DeallocOp.get(spare.get(freeing)))

    def grow(builder: Builder, needed: SSAValue, slack: SSAValue) -> list[SSAValue]:
        free_spare(builder)
        first, *others = site.op.operands
        if reuse.frees_latest:
            # Doubling keeps a size that grows on every trip from allocating on every trip.
            is_small = builder.both(has_spare.get(builder), builder.compare(needed, "ule", slack))
            first = builder.select(is_small, builder.add(first, first), first)
        buffer = refill(builder, site)
        buffer.operands[0] = first
        room.set(builder, builder.product([first, *others]))
        return [*buffer.results]

    with editor.before(site.op) as builder:
        if site.shape is not None:
            new = whole = builder.choose(
                has_spare.get(builder),
                lambda builder: [spare.get(builder)],
                lambda builder: refill(builder, site).results,
            )[0]
        else:
            needed = builder.product(site.op.operands)
            slack = slack_of(builder, reuse, _bytes_per_unit(type))
            fits = has_room(builder, needed, room.get(builder), slack)
            is_usable = builder.both(has_spare.get(builder), fits)
            (whole,) = builder.choose(
                is_usable, lambda c: [spare.get(c)], lambda c: grow(c, needed, slack)
            )
            new = builder.resized(whole, site.op.operands, type)
        spare.set(builder, whole)
        has_spare.set(builder, builder.boolean(not reuse.frees))
    for op in reuse.frees:
        with editor.before(op) as builder:
            if not reuse.frees_latest:
                free_spare(builder)
                freed = op.operands[0]
                spare.set(
                    builder, freed if site.shape is None else site.shape.view(builder, freed, type)
                )
                if site.shape is None:
                    room.set(builder, _room_of(builder, freed))
            has_spare.set(builder, builder.boolean(True))
        Rewriter.erase_op(op)
    for op in reuse.drops:
        with editor.before(op) as builder:
            free_spare(builder)
            has_spare.set(builder, builder.boolean(False))
    for op, meaning in graph.meanings.items() if reuse.frees else ():
        if isinstance(meaning, Returns):
            with editor.before(op) as builder:
                free_spare(builder)
    for op in reuse.escapes:
        with editor.before(op) as builder:
            has_spare.clear(builder)
    return new


def _bytes_per_unit(type: Attribute) -> int:
    """Returns the size of a buffer whose run-time lengths are all one."""
    assert isa(type, MemRefType)
    return size_of(type.element_type) * prod(n for n in type.get_shape() if n != DYNAMIC_INDEX)


def _room_of(builder: Builder, buffer: SSAValue) -> SSAValue:
    type = buffer.type
    assert isa(type, MemRefType)
    axes = (axis for axis, size in enumerate(type.get_shape()) if size == DYNAMIC_INDEX)
    sizes = (dim_op(buffer, builder.index(axis)) for axis in axes)
    return builder.product([builder.insert(size).result for size in sizes])
