"""An inclusion graph, in the manner of Andersen: holders of nodes, and edges that nodes flow along.

Sets of nodes are bit masks. They only grow, and each node crosses each edge once.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.flows.nodes import WORLD, Kind, Node, Wildcard, may_overlap
from xdsl_escape.analysis.graphs import bits

if TYPE_CHECKING:
    from xdsl_escape.analysis.flows.summaries import Evidence


class Reason(NamedTuple):
    """Why an edge exists."""

    op: Operation
    text: str
    evidence: Evidence | None = None
    """For a call: what happens in the callee."""


class Holder:
    """Something that may refer to objects: a value, or some cells of a node."""

    __slots__ = ("container", "edges", "nodes", "selections", "sent", "watchers")

    def __init__(self, container: Node | None = None):
        self.container = container
        """The node whose cells these are."""
        self.nodes = 0
        self.sent = 0
        self.edges: dict[Holder, Reason | None] = {}
        self.selections: dict[Holder, None] = {}
        """Holders that get only some of its nodes."""
        self.watchers: list[Callable[[Node], None]] = []


class PointsTo:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.objects = 0
        """The nodes that are not marks."""
        self.outer = 0
        self.arguments = 0
        self.cells: dict[Node, dict[Hashable, Holder]] = {}
        """What this function, or a callee, stores in each family of each node."""
        self.sources: dict[Node, dict[Holder, None]] = {}
        """Where each node enters the graph."""
        self._bits: dict[Node, int] = {}
        self._readable: dict[Node, dict[Hashable, Holder]] = {}
        self._foreign: dict[Node, Holder] = {}
        self._pending: deque[Holder] = deque()

    def bit(self, node: Node) -> int:
        if (bit := self._bits.get(node)) is None:
            bit = self._bits[node] = 1 << len(self.nodes)
            self.nodes.append(node)
            self.objects |= 0 if node.kind.is_mark else bit
            self.outer |= bit if node.kind.is_outer else 0
            self.arguments |= bit if node.kind is Kind.ARGUMENT else 0
        return bit

    def known_bit(self, node: Node) -> int:
        """Zero for a node that the function never meets."""
        return self._bits.get(node, 0)

    def members(self, mask: int) -> Iterator[Node]:
        return (self.nodes[index] for index in bits(mask))

    def holder_of(self, node: Node) -> Holder:
        holder = Holder()
        self.add(holder, node)
        return holder

    def add(self, holder: Holder, node: Node) -> None:
        self.sources.setdefault(node, {})[holder] = None
        self._grow(holder, self.bit(node))

    def select(self, source: Holder, target: Holder, node: Node) -> None:
        """Let just this node through."""
        source.selections[target] = None
        self._grow(target, self.bit(node))

    def connect(self, source: Holder, target: Holder, reason: Reason | None = None) -> None:
        if target not in source.edges:
            source.edges[target] = reason
            self._grow(target, source.sent)

    def watch(self, holder: Holder, watcher: Callable[[Node], None]) -> None:
        """Call it once for each object that the holder has, or comes to have."""
        holder.watchers.append(watcher)
        for node in self.members(holder.sent & self.objects):
            watcher(node)

    def load(self, reference: Holder, family: Hashable, into: Holder, why: Reason | None) -> None:
        self.watch(reference, lambda node: self.connect(self._readable_in(node, family), into, why))

    def store(self, reference: Holder, family: Hashable, value: Holder, why: Reason | None) -> None:
        def store_in(node: Node) -> None:
            if node != WORLD:
                self.connect(value, self._cell(node, family), why)
            elif family is not Wildcard.SHUFFLED:
                self.connect(value, self._cell(node, Wildcard.ANY), why)

        self.watch(reference, store_in)

    def beyond(self, reference: Holder, why: Reason | None) -> Holder:
        """All that it reaches in one step or more."""
        reached = Holder()
        self.load(reference, Wildcard.ANY, reached, why)
        self.load(reached, Wildcard.ANY, reached, why)
        return reached

    def solve(self) -> None:
        while self._pending:
            holder = self._pending.popleft()
            news, holder.sent = holder.nodes & ~holder.sent, holder.nodes
            for target in holder.edges:
                self._grow(target, news)
            for watcher in holder.watchers[:]:
                for node in self.members(news & self.objects):
                    watcher(node)

    def _grow(self, holder: Holder, mask: int) -> None:
        if mask & ~holder.nodes:
            if holder.nodes == holder.sent:
                self._pending.append(holder)
            holder.nodes |= mask

    def _readable_in(self, node: Node, family: Hashable) -> Holder:
        """What a load may find there."""
        readable = self._readable.setdefault(node, {})
        if (holder := readable.get(family)) is not None:
            return holder
        holder = readable[family] = Holder()
        if node.kind is Kind.ARGUMENT:
            self.add(holder, node._replace(kind=Kind.FIELD, family=family))
        else:
            self.connect(self._left_by_others(node), holder)
        for stored, cell in self.cells.get(node, {}).items():
            self._show(cell, stored, holder, family)
        return holder

    def _show(self, cell: Holder, stored: Hashable, reader: Holder, read: Hashable) -> None:
        # What is read back from the world goes by the world's name.
        if cell.container != WORLD and may_overlap(stored, read):
            self.connect(cell, reader)

    def _cell(self, node: Node, family: Hashable) -> Holder:
        cells = self.cells.setdefault(node, {})
        if (cell := cells.get(family)) is None:
            cell = cells[family] = Holder(node)
            for read, reader in self._readable.get(node, {}).items():
                self._show(cell, family, reader, read)
            self.watch(cell, lambda child: self._expose(child, node, family))
        return cell

    def _left_by_others(self, node: Node) -> Holder:
        """What its cells may hold that this function did not put there under this name."""
        if (holder := self._foreign.get(node)) is None:
            holder = self._foreign[node] = Holder()
            if node.kind.is_outer:
                self.add(holder, node if node == WORLD else node._replace(kind=Kind.BEYOND))
        return holder

    def _expose(self, child: Node, container: Node, family: Hashable) -> None:
        """Once others can reach a fresh object, they can fill it.

        store %fresh, %a[f]       %a and %b may be one object,
        %alias = load %b[f]
        store %c, %alias[g]
        %x = load %fresh[g]       so %x may be %c. It is called what is beyond %a[f].
        """
        if not child.kind.is_fresh:
            return
        if container.kind is Kind.ARGUMENT:
            family = Wildcard.ANY if isinstance(family, Wildcard) else family
            container = container._replace(kind=Kind.FIELD, family=family)
        self.connect(self._left_by_others(container), self._left_by_others(child))
