"""The spare of a buffer. A buffer starts undefined, so it needs no reset."""

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, i1
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.passes.obj_reuse._plan import Reuse
from xdsl_escape.passes.obj_reuse._rewrite.objects import refill
from xdsl_escape.rewrite.builder import (
    Builder,
    Variable,
    boolean,
    both,
    choose,
    product,
    resized,
    when,
)
from xdsl_escape.rewrite.code import Code
from xdsl_escape.semantics.vocabulary import Returns


def reuse_buffer(
    builder: Builder, graph: FlowGraph, reuse: Reuse
) -> tuple[SSAValue, list[Variable]]:
    """The new buffer, and what to clear when it escapes."""
    site, type = reuse.site, reuse.site.result.type
    spare, has_spare = builder.variable(type, "spare"), builder.variable(i1, "has_spare")
    room = builder.variable(IndexType(), "room")  # The product of the spare's run-time lengths.

    def free_spare(code: Code) -> None:
        with when(code, has_spare.get(code)) as freeing:
            freeing.insert(memref.DeallocOp.get(spare.get(freeing)))

    def grow(code: Code, needed: SSAValue) -> list[SSAValue]:
        free_spare(code)
        first, *others = site.op.operands
        if reuse.frees_latest:
            # Doubling keeps a size that grows on every trip from allocating on every trip.
            doubled = code.insert(arith.AddiOp(room.get(code), room.get(code))).result
            is_near = code.insert(arith.CmpiOp(needed, doubled, "ult")).result
            twice = code.insert(arith.AddiOp(first, first)).result
            first = code.select(both(code, has_spare.get(code), is_near), twice, first)
        buffer = refill(code, site)
        buffer.operands[0] = first
        room.set(code, product(code, [first, *others]))
        return [*buffer.results]

    with builder.before(site.op) as code:
        if site.shape is not None:
            new = whole = choose(
                code,
                has_spare.get(code),
                lambda code: [spare.get(code)],
                lambda code: refill(code, site).results,
            )[0]
        else:
            needed = product(code, site.op.operands)
            fits = code.insert(arith.CmpiOp(needed, room.get(code), "ule")).result
            is_usable = both(code, has_spare.get(code), fits)
            (whole,) = choose(code, is_usable, lambda c: [spare.get(c)], lambda c: grow(c, needed))
            new = resized(code, whole, site.op.operands, type)
        spare.set(code, whole)
        has_spare.set(code, boolean(code, not reuse.frees))
    for op in reuse.frees:
        with builder.before(op) as code:
            if not reuse.frees_latest:
                free_spare(code)
                freed = op.operands[0]
                spare.set(code, freed if site.shape is None else site.shape.view(code, freed, type))
                if site.shape is None:
                    room.set(code, _room_of(code, freed))
            has_spare.set(code, boolean(code, True))
        Rewriter.erase_op(op)
    for op in reuse.recursions:
        with builder.before(op) as code:
            free_spare(code)
            has_spare.set(code, boolean(code, False))
    for op, meaning in graph.meanings.items() if reuse.frees else ():
        if isinstance(meaning, Returns):
            with builder.before(op) as code:
                free_spare(code)
    return new, [has_spare]


def _room_of(code: Code, buffer: SSAValue) -> SSAValue:
    type = buffer.type
    assert isa(type, MemRefType)
    axes = (axis for axis, size in enumerate(type.get_shape()) if size == DYNAMIC_INDEX)
    return product(code, [code.insert(memref.DimOp(buffer, code.index(a))).result for a in axes])
