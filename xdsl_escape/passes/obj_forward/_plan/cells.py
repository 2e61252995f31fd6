"""Names cells. Two accesses with one name touch one cell, until a part of it is redefined."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.doubts import Doubts, find_doubts
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.nodes import GLOBALS, VIEW, Effect
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.semantics import is_reference, known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.registry import may_be_a_view
from xdsl_escape.semantics.requirements import can_fail
from xdsl_escape.semantics.shape import Place

# How far one search goes before it gives up. This keeps the pass linear.
MOST_STEPS = 256
STEPS_PER_SEGMENT = 4

_MAY_STOP = v.Asserts | v.Calls | v.Dispatches


class Name(NamedTuple):
    base: SSAValue | None
    """The reference to the object, or None for a global."""
    alias_class: Hashable
    indices: tuple[SSAValue | int, ...] | None
    """The indices, or None for a cell that has lost its name and may be any of its alias class."""


class Cell(NamedTuple):
    name: Name
    place: Place | None
    nodes: ObjectSet
    """The points-to set of its object, with marks."""

    @property
    def parts(self) -> list[SSAValue]:
        parts = (self.name.base, *(self.name.indices or ()))
        return [part for part in parts if isinstance(part, SSAValue)]

    def unnamed(self) -> "Cell":
        return Cell(self.name._replace(indices=None), None, self.nodes)


class CellMap:
    def __init__(self, escapes: FunctionEscapes):
        self.escapes = escapes
        self.points_to = points_to = escapes.points_to
        self.graph = graph = points_to.graph
        self.accessed: dict[Operation, Cell] = {}
        """The cell of each load and store."""
        self._names: dict[SSAValue, SSAValue] = {}
        self._nodes: dict[SSAValue, ObjectSet] = {}
        self._may_be_views = points_to.outer | points_to.set_of(VIEW)

        for op in graph.meanings:
            self.rename(op)
        accesses = (m for m in graph.meanings.values() if isinstance(m, v.AccessesCell))
        indices = (index for access in accesses for index in access.indices)
        index_types = {index.type for index in indices if isinstance(index, SSAValue)}

        def matters(op: Operation) -> bool:
            meaning = graph.meanings[op]
            if op in points_to.accesses or isinstance(meaning, _MAY_STOP) or can_fail(op):
                return True
            is_constant = not op.operands and isinstance(meaning, v.Computes)
            types = () if is_constant else op.result_types
            return any(is_reference(type) or type in index_types for type in types)

        self.steps = {segment: list(filter(matters, segment.ops)) for segment in graph.segments}
        """The ops that a search has to look at."""

    @cached_property
    def doubts(self) -> Doubts:
        return find_doubts(self.graph, self.graph.meanings)

    def equate(self, value: SSAValue, earlier: SSAValue) -> None:
        """Gives the value, from now on, the name of an equal one that dominates it."""
        self._names[value] = self.name_of(earlier)
        if is_reference(value.type):
            # Each set is right only while its own value is live, and the name spans both lives.
            self._nodes[value] = self.nodes_of(value) | self.nodes_of(earlier)

    def rename(self, op: Operation) -> None:
        """Takes in what has been equated since the op was last named."""
        match self.graph.meanings[op]:
            case v.Aliases(reference):
                self.equate(op.results[0], reference)
            case v.AccessesCell(reference, place, alias_class=alias_class, indices=indices):
                name = Name(self.name_of(reference), alias_class, self.indices(indices))
                self.accessed[op] = Cell(name, place, self.nodes_of(reference))
            case v.ReadsGlobal(alias_class) | v.WritesGlobal(alias_class):
                name = Name(None, alias_class, ())
                self.accessed[op] = Cell(name, None, self.points_to.set_of(GLOBALS))
            case _:
                pass

    def name_of(self, value: SSAValue) -> SSAValue:
        return self._names.get(value, value)

    def nodes_of(self, value: SSAValue) -> ObjectSet:
        return self._nodes.get(value) or self.points_to.nodes_of(value)

    def indices(self, values: Sequence[SSAValue | int]) -> tuple[SSAValue | int, ...]:
        return tuple(value if isinstance(value, int) else self._index(value) for value in values)

    def moved(self, cell: Cell, reference: SSAValue) -> Cell:
        """Returns the cell at the same indices of another object, whose reference is live."""
        name = cell.name._replace(base=self.name_of(reference))
        return Cell(name, cell.place, self.nodes_of(reference))

    def may(self, effect: Effect, op: Operation, cell: Cell) -> bool:
        """Returns whether the op, or another thread during it, may read or write the cell."""
        if (other := self.accessed.get(op)) is not None:
            if self.are_apart(cell, other):
                return False
        elif op not in self.points_to.accesses:
            return False
        alias_class = self.points_to.alias_class(cell.name.alias_class)
        return self.escapes.may(effect, op, cell.nodes & self.points_to.objects, alias_class)

    def are_apart(self, cell: Cell, other: Cell) -> bool:
        """Returns whether the cells differ, wherever in the function they are accessed."""
        if cell.name.alias_class != other.name.alias_class:
            return True
        if not self.points_to.may_share(cell.nodes, other.nodes, self.points_to.outlasting):
            return True
        base = cell.name.base
        if base is None or cell.place is None or other.place is None:
            return False
        return cell.name.indices != other.name.indices and (
            base is other.name.base
            or not may_be_a_view(base.type)
            or not (cell.nodes | other.nodes) & self._may_be_views
        )

    def _index(self, value: SSAValue) -> SSAValue | int:
        value = self.name_of(value)
        return value if (known := known_integer(value)) is None else known
