"""The flows of one function, whatever the order of its ops."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.flow_graph import FlowGraph
from xdsl_escape.analysis.flows.nodes import WORLD, Effect, Kind, Node
from xdsl_escape.analysis.flows.points_to import Holder, PointsTo
from xdsl_escape.analysis.graphs import bits, strong_components, union
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Dispatches, Home


class Access(NamedTuple):
    effect: Effect
    holder: Holder
    family: Hashable
    alias: Node | None = None
    """For a call: the callee's name for these objects."""


class Store(NamedTuple):
    container: Holder
    value: Holder


class FunctionFlows:
    """`constraints` fills it in. A region of an op with no model counts as a function here."""

    def __init__(self, graph: FlowGraph):
        self.graph = graph
        self.points_to = PointsTo()
        self.holders: dict[SSAValue, Holder] = {}
        self.results: dict[int, Holder] = {}
        self.made: dict[Operation, int] = {}
        """The fresh nodes of each allocation and call."""
        self.shapes: dict[Node, dict[Shape | None, None]] = {}
        """Of each site and returned node. None for any that is not known."""
        self.off_heap: dict[Node, Home] = {}
        self.accesses: dict[Operation, list[Access]] = {}
        self.stores: dict[Operation, list[Store]] = {}
        """A return counts as a store into the world."""
        self.bindings: dict[Operation, dict[FuncOp, dict[Node, Holder]]] = {}
        """For each call and each function that it may reach: what the callee's nodes are here."""
        self.opaque: set[Operation] = set()
        """The ops that are unknown code, or that call it directly."""

    def nodes_of(self, value: SSAValue) -> int:
        """With marks. A value that the graph does not cover may be anything."""
        holder = self.holders.get(value)
        return self.points_to.bit(WORLD) if holder is None else holder.nodes

    def objects_of(self, value: SSAValue) -> int:
        return self.nodes_of(value) & self.points_to.objects

    def members(self, mask: int) -> Iterator[Node]:
        return self.points_to.members(mask)

    def settled_shapes(self, node: Node) -> Collection[Shape] | None:
        """All that its objects may have, or None if that is not known."""
        shapes = [shape for shape in self.shapes.get(node, ()) if shape is not None]
        # An invoke finds its targets, and so their shapes, only as the graph is being solved.
        if node.op is None or isinstance(self.graph.meanings[node.op], Dispatches):
            return None
        return shapes if shapes and len(shapes) == len(self.shapes[node]) else None

    def reach(self, mask: int) -> int:
        """These objects, and all that they may hold at any depth. The world holds only itself."""
        reached = 0
        mask &= self.points_to.objects
        while mask := mask & ~reached:
            reached |= self._reaches[mask.bit_length() - 1]
        return reached

    @cached_property
    def leaked(self) -> int:
        """What may come within reach of a global, unknown code or another thread."""
        return self.reach(self.points_to.bit(WORLD) | self.stored_in(WORLD))

    @cached_property
    def exposed(self) -> int:
        """What someone else may reach while the function runs, outer nodes included."""
        return self.leaked | self.reach(self.points_to.outer)

    @cached_property
    def returned(self) -> int:
        """What the results may be, without what they hold."""
        return union(holder.nodes for holder in self.results.values())

    @cached_property
    def outlasting(self) -> int:
        """What may be reachable after the function returns."""
        return self.exposed | self.reach(self.returned)

    @cached_property
    def passed(self) -> int:
        """What a callee may reach."""
        operands = (value for call in self.bindings for value in call.operands)
        return self.reach(union(self.holders[v].nodes for v in operands if v in self.holders))

    def may_share(self, first: int, second: int, escaped: int) -> bool:
        """Whether one object may be in both sets, when only these nodes have escaped."""
        outer = self.points_to.outer
        # An argument is older than every fresh object.
        loaded = outer & ~self.points_to.arguments
        return bool(
            first & second & self.points_to.objects
            or (first & outer and second & outer)
            or (first & loaded and second & escaped)
            or (second & loaded and first & escaped)
        )

    def handed_over(self, op: Operation, containers: int) -> int:
        """What the op may bring within reach of these nodes."""
        stores, handed, before = self.stores.get(op, ()), 0, None
        while stores and handed != before:
            before, seen = handed, containers | handed
            handed = self.reach(union(value.nodes for into, value in stores if into.nodes & seen))
        return handed

    def contents(self, mask: int) -> int:
        """All that these objects may hold, at any depth."""
        return self.reach(
            union(self.stored_in(node) for node in self.members(mask) if node != WORLD)
        )

    def affected(self, effect: Effect) -> int:
        """What any op may do this to."""
        accesses = (access for accesses in self.accesses.values() for access in accesses)
        return union(access.holder.nodes for access in accesses if access.effect & effect)

    def stored_in(self, node: Node) -> int:
        cells = self.points_to.cells.get(node, {})
        return union(cell.nodes for cell in cells.values()) & self.points_to.objects

    @cached_property
    def _reaches(self) -> list[int]:
        nodes = self.points_to.nodes
        children = [0 if node == WORLD else self.stored_in(node) for node in nodes]
        for index, node in enumerate(nodes):
            if (parent := self.natural_container(node)) is not None:
                children[self.points_to.bit(parent).bit_length() - 1] |= 1 << index
        reaches = [0] * len(nodes)
        for component in strong_components(range(len(nodes)), lambda i: bits(children[i])):
            below = union(reaches[child] for i in component for child in bits(children[i]))
            reached = below | union(1 << index for index in component)
            for index in component:
                reaches[index] = reached
        return reaches

    def natural_container(self, node: Node) -> Node | None:
        """What holds an outer node from the start."""
        field = node._replace(kind=Kind.FIELD)
        if node.kind is Kind.BEYOND and self.points_to.known_bit(field):
            return field
        if node.kind in (Kind.FIELD, Kind.BEYOND):
            return Node(Kind.ARGUMENT, position=node.position)
        return None
