"""Lets a loop reuse its heap objects until one escapes.

    scf.for ... {                           scf.for ... iter_args(%spare = %null) {
      %p = obj.alloc @Big           =>        %p = %spare ? obj.reuse %spare : obj.alloc @Big
      scf.if %rare { "keep"(%p) }             scf.if %rare { "keep"(%p) }
    }                                         scf.yield %rare ? %null : %p
                                            }

Where earlier objects may still be in use, there is one more spare than there are such references,
and a test of identity finds one that is free.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, ModuleOp, UnitAttr, i1
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.call_graph import functions_of
from xdsl_escape.analysis.flow_graph import FlowGraph
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.homes.reuse import Reuse, plan_reuse
from xdsl_escape.analysis.homes.sites import Site
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj._internal import REFILL
from xdsl_escape.passes._building import (
    Builder,
    boolean,
    both,
    choose,
    is_one_of,
    is_present,
    negation,
    when,
)
from xdsl_escape.passes._code import Code
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.obj import Array, Instance
from xdsl_escape.semantics.vocabulary import Allocates, Returns

__all__ = ["ObjReusePass"]


@dataclass(frozen=True)
class ObjReusePass(ModulePass):
    """Lets a loop reuse its heap objects until one escapes."""

    name = "obj-reuse"

    max_generations: int = 3
    """How many objects one allocation may take turns with."""

    def __post_init__(self) -> None:
        if self.max_generations < 0:
            raise ValueError(f"{self.name}: max-generations cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        program = ProgramFlows()
        timelines = filter(None, (program.of(function.body) for function in functions_of(op)))
        plans = [(t.flows.graph, list(plan_reuse(t, self.max_generations))) for t in timelines]
        for graph, decisions in plans:
            reuses: list[Reuse] = []
            for site, decision in decisions:
                if REFILL in site.op.attributes:
                    continue
                if isinstance(decision, str):
                    record(Remark(site.op, self.name, False, f"is not reused: {decision}"))
                else:
                    record(Remark(site.op, self.name, True, "is reused from trip to trip"))
                    reuses.append(decision)
            if reuses:
                _rewrite(graph, reuses)


def _rewrite(graph: FlowGraph, reuses: list[Reuse]) -> None:
    builder = Builder(graph.root)
    results = [
        _reuse_object(builder, reuse)
        if reuse.site.is_collected
        else _reuse_buffer(builder, graph, reuse)
        for reuse in reuses
    ]
    # Last, because one site may be a rival or an escape of another.
    for reuse, result in zip(reuses, results, strict=True):
        result.name_hint = reuse.site.result.name_hint
        Rewriter.replace_op(reuse.site.op, [], [result])
    builder.finish()


def _refill(code: Code, site: Site) -> Operation:
    op = code.insert(site.op.clone())
    op.attributes[REFILL] = UnitAttr()
    return op


def _reuse_object(builder: Builder, reuse: Reuse) -> SSAValue:
    site, count = reuse.site, len(reuse.rivals) + 1
    spares = [builder.variable(obj.ref, "spare") for _ in range(count)]
    rooms = [builder.variable(IndexType(), "room") for _ in range(count)]
    with builder.before(site.op) as code:
        held = [
            (spare.get(code), room.get(code)) for spare, room in zip(spares, rooms, strict=True)
        ]
        turns = _turns(code, [old for old, _ in held], reuse.rivals)
        old, old_room = held[-1]
        for is_turn, (other, room) in zip(turns[:-1], held, strict=False):
            old, old_room = code.select(is_turn, other, old), code.select(is_turn, room, old_room)
        new, new_room = _renew(code, site, old, old_room)
        for is_turn, spare, room in zip(turns, spares, rooms, strict=True):
            spare.set(code, code.select(is_turn, new, spare.get(code)))
            room.set(code, code.select(is_turn, new_room, room.get(code)))
    for op in reuse.escapes:
        with builder.before(op) as code:
            for spare in spares:
                spare.set(code, code.blank(obj.ref, zeroed=True))
    return new


def _turns(code: Code, spares: list[SSAValue], rivals: Sequence[SSAValue]) -> list[SSAValue]:
    """For each spare, whether it is the first that no rival holds. Just one is."""
    turns: list[SSAValue] = []
    all_busy = boolean(code, True)
    for spare in spares[:-1]:
        is_busy = both(code, is_present(code, spare), is_one_of(code, spare, rivals))
        turns.append(both(code, all_busy, negation(code, is_busy)))
        all_busy = both(code, all_busy, is_busy)
    return [*turns, all_busy]


def _renew(code: Code, site: Site, old: SSAValue, room: SSAValue) -> Sequence[SSAValue]:
    """The new object, and the longest array that its memory holds."""
    op, has_spare = site.op, is_present(code, old)
    if site.shape is not None:
        return choose(
            code,
            has_spare,
            lambda code: [_reset(code, site, old), room],
            lambda code: [*_refill(code, site).results, room],
        )
    assert isinstance(op, obj.AllocArrayOp)

    def shorten(code: Code, array: SSAValue) -> SSAValue:
        return code.insert(obj.ReuseArrayOp(array, op.length, op.element_type)).result

    def grow(code: Code) -> list[SSAValue]:
        # Doubling keeps a length that grows on every trip from allocating on every trip.
        doubled = code.select(has_spare, code.insert(arith.AddiOp(room, room)).result, op.length)
        length = code.insert(arith.MaxUIOp(op.length, doubled)).result
        array = _refill(code, site)
        array.operands[0] = length
        return [shorten(code, array.results[0]), length]

    fits = both(code, has_spare, code.insert(arith.CmpiOp(op.length, room, "ule")).result)
    return choose(code, fits, lambda code: [shorten(code, old), room], grow)


def _reset(code: Code, site: Site, old: SSAValue) -> SSAValue:
    shape, meaning = site.shape, describe(site.op)
    assert isinstance(meaning, Allocates)
    if isinstance(shape, Instance):
        new = code.insert(obj.ReuseOp(old, shape.class_op.symbol)).result
    else:
        assert isinstance(shape, Array)
        new = code.insert(
            obj.ReuseArrayOp(old, code.index(shape.length), shape.element_type)
        ).result
    for index, value in enumerate(meaning.contents or ()):
        shape.store(code, new, shape.places()[index], value)
    return new


def _reuse_buffer(builder: Builder, graph: FlowGraph, reuse: Reuse) -> SSAValue:
    """A buffer starts undefined, so it needs no reset."""
    site, type = reuse.site, reuse.site.result.type
    assert site.shape is not None
    spare, has_spare = builder.variable(type, "spare"), builder.variable(i1, "has_spare")

    def free_spare(op: Operation) -> None:
        with builder.before(op) as code, when(code, has_spare.get(code)) as freeing:
            freeing.insert(memref.DeallocOp.get(spare.get(freeing)))

    with builder.before(site.op) as code:
        (new,) = choose(
            code,
            has_spare.get(code),
            lambda code: [spare.get(code)],
            lambda code: _refill(code, site).results,
        )
        spare.set(code, new)
        has_spare.set(code, boolean(code, not reuse.frees))
    for op in reuse.escapes:
        with builder.before(op) as code:
            has_spare.set(code, boolean(code, False))
    for op in reuse.frees:
        free_spare(op)
        with builder.before(op) as code:
            spare.set(code, site.shape.view(code, op.operands[0], type))
            has_spare.set(code, boolean(code, True))
        Rewriter.erase_op(op)
    for op, meaning in graph.meanings.items() if reuse.frees else ():
        if isinstance(meaning, Returns):
            free_spare(op)
    return new
