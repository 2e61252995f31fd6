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
from xdsl_escape.passes._placement.sites import Site, Sites
from xdsl_escape.passes.obj_stack_promote._plan.moves import Move
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.editor import FunctionEditor, Local
from xdsl_escape.semantics.control import RunsRegions
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.support.graphs import nested_ops

NAME = "obj-stack-promote"


class Heapifier:
    def __init__(
        self, editor: FunctionEditor, escapes: FunctionEscapes, on_stack: Mapping[Site, Local]
    ):
        self._editor = editor
        self._escapes = escapes
        self._on_stack = on_stack
        self._variables: dict[SSAValue, Local] = {}

    def apply(self, moves: Mapping[Operation, Sequence[Move]]) -> None:
        all_moves = [move for at_op in moves.values() for move in at_op]
        sites = {s: None for m in all_moves for s in (m.site, *(held for held, _ in m.cells))}
        values = [*(site.result for site in sites), *(v for m in all_moves for v in m.references)]
        for value in dict.fromkeys(values):
            self._variables[value] = self._editor.local(value.type, value.name_hint)

        graph, followed = self._escapes.graph, Sites(sites)
        for segment in graph.segments if moves else ():
            dead = (
                self._escapes.unescaped_live.arriving[segment]
                & ~self._escapes.unescaped_live.needed[segment]
            )
            with self._editor.before(segment.ops[0]) as builder:
                for site in followed.among(dead):
                    self.forget(builder, site)
                self._define(builder, segment.parameters if segment.origin else segment.block.args)
            for op in segment.ops:
                with self._editor.before(op) as builder:
                    copies = {move.site: self._move(builder, move) for move in moves.get(op, ())}
                    self._read_operands(builder, op)
                for site, copy in copies.items():
                    text = f"is moved to the heap for {op.name}"
                    needs = [Need(op, use_by(op, graph.meanings[op]), is_use=True)]
                    record(Remark(site.op, NAME, True, text, needs=needs, built_by=copy))
                if op.results and not isinstance(graph.meanings[op], RunsRegions):
                    with self._editor.after(op) as builder:
                        self._define(builder, op.results)

    def _define(self, builder: Builder, values: Sequence[SSAValue]) -> None:
        for value in values:
            if value in self._variables:
                self._variables[value].set(builder, value)

    def forget(self, builder: Builder, site: Site) -> None:
        """Emits what makes sure that a dead object is neither moved nor looked into."""
        for variable in filter(None, (self._variables.get(site.result), self._on_stack.get(site))):
            variable.clear(builder)

    def _read_operands(self, builder: Builder, op: Operation) -> None:
        graph = self._escapes.graph
        used = [*op.operands, *graph.uses(op)]
        current = {v: self._variables[v].get(builder) for v in used if v in self._variables}
        # An op with no model uses all that its regions take from outside.
        users = [op] if isinstance(graph.meanings[op], RunsRegions) else nested_ops(op)
        for user in users if current else ():
            user.operands = [current.get(operand, operand) for operand in user.operands]

    def _move(self, builder: Builder, move: Move) -> Operation:
        site, place = move.site, self._variables[move.site.result]
        old, is_due = place.get(builder), self._on_stack[site].get(builder)
        if move.handed:
            # Once it has moved, unknown code may have ended its life, so it is not compared.
            handed = [self._variables[value].get(builder) for value in move.handed]
            (is_due,) = builder.choose(
                is_due, lambda c: [c.is_one_of(old, handed)], lambda c: [c.boolean(False)]
            )
        with builder.when(is_due) as moving:
            moving.location = site.op.location
            new = _copy_to_heap(moving, site, old)
            self._on_stack[site].set(moving, moving.boolean(False))
            if site.is_collected:
                place.set(moving, new)
                self._redirect(moving, move, old, new)
            else:
                assert site.shape is not None
                for value in (site.result, *move.references):
                    self._variables[value].set(moving, site.shape.view(moving, new, value.type))
        assert isinstance(new, OpResult)
        return new.op

    def _redirect(self, builder: Builder, move: Move, old: SSAValue, new: SSAValue) -> None:
        for variable in map(self._variables.__getitem__, move.references):
            value = variable.get(builder)
            variable.set(builder, builder.select(builder.is_one_of(value, [old]), new, value))
        for container, place in move.cells:
            assert container.shape is not None
            holder = self._variables[container.result].get(builder)
            with builder.when(builder.is_present(holder)) as reading:
                held = container.shape.load(reading, holder, place)
                with reading.when(reading.is_one_of(held, [old])) as writing:
                    container.shape.store(writing, holder, place, new)


def _copy_to_heap(builder: Builder, site: Site, old: SSAValue) -> SSAValue:
    if site.is_collected:
        return builder.insert(obj.HeapifyOp(old)).result
    assert site.shape is not None
    if not isinstance(site.shape, Buffer):
        return site.shape.build(
            builder, [site.shape.load(builder, old, at) for at in site.shape.positions]
        )
    copy = site.shape.build(builder, [None] * site.shape.size)
    builder.insert(memref.CopyOp(site.shape.view(builder, old, copy.type), copy))
    return copy
