"""Ties each op to the op of the input that it came from, and to the remarks made on the way.

Passes hand an op's location on to its copies and replacements. So each op of the input gets a mark
of its own within its location, and each remark gives its op a new mark that leads back to the old.
A copy then inherits just the history that its original had when it was copied.

    obj.alloc @Box loc("explain.7"("a.mlir":3:8))                       as it was read
    obj.alloc @Box loc(callsite("explain.7"(...) at "explain.9"(...)))  a copy, once inlined
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FusedLoc,
    LocationAttr,
    ModuleOp,
    NameLoc,
    StringAttr,
)
from xdsl.ir import Attribute, Operation

from xdsl_escape.analysis.points_to.reasons import Need, Step
from xdsl_escape.explain._escape_paths import Arrival
from xdsl_escape.explain._input_names import InputNames
from xdsl_escape.explain._shared_code import shared_functions
from xdsl_escape.explain._subjects import (
    Role,
    ancestors,
    function_name,
    is_guard,
    role_of,
    subject_of,
)
from xdsl_escape.explain.remarks import Remark
from xdsl_escape.explain.report import EscapePath, PathStep, Point
from xdsl_escape.semantics import describe
from xdsl_escape.support.errors import find_position
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.messages import op_name


class Origin:
    """An op of the input."""

    def __init__(self, op: Operation, index: int):
        self.op = op
        self.index = index
        self.subject = subject_of(op)
        self.meaning = describe(op)
        self.role = role_of(self.meaning)
        self.point = Point(index, self.subject.position)


@dataclass(frozen=True)
class CopyContext:
    """The place of one copy of an op: its function, and the calls that it was inlined through."""

    function: str | None
    inlined_at: tuple[Point, ...]


@dataclass(frozen=True, eq=False)
class Event:
    """A remark, with what must be read before the IR changes."""

    remark: Remark
    text: str
    """The remark's text, in the terms of the input."""
    context: CopyContext
    chain: EscapePath
    needs: Sequence[tuple[Need, Origin | None, PathStep]]
    guards: Sequence[Origin]
    """The guards around the op, innermost first."""


@dataclass(frozen=True, eq=False)
class OpHistory:
    """The history of one copy of an op: its latest remark, and the history before that."""

    origin: Origin
    parent: OpHistory | None = None
    event: Event | None = None

    @cached_property
    def ancestry(self) -> list[OpHistory]:
        """The histories that led to this one, oldest first and ending with itself."""
        histories: list[OpHistory] = [self]
        while (parent := histories[-1].parent) is not None:
            histories.append(parent)
        return histories[::-1]

    @property
    def events(self) -> list[Event]:
        return [history.event for history in self.ancestry if history.event is not None]

    @property
    def build(self) -> Event | None:
        """The latest move of the allocation."""
        return next((e for e in reversed(self.events) if e.remark.built_by is not None), None)


class Provenance:
    """The origin and history of every op of a module, which it marks in place."""

    def __init__(self, module: ModuleOp):
        self.origins = [Origin(op, index) for index, op in enumerate(nested_ops(module))]
        self.histories: list[OpHistory] = []
        """The histories that remarks have made, oldest first."""
        self.names = InputNames([origin.op for origin in self.origins], self._original)
        self.shared = shared_functions((origin.op, origin.meaning) for origin in self.origins)
        self._module = module
        # Marks are known by identity, so that no name in the input can pass for one.
        self._marks: dict[int, tuple[NameLoc, Sequence[OpHistory]]] = {}
        self._built: set[Operation] = set()
        for origin in self.origins:
            self.mark(origin.op, [OpHistory(origin)])

    def histories_of(self, op: Operation) -> Sequence[OpHistory]:
        """Returns a history for each op that this one stands for, if it has kept a location."""
        return self._histories_in(_frames(op.location)[0])

    def origin_of(self, op: Operation) -> Origin | None:
        return next((history.origin for history in self.histories_of(op)), None)

    def inlined_through(self, op: Operation) -> list[Origin]:
        """Returns the calls that the op was inlined through, innermost first."""
        callers = map(self._histories_in, _frames(op.location)[1:])
        return [histories[0].origin for histories in callers if histories]

    def context_of(self, op: Operation) -> CopyContext:
        calls = self.inlined_through(op)
        return CopyContext(function_name(op), tuple(call.point for call in calls))

    def link(self, step: Step) -> PathStep:
        """Returns the step at the op of the input that it stands for, or that it was added for."""
        origin, text = self.origin_of(step.op), self.names.translate(step.text)
        role = role_of(describe(step.op)) if _is_attached(step.op) else origin and origin.role
        is_added = origin is None or role not in (origin.role, Role.OTHER)
        if origin is None:
            point, function = self._point_near(step.op), function_name(step.op)
        else:
            point, function = origin.point, origin.subject.function
        if is_added:
            cause = "" if origin is None else f" for {op_name(origin.op)}"
            text = f"{text}, by code that a pass added{cause}"
        return PathStep(
            point,
            function,
            text,
            step.depth,
            is_store=role in (Role.STORE, Role.ALLOCATION),
            is_arrival=isinstance(step, Arrival),
            is_added=is_added,
            inlined_at=tuple((c.point, c.subject.function) for c in self.inlined_through(step.op)),
        )

    def path(self, steps: Iterable[Step]) -> EscapePath:
        """Returns the steps at the ops of the input, without any that lead round in a circle."""
        path: list[PathStep] = []
        for link in map(self.link, steps):
            if not link.depth and link in path:
                del path[path.index(link) :]
            path.append(link)
        return tuple(path)

    def in_input_terms(self, text: str, blamed: Iterable[Operation]) -> str:
        """Returns the text with the input's names, and the input's op for one that it blames."""
        for op in blamed:
            if (origin := self.origin_of(op)) and text.endswith(f" for {op_name(op)}"):
                text = text.removesuffix(op_name(op)) + op_name(origin.op)
                break
        return self.names.translate(text)

    def hear(self, remark: Remark) -> None:
        op = remark.op if remark.built_by is None else remark.built_by
        place = op if remark.built_through is None else remark.built_through
        # The function may be a copy that is gone by the time of the report.
        self.names.original_of(function_name(place) or "")
        guards = (self.origin_of(around) for around in ancestors(place) if is_guard(around))
        event = Event(
            remark,
            self.in_input_terms(remark.text, (need.op for need in remark.needs)),
            CopyContext(function_name(place), self.context_of(remark.op).inlined_at),
            self.path(remark.chain),
            [
                (need, self.origin_of(need.op), self.link(Step(need.op, need.text)))
                for need in remark.needs
            ],
            [guard for guard in guards if guard is not None],
        )
        histories = [OpHistory(old.origin, old, event) for old in self.histories_of(remark.op)]
        self.histories += histories
        if remark.built_by is not None:
            histories = [*self.histories_of(op), *histories] if op in self._built else histories
            self._built.add(op)
        self.mark(op, histories)

    def mark(self, op: Operation, histories: Sequence[OpHistory]) -> None:
        """Marks an op's location innermost, so that passes see the calls it was inlined through."""

        def marked(location: Attribute) -> LocationAttr:
            if isinstance(location, CallSiteLoc):
                return CallSiteLoc(marked(location.callee), location.caller)
            if isinstance(location, NameLoc) and id(location) in self._marks:
                location = location.location
            mark = NameLoc(StringAttr(f"explain.{len(self._marks)}"), location)
            self._marks[id(mark)] = mark, histories
            return mark

        op.location = marked(op.location)

    def remove_marks(self) -> None:
        def bare(location: Attribute) -> Attribute:
            match location:
                case NameLoc() if id(location) in self._marks:
                    return bare(location.location)
                case CallSiteLoc():
                    return CallSiteLoc(bare(location.callee), bare(location.caller))
                case FusedLoc():
                    return FusedLoc(ArrayAttr(map(bare, _parts(location))), location.metadata)
                case _:
                    return location

        for op in nested_ops(self._module):
            op.location = cast(LocationAttr, bare(op.location))

    def _original(self, op: Operation) -> Operation | None:
        return None if (origin := self.origin_of(op)) is None else origin.op

    def _point_near(self, op: Operation) -> Point:
        """Returns a point for an op that a pass made, at the nearest op of the input around it."""
        around = next(filter(None, map(self.origin_of, ancestors(op))), self.origins[0])
        return Point(around.index, find_position(op))

    def _histories_in(self, frame: Attribute) -> Sequence[OpHistory]:
        if isinstance(frame, FusedLoc):
            return [
                history
                for part in _parts(frame)
                for history in self._histories_in(_frames(part)[0])
            ]
        return self._marks[id(frame)][1] if id(frame) in self._marks else ()


def _is_attached(op: Operation) -> bool:
    """Returns whether the op is still in the module, as it must be to be described."""
    return isinstance(op.get_toplevel_object(), ModuleOp)


def _frames(location: Attribute) -> list[Attribute]:
    """Returns the op's own location, and then those of the calls that it was inlined through."""
    frames: list[Attribute] = []
    pending = [location]
    while pending:
        if isinstance(location := pending.pop(), CallSiteLoc):
            pending += (location.caller, location.callee)
        else:
            frames.append(location)
    return frames


def _parts(location: FusedLoc) -> Iterator[Attribute]:
    return iter(cast(ArrayAttr[Attribute], location.locations))
