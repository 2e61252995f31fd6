"""Solves an inclusion graph, after Andersen: variables, and edges that nodes flow along.

Sets of nodes only grow, and each node crosses each edge once. A load from an object that others
can reach also gives a `LOADED` node, for what they may have put there, and the solver notes which
load it came from. Those are the outside edges of Whaley and Rinard.

    %x = obj.load %arg[@Box::@v]          argument 0 --v--> LOADED, and %x -> LOADED
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL, NO_CELL, PUBLISHING
from xdsl_escape.analysis.points_to.nodes import FIXED_NODES, READ_ONLY, WORLD, Kind, Node, argument
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.support.graphs import bits

if TYPE_CHECKING:
    from xdsl_escape.analysis.points_to.summaries import Evidence

_WORLD, _READ_ONLY = _SHARED = FIXED_NODES.index(WORLD), FIXED_NODES.index(READ_ONLY)

# Past this many nodes beyond one argument, new ones go by their last load, and then are all one.
_MOST_PATHS, _MOST_LOADED = 24, 32


class OverBudget(Exception):
    """Solving took more steps than it was allowed."""


class EdgeCause(Enum):
    MEANING = auto()
    """The edge comes from the op's own meaning, or from its callee's summary."""
    UNKNOWN_CODE = auto()
    REARRANGED = auto()
    """The edge comes from a non-capturing use by unknown code."""


class EdgeReason(NamedTuple):
    """The reason for an edge, which `reasons` puts into words."""

    op: Operation
    cause: EdgeCause = EdgeCause.MEANING
    callee: FuncOp | None = None
    evidence: Evidence | None = None
    """What happens in the callee."""
    alias_class: Hashable = None
    """The alias class of the cell, where an allocation fills several."""


class PointsToVariable:
    """Something that may refer to objects: a value, or some cells of a node."""

    __slots__ = ("container", "edges", "loads", "nodes", "sent", "stores", "watchers")

    def __init__(self, container: int | None = None):
        self.container = container
        self.nodes = self.sent = NO_OBJECTS
        self.edges: dict[PointsToVariable, EdgeReason | None] = {}
        self.loads: dict[AliasClassSet, PointsToVariable] = {}
        self.stores: dict[AliasClassSet, PointsToVariable] = {}
        self.watchers: tuple[Callable[[ObjectSet], None], ...] = ()


class Solver:
    """The inclusion graph. Nodes go by their index, which is also their bit in a set."""

    def __init__(self, most_steps: int):
        self.nodes: list[Node] = []
        self.indices: dict[Node, int] = {}
        self.objects = self.fresh = self.outer = self.arguments = NO_OBJECTS
        """The nodes of each kind. Objects are all those that are not marks."""
        self.links: list[AliasClassSet] = []
        """The alias classes in which each node's objects can hold references."""
        self.cells: list[dict[AliasClassSet, PointsToVariable]] = []
        """What this function, or a callee, stores in each node."""
        self.outside_edges: dict[tuple[int, int], AliasClassSet] = {}
        """The edges from a node to the `LOADED` node that a load from it gives."""
        self.sources: list[list[PointsToVariable]] = []
        self.selections: dict[PointsToVariable, list[PointsToVariable]] = {}
        """The variables that get only some nodes of another."""
        self._readers: list[dict[AliasClassSet, PointsToVariable]] = []
        self._exposers: list[ObjectSet] = []
        """The arguments through which others can reach each node, and perhaps the world."""
        self._loaded_count = Counter[int]()
        self._changed: deque[PointsToVariable] = deque()
        self.steps = 0
        self._most_steps = most_steps
        for node in FIXED_NODES:
            self.index(node)

    def index(self, node: Node, links: AliasClassSet = ANY_CELL) -> int:
        if (index := self.indices.get(node)) is not None:
            return index
        index = self.indices[node] = len(self.nodes)
        bit, kind, exposers = ObjectSet(1 << index), node.kind, NO_OBJECTS
        self.nodes.append(node)
        if kind.is_fresh:
            self.fresh |= bit
        elif kind.is_outer:
            self.outer |= bit
            self.arguments |= bit if kind is Kind.ARGUMENT else NO_OBJECTS
            exposer = self.indices[argument(node.position)] if kind is Kind.LOADED else index
            exposers = ObjectSet(1 << exposer)
        self.objects |= NO_OBJECTS if kind.is_mark else bit
        self.links.append(links)
        self.cells.append({})
        self.sources.append([])
        self._readers.append({})
        self._exposers.append(exposers)
        return index

    def add(self, variable: PointsToVariable, index: int) -> PointsToVariable:
        self.sources[index].append(variable)
        self._grow(variable, ObjectSet(1 << index))
        return variable

    def selection(self, source: PointsToVariable) -> PointsToVariable:
        """Returns a variable for those of the source's nodes that are given to `select`."""
        self.selections.setdefault(source, []).append(target := PointsToVariable())
        return target

    def select(self, selection: PointsToVariable, nodes: ObjectSet) -> None:
        self._grow(selection, nodes)

    def connect(
        self, source: PointsToVariable, target: PointsToVariable, reason: EdgeReason | None = None
    ) -> None:
        if target not in source.edges:
            source.edges[target] = reason
            if source.sent:
                self._grow(target, source.sent)

    def watch(self, variable: PointsToVariable, watcher: Callable[[ObjectSet], None]) -> None:
        """Calls the watcher with the variable's objects, and then with those that it gains."""
        variable.watchers += (watcher,)
        if objects := variable.sent & self.objects:
            watcher(objects)

    def loaded(self, reference: PointsToVariable, alias_classes: AliasClassSet) -> PointsToVariable:
        """Returns the variable for what a load finds, shared by all such loads of the reference."""
        if (result := reference.loads.get(alias_classes)) is None:
            result = reference.loads[alias_classes] = PointsToVariable()
            for index in bits(reference.sent & self.objects):
                self._load(index, alias_classes, result)
        return result

    def stored(self, reference: PointsToVariable, alias_classes: AliasClassSet) -> PointsToVariable:
        """Returns the variable for what a store writes, shared by all such stores to it."""
        if (value := reference.stores.get(alias_classes)) is None:
            value = reference.stores[alias_classes] = PointsToVariable()
            for index in bits(reference.sent & self.objects):
                self._store(index, alias_classes, value)
        return value

    def solve(self) -> None:
        changed = self._changed
        while changed:
            variable = changed.popleft()
            news, variable.sent = variable.nodes & ~variable.sent, variable.nodes
            for target in variable.edges:
                # This is `_grow`, on the hottest path of the analysis.
                if news & ~target.nodes:
                    if target.nodes == target.sent:
                        changed.append(target)
                    target.nodes |= news
            self.steps += len(variable.edges)
            if news := news & self.objects:
                self._apply_constraints(variable, news)
            if self.steps > self._most_steps:
                raise OverBudget

    def _apply_constraints(self, variable: PointsToVariable, news: ObjectSet) -> None:
        if variable.loads or variable.stores:
            self.steps += news.bit_count() * (len(variable.loads) + len(variable.stores))
            for index in bits(news):
                for alias_classes, result in variable.loads.items():
                    self._load(index, alias_classes, result)
                for alias_classes, value in variable.stores.items():
                    self._store(index, alias_classes, value)
        if variable.container is not None and (exposers := self._exposers[variable.container]):
            self._expose(news, exposers)
        for watcher in variable.watchers:
            watcher(news)

    def _grow(self, variable: PointsToVariable, nodes: ObjectSet) -> None:
        if nodes & ~variable.nodes:
            if variable.nodes == variable.sent:
                self._changed.append(variable)
            variable.nodes |= nodes

    def _load(self, index: int, alias_classes: AliasClassSet, result: PointsToVariable) -> None:
        alias_classes = ANY_CELL if index in _SHARED else alias_classes & self.links[index]
        if not alias_classes:
            return
        if (reader := self._readers[index].get(alias_classes)) is None:
            reader = self._readers[index][alias_classes] = PointsToVariable()
            self._read_from_others(index, alias_classes, reader, self._exposers[index])
            # What is read back from the world goes by the world's name.
            for stored, cell in () if index == _WORLD else self.cells[index].items():
                if stored & alias_classes:
                    self.connect(cell, reader)
        self.connect(reader, result)

    def _store(self, index: int, alias_classes: AliasClassSet, value: PointsToVariable) -> None:
        if index == _WORLD:
            if not alias_classes & PUBLISHING:
                return
            alias_classes = ANY_CELL | PUBLISHING
        elif index != _READ_ONLY and alias_classes & self.links[index]:
            alias_classes &= self.links[index] | PUBLISHING
        else:
            return
        if (cell := self.cells[index].get(alias_classes)) is None:
            cell = self.cells[index][alias_classes] = PointsToVariable(index)
            for read, reader in () if index == _WORLD else self._readers[index].items():
                if read & alias_classes:
                    self.connect(cell, reader)
        self.connect(value, cell)

    def _read_from_others(
        self, index: int, classes: AliasClassSet, reader: PointsToVariable, exposers: ObjectSet
    ) -> None:
        """Adds what the cells may hold that this function did not put there under this name."""
        for exposer in bits(exposers):
            if exposer in _SHARED:
                self.add(reader, exposer)
                continue
            loaded = self._name_load(self.nodes[index], self.nodes[exposer].position, classes)
            edge = index, loaded
            self.outside_edges[edge] = self.outside_edges.get(edge, NO_CELL) | classes
            self.add(reader, loaded)

    def _name_load(self, container: Node, position: int, alias_classes: AliasClassSet) -> int:
        """Returns a node for a load's result. Any is sound, as the outside edges define it."""
        last = AliasClassSet(alias_classes & AliasClassSet(-alias_classes))
        if container.kind is Kind.LOADED:
            first = container.first or container.last
        else:
            first = ANY_CELL if container.kind.is_fresh else NO_CELL
        node = Node(Kind.LOADED, None, position, first, last)
        if (index := self.indices.get(node)) is not None:
            return index
        if (count := self._loaded_count[position]) >= _MOST_PATHS:
            node = node._replace(first=ANY_CELL)
            if count >= _MOST_LOADED and node not in self.indices:
                node = node._replace(last=ANY_CELL)
        self._loaded_count[position] += node not in self.indices
        return self.index(node)

    def _expose(self, children: ObjectSet, exposers: ObjectSet) -> None:
        """Notes that others can reach these fresh objects, and so can fill them.

        store %fresh, %a[f]       %a and %b may be one object,
        %alias = load %b[f]
        store %c, %alias[g]
        %x = load %fresh[g]       so %x may be %c. It is called what is loaded beyond %a.
        """
        pending = [children]
        while pending:
            for index in bits(pending.pop() & self.fresh):
                if new := exposers & ~self._exposers[index]:
                    self._exposers[index] |= new
                    for alias_classes, reader in self._readers[index].items():
                        self._read_from_others(index, alias_classes, reader, new)
                    pending += (cell.sent for cell in self.cells[index].values())
