"""Passes the class of an argument, by way of a copy of the callee that takes it for granted.

    func.func @each(%f) { obj.invoke "call"(%f) }      func.func @each.typed(%f) { call @add(%f) }
    %f = obj.alloc @Add                          =>    %f = obj.alloc @Add
    func.call @each(%f)                                func.call @each.typed(%f)

A summary joins all the methods that an invoke may reach, so one class that publishes or locks its
receiver spoils the callee for every other. A callee that does neither to an argument is not copied.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import NULL, WORLD, Effect, Kind
from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import is_linked
from xdsl_escape.rewrite.specialiser import (
    Specialiser,
    Variant,
    VariantPlan,
    calling_only,
    leading_to,
)
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Dispatches, Inspects
from xdsl_escape.support.graphs import post_order

_Classes: TypeAlias = frozenset[Shape | None]
"""All that a reference may be. None is null."""

_Context: TypeAlias = frozenset[tuple[int, _Classes]]
"""By the position of the argument."""

_Argument: TypeAlias = tuple[Region | Targets, int]


@dataclass(frozen=True)
class ClassPlan(VariantPlan):
    answers: Mapping[Operation, int]
    """The result of each class test that only the context decides."""
    targets: Mapping[Operation, FuncOp]
    """The one target of each invoke that only the context decides."""


def plan_classes(specialiser: Specialiser, analyses: Analyses) -> dict[Variant[Any], ClassPlan]:
    analysed = ((root, analyses.program.of(root)) for root in reversed(analyses.roots))
    points_to = {root: escapes.points_to for root, escapes in analysed if escapes is not None}
    if not (asked := _asked_about(analyses.program, points_to)):
        return {}
    plans = specialiser.explore(points_to, lambda v: _plan(points_to[v.root], v, asked))
    gaining = (variant for variant, plan in plans.items() if plan.answers or plan.targets)
    return calling_only(leading_to(gaining, plans), plans)


def _asked_about(program: ProgramEscapes, points_to: Mapping[Region, PointsTo]) -> set[_Argument]:
    """The arguments whose class matters, at any depth, to a function that may spoil an argument."""
    asking: list[_Argument] = []
    passers, joined = defaultdict[_Argument, list[_Argument]](list), set[Targets]()
    for root, own in points_to.items():
        summary = program.summary(root.parent) if isinstance(root.parent, FuncOp) else None
        if summary is None or not _spoils_an_argument(summary):
            continue
        for op, meaning in own.graph.meanings.items():
            if isinstance(meaning, Inspects):
                asking += _arguments_in(own, meaning.reference)
            elif isinstance(meaning, Dispatches) and call_site(own, op) is None:
                asking += _arguments_in(own, meaning.receiver)
            for callee, _ in own.bindings.get(op, ()):
                key = callee if isinstance(callee, Targets) else callee.body
                for position, value in enumerate(op.operands):
                    passers[key, position] += _arguments_in(own, value)
                if isinstance(callee, Targets) and callee not in joined:
                    joined.add(callee)
                    for function, position in product(callee.functions, range(len(op.operands))):
                        passers[function.body, position].append((callee, position))
    return set(post_order(asking, lambda argument: passers.get(argument, ())))


def _spoils_an_argument(summary: PointsToSummary) -> bool:
    leaked = (value for container, value in summary.links if container == WORLD)
    locked = (node for effect, node in summary.uses if effect is Effect.LOCK)
    return any(node.position >= 0 for node in (*leaked, *locked))


def _arguments_in(points_to: PointsTo, value: SSAValue) -> Iterator[_Argument]:
    nodes = points_to.members(points_to.nodes_of(value) & points_to.arguments)
    return ((points_to.graph.root, node.position) for node in nodes)


def _plan(points_to: PointsTo, variant: Variant[_Context], asked: set[_Argument]) -> ClassPlan:
    given, calls = dict(variant.context or ()), dict[Operation, Variant[_Context]]()
    known, direct = dict[Operation, int](), dict[Operation, FuncOp]()

    def newly_known(value: SSAValue) -> _Classes:
        is_given = points_to.nodes_of(value) & points_to.arguments
        return _classes_of(points_to, value, given) if is_given else frozenset()

    for op, meaning in points_to.graph.meanings.items():
        callee = None if (call := call_site(points_to, op)) is None else call.callee
        if isinstance(meaning, Inspects):
            classes = newly_known(meaning.reference)
            answers = {meaning.answer(c) if c else meaning.answer_for_null for c in classes}
            if len(answers) == 1 and (answer := answers.pop()) is not None:
                known[op] = answer
        elif isinstance(meaning, Dispatches) and callee is None:
            classes = filter(None, newly_known(meaning.receiver))
            targets = {shape.method(meaning.method, signature_of(op)) for shape in classes}
            if len(targets) == 1 and (callee := targets.pop()) is not None:
                direct[op] = callee
        if callee is not None:
            operands = ((i, v) for i, v in enumerate(op.operands) if (callee.body, i) in asked)
            if context := frozenset(_worth_passing(points_to, operands, given)):
                calls[op] = Variant(callee.body, context)
    return ClassPlan(calls, known, direct)


def _worth_passing(
    points_to: PointsTo, operands: Iterable[tuple[int, SSAValue]], given: Mapping[int, _Classes]
) -> Iterator[tuple[int, _Classes]]:
    for position, value in operands:
        classes = _classes_of(points_to, value, given)
        shapes = list(filter(None, classes))
        # A copy for the head of a list, once inlined, would ask for another for the next link.
        if shapes and not is_linked(points_to, points_to.objects_of(value), shapes):
            yield position, classes


def _classes_of(points_to: PointsTo, value: SSAValue, given: Mapping[int, _Classes]) -> _Classes:
    """Empty unless it is known to be null or an instance."""
    classes: set[Shape | None] = set()
    for node in points_to.members(points_to.nodes_of(value)):
        if node.kind is Kind.ARGUMENT:
            known = given.get(node.position)
        else:
            known = [None] if node == NULL else points_to.settled_shapes(node)
        if known is None or any(shape is not None and shape.indexed for shape in known):
            return frozenset()
        classes.update(known)
    return frozenset(classes)
