"""The names that one function has for objects, and what can be done to them."""

from enum import Flag, IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.alias_classes import NO_CELL
from xdsl_escape.analysis.points_to.sets import AliasClassSet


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
    LOADED = auto()
    """Outer: found by loads that start from one argument."""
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
    first: AliasClassSet = NO_CELL
    last: AliasClassSet = NO_CELL
    """Of the loads that find it, to tell it from others. One load alone is only a last."""


WORLD = Node(Kind.WORLD)
GLOBALS = Node(Kind.GLOBALS)
ZONES = Node(Kind.ZONES)
NULL = Node(Kind.NULL)
UNDEFINED = Node(Kind.UNDEFINED)
VIEW = Node(Kind.VIEW)
RETURNED = Node(Kind.RETURNED)
HELD = Node(Kind.HELD)

FIXED_NODES = (WORLD, GLOBALS, ZONES, NULL, UNDEFINED, VIEW)
"""The nodes that every function has, under the same indices."""


def argument(position: int) -> Node:
    return Node(Kind.ARGUMENT, position=position)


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

    # Enum's own is written in Python, and every access is hashed.
    __hash__ = object.__hash__


EVERY_EFFECT = ~Effect.NONE
