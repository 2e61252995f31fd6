"""What a caller needs to know of a function, as facts about the nodes that both can name.

Objects that the function makes appear as `RETURNED` or `HELD`, or as the world if they leak.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import WORLD, Effect, Kind, Node, Wildcard
from xdsl_escape.semantics.shape import Shape

RETURNED = Node(Kind.RETURNED)
HELD = Node(Kind.HELD)

_LASTING = Effect.LOCK | Effect.FREE


@dataclass(frozen=True)
class Link:
    """The value may be stored in the container. If that is the world, the value leaks."""

    container: Node
    family: Hashable
    value: Node


@dataclass(frozen=True)
class Result:
    position: int
    value: Node


@dataclass(frozen=True)
class Use:
    effect: Effect
    node: Node
    family: Hashable


@dataclass(frozen=True)
class ReturnsShape:
    shape: Shape | None
    """None if it is not known, or not on the heap."""


Fact: TypeAlias = Link | Result | Use | ReturnsShape

Summary: TypeAlias = dict[Fact, FunctionFlows]
"""Each fact, with the flows in which it was first found. Those rest only on facts found earlier,
so following a reason through recursive calls comes to an end."""


class Evidence(NamedTuple):
    flows: FunctionFlows
    fact: Link | Result


def image(flows: FunctionFlows, node: Node) -> Node | None:
    """The summary's name for a node. None if no caller can see it."""
    if not node.kind.is_fresh:
        return node
    bit = flows.points_to.bit(node)
    if bit & flows.leaked:
        return WORLD
    if bit & flows.returned:
        return RETURNED
    return HELD if bit & flows.outlasting else None


def facts_of(flows: FunctionFlows) -> Iterator[Fact]:
    """Some come more than once."""
    images = {node: image(flows, node) for node in flows.points_to.nodes}

    def seen(mask: int) -> list[Node]:
        return [to for to in dict.fromkeys(map(images.get, flows.members(mask))) if to is not None]

    for node, cells in flows.points_to.cells.items():
        for family, cell in cells.items():
            if (container := images[node]) == WORLD:
                leaks = (value for value in seen(cell.nodes) if value.position >= 0)
                yield from (Link(WORLD, Wildcard.ANY, value) for value in leaks)
            elif container is not None:
                yield from (Link(container, family, value) for value in seen(cell.nodes))

    for position, holder in flows.results.items():
        yield from (Result(position, value) for value in seen(holder.nodes))
    for node, name in images.items():
        if name == RETURNED:
            # What a callee left inside another object has no known shape.
            shapes, on_heap = flows.shapes.get(node, [None]), node not in flows.off_heap
            yield from (ReturnsShape(shape if on_heap else None) for shape in shapes)

    accesses = (access for accesses in flows.accesses.values() for access in accesses)
    for effect, mask, family in dict.fromkeys(
        (a.effect, a.holder.nodes, a.family) for a in accesses
    ):
        for node in seen(mask & flows.points_to.objects):
            # Nobody else can tell how a fresh object was filled, only that it is locked or dead.
            if seen_effect := effect & _LASTING if node.kind.is_fresh else effect:
                yield Use(seen_effect, node, family)
