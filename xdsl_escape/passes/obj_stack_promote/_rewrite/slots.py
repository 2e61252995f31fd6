"""Puts objects and buffers in their slots."""

from math import prod

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, UnitAttr, i64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.passes.placement.sites import Site
from xdsl_escape.rewrite.builder import Builder, Variable, boolean, choose, product, resized
from xdsl_escape.rewrite.code import Code
from xdsl_escape.semantics.custom import Custom
from xdsl_escape.semantics.memref import is_plain
from xdsl_escape.support.layout import ELEMENTS_OFFSET, size_of

OVERSIZE = "obj.oversize"
"""Marks the allocation that a bounded slot falls back to, so that it gets no slot of its own."""


def has_a_stack_form(site: Site) -> bool:
    if not isinstance(site.shape, Custom):
        return True
    if (trial := site.shape.objects.on_stack(site.op)) is not None:
        trial.drop_all_references()
    return trial is not None


def longest_that_fits(op: Operation, bytes: int) -> int:
    """The most for the product of its run-time lengths. Zero if it can have no bounded slot."""
    if OVERSIZE in op.attributes:
        return 0
    if isinstance(op, obj.AllocArrayOp):
        return max(bytes - ELEMENTS_OFFSET, 0) // max(size_of(op.element_type), 1)
    type = op.results[0].type
    if not isa(type, MemRefType) or not is_plain(type) or DYNAMIC_INDEX not in type.get_shape():
        return 0
    static = prod(size for size in type.get_shape() if size != DYNAMIC_INDEX)
    return bytes // max(static * size_of(type.element_type), 1)


class Placer:
    def __init__(self, builder: Builder):
        self._builder = builder
        self._buffers: dict[object, SSAValue] = {}

    def place(
        self,
        site: Site,
        slot: object,
        bytes: int,
        on_stack: Variable | None,
        oversize: Variable | None,
    ) -> None:
        """Buffers with one `slot` are one alloca. Objects get theirs from the lowering.

        `oversize` is given what a bounded slot falls back to.
        """

        def in_frame(code: Code) -> list[SSAValue]:
            if isinstance(op := site.op, AllocatingOp):
                return [code.insert(_on_stack(op, bytes)).result]
            if isinstance(site.shape, Custom):
                placed = site.shape.objects.on_stack(op)
                assert placed is not None
                return [code.insert(placed).results[0]]
            return [_view(code, site, self._buffer(site, slot, bytes))]

        def on_heap(code: Code) -> list[SSAValue]:
            fallback = code.insert(site.op.clone())
            fallback.attributes[OVERSIZE] = UnitAttr()
            if oversize is not None:
                oversize.set(code, fallback.results[0])
            return [*fallback.results]

        with self._builder.before(site.op) as code:
            if oversize is not None:
                oversize.set(code, code.blank(oversize.type, zeroed=False))
            if site.bytes is None:
                longest = code.index(longest_that_fits(site.op, bytes))
                fits = code.insert(
                    arith.CmpiOp(product(code, site.op.operands), longest, "ule")
                ).result
                (result,) = choose(code, fits, in_frame, on_heap)
            else:
                fits, (result,) = boolean(code, True), in_frame(code)
            if on_stack is not None:
                on_stack.set(code, fits)
        result.name_hint = result.name_hint or site.result.name_hint
        Rewriter.replace_op(site.op, [], [result])

    def _buffer(self, site: Site, slot: object, bytes: int) -> SSAValue:
        if slot not in self._buffers:
            op = site.op
            assert isinstance(op, memref.AllocOp)
            type = op.memref.type if site.shape is None else site.shape.reference_type
            assert isa(type, MemRefType)
            shape = [1 if size == DYNAMIC_INDEX else size for size in type.get_shape()]
            if site.shape is None:
                shape[type.get_shape().index(DYNAMIC_INDEX)] = longest_that_fits(op, bytes)
            alignment = op.alignment if isinstance(op.alignment, IntegerAttr) else None
            alloca = memref.AllocaOp.get(type.element_type, alignment, shape)
            alloca.location, alloca.memref.name_hint = op.location, site.result.name_hint
            alloca.attributes |= op.attributes
            self._buffers[slot] = self._builder.at_entry(alloca)
        return self._buffers[slot]


def _on_stack(op: AllocatingOp, bytes: int) -> AllocatingOp:
    copy = op.clone()
    copy.stack = UnitAttr()
    if isinstance(op, obj.CopyOp) or (
        isinstance(op, obj.AllocArrayOp) and not isinstance(op.length.owner, arith.ConstantOp)
    ):
        copy.capacity = IntegerAttr(bytes, i64)
    return copy


def _view(code: Code, site: Site, buffer: SSAValue) -> SSAValue:
    type = site.result.type
    if site.shape is not None:
        return site.shape.view(code, buffer, type)
    return resized(code, buffer, site.op.operands, type)
