"""The forms that answers take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from xdsl.ir import Block

from xdsl_escape.analysis.points_to.nodes import Effect


class Escape(IntEnum):
    """The furthest that an object may get from the function that refers to it."""

    LOCAL = auto()
    CALLEE = auto()
    """A callee can reach it, but nothing can once the function returns."""
    CALLER = auto()
    """It is returned, stored in what the caller can reach, or came from the caller.

    Whether it is then shared with other threads is up to the caller.
    """
    GLOBAL = auto()
    """A global, unknown code or another thread may reach it."""


class Alias(Enum):
    NO = auto()
    MAY = auto()
    MUST = auto()


@dataclass(frozen=True)
class Lifetime:
    outlives_iteration: bool
    """Its op is in a loop, and the object may be reachable when the op next runs."""
    escapes_in: Sequence[Block]
    """Where it may be handed to the caller or the world."""
    dies_in: Sequence[Block]
    """Where its last reference may be dropped, on a path with no op that may let it escape."""


@dataclass(frozen=True)
class Fate:
    """What a call may do with some objects, by way of one argument.

    Any other way to them has its own fate: another argument, a global, or their zone.
    """

    leaks: bool
    results: frozenset[int]
    """The positions of the results that may be, or reach, one of them."""
    stored_in: frozenset[int]
    """The positions of the arguments that may come to reach one of them."""
    effects: Effect


@dataclass(frozen=True)
class ArgumentSummary:
    itself: Fate
    contents: Fate
    """All that it reaches. Their fate includes going wherever the argument itself goes."""


@dataclass(frozen=True)
class Summary:
    arguments: Mapping[int, ArgumentSummary]
    """By position, for each argument that is a reference."""
    fresh_results: frozenset[int]
    """The positions of results that are null, or new objects that only that result leads to."""
    effects: Effect
    """On globals, and on any object but the fresh ones that it keeps to itself or returns."""

    @property
    def reads_memory(self) -> bool:
        """Whether a call may depend on memory that was there before it."""
        return bool(self.effects & (Effect.READ | Effect.LOCK))

    @property
    def writes_memory(self) -> bool:
        """Whether a call may change memory that was there before it."""
        return bool(self.effects & (Effect.WRITE | Effect.LOCK | Effect.FREE))
