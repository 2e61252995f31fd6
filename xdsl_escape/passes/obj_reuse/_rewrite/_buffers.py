"""Emits the spare of a buffer. A buffer starts undefined, so it needs no reset."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, i1
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite._objects import has_room, refill, slack_of
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.semantics.memref import fixed_cells
from xdsl_escape.semantics.vocabulary import Returns
from xdsl_escape.support.layout import size_of
from xdsl_escape.support.xdsl_versions import dim_op


class Spare:
    """The variables that hold one spare of a site."""

    def __init__(self, editor: FunctionEditor, reuse: Reuse):
        self._reuse = reuse
        self.buffer = editor.local(reuse.site.result.type, "spare")
        self.is_there = editor.local(i1, "has_spare")
        self.room = editor.local(IndexType(), "room")
        """The product of the spare's run-time lengths."""

    def free(self, builder: Builder) -> None:
        with builder.when(self.is_there.get(builder)) as freeing:
            freeing.insert(memref.DeallocOp.get(self.buffer.get(freeing)))

    def take(self, builder: Builder) -> SSAValue:
        """Returns a buffer for the site. The variables then name its memory, old or new."""
        site, type = self._reuse.site, self._reuse.site.result.type
        assert isa(type, MemRefType)
        if site.shape is not None:
            new = whole = builder.choose(
                self.is_there.get(builder),
                lambda builder: [self.buffer.get(builder)],
                lambda builder: refill(builder, site).results,
            )[0]
        else:
            needed = builder.product(site.op.operands)
            slack = slack_of(builder, self._reuse, size_of(type.element_type) * fixed_cells(type))
            fits = has_room(builder, needed, self.room.get(builder), slack)
            is_usable = builder.both(self.is_there.get(builder), fits)
            (whole,) = builder.choose(
                is_usable, lambda c: [self.buffer.get(c)], lambda c: self._grow(c, needed, slack)
            )
            new = builder.resized(whole, site.op.operands, type)
        self.buffer.set(builder, whole)
        return new

    def _grow(self, builder: Builder, needed: SSAValue, slack: SSAValue) -> Sequence[SSAValue]:
        if self._reuse.frees:
            self.free(builder)
        first, *others = self._reuse.site.op.operands
        if self._reuse.frees_latest:
            # Doubling keeps a size that grows on every trip from allocating on every trip.
            is_small = builder.compare(needed, "ule", slack)
            is_doubled = builder.both(self.is_there.get(builder), is_small)
            first = builder.select(is_doubled, builder.add(first, first), first)
        buffer = refill(builder, self._reuse.site)
        buffer.operands[0] = first
        self.room.set(builder, builder.product([first, *others]))
        return buffer.results


def reuse_freed(editor: FunctionEditor, graph: FlowGraph, reuse: Reuse) -> SSAValue:
    """Makes each free give the spare. Returns what stands for the new buffer."""
    site, spare = reuse.site, Spare(editor, reuse)
    with editor.before(site.op) as builder:
        new = spare.take(builder)
        spare.is_there.clear(builder)
    for op in reuse.frees:
        with editor.before(op) as builder:
            if not reuse.frees_latest:
                spare.free(builder)
                freed = op.operands[0]
                if site.shape is None:
                    spare.room.set(builder, _room_of(builder, freed))
                else:
                    freed = site.shape.view(builder, freed, site.result.type)
                spare.buffer.set(builder, freed)
            spare.is_there.set(builder, builder.boolean(True))
        Rewriter.erase_op(op)
    for op in reuse.drops:
        with editor.before(op) as builder:
            spare.free(builder)
            spare.is_there.clear(builder)
    for op, meaning in graph.meanings.items():
        if isinstance(meaning, Returns):
            with editor.before(op) as builder:
                spare.free(builder)
    return new


def _room_of(builder: Builder, buffer: SSAValue) -> SSAValue:
    type = buffer.type
    assert isa(type, MemRefType)
    axes = (axis for axis, size in enumerate(type.get_shape()) if size == DYNAMIC_INDEX)
    sizes = (dim_op(buffer, builder.index(axis)) for axis in axes)
    return builder.product([builder.insert(size).result for size in sizes])
