"""Keeps a summary small, by merging the nodes that it loads from each argument.

    load %map[table] -> a,  a[*] -> b,  b[next] -> c,  b[value] -> d,  c[value] -> e;  gives d, e
    load %map[table] -> a,  a[*, next] -> a,  a[value] -> d;  gives d

What the caller learns nothing from goes first, so a collection's links and its payload stay apart.
Each step is tried in turn until the summary fits. After the last, its size depends only on the
function's signature.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL, NO_CELL, PUBLISHING
from xdsl_escape.analysis.points_to.nodes import LASTING, WORLD, Kind, Node
from xdsl_escape.analysis.points_to.sets import AliasClassSet
from xdsl_escape.analysis.points_to.summaries import PointsToSummary, renamed
from xdsl_escape.support.graphs import post_order

_MOST_FACTS = 64


def widened(summary: PointsToSummary) -> PointsToSummary:
    """Returns a copy of the summary, with nodes merged until it is small."""
    if summary.size <= _MOST_FACTS:
        return renamed(summary, {})
    merges = (_merge(summary, class_of) for class_of in _ways_to_merge(summary))
    fitting = next((smaller for smaller in merges if smaller.size <= _MOST_FACTS), None)
    return fitting or _merge(summary, lambda node: None)


def coarsest(summary: PointsToSummary) -> PointsToSummary:
    """Returns a copy with one node beyond each argument, in which all alias classes are one."""

    def widest(alias_classes: AliasClassSet) -> AliasClassSet:
        return ANY_CELL | alias_classes & PUBLISHING

    loaded = {value: Node(Kind.LOADED, position=value.position) for _, value in summary.loads}
    merged = renamed(summary, loaded)
    return replace(
        merged,
        loads=dict.fromkeys(merged.loads, ANY_CELL),
        links={link: widest(alias_classes) for link, alias_classes in merged.links.items()},
        uses={use: alias_classes and ANY_CELL for use, alias_classes in merged.uses.items()},
        fresh=dict.fromkeys(merged.fresh, ANY_CELL),
    )


def _ways_to_merge(summary: PointsToSummary) -> Iterator[Callable[[Node], Hashable]]:
    """Yields key functions, finest first. Nodes of one argument with equal keys are merged."""
    roles = _roles(summary)
    containers = defaultdict[Node, list[Node]](list)
    for container, value in summary.loads:
        containers[value].append(container)
    # The rest are only read, written or compared, and no reference is stored in them.
    active = set(post_order(roles, containers.__getitem__))

    def by_last_load(node: Node) -> Hashable:
        return (node.first == NO_CELL, node.last) if node in active else None

    yield lambda node: node if node in active else None
    yield by_last_load
    yield lambda node: frozenset(roles.get(node, ())) if node in active else None
    yield lambda node: frozenset(role for role, _ in roles.get(node, ()))


def _roles(summary: PointsToSummary) -> dict[Node, list[tuple[str, Hashable]]]:
    """Returns what is done with each node that could harm a caller's own objects."""
    roles = defaultdict[Node, list[tuple[str, Hashable]]](list)
    for container, value in summary.links:
        roles[container].append(("filled", value.position))
        roles[value].append(("leaked" if container == WORLD else "kept", container.position))
    for position, value in summary.results:
        roles[value].append(("kept", ~position - 1))
    for effect, node in summary.uses:
        if effect in LASTING:
            roles[node].append(("unlike a copy", effect))
    return dict(roles)


def _merge(summary: PointsToSummary, class_of: Callable[[Node], Hashable]) -> PointsToSummary:
    names: dict[Hashable, Node] = {}
    merged: dict[Node, Node] = {}
    # In order, so that the names do not depend on which load came first.
    for node in sorted({value for _, value in summary.loads}):
        merged[node] = names.setdefault((node.position, class_of(node)), node)
    return renamed(summary, merged)
