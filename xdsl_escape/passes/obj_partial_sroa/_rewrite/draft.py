"""Turns a plan's steps into ops, without touching the function: a draft can still be discarded."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from xdsl_escape.analysis.cfg.doubts import is_evident
from xdsl_escape.analysis.cfg.flow_graph import Edge, FlowGraph, Segment
from xdsl_escape.dialects import obj
from xdsl_escape.passes.obj_partial_sroa._plan import steps as s
from xdsl_escape.passes.obj_partial_sroa._plan.variables import (
    Blank,
    Choice,
    Holder,
    Identity,
    Integer,
    Irrelevant,
    NotZero,
    Scratch,
    Source,
    Sum,
    View,
)
from xdsl_escape.passes.obj_partial_sroa._rewrite._recipes import Recipes
from xdsl_escape.rewrite.builder import Builder, Constants, name
from xdsl_escape.rewrite.checks import emit_checks
from xdsl_escape.rewrite.ssa import Assignments, SSAUpdater, Variable
from xdsl_escape.support.graphs import nested_ops

Scope: TypeAlias = ChainMap[Holder, SSAValue | None]


@dataclass(frozen=True)
class OpEdit:
    op: Operation
    before: Builder
    operands: Mapping[SSAValue, SSAValue] | None
    """The substitutions within the op, or None if the op goes."""


@dataclass(frozen=True)
class EdgeEdit:
    edge: Edge
    builder: Builder
    sent: Mapping[int, SSAValue]


class Draft:
    def __init__(self, graph: FlowGraph, plan: s.ReplacementPlan):
        self.graph = graph
        self.plan = plan
        self.constants = Constants(graph.segments[0].ops)
        self.variables = SSAUpdater(graph, self.constants)
        self.recipes = Recipes(graph.root)
        self.made: list[Operation] = []
        self.op_edits: list[OpEdit] = []
        self.edge_edits: list[EdgeEdit] = []
        self.replacements: dict[SSAValue, SSAValue] = {}
        self.virtual: set[SSAValue] = set()
        """The SSA values that have become variables."""
        self.growth = 0
        """The ops added less those removed, not counting constants and terminators."""
        self.costs = defaultdict[Operation, float](float)
        self._charged = 0

        for junction, positions in plan.dropped.items():
            self.virtual.update(r.values[i] for r in junction.receivers for i in positions)
        for segment in graph.segments:
            self._write_segment(segment)
        for sites, size in self.recipes.costs():
            self._charge(sites, size)

    @property
    def changes_anything(self) -> bool:
        """The commit would change the IR. A plan for a copy of a real object does not."""
        removes = any(edit.operands is None for edit in self.op_edits)
        tidies = self.graph.unreachable or any(self.plan.dropped.values())
        return bool(self.made or removes or tidies)

    def discard(self) -> None:
        for op in self.made:
            op.drop_all_references()

    def _write_segment(self, segment: Segment) -> None:
        assigned = self.variables.assigned[segment]
        if not segment.ops:
            return
        self.writer(segment, segment.ops[0], assigned).write(self.plan.segments[segment].entry)

        for plan in self.plan.segments[segment].ops:
            self.write_op(segment, plan, assigned)
            self._charge_new_ops(plan.sites)

        for edge in segment.edges:
            plan = self.plan.edges[edge]
            writer = self.writer(segment, edge.sender.op, self.variables.assigned[edge], assigned)
            writer.write(plan.steps)
            sent = {position: writer.value(source) for position, source in plan.sent.items()}
            self.edge_edits.append(EdgeEdit(edge, writer.builder, sent))
            self._charge_new_ops(plan.sites)

    def write_op(self, segment: Segment, plan: s.OpPlan, assigned: Assignments) -> None:
        writer = self.writer(segment, plan.op, assigned)
        operands = None
        if plan.keeps_op:
            *steps, run = plan.steps
            assert isinstance(run, s.Run)
            writer.write(steps)
            operands = {old: writer.value(new) for old, new in run.operands.items()}
        else:
            self.virtual.update(plan.op.results)
            writer.write(plan.steps)
            self.replacements.update({r: writer.value(new) for r, new in plan.bound.items()})
            self.growth -= 1
        self.op_edits.append(OpEdit(plan.op, writer.builder, operands))

    def writer(self, segment: Segment, op: Operation, *scopes: Assignments) -> "Writer":
        builder = Builder(self.constants, op.location, self.made)
        return self.new_writer(segment, builder, ChainMap(*scopes))

    def new_writer(self, segment: Segment, builder: Builder, scope: Scope) -> "Writer":
        return Writer(self, segment, builder, scope)

    def _charge_new_ops(self, sites: Sequence[Operation]) -> None:
        new, self._charged = self.made[self._charged :], len(self.made)
        if new:
            self._charge(sites, sum(not op.has_trait(IsTerminator) for op in new))

    def _charge(self, sites: Sequence[Operation], ops: int) -> None:
        self.growth += ops
        for site in sites:
            self.costs[site] += ops / len(sites)


class Writer:
    def __init__(self, draft: Draft, segment: Segment, builder: Builder, scope: Scope):
        self.builder = builder
        self._draft = draft
        self._segment = segment
        self.scope = scope

    def write(self, steps: Sequence[s.Step]) -> None:
        for step in steps:
            self.write_step(step)

    def write_step(self, step: s.Step) -> None:
        builder, scope = self.builder, self.scope
        match step:
            case s.Assign(values):
                kept = (holder for holder in values if not isinstance(holder, Identity))
                scope.maps[0].update({holder: self.read(values[holder]) for holder in kept})
            case s.Create():
                pass
            case s.Branch(arms):
                self._branch(arms)
            case s.Build(inputs=inputs, outputs=outputs):
                objects = self._draft.recipes.call(builder, step, [*map(self.value, inputs)])
                scope.update(zip(outputs, objects, strict=True))
            case s.Load(shape, reference, place, output):
                scope[output] = shape.load(builder, self.value(reference), place)
            case s.Store(shape, reference, place, value):
                shape.store(builder, self.value(reference), place, self.value(value))
            case s.CallMethod(callee, arguments, outputs):
                types = [output.type for output in outputs]
                values = [*map(self.value, arguments)]
                call = builder.insert(func.CallOp(SymbolRefAttr(callee.sym_name), values, types))
                scope.update(zip(outputs, call.res, strict=True))
            case s.Require(condition, (cause, numbers)):
                shown = [builder.index(n) if isinstance(n, int) else self.value(n) for n in numbers]
                builder.insert(obj.RequireOp(self.value(condition), cause, shown))
            case s.Check(need, reference):
                need = replace(need, reference=self.value(reference))
                emit_checks(builder, [] if is_evident(need) else [need])
            case s.Run(op, operands):
                mapping = {old: self.value(operands.get(old, old)) for old in op.operands}
                clone = builder.insert(op.clone_without_regions(mapping))
                scope.update(zip(op.results, clone.results, strict=True))

    def value(self, source: Source) -> SSAValue:
        if (value := self.read(source)) is not None:
            return value
        assert isinstance(source, SSAValue | Variable)
        return self.builder.blank(source.type, zeroed=True)

    def read(self, source: Source) -> SSAValue | None:
        """Returns the value of the source, or None if it is irrelevant."""
        draft, builder = self._draft, self.builder
        match source:
            case Variable():
                return self._current(source)
            case Irrelevant():
                return None
            case Integer(value, type):
                return draft.constants.integer(value, type)
            case Blank(type, zeroed):
                return builder.blank(type, zeroed=zeroed)
            case Choice(condition, if_true, if_false):
                a, b = self.read(if_true), self.read(if_false)
                return builder.select(self.value(condition), a, b) if a and b else a or b
            case Sum(variable, addend):
                total = arith.AddiOp(self.value(variable), builder.index(addend))
                return builder.insert_pure(total).result
            case NotZero(variable):
                test = arith.CmpiOp(self.value(variable), builder.index(0), "ne")
                return builder.insert_pure(test).result
            case View(reference, shape, type):
                return shape.view(builder, self.value(reference), type)
            case _ if source in draft.virtual:
                return draft.replacements.get(source) or self._current(source)
            case _:
                return source

    def _current(self, holder: Holder) -> SSAValue | None:
        for assignments in self.scope.maps:
            if holder in assignments:
                return assignments[holder]
        return self._draft.variables.at_start(self._segment, holder)

    def _branch(self, arms: Sequence[s.Arm]) -> None:
        """Emits an `scf.if`, or only selects if both sides are safe to run."""
        first, *rest = arms
        condition = self.value(first.condition)
        then, otherwise = (
            self._draft.new_writer(self._segment, self.builder.nested(), self.scope.new_child())
            for _ in range(2)
        )
        then.write(first.steps)
        otherwise.write(rest[0].steps if len(rest) == 1 else [s.Branch(rest)])
        changed = {
            holder: (then.read(holder), otherwise.read(holder))
            for holder in {**then.scope.maps[0], **otherwise.scope.maps[0]}
            if not isinstance(holder, Scratch) or holder in self.scope
        }
        if then.builder.is_speculatable and otherwise.builder.is_speculatable:
            self.builder.ops += then.builder.ops + otherwise.builder.ops
            for holder, (a, b) in changed.items():
                self.scope[holder] = self.builder.select(condition, a, b) if a and b else a or b
            return

        if len(rest) == 1 and rest[0].cold and _takes_a_hint(otherwise.builder):
            otherwise.builder.insert(obj.ColdOp())
            otherwise.builder.ops.insert(0, otherwise.builder.ops.pop())
        inner = {*then.builder.ops, *otherwise.builder.ops}
        yielded: list[Holder] = []
        for holder, (a, b) in changed.items():
            if a and b and a is not b:
                if self.builder.as_condition(condition, a, b):
                    self.scope[holder] = condition
                    continue
            elif (only := a or b) is None or only.owner not in inner:
                self.scope[holder] = only
                continue
            yielded.append(holder)

        regions = [arm.builder.yielding(map(arm.value, yielded)) for arm in (then, otherwise)]
        types = [holder.type for holder in yielded]
        op = self.builder.insert(scf.IfOp(condition, types, regions[0], regions[1]))
        for holder, result in zip(yielded, op.results, strict=True):
            name(result, holder.name_hint)
            self.scope[holder] = result


def _takes_a_hint(builder: Builder) -> bool:
    """Returns whether the code has `obj` ops. A compiler with none could not lower `obj.cold`."""
    ops = (inner for op in builder.ops for inner in nested_ops(op))
    return any(op.dialect_name() == obj.Obj.name for op in ops)
