"""Puts objects and buffers in their slots."""

from typing import NamedTuple

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, UnitAttr, i8, i64
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.passes._placement.sites import Site
from xdsl_escape.passes.obj_stack_promote._plan import OVERSIZE, longest_that_fits
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editor import FunctionEditor, Local
from xdsl_escape.semantics.custom import Custom

_MALLOC_ALIGNMENT = 16


class SlotState(NamedTuple):
    """The variables that follow one site's object at run time, where anything asks for them."""

    on_stack: Local | None
    oversize: Local | None
    """What a bounded slot has fallen back to. Freed under its own name, it can be reused."""
    uncleared: Local | None
    """The object in the slot, until its lifetime is ended."""


class Placer:
    def __init__(self, editor: FunctionEditor):
        self._editor = editor
        self._buffers: dict[object, SSAValue] = {}

    def place(
        self,
        site: Site,
        slot: object,
        bytes: int,
        state: SlotState,
    ) -> None:
        """Buffers with one `slot` are one alloca. Objects get theirs from the lowering."""
        on_stack, oversize, uncleared = state

        def in_frame(builder: Builder) -> list[SSAValue]:
            if isinstance(op := site.op, AllocatingOp):
                result = builder.insert(_on_stack(op, bytes)).result
                if uncleared is not None:
                    uncleared.set(builder, result)
                return [result]
            if isinstance(site.shape, Custom):
                placed = site.shape.objects.on_stack(op)
                assert placed is not None
                return [builder.insert(placed).results[0]]
            return [_view(builder, site, self.buffer(site, slot, bytes))]

        def on_heap(builder: Builder) -> list[SSAValue]:
            fallback = builder.insert(site.op.clone())
            fallback.attributes[OVERSIZE] = UnitAttr()
            if oversize is not None:
                oversize.set(builder, fallback.results[0])
            return [*fallback.results]

        with self._editor.before(site.op) as builder:
            if oversize is not None:
                oversize.set(builder, builder.blank(oversize.type, zeroed=False))
            if site.bytes is None:
                longest = builder.index(longest_that_fits(site.op, bytes))
                fits = builder.compare(builder.product(site.op.operands), "ule", longest)
                (result,) = builder.choose(fits, in_frame, on_heap)
            else:
                fits, (result,) = builder.boolean(True), in_frame(builder)
            if on_stack is not None:
                on_stack.set(builder, fits)
        result.name_hint = result.name_hint or site.result.name_hint
        Rewriter.replace_op(site.op, [], [result])

    def buffer(self, site: Site, slot: object, bytes: int) -> SSAValue:
        """Returns the alloca of a buffer's slot."""
        if slot not in self._buffers:
            op = site.op
            assert isinstance(op, memref.AllocOp)
            type = op.memref.type if site.shape is None else site.shape.reference_type
            assert isa(type, MemRefType)
            shape = [1 if size == DYNAMIC_INDEX else size for size in type.get_shape()]
            if site.shape is None:
                shape[type.get_shape().index(DYNAMIC_INDEX)] = longest_that_fits(op, bytes)
            alignment = op.alignment if isinstance(op.alignment, IntegerAttr) else None
            # Bytes may be viewed as wider numbers, which rely on what `malloc` would have given.
            stated = 0 if alignment is None else alignment.value.data
            if type.element_type == i8 and stated < _MALLOC_ALIGNMENT:
                alignment = IntegerAttr(_MALLOC_ALIGNMENT, i64)
            alloca = memref.AllocaOp.get(type.element_type, alignment, shape)
            alloca.location, alloca.memref.name_hint = op.location, site.result.name_hint
            alloca.attributes |= op.attributes
            self._buffers[slot] = self._editor.at_entry(alloca)
        return self._buffers[slot]


def _on_stack(op: AllocatingOp, bytes: int) -> AllocatingOp:
    copy = op.clone()
    copy.stack = UnitAttr()
    if isinstance(op, obj.CopyOp) or (
        isinstance(op, obj.AllocArrayOp) and not isinstance(op.length.owner, arith.ConstantOp)
    ):
        copy.capacity = IntegerAttr(bytes, i64)
    return copy


def _view(builder: Builder, site: Site, buffer: SSAValue) -> SSAValue:
    type = site.result.type
    if site.shape is not None:
        return site.shape.view(builder, buffer, type)
    return builder.resized(buffer, site.op.operands, type)
