"""Answers questions about the points-to graph of one function, whatever the order of its ops."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, Segment
from xdsl_escape.analysis.points_to.alias_classes import ANY_CELL, AliasClasses
from xdsl_escape.analysis.points_to.nodes import READ_ONLY, WORLD, Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.analysis.points_to.solver import PointsToVariable, Solver
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Dispatches, Placement
from xdsl_escape.support.graphs import bits, strong_components, union


class Access(NamedTuple):
    effect: Effect
    reference: PointsToVariable
    alias_classes: AliasClassSet
    alias: Node | None = None
    """The name that the callee's summary has for these objects, if a call makes the access."""

    @property
    def nodes(self) -> ObjectSet:
        return self.reference.nodes


class ReferenceStore(NamedTuple):
    container: PointsToVariable
    value: PointsToVariable

    @property
    def containers(self) -> ObjectSet:
        return self.container.nodes

    @property
    def values(self) -> ObjectSet:
        return self.value.nodes


class Binding(NamedTuple):
    """One summary, as it was replayed at a call."""

    callee: FuncOp | Targets
    """The function, or the targets whose summaries were joined."""
    variables: Mapping[Node, PointsToVariable]

    @property
    def functions(self) -> Sequence[FuncOp]:
        return self.callee.functions if isinstance(self.callee, Targets) else (self.callee,)

    def objects(self, name: Node) -> ObjectSet:
        """Returns what a node of the summary stands for here."""
        return variable.nodes if (variable := self.variables.get(name)) else NO_OBJECTS


class PointsTo:
    """The points-to graph of one root region, which `constraints` fills in."""

    def __init__(self, graph: FlowGraph, alias_classes: AliasClasses, solver: Solver):
        self.graph = graph
        self.alias_classes = alias_classes
        self.made: dict[Operation, ObjectSet] = {}
        """The fresh nodes of each allocation and call."""
        self.shapes: dict[Node, dict[Shape | None, None]] = {}
        """The shapes of each site and returned node, with None for any that is not known."""
        self.off_heap: dict[Node, Placement] = {}
        self.accesses: dict[Operation, list[Access]] = {}
        self.stores: dict[Operation, list[ReferenceStore]] = {}
        """The stores of each op. A return counts as a store into the world."""
        self.bindings: dict[Operation, list[Binding]] = {}
        """The summaries that were replayed at each call and invoke."""
        self.opaque: set[Operation] = set()
        """The ops that are unknown code, or that call it directly."""
        self.nodes: Sequence[Node] = solver.nodes
        self.world = ObjectSet(1 << solver.indices[WORLD] | 1 << solver.indices[READ_ONLY])

        # These are for this package alone.
        self.solver = solver
        self.variables: dict[SSAValue, PointsToVariable] = {}
        self.result_variables: dict[int, PointsToVariable] = {}

    @property
    def objects(self) -> ObjectSet:
        """The nodes that are not marks."""
        return self.solver.objects

    @property
    def outer(self) -> ObjectSet:
        return self.solver.outer

    @property
    def arguments(self) -> ObjectSet:
        return self.solver.arguments

    @cached_property
    def made_in(self) -> dict[Segment, ObjectSet]:
        made = self.made
        return {s: union(made.get(op, NO_OBJECTS) for op in s.ops) for s in self.graph.segments}

    def made_by(self, segments: Iterable[Segment]) -> ObjectSet:
        return union(map(self.made_in.__getitem__, segments))

    def set_of(self, *nodes: Node) -> ObjectSet:
        """Returns the set of these nodes, without those that the function never meets."""
        indices = self.solver.indices
        return ObjectSet(union(1 << indices[node] for node in nodes if node in indices))

    def members(self, nodes: ObjectSet) -> Iterator[Node]:
        return map(self.solver.nodes.__getitem__, bits(nodes))

    def sites(self, nodes: ObjectSet) -> list[Operation]:
        """Returns the allocations among the nodes, without the objects that callees make."""
        return [node.op for node in self.members(nodes) if node.op and node.kind is Kind.SITE]

    def each(self, nodes: ObjectSet) -> Iterator[ObjectSet]:
        return (ObjectSet(1 << index) for index in bits(nodes))

    def follows(self, value: SSAValue) -> bool:
        """Returns whether the value is a reference that some op of the graph gives or takes."""
        return value in self.variables

    def nodes_of(self, value: SSAValue) -> ObjectSet:
        """Returns the points-to set of the value, with its null, undefined and view marks."""
        variable = self.variables.get(value)
        return self.world if variable is None else variable.nodes

    def objects_of(self, value: SSAValue) -> ObjectSet:
        return self.nodes_of(value) & self.solver.objects

    def nodes_of_type(self, reference_type: type[Attribute]) -> ObjectSet:
        """Returns the union of the points-to sets, with marks, of all values of such a type."""
        values = self.variables.items()
        return union(own.nodes for value, own in values if isinstance(value.type, reference_type))

    def operands_of(self, op: Operation) -> ObjectSet:
        variables = self.variables
        return union(variables[value].nodes for value in op.operands if value in variables)

    def callees(self, op: Operation) -> Sequence[FuncOp]:
        """Returns the functions that the op may call, declarations included."""
        match self.bindings.get(op, ()):
            case [binding]:
                return binding.functions
            case bindings:
                return list(dict.fromkeys(to for binding in bindings for to in binding.functions))

    @cached_property
    def called(self) -> Sequence[FuncOp | Targets]:
        """The successors in the call graph, without the methods that no receiver here has."""
        return list(dict.fromkeys(b.callee for call in self.bindings.values() for b in call))

    def settled_shapes(self, node: Node) -> Collection[Shape] | None:
        """Returns all the shapes that the node's objects may have, or None if one is unknown."""
        # An invoke finds its targets, and so their shapes, only as the graph is being solved.
        if node.op is None or isinstance(self.graph.meanings[node.op], Dispatches):
            return None
        shapes = [shape for shape in self.shapes.get(node, ()) if shape is not None]
        return shapes if shapes and len(shapes) == len(self.shapes[node]) else None

    def reach(self, nodes: ObjectSet) -> ObjectSet:
        """Returns these objects and all that they may hold. The world holds only itself."""
        reached, reaches = NO_OBJECTS, self._reaches
        nodes &= self.solver.objects
        while nodes:
            reached |= reaches[nodes.bit_length() - 1]
            nodes &= ~reached
        return reached

    @cached_property
    def results(self) -> dict[int, ObjectSet]:
        """The points-to set of each result that is a reference, by its position."""
        return {position: variable.nodes for position, variable in self.result_variables.items()}

    def is_fresh_result(self, position: int) -> bool:
        """Returns whether the result is null, or a new object to which nothing else leads."""
        others = union(nodes for i, nodes in self.results.items() if i != position)
        return not self.results.get(position, NO_OBJECTS) & (self.exposed | self.reach(others))

    @cached_property
    def locks(self) -> dict[Operation, list[Access]]:
        """The accesses that lock or unlock, of each op that has any."""
        ops = self.accesses.items()
        return {op: own for op, by in ops if (own := [a for a in by if a.effect is Effect.LOCK])}

    @cached_property
    def leaked(self) -> ObjectSet:
        """The objects that may come within reach of a global, unknown code or another thread."""
        return self.reach(self.world | self.stored_in(WORLD))

    @cached_property
    def exposed(self) -> ObjectSet:
        """The objects that others may reach while the function runs, outer nodes included."""
        return self.leaked | self.reach(self.outer)

    @cached_property
    def returned(self) -> ObjectSet:
        """The nodes that the results may be, without what they hold."""
        return union(self.results.values())

    @cached_property
    def given(self) -> ObjectSet:
        """The same, without the result that is an exception."""
        thrown = thrown_position(self.graph.root.parent)
        return union(nodes for position, nodes in self.results.items() if position != thrown)

    @cached_property
    def only_thrown(self) -> ObjectSet:
        """The objects that outlast the function only by way of its exception."""
        return self.outlasting & ~self.exposed & ~self.reach(self.given)

    @cached_property
    def from_throws(self) -> ObjectSet:
        """The nodes for what callees throw, which most calls never make."""
        return self.set_of(*(node for node in self.nodes if node.kind is Kind.THROWN))

    @cached_property
    def outlasting(self) -> ObjectSet:
        """The objects that may be reachable after the function returns."""
        return self.exposed | self.reach(self.returned)

    @cached_property
    def passed(self) -> ObjectSet:
        """The objects that a callee may reach."""
        return self.reach(union(map(self.operands_of, self.bindings)))

    def may_share(self, first: ObjectSet, second: ObjectSet, escaped: ObjectSet) -> bool:
        """Returns whether one object may be in both sets, if only these nodes have escaped."""
        solver = self.solver
        # An argument is older than every fresh object.
        loaded = solver.outer & ~solver.arguments
        return bool(
            first & second & solver.objects
            or (first & solver.outer and second & solver.outer)
            or (first & loaded and second & escaped)
            or (second & loaded and first & escaped)
        )

    def handed_over(self, op: Operation, containers: ObjectSet) -> ObjectSet:
        """Returns what the op may bring within reach of these nodes."""
        stores, handed, before = self.stores.get(op, ()), NO_OBJECTS, None
        while stores and handed != before:
            before, seen = handed, containers | handed
            handed = self.reach(union(to.nodes for into, to in stores if into.nodes & seen))
        return handed

    def contents(self, nodes: ObjectSet) -> ObjectSet:
        """Returns all that these objects may hold, at any depth."""
        stored = self._stored
        return self.reach(union(stored[index] for index in bits(nodes & ~self.world)))

    def affected(self, effect: Effect) -> ObjectSet:
        """Returns the nodes on which some op may have one of these effects."""
        return union(nodes for one, nodes in self._affected.items() if one in effect)

    def stored_in(self, node: Node, alias_classes: AliasClassSet = ANY_CELL) -> ObjectSet:
        return self.cells_of(node, alias_classes) & self.solver.objects

    def cells_of(self, node: Node, alias_classes: AliasClassSet) -> ObjectSet:
        """Returns what is stored in these cells of the node, with its marks."""
        if (index := self.solver.indices.get(node)) is None:
            return NO_OBJECTS
        cells = self.solver.cells[index].items()
        return union(cell.nodes for own, cell in cells if own & alias_classes)

    def sole_contents(self, node: Node) -> ObjectSet:
        """Returns each node that is the only one ever stored in some cells of this node."""
        cells = self.solver.cells[self.solver.indices[node]].values()
        return union(cell.nodes for cell in cells if cell.nodes.bit_count() == 1) & self.objects

    def alias_class(self, alias_class: Hashable) -> AliasClassSet:
        return self.alias_classes.of(alias_class)

    @cached_property
    def _affected(self) -> dict[Effect, ObjectSet]:
        affected: dict[Effect, ObjectSet] = {}
        for accesses in self.accesses.values():
            for effect, reference, _, _ in accesses:
                affected[effect] = affected.get(effect, NO_OBJECTS) | reference.nodes
        return affected

    @cached_property
    def _stored(self) -> list[ObjectSet]:
        objects = self.solver.objects
        return [union(c.nodes for c in cells.values()) & objects for cells in self.solver.cells]

    @cached_property
    def _reaches(self) -> list[ObjectSet]:
        children = [NO_OBJECTS, *self._stored[1:]]
        for container, loaded in self.solver.outside_edges:
            children[container] |= ObjectSet(1 << loaded)
        reaches = [ObjectSet(1 << index) for index in range(len(children))]
        successors = [list(bits(nodes)) for nodes in children]
        containers = (index for index, nodes in enumerate(children) if nodes)
        for component in strong_components(containers, successors.__getitem__):
            reached = union(reaches[j] for i in component for j in (i, *successors[i]))
            for index in component:
                reaches[index] = reached
        return reaches
