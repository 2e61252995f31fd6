"""Keeps, in each op's location, the function that it was written in and the calls that led there.

Before the passes run, `mark_sources` puts a mark on every location. Passes hand locations on as
they always do, and the inliner adds a call site to those that are marked:

    func.func @get()  { obj.load  loc(mark<get>[2:3]) }
    func.func @main() { func.call @get()  loc(mark<main>[7:5]) }
    =>
    func.func @main() { obj.load  loc(callsite(mark<get>[2:3] at mark<main>[7:5])) }

So a copy of a function has its original's name, whatever its symbol is. The location of a function
stands for no frame. A pass gives it to the ops of a wrapper, which then shows in no chain of calls.
No pass decides anything by a mark, and a module without marks costs nothing here.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FusedLoc,
    LocationAttr,
    ModuleOp,
    NameLoc,
)
from xdsl.ir import Attribute, Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_escape.support.errors import Position, find_position, position_in
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.messages import printable
from xdsl_escape.support.origins import pass_on_origins

MOST_SHOWN_FRAMES = 64

_UNNAMED = "<inlined>"
"""The name of a function that the front end has inlined, and has not named in its location."""


class DebugOptions(NamedTuple):
    line_tables: bool = False
    backtraces: bool = False


class SourceFunction(NamedTuple):
    name: str
    position: Position | None


@dataclass(frozen=True, eq=False, slots=True)
class SourceFrame:
    """A place in a function of the source."""

    function: SourceFunction
    position: Position | None
    inlined_at: SourceFrame | None

    def outwards(self) -> Iterator[SourceFrame]:
        frame: SourceFrame | None = self
        while frame is not None:
            yield frame
            frame = frame.inlined_at

    def missing_from(self, known: Container[SourceFrame]) -> Iterable[SourceFrame]:
        """Returns this frame and its callers, outermost first, from just within any known one."""
        return reversed(list(takewhile(lambda frame: frame not in known, self.outwards())))

    def line(self) -> str:
        """Returns what a backtrace shows of it."""
        where = "" if self.position is None else f" ({self.position})"
        return printable(f"  at {self.function.name}{where}")


def to_show(frames: Iterable[SourceFrame]) -> Sequence[SourceFrame]:
    """Returns the frames that a backtrace shows, and one more if there are more."""
    return list(islice(frames, MOST_SHOWN_FRAMES + 1))


def backtrace_lines(frames: Sequence[SourceFrame]) -> Sequence[str]:
    lines = [frame.line() for frame in frames[:MOST_SHOWN_FRAMES]]
    return lines if len(lines) == len(frames) else [*lines, "  ..."]


_Place = tuple[SourceFunction, Position | None]


class _Marked(NamedTuple):
    places: Sequence[_Place] = ()
    """Where an op was written, after the calls that the front end has inlined it through."""
    function: SourceFunction | None = None
    """Only the location of a function has this."""
    options: DebugOptions = DebugOptions()
    """Only the location of the module has these."""


@irdl_attr_definition
class _Mark(Data[_Marked]):
    """The metadata of a fused location. No dialect has it, so no input can pass for it."""

    name = "obj.source"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Marked:
        parser.raise_error("a source mark cannot be read from text")

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(", ".join(place[0].name for place in self.data.places))


def mark_sources(module: ModuleOp, options: DebugOptions) -> None:
    """Prepares a module that no pass has seen yet for line tables or backtraces."""
    if not any(options):
        return
    for top in module.ops:
        if isinstance(top, func.FuncOp | llvm.FuncOp):
            function = SourceFunction(top.sym_name.data, find_position(top))
            for op in nested_ops(top):
                marked = _Marked(function=function) if op is top else _Marked(_places(op, function))
                op.location = _with_mark(op.location, marked)
    module.location = _with_mark(module.location, _Marked(options=options))


def debug_options(op: Operation) -> DebugOptions:
    """Returns what was asked of the module that the op is, or is in."""
    while (parent := op.parent_op()) is not None:
        op = parent
    return (_mark_of(op.location) or _Marked()).options


def source_function(function: Operation) -> SourceFunction | None:
    """Returns what the function is a copy of, or None if a pass has made it."""
    return (_mark_of(function.location) or _Marked()).function


def note_inlining(callee: func.FuncOp, call: Operation) -> None:
    """Adds the call to the locations of a body that is about to take its place."""
    pass_on_origins(callee, call)
    if _is_marked(callee.location):
        for op in nested_ops(callee):
            if op is not callee:
                op.location = CallSiteLoc(op.location, call.location)


def forwarding(location: LocationAttr) -> LocationAttr:
    """Returns the same position for a function that only hands a call on, and so is no frame."""
    return _with_mark(location, _Marked()) if _is_marked(location) else location


class SourceFrames:
    """Reads locations. Ops that were inlined together share the frames of their callers."""

    def __init__(self) -> None:
        self._frames: dict[tuple[_Place, SourceFrame | None], SourceFrame] = {}
        # Attributes are hashed by value, at a cost that grows with the chain. Each is kept alive
        # here, so that no other takes its identity.
        self._read: dict[tuple[int, SourceFrame | None], tuple[Attribute, SourceFrame | None]] = {}

    def of(self, op: Operation) -> SourceFrame | None:
        """Returns the op's innermost frame, or None if it stands for nothing in the source."""
        frame: SourceFrame | None = None
        pending: list[Attribute | tuple[Attribute, SourceFrame | None]] = [op.location]
        while pending:
            if isinstance(item := pending.pop(), tuple):
                location, caller = item
                self._read[id(location), caller] = location, frame
            elif (known := self._read.get((id(item), frame))) is not None:
                frame = known[1]
            elif isinstance(item, CallSiteLoc):
                pending += (item, frame), item.callee, item.caller
            else:
                for place in (_mark_of(item) or _Marked()).places:
                    frame = self._frames.setdefault((place, frame), SourceFrame(*place, frame))
        return frame


def _with_mark(location: LocationAttr, marked: _Marked) -> LocationAttr:
    return FusedLoc(ArrayAttr([location]), _Mark(marked))


def _mark_of(location: Attribute) -> _Marked | None:
    if isinstance(location, FusedLoc) and isinstance(mark := location.metadata, _Mark):
        return mark.data
    return None


def _is_marked(location: Attribute) -> bool:
    while isinstance(location, CallSiteLoc):
        location = location.caller
    return _mark_of(location) is not None


def _places(op: Operation, function: SourceFunction) -> Sequence[_Place]:
    """Returns the frames in a location of the input, outermost first.

    A front end that inlines says so as in `callsite("helper"("a.py":2:1) at "a.py":9:4)`.
    """
    names: list[str | None] = []
    positions: list[Position | None] = []
    pending: list[tuple[Attribute, str | None]] = [(op.location, None)]
    while pending:
        location, name = pending.pop()
        match location:
            case CallSiteLoc():
                pending += (location.callee, name), (location.caller, None)
            case NameLoc():
                pending.append((location.location, name or location.desc.data))
            case FusedLoc(locations=parts) if isa(parts, ArrayAttr) and parts.data:
                pending.append((next(filter(position_in, parts.data), parts.data[0]), name))
            case _:
                names.append(name)
                positions.append(position_in(location))
    positions[-1] = find_position(op)  # As its errors have it.
    functions = [function, *(SourceFunction(name or _UNNAMED, None) for name in names[1:])]
    return tuple(zip(functions, positions, strict=True))
