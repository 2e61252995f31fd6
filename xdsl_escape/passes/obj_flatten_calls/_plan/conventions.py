"""Decides which arguments and results of a call can travel as fields, with nobody able to tell.

The callee would work on a copy of an argument, and the caller on a copy of a result. That is the
same thing only if nothing keeps the one object while it uses the other.

    func.call @f(%p, %p)        @f writes one argument and reads the other, so %p stays whole
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to.call_sites import CallSite
from xdsl_escape.analysis.points_to.graph import Access, PointsTo
from xdsl_escape.analysis.points_to.nodes import (
    LASTING,
    NULL,
    UNDEFINED,
    Effect,
    Kind,
    Node,
    argument,
)
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, AliasClassSet, ObjectSet
from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.semantics.shape import Place, Shape
from xdsl_escape.semantics.vocabulary import Dispatches
from xdsl_escape.support.graphs import union

_MOST_SHAPES = 4


@dataclass(frozen=True)
class Case:
    shape: Shape
    places: tuple[Place, ...]
    written: tuple[Place, ...] = ()
    """The cells of an argument that travel back too."""
    site: Operation | None = field(default=None, compare=False)
    """An op that allocated such a result, which gives the caller's copy its location."""


@dataclass(frozen=True)
class Layout:
    cases: tuple[Case, ...]
    nullable: bool
    is_consumed: bool = False
    """The caller gives the argument up, so the callee may keep its copy."""

    @property
    def is_flagged(self) -> bool:
        """Each case has a flag to say that it is the one."""
        return self.nullable or len(self.cases) > 1

    @property
    def width(self) -> int:
        return sum(len(case.places) for case in self.cases)


@dataclass(frozen=True)
class Echo:
    """A result that is always one of the arguments. The caller has that, so it need not travel."""

    position: int


class Refusal(Enum):
    UNKNOWN_SHAPE = "its class or size is not known"
    TOO_LARGE = "it has more cells than max-cells"
    LINKED = "it may hold another of its kind"
    KEPT = "the callee keeps it or may hand it back"
    OBSERVABLE = "a copy could be told from it"
    MAY_BE_DEAD = "its life may have ended"
    NEEDED_IN_MEMORY = "the callee needs it in memory"
    BUDGET = "a copy of the callee would be past the budget"


def result_layout(points_to: PointsTo, position: int, most_cells: int) -> Layout | Refusal:
    """Returns the layout of a result, which must be null or fresh and reached in no other way."""
    function = points_to.graph.root.parent
    assert isinstance(function, FuncOp)
    nodes = points_to.results.get(position, NO_OBJECTS)
    objects = nodes & points_to.objects
    shapes = _shapes(points_to, nodes, function.function_type.outputs.data[position])
    if not shapes or any(node in points_to.off_heap for node in points_to.members(objects)):
        return Refusal.UNKNOWN_SHAPE
    if is_linked(points_to, objects, shapes):
        return Refusal.LINKED
    if not points_to.is_fresh_result(position):
        return Refusal.KEPT
    # A copy would be neither locked, dead nor hashed.
    if objects & points_to.affected(LASTING):
        return Refusal.OBSERVABLE
    if sum(shape.size for shape in shapes) > most_cells:
        return Refusal.TOO_LARGE
    cases = tuple(Case(shape, tuple(shape.positions)) for shape in shapes)
    return Layout(cases, _is_nullable(points_to, nodes))


def echoes_of(function: FuncOp, summary: PointsToSummary) -> dict[int, Echo]:
    """Returns the results that hand an argument back, as a builder's methods do, by position."""
    given = defaultdict[int, list[Node]](list)
    for position, value in summary.results:
        if value != UNDEFINED and position != thrown_position(function):
            given[position].append(value)
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    return {
        position: Echo(first.position)
        for position, (first, *others) in given.items()
        if not others and first.kind is Kind.ARGUMENT
        if inputs[first.position] == outputs[position]
    }


def all_can_send(
    program: ProgramEscapes, targets: Iterable[FuncOp], position: int, most: int
) -> bool:
    """Returns whether each target of an invoke could return this result in `most` cells."""

    def can_send(target: FuncOp) -> bool:
        escapes = program.of(target.body)
        if escapes is None or position not in escapes.points_to.results:
            return False
        points_to = escapes.points_to
        nodes = points_to.members(points_to.results[position] & points_to.objects)
        makers = [points_to.graph.meanings.get(node.op) if node.op else None for node in nodes]
        # What an invoke gives has no settled shape until it is a call. The other targets decide.
        hands_on = None not in makers and any(isinstance(it, Dispatches) for it in makers)
        return hands_on or isinstance(result_layout(points_to, position, most), Layout)

    return all(map(can_send, targets))


class Caller:
    def __init__(self, escapes: FunctionEscapes):
        self._escapes = escapes
        self._points_to = escapes.points_to

    def argument_layout(
        self, call: CallSite, callee: PointsToSummary, position: int, most_cells: int
    ) -> Layout | Refusal:
        points_to, name, operand = self._points_to, argument(position), call.op.operands[position]
        nodes, objects = points_to.nodes_of(operand), points_to.objects_of(operand)
        own = [access for access in points_to.accesses.get(call.op, ()) if access.alias == name]
        if not (shapes := _shapes(points_to, nodes, operand.type)):
            return Refusal.UNKNOWN_SHAPE
        if any(shape.indexed and shape.size > most_cells for shape in shapes):
            return Refusal.TOO_LARGE
        if is_linked(points_to, objects, shapes):
            return Refusal.LINKED
        echoes = echoes_of(call.callee, callee)
        handed_back = (fact for fact in callee.results if fact.position not in echoes)
        if any(fact.value == name for fact in (*callee.links, *handed_back)):
            return Refusal.KEPT
        if self._may_be_dead(call.op, objects):
            return Refusal.MAY_BE_DEAD
        if self._is_observable(call.op, objects, own):
            return Refusal.OBSERVABLE

        def places(shape: Shape, effect: Effect) -> tuple[Place, ...]:
            accessed, number = _alias_classes(own, effect), points_to.alias_class
            return tuple(p for p in shape.positions if number(shape.alias_class(p)) & accessed)

        touched, written = Effect.READ | Effect.WRITE, Effect.WRITE
        cases = tuple(Case(s, places(s, touched), places(s, written)) for s in shapes)
        layout = Layout(cases, _is_nullable(points_to, nodes))
        return layout if layout.width <= most_cells else Refusal.TOO_LARGE

    def _is_observable(self, call: Operation, objects: ObjectSet, own: list[Access]) -> bool:
        """Returns whether working on a copy would show, to the callee or to another thread."""
        points_to, escaped = self._points_to, self._escapes.escaped_by(call)
        written = _alias_classes(own, Effect.WRITE)
        used = written | _alias_classes(own, Effect.READ)
        effects = {access.effect for access in own}
        if effects & {*LASTING} or (written and objects & escaped):
            return True
        for other in points_to.accesses.get(call, ()):
            if objects & escaped and Effect.LOCK in other.effect and other.nodes & escaped:
                return True
            if other in own or not points_to.may_share(other.nodes, objects, escaped):
                continue
            if (
                (Effect.WRITE in other.effect and other.alias_classes & used)
                or (Effect.READ in other.effect and other.alias_classes & written)
                or (Effect.COMPARE in other.effect and Effect.COMPARE in effects)
            ):
                return True
        return False

    def _may_be_dead(self, call: Operation, objects: ObjectSet) -> bool:
        """Returns whether they may be dead. Those can be passed, but not read or written back."""
        return self._escapes.may_be_stale(objects) or bool(objects & self._freed_by.get(call, 0))

    @cached_property
    def _freed_by(self) -> dict[Operation, ObjectSet]:
        """The objects that may have been freed by the end of each op."""
        points_to, freed_by = self._points_to, dict[Operation, ObjectSet]()
        buffers = points_to.nodes_of_type(MemRefType)

        def over(segment: Segment, freed: ObjectSet) -> ObjectSet:
            for op in segment.ops:
                if renewed := points_to.made.get(op, NO_OBJECTS) & freed:
                    freed &= ~renewed | self._escapes.carried
                for access in points_to.accesses.get(op, ()):
                    nodes, escaped = access.nodes, self._escapes.escaped_by(op)
                    if Effect.FREE in access.effect:
                        freed |= nodes | (escaped if nodes & points_to.outer else NO_OBJECTS)
                    # Another thread may have its turn, and free a buffer that it was given.
                    if Effect.LOCK in access.effect and nodes & escaped:
                        freed |= escaped & buffers
                freed_by[op] = freed
            return freed

        points_to.graph.forward(NO_OBJECTS, over)
        return freed_by


def _shapes(points_to: PointsTo, nodes: ObjectSet, type: Attribute) -> list[Shape] | None:
    """Returns the shapes of the nodes, or None unless all are known and tests tell them apart."""
    shapes: dict[Shape, None] = {}
    for node in points_to.members(nodes & ~points_to.set_of(NULL)):
        if (known := points_to.settled_shapes(node)) is None:
            return None
        shapes |= dict.fromkeys(known)
    most = 1 if any(shape.indexed for shape in shapes) else _MOST_SHAPES
    fit = len(shapes) <= most and all(shape.can_view_as(type) for shape in shapes)
    return list(shapes) if fit else None


def is_linked(points_to: PointsTo, objects: ObjectSet, shapes: Collection[Shape]) -> bool:
    """Returns whether the objects hold their own kind. Flattening one would uncover the next."""
    held = points_to.members(points_to.contents(objects))
    return any(shape in shapes for node in held for shape in points_to.shapes.get(node, ()))


def _is_nullable(points_to: PointsTo, nodes: ObjectSet) -> bool:
    return bool(nodes & points_to.set_of(NULL))


def _alias_classes(accesses: list[Access], effects: Effect) -> AliasClassSet:
    return union(access.alias_classes for access in accesses if access.effect in effects)
