"""The types of the answers that `EscapeAnalysis` gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from xdsl.ir import Block

from xdsl_escape.analysis.points_to.nodes import Effect


class Escape(IntEnum):
    """The furthest that an object may get from the function that refers to it."""

    LOCAL = auto()
    CALLEE = auto()
    """A callee can reach the object, but nothing can once the function returns."""
    CALLER = auto()
    """The object is returned, thrown, stored in what the caller can reach, or came from there.

    Whether it is then shared with other threads is up to the caller.
    """
    GLOBAL = auto()
    """A global, unknown code or another thread may reach the object."""


class Alias(Enum):
    NO = auto()
    MAY = auto()
    MUST = auto()


@dataclass(frozen=True)
class Lifetime:
    outlives_iteration: bool
    """The op is in a loop, and its object may be reachable when the op next runs."""
    escapes_in: Sequence[Block]
    """The blocks where the object may be handed to the caller or the world."""
    dies_in: Sequence[Block]
    """The blocks where its last reference may be dropped, on a path where it cannot escape."""


@dataclass(frozen=True)
class Fate:
    """What a call may do with some objects, by way of one argument.

    Any other way to them has its own fate: another argument, a global, or their zone.
    """

    leaks: bool
    results: frozenset[int]
    """The positions of the results that may be, or reach, one of the objects."""
    stored_in: frozenset[int]
    """The positions of the arguments that may come to reach one of the objects."""
    effects: Effect
    thrown: bool = False
    """An exception that leaves the call may be, or reach, one of the objects."""


@dataclass(frozen=True)
class ArgumentSummary:
    itself: Fate
    contents: Fate
    """The fate of all that the argument reaches, which includes going wherever it goes."""


@dataclass(frozen=True)
class Summary:
    arguments: Mapping[int, ArgumentSummary]
    """The summary of each argument that is a reference, by position."""
    fresh_results: frozenset[int]
    """The positions of results that are null, or new objects that only that result leads to."""
    effects: Effect
    """The effects on globals, and on objects other than fresh ones that it keeps or returns."""

    @property
    def reads_memory(self) -> bool:
        """A call may depend on memory that was there before it."""
        return bool(self.effects & (Effect.READ | Effect.LOCK | Effect.HASH))

    @property
    def writes_memory(self) -> bool:
        """A call may change memory that was there before it."""
        return bool(self.effects & (Effect.WRITE | Effect.LOCK | Effect.FREE | Effect.HASH))
