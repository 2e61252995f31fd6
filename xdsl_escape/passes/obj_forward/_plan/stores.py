"""Finds the stores that nothing can read.

    obj.store %x, %arg[@Box::@v]          dead only without the assertion, after whose failure
    cf.assert %ok, "..."                  the host could read the cell
    obj.store %y, %arg[@Box::@v]

A search runs forwards from the store along every path, and succeeds if on each the cell is
overwritten, or its object dies, before anything may read it. A cell that others can reach also
counts as read wherever the function may return, fail or go on for ever. The collector reads a cell
that holds references wherever much is allocated, since the store may be what lets an object go.
"""

from collections import defaultdict
from collections.abc import Container
from functools import cache, cached_property, partial

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import Junction, Segment
from xdsl_escape.analysis.points_to.graph import Access
from xdsl_escape.analysis.points_to.nodes import GLOBALS, Effect
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.passes._placement.retention import Retention
from xdsl_escape.passes.obj_forward._plan.callees import Callees, Hazard, may_loop_forever
from xdsl_escape.passes.obj_forward._plan.cells import (
    MOST_STEPS,
    STEPS_PER_SEGMENT,
    Cell,
    CellMap,
)
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.requirements import can_fail
from xdsl_escape.support.graphs import union


def find_dead_stores(
    cells: CellMap, callees: Callees, retention: Retention, gone: Container[Operation]
) -> list[Operation]:
    """Returns the dead stores, given that the loads in `gone` will no longer read memory."""
    stores = _Stores(cells, callees, retention, gone)
    return [
        op
        for segment, ops in cells.steps.items()
        for position, op in enumerate(ops)
        if isinstance(store := cells.graph.meanings[op], v.Writes | v.WritesGlobal)
        and stores.is_dead(cells.accessed[op], segment, position, is_reference(store.value.type))
    ]


class _Stores:
    def __init__(
        self, cells: CellMap, callees: Callees, retention: Retention, gone: Container[Operation]
    ):
        self._growing = cache(partial(retention.growing, cells.points_to))
        self._collecting: Container[Operation] = ()
        """The ops at which the collector counts as reading the cell of the current search."""
        self._cells = cells
        self._callees = callees
        self._gone = gone
        self._points_to = points_to = cells.points_to
        self._globals = points_to.set_of(GLOBALS)
        self._steps_left = 0
        self._read = defaultdict[AliasClassSet, ObjectSet](lambda: NO_OBJECTS)
        """The nodes that are read anywhere, by the alias classes of the read."""
        for op, accesses in points_to.accesses.items():
            for access in () if op in gone else accesses:
                if access.effect is Effect.READ:
                    self._read[access.alias_classes] |= access.nodes

    def _read_in(self, cell: Cell) -> ObjectSet:
        alias_class = self._points_to.alias_class(cell.name.alias_class)
        return union(nodes for classes, nodes in self._read.items() if classes & alias_class)

    def _stays_empty(self, cell: Cell) -> bool:
        """Returns whether all that fills the cell is stores that will go for the same reason."""
        points_to, meanings = self._points_to, self._cells.graph.meanings
        objects = cell.nodes & points_to.objects
        alias_class = points_to.alias_class(cell.name.alias_class)
        sites = [meanings[op] for op in points_to.sites(objects)]
        if len(sites) < objects.bit_count():
            return False
        return all(isinstance(site, v.Allocates) and not site.contents for site in sites) and all(
            isinstance(meanings[op], v.Writes) and access.nodes & points_to.objects == objects
            for op, access in self._writes
            if access.nodes & objects and access.alias_classes & alias_class
        )

    @cached_property
    def _writes(self) -> list[tuple[Operation, Access]]:
        accesses = self._points_to.accesses.items()
        return [(op, one) for op, own in accesses for one in own if one.effect is Effect.WRITE]

    def is_dead(self, cell: Cell, segment: Segment, position: int, is_link: bool) -> bool:
        if not (objects := cell.nodes & self._points_to.objects):
            return False
        self._collecting = self._growing() if is_link else ()
        is_unread = self._is_private(cell) and not objects & self._read_in(cell)
        if is_unread and (not self._collecting or self._stays_empty(cell)):
            return True

        self._steps_left = MOST_STEPS
        pending = [(segment, position + 1, cell)]
        seen: set[tuple[Segment, bool]] = set()
        for segment, start, cell in pending:
            if (left := self._within(segment, start, cell)) is False:
                return False
            if left is True:
                continue
            is_shared = self._is_shared(left, segment.ops[-1] if segment.ops else None)
            successors = segment.successors()
            self._steps_left -= STEPS_PER_SEGMENT * len(successors)
            if self._steps_left < 0 or (is_shared and not successors):
                return False
            for successor in successors:
                if not is_shared and not objects & self._cells.escapes.live.needed[successor]:
                    continue
                if (entered := self._entering(successor, left, is_shared)) is None:
                    return False
                if (point := (successor, entered.name.indices is None)) not in seen:
                    seen.add(point)
                    pending.append((successor, 0, entered))
        return True

    def _entering(self, segment: Segment, cell: Cell, is_shared: bool) -> Cell | None:
        origin, graph = segment.origin, self._cells.graph
        if is_shared and isinstance(origin, Junction) and may_loop_forever(graph, origin):
            return None
        if any(map(segment.defines_on_entry, cell.parts)):
            return self._unnamed(cell)
        return cell

    def _within(self, segment: Segment, start: int, cell: Cell) -> Cell | bool:
        """Returns whether the store is dead on this path, or else the cell that leaves it."""
        cells, points_to, ops = self._cells, self._points_to, self._cells.steps[segment]
        definers = [part.owner for part in cell.parts]
        for position in range(start, len(ops)):
            self._steps_left -= 1
            op = ops[position]
            if self._steps_left < 0:
                return False
            other = cells.accessed.get(op)
            if self._may_fail(op) and self._is_shared(cell, op):
                return False
            if other is not None and op not in definers and cells.are_apart(cell, other):
                continue
            meaning = cells.graph.meanings[op]
            if self._may_observe(op, meaning, cell):
                return False
            if cell.name.indices is not None and self._ends(op, meaning, cell):
                return True
            if op in definers or points_to.made.get(op, NO_OBJECTS) & cell.nodes:
                if (unnamed := self._unnamed(cell)) is None:
                    return False
                cell = unnamed
        return cell

    def _may_fail(self, op: Operation) -> bool:
        """Returns whether the op may fail. A host can catch that, and read what was left."""
        return can_fail(op) and op in self._cells.doubts

    def _may_observe(self, op: Operation, meaning: v.Meaning | None, cell: Cell) -> bool:
        if isinstance(meaning, v.Writes) or op in self._gone:
            return False
        if op in self._collecting or self._cells.may(Effect.READ, op, cell):
            return True
        if op in self._points_to.bindings:
            may_stop = Hazard.STOPS in self._callees.hazards(self._points_to, op)
        else:
            may_stop = isinstance(meaning, v.Asserts)
        return may_stop and self._is_shared(cell, op)

    def _ends(self, op: Operation, meaning: v.Meaning | None, cell: Cell) -> bool:
        if isinstance(meaning, v.Writes | v.WritesGlobal):
            return self._cells.accessed[op].name == cell.name
        if isinstance(meaning, v.Frees):
            return self._cells.name_of(meaning.reference) is cell.name.base
        if isinstance(meaning, v.CopiesAll):
            return self._cells.name_of(meaning.target) is cell.name.base
        return False

    def _unnamed(self, cell: Cell) -> Cell | None:
        """Returns the cell for the next trip of a loop, where no store is known to overwrite it.

        Nor does its node say any longer whether it has escaped, so it must be one that never does.
        """
        return cell.unnamed() if self._is_private(cell) else None

    def _is_private(self, cell: Cell) -> bool:
        return not self._is_shared(cell, None)

    def _is_shared(self, cell: Cell, op: Operation | None) -> bool:
        """Returns whether others can reach the cell after the op or, with None, at any time."""
        escaped = self._points_to.outlasting if op is None else self._cells.escapes.escaped_by(op)
        return bool(cell.nodes & (escaped | self._globals))
