"""Decides where a stack object moves to the heap, and which references must then be redirected.

An object moves before it is put anywhere that we could not correct afterwards. So until then,
only live values and the cells of other stack objects refer to it. Neither kind of object is
carried round a loop, so each site has at most one that matters.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.staleness import Staleness
from xdsl_escape.analysis.escape.survival import survival
from xdsl_escape.analysis.points_to.nodes import Effect, Kind, Node
from xdsl_escape.analysis.points_to.sets import ALL_OBJECTS, NO_OBJECTS, ObjectSet
from xdsl_escape.passes._placement.sites import Site, Sites
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Place
from xdsl_escape.support.graphs import union

# These bound the code for one object.
_MOST_POINTS = 8
_MOST_REFERRERS = 16

_Cell = tuple[Site, Place]


@dataclass(frozen=True)
class Move:
    site: Site
    handed: Sequence[SSAValue]
    """The operands that may be the object. If there are any, it moves only if it is one."""
    references: Sequence[SSAValue]
    cells: Sequence[_Cell]


class Moves:
    def __init__(self, escapes: FunctionEscapes, sites: Sequence[Site], staleness: Staleness):
        """`sites` are all that would be on the stack."""
        self.before: dict[Operation, list[Move]] = {}
        self.refusals: dict[Site, str] = {}
        self._escapes, self._points_to = escapes, escapes.points_to
        self._staleness = staleness
        self._movable = Sites(site for site in sites if site.node & self._points_to.outlasting)
        self._containers = [site for site in sites if _links_of(site) is not None]
        if self._movable.nodes:
            self._plan(self._find_points())

    def _find_points(self) -> dict[Operation, ObjectSet]:
        points_to, points = self._points_to, dict[Operation, ObjectSet]()
        movable = self._movable.nodes
        beyond_repair = ~union(site.node for site in self._containers) & points_to.objects

        def over(segment: Segment, moved: ObjectSet) -> ObjectSet:
            for op in segment.ops:
                moved &= ~points_to.made.get(op, NO_OBJECTS)
                if handed := points_to.handed_over(op, beyond_repair | moved) & movable:
                    points[op] = handed
                    moved |= handed
            return moved

        points_to.graph.forward(NO_OBJECTS, over)
        return points

    def _plan(self, points: dict[Operation, ObjectSet]) -> None:
        gaining = self._dying_in_place(points)
        counts = Counter(site for nodes in points.values() for site in self._movable.among(nodes))
        for site in self._movable.among(ALL_OBJECTS):
            if not site.node & gaining:
                self.refusals[site] = "it escapes on every path that is not cold"
            elif counts[site] > _MOST_POINTS:
                self.refusals[site] = f"it escapes at more than {_MOST_POINTS} places"
        if self.refusals:
            return
        for op, live in self._escapes.liveness.live_before(points):
            needed = self._escapes.unescaped_live.reached_by(live)
            references = defaultdict[Site, list[SSAValue]](list)
            for value in live:
                for site in self._movable.among(self._points_to.nodes_of(value) & points[op]):
                    if value is not site.result and site.can_be_named_by(value.type):
                        references[site].append(value)
            operands = (v for v in self._points_to.graph.uses(op) if is_reference(v.type))
            within = self._points_to.contents(union(map(self._points_to.nodes_of, operands)))
            for site in self._movable.among(points[op] & needed):
                cells = [cell for cell in self._cells[site] if cell[0].node & needed]
                if (move := self._move(site, op, references[site], cells, within)) is None:
                    self.refusals[site] = "it escapes where not every reference could be redirected"
                else:
                    self.before.setdefault(op, []).append(move)

    def _dying_in_place(self, points: dict[Operation, ObjectSet]) -> ObjectSet:
        """Returns the nodes that may die in the frame, in code that is not cold."""
        unmoved = survival(self._points_to, lambda op: points.get(op, NO_OBJECTS)).at_end
        return union(
            self._escapes.dying_in(s) & nodes for s, nodes in unmoved.items() if not s.cold
        )

    @cached_property
    def _cells(self) -> dict[Site, list[_Cell]]:
        """The cells that may hold each site's object."""
        cells = defaultdict[Site, list[_Cell]](list)
        for container in self._containers:
            for place in _links_of(container) or ():
                for site in self._movable.among(self._held_in(container, place)):
                    if site.can_be_named_by(place.type):
                        cells[site].append((container, place))
        return cells

    def _move(
        self,
        site: Site,
        op: Operation,
        references: list[SSAValue],
        cells: list[_Cell],
        within: ObjectSet,
    ) -> Move | None:
        """`within` is what the op's operands hold."""
        points_to = self._points_to
        holding = [*map(points_to.nodes_of, references), *(self._held_in(*cell) for cell in cells)]
        if len(holding) > _MOST_REFERRERS:
            return None
        if not site.is_collected:
            # With no test of identity, each reference must be to this buffer and no other.
            shape = site.shape
            if shape is None or cells or any(nodes != site.node for nodes in holding):
                return None
            if site.node & points_to.affected(Effect.COMPARE):
                return None
            fits = all(shape.can_view_as(value.type) for value in references)
            return Move(site, (), references, ()) if fits else None
        if not self._staleness.may_compare(self._escapes, union(holding)):
            return None

        operands = [value for value in points_to.graph.uses(op) if site.can_be_named_by(value.type)]
        handed = [value for value in operands if points_to.nodes_of(value) & site.node]
        is_certain = within & site.node or site.result in handed
        return Move(site, () if is_certain else handed, references, cells)

    def _held_in(self, container: Site, place: Place) -> ObjectSet:
        assert container.shape is not None
        alias_class = self._points_to.alias_class(container.shape.alias_class(place))
        return self._points_to.cells_of(Node(Kind.SITE, container.op), alias_class)


def _links_of(site: Site) -> list[Place] | None:
    """Returns its cells that hold references, or None if we could not go through them."""
    shape = site.shape
    if shape is None or not site.is_collected or (shape.indexed and shape.size > _MOST_REFERRERS):
        return None
    return [place for place in shape.positions if is_reference(place.type)]
