"""The few things that an op can do to references, and the little we need of other values.

A record describes the whole op. An op with none lets its operands escape. Control flow has its
own records, in `control`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from xdsl_escape.semantics.shape import Place, Shape


class Meaning:
    """The base of all records."""


@dataclass(frozen=True)
class Allocates(Meaning):
    """The result is a fresh object."""

    shape: Shape | None
    """None if its size is not a constant."""
    on_heap: bool
    """Otherwise its life is tied to this op's position, so the op can go but cannot move."""
    contents: Sequence[SSAValue] | None = None


@dataclass(frozen=True)
class Clones(Meaning):
    """The result is a fresh, unlocked, shallow copy."""

    reference: SSAValue
    on_heap: bool


@dataclass(frozen=True)
class Reads(Meaning):
    reference: SSAValue
    place: Place | None
    """None if an index is not a constant."""


@dataclass(frozen=True)
class Writes(Meaning):
    reference: SSAValue
    place: Place | None
    value: SSAValue


@dataclass(frozen=True)
class CopiesCells(Meaning):
    """Reads all of some cells, and only then writes others."""

    source: SSAValue
    target: SSAValue
    pairs: Callable[[Shape], Sequence[tuple[Place, Place]] | None] | None
    """From and to, given the shape of either end, or None if that shape is too small to be one.
    None itself if the range is not constant."""


@dataclass(frozen=True)
class Aliases(Meaning):
    """The result is the same object, perhaps under another type."""

    reference: SSAValue


@dataclass(frozen=True)
class Selects(Meaning):
    condition: SSAValue
    if_true: SSAValue
    if_false: SSAValue


@dataclass(frozen=True)
class Compares(Meaning):
    """The result says whether two references are the same."""

    lhs: SSAValue
    rhs: SSAValue


@dataclass(frozen=True)
class Inspects(Meaning):
    """The result is an integer that the object's shape decides: a class test or a length."""

    reference: SSAValue
    answer: Callable[[Shape], int | None]
    """None where asking is an error."""
    answer_for_null: int | None = None


@dataclass(frozen=True)
class Locks(Meaning):
    reference: SSAValue
    change: int
    """1 to lock, -1 to unlock."""


@dataclass(frozen=True)
class Frees(Meaning):
    reference: SSAValue


@dataclass(frozen=True)
class Dispatches(Meaning):
    """Calls the receiver's method with all the op's operands."""

    receiver: SSAValue
    method: str


@dataclass(frozen=True)
class Nothing(Meaning):
    """The result is null or undefined: in no case an object."""


@dataclass(frozen=True)
class Computes(Meaning):
    """The result is an integer that depends on the operands alone."""

    evaluate: Callable[..., int | None]
    """Takes and gives signed values. None where the op fails or its result is undefined."""
    shortcut: Callable[[], SSAValue | int | None] = lambda: None
    """What an identity such as `x + 0` makes of it, when not all operands are known."""


@dataclass(frozen=True)
class Asserts(Meaning):
    """Does nothing while the condition holds."""

    condition: SSAValue


@dataclass(frozen=True)
class MarksCold(Meaning):
    """The op's block rarely runs."""
