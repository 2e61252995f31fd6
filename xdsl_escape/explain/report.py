"""The data of a report. It refers to no IR, and its lists are in the order of the input."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from xdsl_escape.support.errors import Position

Kind: TypeAlias = Literal[
    "heap", "stack", "reused", "zone", "replaced", "removed", "dead", "rewritten"
]
Verdict: TypeAlias = Kind | Literal["sunk", "mixed"]


@dataclass(frozen=True)
class Point:
    """The place of an op of the input. Ops that share a position, or have none, are still apart."""

    index: int
    position: Position | None


@dataclass(frozen=True)
class Subject:
    """An op, as it was written."""

    position: Position | None
    text: str
    function: str | None


@dataclass(frozen=True)
class PathStep:
    """One op on an escape path, and what it does with the object."""

    point: Point
    function: str | None
    text: str
    depth: int


EscapePath: TypeAlias = tuple[PathStep, ...]


@dataclass(frozen=True)
class Decision:
    pass_name: str
    done: bool
    text: str
    reasons: tuple[EscapePath, ...] = ()


@dataclass(frozen=True)
class CopyVerdict:
    """The outcome for one copy of an allocation: it still allocates, is released, or has gone."""

    kind: Kind
    function: str | None
    inlined_at: tuple[Point, ...] = ()
    built_at: Point | None = None
    """The op that the allocation has moved to, if it has."""
    decisions: tuple[Decision, ...] = ()


@dataclass(frozen=True)
class Lock:
    position: Position | None
    elided: bool


@dataclass(frozen=True)
class Allocation:
    subject: Subject
    added: bool
    """True if a pass made it, for no allocation of the input."""
    verdict: Verdict
    copies: tuple[CopyVerdict, ...]
    locks: tuple[Lock, ...]


@dataclass(frozen=True)
class Guard:
    subject: Subject
    kept: bool
    rebuilds: tuple[int, ...]
    """The allocations that its exit rebuilds, as indices into the report's."""


@dataclass(frozen=True)
class Note:
    """The decisions about another op, such as a call or a lock."""

    subject: Subject
    decisions: tuple[Decision, ...]


@dataclass(frozen=True)
class Explanation:
    allocations: tuple[Allocation, ...]
    guards: tuple[Guard, ...]
    notes: tuple[Note, ...]
