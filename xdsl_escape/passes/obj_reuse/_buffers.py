"""The spare of a buffer. A buffer starts undefined, so it needs no reset."""

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.flow_graph import FlowGraph
from xdsl_escape.analysis.homes.reuse import Reuse
from xdsl_escape.passes._building import Builder, Variable, boolean, both, choose, shortened, when
from xdsl_escape.passes._code import Code
from xdsl_escape.passes.obj_reuse._objects import refill
from xdsl_escape.semantics.vocabulary import Returns


def reuse_buffer(
    builder: Builder, graph: FlowGraph, reuse: Reuse
) -> tuple[SSAValue, list[Variable]]:
    """The new buffer, and what to clear when it escapes."""
    site, type = reuse.site, reuse.site.result.type
    spare, has_spare = builder.variable(type, "spare"), builder.variable(i1, "has_spare")
    room = builder.variable(IndexType(), "room")

    def free_spare(code: Code) -> None:
        with when(code, has_spare.get(code)) as freeing:
            freeing.insert(memref.DeallocOp.get(spare.get(freeing)))

    def grow(code: Code) -> list[SSAValue]:
        free_spare(code)
        length = site.op.operands[0]
        if reuse.frees_latest:
            # Doubling keeps a length that grows on every trip from allocating on every trip.
            doubled = code.insert(arith.AddiOp(room.get(code), room.get(code))).result
            wanted = code.select(has_spare.get(code), doubled, length)
            length = code.insert(arith.MaxUIOp(length, wanted)).result
        buffer = refill(code, site)
        buffer.operands[0] = length
        room.set(code, length)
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
            length = site.op.operands[0]
            fits = code.insert(arith.CmpiOp(length, room.get(code), "ule")).result
            is_usable = both(code, has_spare.get(code), fits)
            (whole,) = choose(code, is_usable, lambda code: [spare.get(code)], grow)
            new = shortened(code, whole, length, type)
        spare.set(code, whole)
        has_spare.set(code, boolean(code, not reuse.frees))
    for op in reuse.frees:
        with builder.before(op) as code:
            if not reuse.frees_latest:
                free_spare(code)
                freed = op.operands[0]
                spare.set(code, freed if site.shape is None else site.shape.view(code, freed, type))
                if site.shape is None:
                    room.set(code, code.insert(memref.DimOp(freed, code.index(0))).result)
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
