"""Passes the class of an argument, by way of a copy of the callee that takes it for granted.

    func.func @each(%f) { obj.invoke "call"(%f) }      func.func @each.typed(%f) { call @add(%f) }
    %f = obj.alloc @Add                          =>    %f = obj.alloc @Add
    func.call @each(%f)                                func.call @each.typed(%f)

A summary joins all the methods that an invoke may reach, so one class that publishes or locks its
receiver spoils the callee for every other. A callee that does neither to an argument is not copied.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias, cast

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import NULL, WORLD, Effect, Kind
from xdsl_escape.analysis.points_to.summaries import Summary
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import is_linked
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.rewrite.specialiser import Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics.constants import integer_op
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Dispatches, Inspects
from xdsl_escape.support.graphs import post_order

_Classes: TypeAlias = frozenset[Shape | None]
"""All that a reference may be. None is null."""

_Context: TypeAlias = frozenset[tuple[int, _Classes]]
"""By the position of the argument."""

_Argument: TypeAlias = tuple[Region | Targets, int]


@dataclass
class _Plan:
    answers: dict[Operation, int] = field(default_factory=dict[Operation, int])
    """Of the class tests that only the context decides."""
    targets: dict[Operation, FuncOp] = field(default_factory=dict[Operation, FuncOp])
    """Likewise of invokes."""
    calls: dict[Operation, Variant] = field(default_factory=dict[Operation, Variant])


def pass_classes(analyses: Analyses, max_growth: int) -> bool:
    """Whether anything changed."""
    program = analyses.program
    analysed = {root: program.of(root) for root in reversed(analyses.roots)}
    points_to = {
        root: escapes.points_to for root, escapes in analysed.items() if escapes is not None
    }
    if not (asked := _asked_about(program, points_to)):
        return False
    specialiser = Specialiser(analyses, max_growth)
    plans = specialiser.explore(
        points_to, lambda variant: _plan(points_to[variant.root], variant, asked)
    )
    worthwhile = leading_to((v for v, plan in plans.items() if plan.answers or plan.targets), plans)

    def callees(variant: Variant) -> list[Variant]:
        return [callee for callee in plans[variant].calls.values() if callee in worthwhile]

    needed = post_order((v for v in plans if v.context is None and v in worthwhile), callees)
    copies = {variant: specialiser.copy(variant, "typed") for variant in needed}
    for variant, copy in copies.items():
        plan = plans[variant]
        for op, answer in plan.answers.items():
            constant = integer_op(answer, op.results[0].type)
            constant.location = op.location
            Rewriter.replace_op(copy[op], constant)
        direct = {op: copies[to].function for op, to in plan.calls.items() if to in worthwhile}
        for op, function in (plan.targets | direct).items():
            redirect(program.calls, copy[op], function)
        if plan.answers:
            simplify(copy.root)
    specialiser.finish()
    return bool(copies)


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


def _spoils_an_argument(summary: Summary) -> bool:
    leaked = (value for container, value in summary.links if container == WORLD)
    locked = (node for effect, node in summary.uses if effect is Effect.LOCK)
    return any(node.position >= 0 for node in (*leaked, *locked))


def _arguments_in(points_to: PointsTo, value: SSAValue) -> Iterator[_Argument]:
    nodes = points_to.members(points_to.nodes_of(value) & points_to.arguments)
    return ((points_to.graph.root, node.position) for node in nodes)


def _plan(points_to: PointsTo, variant: Variant, asked: set[_Argument]) -> _Plan:
    plan, given = _Plan(), dict(cast(_Context, variant.context or ()))

    def newly_known(value: SSAValue) -> _Classes:
        is_given = points_to.nodes_of(value) & points_to.arguments
        return _classes_of(points_to, value, given) if is_given else frozenset()

    for op, meaning in points_to.graph.meanings.items():
        callee = None if (call := call_site(points_to, op)) is None else call.callee
        if isinstance(meaning, Inspects):
            classes = newly_known(meaning.reference)
            answers = {meaning.answer(c) if c else meaning.answer_for_null for c in classes}
            if len(answers) == 1 and (answer := answers.pop()) is not None:
                plan.answers[op] = answer
        elif isinstance(meaning, Dispatches) and callee is None:
            classes = filter(None, newly_known(meaning.receiver))
            targets = {shape.method(meaning.method, signature_of(op)) for shape in classes}
            if len(targets) == 1 and (callee := targets.pop()) is not None:
                plan.targets[op] = callee
        if callee is not None:
            operands = ((i, v) for i, v in enumerate(op.operands) if (callee.body, i) in asked)
            if context := frozenset(_worth_passing(points_to, operands, given)):
                plan.calls[op] = Variant(callee.body, context)
    return plan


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
