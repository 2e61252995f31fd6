"""The report. It refers to no IR, and its lists are in the order of the input."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from xdsl_escape.support.errors import Position

Kind: TypeAlias = Literal[
    "heap", "stack", "reused", "zone", "replaced", "removed", "dead", "rewritten"
]
Verdict: TypeAlias = Kind | Literal["sunk", "mixed"]


@dataclass(frozen=True)
class Point:
    """Where an op of the input is. Ops that share a position, or have none, are still apart."""

    index: int
    position: Position | None


@dataclass(frozen=True)
class Subject:
    """An op, as it was written."""

    position: Position | None
    text: str
    function: str | None


@dataclass(frozen=True)
class Link:
    point: Point
    function: str | None
    text: str
    depth: int


Chain: TypeAlias = tuple[Link, ...]


@dataclass(frozen=True)
class Decision:
    pass_name: str
    done: bool
    text: str
    reasons: tuple[Chain, ...] = ()


@dataclass(frozen=True)
class Fate:
    """One op that allocates in the end, or one copy of the allocation that has gone."""

    kind: Kind
    function: str | None
    inlined_at: tuple[Point, ...] = ()
    built_at: Point | None = None
    """None if it has not moved."""
    decisions: tuple[Decision, ...] = ()


@dataclass(frozen=True)
class Lock:
    position: Position | None
    elided: bool


@dataclass(frozen=True)
class Allocation:
    subject: Subject
    added: bool
    """A pass made it, for no allocation of the input."""
    verdict: Verdict
    fates: tuple[Fate, ...]
    locks: tuple[Lock, ...]


@dataclass(frozen=True)
class Guard:
    subject: Subject
    kept: bool
    rebuilds: tuple[int, ...]
    """Indices into the allocations."""


@dataclass(frozen=True)
class Note:
    """Decisions about another op, such as a call or a lock."""

    subject: Subject
    decisions: tuple[Decision, ...]


@dataclass(frozen=True)
class Report:
    allocations: tuple[Allocation, ...]
    guards: tuple[Guard, ...]
    notes: tuple[Note, ...]
