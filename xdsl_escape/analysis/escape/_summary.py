"""Reduces the facts of a `PointsToSummary` to the public `Summary`."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from xdsl_escape.analysis.calls.functions import uncaptured_arguments
from xdsl_escape.analysis.escape._answers import ArgumentSummary, Fate, Summary
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import EVERY_EFFECT, WORLD, Effect, Node, argument
from xdsl_escape.analysis.points_to.summaries import PointsToSummary, UseFact
from xdsl_escape.semantics import is_reference
from xdsl_escape.support.graphs import post_order


def summarise_unknown(function: FuncOp) -> Summary:
    arguments = _positions(function.function_type.inputs)
    uncaptured = uncaptured_arguments(function)
    results = frozenset(_positions(function.function_type.outputs))
    captured = Fate(True, results, frozenset(arguments), EVERY_EFFECT)

    def summary_of(position: int) -> ArgumentSummary:
        kept = Fate(False, frozenset(), frozenset([position]), EVERY_EFFECT & ~Effect.FREE)
        fate = kept if position in uncaptured else captured
        return ArgumentSummary(fate, fate)

    return Summary({i: summary_of(i) for i in arguments}, frozenset(), EVERY_EFFECT)


def summarise(
    function: FuncOp, facts: PointsToSummary, points_to: PointsTo, own_results: int
) -> Summary:
    """Returns the summary. Any result after the function's own stands for an exception."""
    results, uses = facts.results, facts.uses
    stored_in = defaultdict[Node, list[Node]](list)
    for link in facts.links:
        stored_in[link.value].append(link.container)
    named = {*stored_in, *(fact.value for fact in results), *(use.node for use in uses)}

    loaded_from = defaultdict[Node, list[Node]](list)
    for load in facts.loads:
        loaded_from[load.value] += (load.container, argument(load.value.position))

    def containers(node: Node) -> list[Node]:
        return [*stored_in[node], *loaded_from[node]]

    def fate(own: set[Node], carriers: set[Node]) -> Fate:
        around = set(post_order(own | carriers, containers))
        entered = {container for node in around for container in stored_in[node]}
        # What has leaked is at the mercy of whatever is done to the world.
        affected = own | (around & {WORLD})
        given = {fact.position for fact in results if fact.value in around}
        return Fate(
            leaks=WORLD in around,
            results=frozenset(position for position in given if position < own_results),
            stored_in=frozenset(node.position for node in entered if node.position >= 0),
            effects=_total(use for use in uses if use.node in affected),
            thrown=own_results in given,
        )

    def summary_of(position: int) -> ArgumentSummary:
        itself = {argument(position)}
        contents = {node for node in named if node.position == position} - itself
        return ArgumentSummary(fate(itself, set()), fate(contents, itself))

    outputs = _positions(function.function_type.outputs.data[:own_results])
    return Summary(
        {i: summary_of(i) for i in _positions(function.function_type.inputs)},
        frozenset(filter(points_to.is_fresh_result, outputs)),
        _total(use for use in uses if not use.node.kind.is_fresh),
    )


def _positions(types: Iterable[Attribute]) -> list[int]:
    return [position for position, type in enumerate(types) if is_reference(type)]


def _total(uses: Iterable[UseFact]) -> Effect:
    return reduce(Effect.__or__, (use.effect for use in uses), Effect.NONE)
