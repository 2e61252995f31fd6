"""The names that one function has for objects, and what can be done to them."""

from collections.abc import Hashable
from enum import Enum, Flag, IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation


class Kind(IntEnum):
    """Two *fresh* nodes never share an object. An *outer* node may share with any that escaped."""

    SITE = auto()
    """Fresh: made by one op."""
    RETURNED = auto()
    """Fresh: made during one call, and given as a result."""
    HELD = auto()
    """Fresh: made during one call, and left in its results or arguments."""

    ARGUMENT = auto()
    """Outer: one argument."""
    FIELD = auto()
    """Outer: found in one family of an argument's cells."""
    BEYOND = auto()
    """Outer: reached from those."""
    WORLD = auto()
    """Outer: whatever globals, unknown code or other threads reach."""

    GLOBALS = auto()
    """Never referred to, only accessed: the globals themselves, with a family for each."""
    ZONES = auto()
    """Never referred to, only freed: whatever lives in a zone."""

    NULL = auto()
    UNDEFINED = auto()
    VIEW = auto()
    """Like the last two, a mark and not an object: the reference may have other indices."""

    @property
    def is_fresh(self) -> bool:
        return self <= Kind.HELD

    @property
    def is_outer(self) -> bool:
        return Kind.ARGUMENT <= self <= Kind.WORLD

    @property
    def is_mark(self) -> bool:
        return self >= Kind.NULL


class Node(NamedTuple):
    kind: Kind
    op: Operation | None = None
    """What makes a fresh node. A summary leaves it out, for each call to fill in."""
    position: int = -1
    """Of the argument."""
    family: Hashable = None


WORLD = Node(Kind.WORLD)
GLOBALS = Node(Kind.GLOBALS)
ZONES = Node(Kind.ZONES)
NULL = Node(Kind.NULL)
UNDEFINED = Node(Kind.UNDEFINED)
VIEW = Node(Kind.VIEW)


def argument(position: int) -> Node:
    return Node(Kind.ARGUMENT, position=position)


class Wildcard(Enum):
    """Stands in for a family."""

    ANY = auto()
    """Any cell."""
    SHUFFLED = auto()
    """Any cell, written by code that promised to capture nothing. So it publishes nothing."""


def may_overlap(family: Hashable, other: Hashable) -> bool:
    return family == other or isinstance(family, Wildcard) or isinstance(other, Wildcard)


class Effect(Flag):
    """What may be done to an object."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    LOCK = auto()
    """It is locked or unlocked."""
    FREE = auto()
    COMPARE = auto()
    """Its identity is tested, against something other than a literal null."""


EVERY_EFFECT = ~Effect.NONE
