"""The nodes of a points-to graph, which name objects, and the effects that ops have on them."""

from enum import Flag, IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.alias_classes import ELEMENTS, NO_CELL
from xdsl_escape.analysis.points_to.sets import AliasClassSet


class Kind(IntEnum):
    """Two *fresh* nodes never share an object. An *outer* node may share with any that escaped."""

    SITE = auto()
    """The fresh objects of one allocation."""
    RETURNED = auto()
    """The fresh objects that one call gives as results."""
    THROWN = auto()
    """The fresh objects that only the exception from one call leads to."""
    HELD = auto()
    """The fresh objects of one breadth that one call leaves within its results or arguments."""

    ARGUMENT = auto()
    """The outer object that one argument refers to."""
    LOADED = auto()
    """The outer objects that are found by loads which start from one argument."""
    READ_ONLY = auto()
    """Objects of the world, as found from a global through which no reference is ever stored.
    Merged nodes can make it seem otherwise, and such a store then leaks nothing."""
    WORLD = auto()
    """The outer objects that globals, unknown code or other threads reach."""

    GLOBALS = auto()
    """The globals themselves, each an alias class. They are accessed, but never referred to."""
    ZONES = auto()
    """The objects that live in zones. They are freed, but never referred to."""

    NULL = auto()
    UNDEFINED = auto()
    VIEW = auto()
    """The reference may have other indices. This and the last two are *marks*, not objects."""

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
    """The op that makes a fresh node. A summary leaves it out, for each call to fill in."""
    position: int = -1
    first: AliasClassSet = NO_CELL
    last: AliasClassSet = NO_CELL
    """The alias classes of the first and last load that find the node. A lone load is a last."""
    breadth: int = 0
    """How many references a held object has, roughly. See `held`."""


WORLD = Node(Kind.WORLD)
READ_ONLY = Node(Kind.READ_ONLY)
GLOBALS = Node(Kind.GLOBALS)
ZONES = Node(Kind.ZONES)
NULL = Node(Kind.NULL)
UNDEFINED = Node(Kind.UNDEFINED)
VIEW = Node(Kind.VIEW)
RETURNED = Node(Kind.RETURNED)
THROWN = Node(Kind.THROWN)

_MOST_FIELDS = 3
EVERY_HELD = tuple(Node(Kind.HELD, breadth=breadth) for breadth in range(_MOST_FIELDS + 2))

FIXED_NODES = (WORLD, READ_ONLY, GLOBALS, ZONES, NULL, UNDEFINED, VIEW)
"""The nodes that every function has, under the same indices."""


def argument(position: int) -> Node:
    return Node(Kind.ARGUMENT, position=position)


def held(links: AliasClassSet) -> Node:
    """Returns a summary's name for held objects that have references in these alias classes.

    A collection's array, its entries and its payload seldom have equally many. So one of them can
    leak without the others, and yet a call has only a few nodes, whatever its callees make.
    """
    return EVERY_HELD[-1 if links & ELEMENTS else min(links.bit_count(), _MOST_FIELDS)]


class Effect(Flag):
    """What may be done to an object."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    LOCK = auto()
    """The object is locked or unlocked."""
    FREE = auto()
    COMPARE = auto()
    """The object's identity is tested, against something other than a literal null."""
    HASH = auto()
    """The object is asked for its identity hash, which no copy of it has."""

    # Enum's own is written in Python, and every access is hashed.
    __hash__ = object.__hash__


EVERY_EFFECT = ~Effect.NONE

LASTING = Effect.LOCK | Effect.FREE | Effect.HASH
"""The effects that leave an object unlike a copy of its cells."""
