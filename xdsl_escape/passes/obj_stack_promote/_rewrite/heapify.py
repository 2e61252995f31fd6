"""Moves stack objects to the heap where they escape, and redirects all that refers to them.

    %p = obj.alloc stack @Box               %p_now = scf.if %rare -> !obj.ref {
    scf.if %rare { "keep"(%p) }      =>       %h = obj.heapify %p
    obj.load %p[@Box::@v]                     "keep"(%h)
                                              scf.yield %h
                                            } else { scf.yield %p }
                                            obj.load %p_now[@Box::@v]

Each reference that may change becomes a variable. That of a site's own result always holds the
object's present place, or null once the object is dead.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.reasons import Need, use_by
from xdsl_escape.dialects import obj
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_stack_promote._plan.moves import Move
from xdsl_escape.passes.placement.sites import Site, Sites
from xdsl_escape.rewrite.builder import (
    Builder,
    Variable,
    boolean,
    choose,
    is_one_of,
    is_present,
    when,
)
from xdsl_escape.rewrite.code import Code
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.support.graphs import nested_ops

NAME = "obj-stack-promote"


class Heapifier:
    def __init__(
        self, builder: Builder, escapes: FunctionEscapes, on_stack: Mapping[Site, Variable]
    ):
        self._builder = builder
        self._escapes = escapes
        self._on_stack = on_stack
        self._variables: dict[SSAValue, Variable] = {}

    def apply(self, moves: Mapping[Operation, Sequence[Move]]) -> None:
        all_moves = [move for at_op in moves.values() for move in at_op]
        sites = {s: None for m in all_moves for s in (m.site, *(held for held, _ in m.cells))}
        values = [*(site.result for site in sites), *(v for m in all_moves for v in m.references)]
        for value in dict.fromkeys(values):
            self._variables[value] = self._builder.variable(value.type, value.name_hint)

        graph, followed = self._escapes.points_to.graph, Sites(sites)
        for segment in graph.segments if moves else ():
            dead = self._escapes.arriving[segment] & ~self._escapes.needed[segment]
            with self._builder.before(segment.ops[0]) as code:
                for site in followed.among(dead):
                    self._forget(code, site)
                self._define(code, segment.parameters if segment.origin else segment.block.args)
            for op in segment.ops:
                with self._builder.before(op) as code:
                    copies = {move.site: self._move(code, move) for move in moves.get(op, ())}
                    self._read_operands(code, op)
                for site, copy in copies.items():
                    text = f"is moved to the heap for {op.name}"
                    needs = [Need(op, use_by(op, graph.meanings[op]), is_use=True)]
                    record(Remark(site.op, NAME, True, text, needs=needs, built_by=copy))
                if op.results and not isinstance(graph.meanings[op], RunsRegions):
                    with self._builder.after(op) as code:
                        self._define(code, op.results)

    def _define(self, code: Code, values: Sequence[SSAValue]) -> None:
        for value in values:
            if value in self._variables:
                self._variables[value].set(code, value)

    def _forget(self, code: Code, site: Site) -> None:
        self._variables[site.result].set(code, code.blank(site.result.type, zeroed=True))
        if site in self._on_stack:
            self._on_stack[site].set(code, boolean(code, False))

    def _read_operands(self, code: Code, op: Operation) -> None:
        graph = self._escapes.points_to.graph
        used = [*op.operands, *graph.uses(op)]
        current = {v: self._variables[v].get(code) for v in used if v in self._variables}
        # An op with no model uses all that its regions take from outside.
        users = [op] if isinstance(graph.meanings[op], RunsRegions) else nested_ops(op)
        for user in users if current else ():
            user.operands = [current.get(operand, operand) for operand in user.operands]

    def _move(self, code: Code, move: Move) -> Operation:
        site, place = move.site, self._variables[move.site.result]
        old, is_due = place.get(code), self._on_stack[site].get(code)
        if move.handed:
            # Once it has moved, unknown code may have ended its life, so it is not compared.
            handed = [self._variables[value].get(code) for value in move.handed]
            (is_due,) = choose(
                code, is_due, lambda c: [is_one_of(c, old, handed)], lambda c: [boolean(c, False)]
            )
        with when(code, is_due) as moving:
            moving.location = site.op.location
            new = _copy_to_heap(moving, site, old)
            self._on_stack[site].set(moving, boolean(moving, False))
            if site.is_collected:
                place.set(moving, new)
                self._redirect(moving, move, old, new)
            else:
                assert site.shape is not None
                for value in (site.result, *move.references):
                    self._variables[value].set(moving, site.shape.view(moving, new, value.type))
        assert isinstance(new, OpResult)
        return new.op

    def _redirect(self, code: Code, move: Move, old: SSAValue, new: SSAValue) -> None:
        for variable in map(self._variables.__getitem__, move.references):
            value = variable.get(code)
            variable.set(code, code.select(is_one_of(code, value, [old]), new, value))
        for container, place in move.cells:
            assert container.shape is not None
            holder = self._variables[container.result].get(code)
            with when(code, is_present(code, holder)) as reading:
                held = container.shape.load(reading, holder, place)
                with when(reading, is_one_of(reading, held, [old])) as writing:
                    container.shape.store(writing, holder, place, new)


def _copy_to_heap(code: Code, site: Site, old: SSAValue) -> SSAValue:
    if site.is_collected:
        return code.insert(obj.HeapifyOp(old)).result
    assert site.shape is not None
    if not isinstance(site.shape, Buffer):
        return site.shape.build(
            code, [site.shape.load(code, old, at) for at in site.shape.positions]
        )
    copy = site.shape.build(code, [None] * site.shape.size)
    code.insert(memref.CopyOp(old, copy))
    return copy
