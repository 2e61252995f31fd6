"""Summarises a function for its callers, as a small graph of loads and stores to replay.

    func.func @put(%list, %x) {
      %tail = obj.load %list[@L::@tail]           load: argument 0 --tail--> LOADED
      obj.store %x, %tail[@N::@item]              link: LOADED --item--> argument 1

Objects that the function makes appear as `RETURNED`, `HELD` or `THROWN`, or as the world if they
leak. A `LOADED` node is a mere variable, which the loads define. So it is sound to merge any two.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL, NO_CELL, PUBLISHING
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import (
    LASTING,
    NULL,
    RETURNED,
    THROWN,
    WORLD,
    Effect,
    Kind,
    Node,
    held,
)
from xdsl_escape.analysis.points_to.sets import AliasClassSet, ObjectSet
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import bits

# With more, the shape of a result counts as unknown.
_MOST_SHAPES = 8

_KeyT = TypeVar("_KeyT", bound=Hashable)


class LoadFact(NamedTuple):
    """The value may be loaded from the container."""

    container: Node
    value: Node


class LinkFact(NamedTuple):
    """The value may be stored in the container. If that is the world, the value leaks."""

    container: Node
    value: Node


class ResultFact(NamedTuple):
    position: int
    value: Node


class UseFact(NamedTuple):
    effect: Effect
    node: Node


class Evidence(NamedTuple):
    """The graph in which a fact was first found. That rests only on facts found earlier, so
    following a reason through recursive calls comes to an end."""

    points_to: PointsTo
    fact: LinkFact | ResultFact


_Origins: TypeAlias = dict[LinkFact | ResultFact, Evidence]


@dataclass
class PointsToSummary:
    """The facts about one function. Each load, link and use comes with its alias classes."""

    loads: dict[LoadFact, AliasClassSet] = field(default_factory=dict[LoadFact, AliasClassSet])
    links: dict[LinkFact, AliasClassSet] = field(default_factory=dict[LinkFact, AliasClassSet])
    results: dict[ResultFact, None] = field(default_factory=dict[ResultFact, None])
    uses: dict[UseFact, AliasClassSet] = field(default_factory=dict[UseFact, AliasClassSet])
    fresh: dict[Node, AliasClassSet] = field(default_factory=dict[Node, AliasClassSet])
    """The alias classes in which the objects of `RETURNED` and `HELD` can hold references."""
    shapes: dict[Shape | None, None] = field(default_factory=dict[Shape | None, None])
    """The shapes of `RETURNED`, with None for one that is not known or not on the heap."""
    unknown_targets: tuple[FuncOp, ...] = ()
    """The targets of a join that are unknown code, and so have no facts here."""
    merged: Mapping[Node, Node] = field(default_factory=dict[Node, Node], compare=False)
    """The name here of each node of the points-to graph that was merged with another."""
    evidence: _Origins = field(default_factory=_Origins, compare=False)
    """The origin of each fact, if escape paths are wanted."""

    @property
    def size(self) -> int:
        return len(self.loads) + len(self.links) + len(self.results) + len(self.uses)

    def name_of(self, node: Node) -> Node:
        return self.merged.get(node, node)

    def absorb(self, other: PointsToSummary) -> None:
        _add_all(self.loads, other.loads)
        _add_all(self.links, other.links)
        _add_all(self.uses, other.uses)
        _add_all(self.fresh, other.fresh)
        self.results |= other.results
        self.unknown_targets = tuple(dict.fromkeys(self.unknown_targets + other.unknown_targets))
        self.shapes = _bounded(self.shapes | other.shapes)
        for fact, evidence in other.evidence.items():
            self.evidence.setdefault(fact, evidence)


def image(points_to: PointsTo, node: Node) -> Node | None:
    """Returns the callers' name for a node, before any merging, or None if they cannot see it."""
    if not node.kind.is_fresh:
        return node
    own = points_to.set_of(node)
    if own & points_to.leaked:
        return WORLD
    if own & points_to.only_thrown:
        return THROWN
    if own & points_to.given:
        return RETURNED
    if not own & points_to.outlasting:
        return None
    # A name never changes on its way up, or a cycle of calls would take longer to settle.
    if node.kind is Kind.HELD:
        return node._replace(op=None)
    return held(points_to.solver.links[points_to.solver.indices[node]])


def summary_of(points_to: PointsTo, *, with_evidence: bool) -> PointsToSummary:
    """Returns a summary with every node that callers can see, however many there are."""
    summary, solver = PointsToSummary(), points_to.solver
    hidden = solver.fresh & ~points_to.outlasting
    names = list(solver.nodes)
    for index in bits(solver.fresh & ~hidden):
        node = names[index]
        if (name := image(points_to, node) or node) != WORLD:
            _add(summary.fresh, name, solver.links[index])
        if name == RETURNED:
            # What a callee left inside another object has no known shape.
            shapes = [None] if node in points_to.off_heap else points_to.shapes.get(node, [None])
            summary.shapes |= dict.fromkeys(shapes)
        names[index] = name
    summary.shapes = _bounded(summary.shapes)

    def seen(nodes: ObjectSet) -> Iterator[Node]:
        return map(names.__getitem__, bits(nodes & ~hidden))

    for (container, value), alias_classes in solver.outside_edges.items():
        _add(summary.loads, LoadFact(names[container], names[value]), alias_classes)
    # Every load may give null anyway.
    not_null = ~points_to.set_of(NULL)
    for index in bits(solver.objects & ~hidden):
        container = names[index]
        for alias_classes, cell in solver.cells[index].items():
            for value in seen(cell.nodes & not_null):
                if container != WORLD:
                    _add(summary.links, LinkFact(container, value), alias_classes)
                elif value.position >= 0:
                    summary.links[LinkFact(WORLD, value)] = ANY_CELL | PUBLISHING
    for position, nodes in points_to.results.items():
        summary.results |= dict.fromkeys(ResultFact(position, value) for value in seen(nodes))

    uses: dict[tuple[Effect, ObjectSet], AliasClassSet] = {}
    for accesses in points_to.accesses.values():
        for effect, reference, alias_classes, _ in accesses:
            _add(uses, (effect, reference.nodes), alias_classes)
    for (effect, nodes), alias_classes in uses.items():
        for node in seen(nodes & solver.objects):
            # Nobody else can tell how a fresh object was filled, only what lasts of its use.
            if node not in summary.fresh or effect in LASTING:
                _add(summary.uses, UseFact(effect, node), alias_classes)

    if with_evidence:
        facts = (*summary.links, *summary.results)
        summary.evidence = {fact: Evidence(points_to, fact) for fact in facts}
    return summary


def renamed(summary: PointsToSummary, merged: Mapping[Node, Node]) -> PointsToSummary:
    name = merged.get
    result = PointsToSummary(fresh=dict(summary.fresh), shapes=summary.shapes, merged=merged)
    result.unknown_targets = summary.unknown_targets
    for (container, value), alias_classes in summary.loads.items():
        _add(result.loads, LoadFact(name(container, container), name(value, value)), alias_classes)
    for (container, value), alias_classes in summary.links.items():
        _add(result.links, LinkFact(name(container, container), name(value, value)), alias_classes)
    for position, value in summary.results:
        result.results[ResultFact(position, name(value, value))] = None
    for (effect, node), alias_classes in summary.uses.items():
        _add(result.uses, UseFact(effect, name(node, node)), alias_classes)
    for fact, evidence in summary.evidence.items():
        fact = fact._replace(value=name(fact.value, fact.value))
        if isinstance(fact, LinkFact):
            fact = fact._replace(container=name(fact.container, fact.container))
        result.evidence.setdefault(fact, evidence)
    return result


def _bounded(shapes: dict[Shape | None, None]) -> dict[Shape | None, None]:
    return {None: None} if None in shapes or len(shapes) > _MOST_SHAPES else shapes


def _add(facts: dict[_KeyT, AliasClassSet], fact: _KeyT, alias_classes: AliasClassSet) -> None:
    facts[fact] = facts.get(fact, NO_CELL) | alias_classes


def _add_all(facts: dict[_KeyT, AliasClassSet], others: Mapping[_KeyT, AliasClassSet]) -> None:
    for fact, alias_classes in others.items():
        _add(facts, fact, alias_classes)
