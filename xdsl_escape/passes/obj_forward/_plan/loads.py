"""Finds where the value of a load can be had without reading memory.

    scf.if %c { store %x, %p[v] } else { store %y, %p[v] }
    load %p[v]                                               is a new result of the scf.if

A search runs backwards from the load along every path, and succeeds if each path meets a store, a
load or the allocation of the cell before anything that may write it. Where paths bring different
values, their junction has to carry one more.

For an immutable field, a second search passes whatever may write it. That one must meet an access
that seals the field.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Edge, Junction, Segment
from xdsl_escape.analysis.frames.pressure import Room, takes_room
from xdsl_escape.analysis.points_to.nodes import Effect
from xdsl_escape.passes.obj_forward._plan.cells import (
    MOST_STEPS,
    STEPS_PER_SEGMENT,
    Cell,
    CellMap,
    Name,
)
from xdsl_escape.passes.obj_forward._plan.immutables import is_provisional, seals
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Receiver
from xdsl_escape.support.graphs import post_order


@dataclass(frozen=True)
class Unwritten:
    """What a cell holds before it is written."""

    zeroed: bool


@dataclass(eq=False)
class Phi:
    """What a cell holds at a junction."""

    junction: Junction
    load: Operation
    """The first load that needed the value."""
    inputs: list[Source] = field(default_factory=list["Source"])
    only: Source | None = None
    """The value that every edge brings, if the junction need not carry it."""


class Carried(NamedTuple):
    phi: Phi
    receiver: Receiver


Source: TypeAlias = SSAValue | Unwritten | Carried


def find_sources(
    cells: CellMap,
    room: Room | None,
    immutable: Container[Hashable],
    read_only: Container[SSAValue],
) -> dict[Operation, Source]:
    """Returns the source of each load that has one, and equates the two so that chains go too."""
    sources: dict[Operation, Source] = {}
    phis: dict[_Point, Phi] = {}
    sealed_phis: dict[_Point, Phi] = {}
    held = _FrameUse(room)
    for segment, ops in cells.steps.items():
        for position, op in enumerate(ops):
            cells.rename(op)
            # What was stored in a global has leaked, and would lose its standing as read-only.
            meaning = cells.graph.meanings[op]
            if isinstance(meaning, v.Reads) or (
                isinstance(meaning, v.ReadsGlobal) and op.results[0] not in read_only
            ):
                source = _Search(cells, sources, phis, held, op).run(segment, position)
                if source is None and cells.accessed[op].name.alias_class in immutable:
                    search = _SealedSearch(cells, sources, sealed_phis, held, op)
                    source = search.run(segment, position)
                if source is not None:
                    sources[op] = source
                if isinstance(source, SSAValue):
                    cells.equate(op.results[0], source)
    return sources


def phis_behind(sources: Iterable[Source]) -> list[Phi]:
    def phis(sources: Iterable[Source]) -> list[Phi]:
        return [source.phi for source in sources if isinstance(source, Carried)]

    return post_order(phis(sources), lambda phi: phis(phi.inputs))


def may_be_first_access(source: Source) -> bool:
    """Returns whether some path has no earlier access to the cell, so that the load may fail."""
    inputs = (one for phi in phis_behind([source]) for one in phi.inputs)
    return any(isinstance(one, Unwritten) for one in (source, *inputs))


_Point: TypeAlias = tuple[Junction, Name]


class _FrameUse:
    """The cells whose values forwarding makes the function hold across each op."""

    def __init__(self, room: Room | None):
        self._room = room
        self._names = defaultdict[Operation, set[Name]](set)

    def admit(self, crossed: Mapping[Operation, Name]) -> bool:
        """Adds one value, unless the frame has no room for it."""
        if self._room is None:
            return True
        news = {op: name for op, name in crossed.items() if name not in self._names[op]}
        if not all(self._room.grants_few(op, len(self._names[op]) + 1) for op in news):
            bases = (name.base.owner for name in news.values() if name.base is not None)
            self._room.left_in_memory.update(op for op in bases if isinstance(op, Operation))
            return False
        for op, name in news.items():
            self._names[op].add(name)
        return True


class _Search:
    """The backward search from one load. Its methods return None where the value is unknown."""

    def __init__(
        self,
        cells: CellMap,
        sources: dict[Operation, Source],
        phis: dict[_Point, Phi],
        held: _FrameUse,
        load: Operation,
    ):
        self._held = held
        self._crossed: dict[Operation, Name] = {}
        """The calls that it has passed, and the first op of each segment that it has left."""
        self._cells = cells
        self._sources = sources
        self._settled = phis
        self._load = load
        self._type: Attribute = load.results[0].type
        self._steps_left = MOST_STEPS
        self._phis: dict[_Point, Phi] = {}
        self._pending: list[tuple[Phi, Edge, Cell]] = []

    def run(self, segment: Segment, position: int) -> Source | None:
        if (found := self._before(segment, position, self._cells.accessed[self._load])) is None:
            return None
        # Breadth first, and so each phi gets its inputs in the order of its edges.
        for phi, edge, cell in self._pending:
            end = len(self._cells.steps[edge.source])
            if (source := self._before(edge.source, end, cell)) is None:
                return None
            # Round a loop that leaves the cell alone, the search comes back to its own load.
            phi.inputs.append(found if source is self._load.results[0] else source)
        _drop_needless(list(self._phis.values()))
        # Carried round a loop, an object would look older to every later pass, and gain nothing.
        looping = (phi for phi in self._phis.values() if phi.junction.is_loop_header)
        if is_reference(self._type) and any(phi.only is None for phi in looping):
            return None
        found = _simplest(found)
        is_held = takes_room(found) if isinstance(found, SSAValue) else isinstance(found, Carried)
        if is_held and not self._held.admit(self._crossed):
            return None
        self._settled.update(self._phis)
        return found

    def _before(self, segment: Segment, end: int, cell: Cell) -> Source | None:
        while self._steps_left > 0:
            self._steps_left -= STEPS_PER_SEGMENT
            found = self._within(segment, end, cell)
            if not isinstance(found, Cell):
                return found
            if segment.ops:
                self._crossed[segment.ops[0]] = found.name
            if isinstance(segment.origin, Junction):
                return self._phi_at(segment, segment.origin, found)
            if segment.origin is None or any(map(segment.defines_on_entry, found.parts)):
                return None
            segment, cell = segment.origin, found
            end = len(self._cells.steps[segment])
        return None

    def _within(self, segment: Segment, end: int, cell: Cell) -> Source | Cell | None:
        """Returns the source in the segment, or else the cell as it is named at its top."""
        cells, meanings, ops = self._cells, self._cells.graph.meanings, self._cells.steps[segment]
        definers = [part.owner for part in cell.parts]
        for position in range(end - 1, -1, -1):
            self._steps_left -= 1
            if self._steps_left < 0:
                return None
            op = ops[position]
            meaning, other = meanings[op], cells.accessed.get(op)
            if other is not None and other.name == cell.name:
                is_store = isinstance(meaning, v.Writes | v.WritesGlobal)
                if self._trusts(op, value := meaning.value if is_store else op.results[0]):
                    return self._value(value)
            if meaning is None or isinstance(meaning, v.Calls | v.Dispatches):
                self._crossed[op] = cell.name
            if op in definers or isinstance(meaning, v.CopiesAll):
                if not isinstance(found := self._across(op, meaning, cell), Cell):
                    return found
                cell, definers = found, [part.owner for part in found.parts]
            elif not isinstance(meaning, v.Reads) and self._may_change(op, cell):
                return None
        return cell

    def _trusts(self, op: Operation, value: SSAValue | None) -> bool:
        """Returns whether what the op saw or left in the cell will do. None is a fresh cell."""
        return True

    def _may_change(self, op: Operation, cell: Cell) -> bool:
        return self._cells.may(Effect.WRITE, op, cell)

    def _across(self, op: Operation, meaning: v.Meaning | None, cell: Cell) -> Source | Cell | None:
        """Steps back over an op that copies, or that defines a part of the cell's name."""
        cells, base = self._cells, cell.name.base
        if isinstance(meaning, v.CopiesAll) and cells.name_of(meaning.target) is base:
            return cells.moved(cell, meaning.source)
        if base is None or base.owner is not op:
            if cells.may(Effect.WRITE, op, cell):
                return None
            # Whatever the index, a fresh array that nothing has written is blank there.
            return cell if isinstance(meaning, v.CopiesAll) else cell.unnamed()
        match meaning:
            case v.Clones(original):
                return cells.moved(cell, original)
            case v.Allocates(contents=None) if self._trusts(op, None):
                read = cells.graph.meanings[self._load]
                return Unwritten(read.zeroed) if isinstance(read, v.Reads) else None
            case v.Allocates(shape, contents=contents) if shape and contents and cell.place:
                position = shape.positions.get(cell.place)
                if position is None or not self._trusts(op, contents[position]):
                    return None
                return self._value(contents[position])
            case _:
                return None

    def _value(self, value: SSAValue) -> Source | None:
        if value.type != self._type:
            return None
        source = self._sources.get(value.owner) if isinstance(value.owner, Operation) else None
        return source if isinstance(source, SSAValue | Unwritten) else value

    def _phi_at(self, segment: Segment, junction: Junction, cell: Cell) -> Source | None:
        if junction.opaque or not junction.edges or segment.receiver is None:
            return None
        point = junction, cell.name
        phi = self._settled.get(point) or self._phis.get(point)
        if phi is None:
            self._steps_left -= len(junction.edges)
            if self._steps_left < 0:
                return None
            phi = self._phis[point] = Phi(junction, self._load)
            for edge in junction.edges:
                if (sent := self._as_sent(cell, segment, edge)) is None:
                    return None
                self._pending.append((phi, edge, sent))
        elif phi.load.results[0].type != self._type:
            return None
        return Carried(phi, segment.receiver)

    def _as_sent(self, cell: Cell, segment: Segment, edge: Edge) -> Cell | None:
        """Returns the cell's name at the other end of an edge."""
        renamed = [part for part in cell.parts if segment.defines_on_entry(part)]
        if not renamed:
            return cell
        sent = dict(zip(segment.parameters, edge.sender.values, strict=True))
        base, _, indices = cell.name
        if base is not None and base in renamed:
            if base not in sent:
                return None
            # Only a load that was forwarded to it keeps a dead parameter in use.
            is_live = self._cells.escapes.liveness.is_live_at(segment, base)
            moved = self._cells.moved(cell, sent[base])
            cell = moved if is_live else moved._replace(nodes=moved.nodes | cell.nodes)
        if indices is None or any(part not in sent for part in renamed):
            return cell.unnamed()
        values = [index if isinstance(index, int) else sent.get(index, index) for index in indices]
        return cell._replace(name=cell.name._replace(indices=self._cells.indices(values)))


class _SealedSearch(_Search):
    """The search for an access after which an immutable field keeps its value."""

    def _trusts(self, op: Operation, value: SSAValue | None) -> bool:
        return value is not None and seals(op, value)

    def _may_change(self, op: Operation, cell: Cell) -> bool:
        # When an object moves to the heap, the cells that hold it are pointed at the new place.
        return is_provisional(op) and super()._may_change(op, cell)


def _simplest(source: Source) -> Source:
    only = source.phi.only if isinstance(source, Carried) else None
    return source if only is None else only


def _drop_needless(phis: list[Phi]) -> None:
    """Sets `only`. Each phi is taken to have one input until it shows two, and then stays."""
    phis.sort(key=lambda phi: phi.junction.segments[0].index)
    unseen, needed = set(phis), set[Phi]()
    changed = bool(phis)
    while changed:
        changed = False
        for phi in phis:
            if phi in needed:
                continue
            seen = (s for s in phi.inputs if not (isinstance(s, Carried) and s.phi in unseen))
            first, *others = map(_simplest, seen)
            only = None if any(o != first for o in others) or _is_hidden(first, phi) else first
            changed |= phi in unseen or only != phi.only
            phi.only = only
            unseen.discard(phi)
            if only is None:
                needed.add(phi)
    for phi in phis:
        phi.inputs = list(map(_simplest, phi.inputs))


def _is_hidden(source: Source, phi: Phi) -> bool:
    """Returns whether the source lies in the phi's region op, which only results can leave."""
    if (op := phi.junction.owner) is None or isinstance(source, Unwritten):
        return False
    return op.is_ancestor(source.receiver.owner if isinstance(source, Carried) else source.owner)
