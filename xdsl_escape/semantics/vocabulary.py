"""The few things that an op can do to references, and the little we need of other values.

A record describes the whole op. An op with none lets its operands escape. Control flow has its
own records, in `control`.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from xdsl_escape.semantics.shape import Place, Shape


class Meaning:
    """The description of one op, and the base of all records."""


class Placement(Enum):
    """The place where an object lives. Off the heap, its op may be removed but not moved."""

    HEAP = "heap"
    STACK = "stack"
    ZONE = "zone"


@dataclass(frozen=True)
class Allocates(Meaning):
    """The result is a fresh object."""

    shape: Shape | None
    """The object's shape, or None if its size is not a constant."""
    placement: Placement
    contents: Sequence[SSAValue] | None = None


@dataclass(frozen=True)
class Clones(Meaning):
    """The result is a fresh, unlocked, shallow copy."""

    reference: SSAValue
    placement: Placement


@dataclass(frozen=True)
class NamesConstant(Meaning):
    """The result is the constant of this name: an object that is as old and public as a global."""

    name: Hashable
    shape: Shape


@dataclass(frozen=True)
class AccessesCell(Meaning):
    reference: SSAValue
    place: Place | None
    """The cell, if its indices are constant. Through one reference, two places are two cells."""
    _: KW_ONLY
    alias_class: Hashable
    """The cell's alias class, such as a field or an element type. Two classes share no cell."""
    indices: Sequence[SSAValue | int] = ()


@dataclass(frozen=True)
class Reads(AccessesCell):
    _: KW_ONLY
    zeroed: bool = True
    """True if a cell that was never written gives zero or null, and not an undefined value."""


@dataclass(frozen=True)
class Writes(AccessesCell):
    value: SSAValue


@dataclass(frozen=True)
class ReadsGlobal(Meaning):
    name: Hashable


@dataclass(frozen=True)
class WritesGlobal(Meaning):
    name: Hashable
    value: SSAValue


@dataclass(frozen=True)
class CopiesCells(Meaning):
    """The op reads a range of cells, and only then writes another."""

    source: SSAValue
    target: SSAValue
    pairs: Callable[[Shape], Sequence[tuple[Place, Place]] | None] | None
    """A query, if the range is constant, for each source cell and its target. It takes the shape
    of either end, and gives None if that is too small to be one.
    """
    alias_class: Hashable


@dataclass(frozen=True)
class CopiesAll(CopiesCells):
    """Both ends have one size and layout, and each cell goes to the same indices."""


@dataclass(frozen=True)
class Touches(Meaning):
    """The op may read and write any cells of these buffers of numbers, and keeps none of them."""

    read: Sequence[SSAValue]
    written: Sequence[SSAValue]
    _: KW_ONLY
    alias_class: Hashable
    given_away: Sequence[SSAValue] | None = None
    """If the op is unknown code besides, as when its region has a call, all that this is given."""


@dataclass(frozen=True)
class Aliases(Meaning):
    """The result is the same object, perhaps under another type."""

    reference: SSAValue


@dataclass(frozen=True)
class Views(Meaning):
    """The first result is some or all of the same object's cells, under other indices."""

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
class TakesAddress(Meaning):
    """The result is the buffer's address, which the program only ever compares for equality."""

    reference: SSAValue
    is_kept: bool
    """True if it may be compared with that of a buffer which is made later."""


@dataclass(frozen=True)
class Inspects(Meaning):
    """The result is an integer that the object's shape decides: a class test or a length."""

    reference: SSAValue
    answer: Callable[[Shape], int | None]
    """A query for the result, given the shape. It gives None where the op would fail."""
    answer_for_null: int | None = None


@dataclass(frozen=True)
class Hashes(Meaning):
    """The result is the identity hash, which a real object gets when it is first asked."""

    reference: SSAValue


@dataclass(frozen=True)
class Locks(Meaning):
    reference: SSAValue
    change: int
    """The change in the lock's depth: 1 to lock, -1 to unlock."""


@dataclass(frozen=True)
class Frees(Meaning):
    reference: SSAValue


@dataclass(frozen=True)
class ClosesZone(Meaning):
    """The op ends the lives of the objects in some zone."""


@dataclass(frozen=True)
class Calls(Meaning):
    """The op calls a function, which may be a declaration, with all the op's operands."""

    callee: FuncOp


@dataclass(frozen=True)
class Returns(Meaning):
    """The op leaves the function, with all the op's operands."""


@dataclass(frozen=True)
class Throws(Meaning):
    """The op throws an object. Only class flow meets one, as passes lower exceptions first."""

    reference: SSAValue


@dataclass(frozen=True)
class Dispatches(Meaning):
    """The op calls the receiver's method with all the op's operands."""

    receiver: SSAValue
    method: str


@dataclass(frozen=True)
class Nothing(Meaning):
    """The result is null or undefined: in no case an object."""

    is_null: bool


@dataclass(frozen=True)
class LeavesMemoryAlone(Meaning):
    """The op has an effect, such as output, but touches no object or global."""


@dataclass(frozen=True)
class Computes(Meaning):
    """The result is an integer that depends on the operands alone."""

    evaluate: Callable[..., int | None]
    """A function over signed values. It gives None where the op fails or gives poison."""
    shortcut: Callable[[], SSAValue | int | None] = lambda: None
    """A query for what an identity such as `x + 0` gives, when some operand is unknown."""


@dataclass(frozen=True)
class Asserts(Meaning):
    """The op does nothing while the condition holds."""

    condition: SSAValue


@dataclass(frozen=True)
class Checks(Meaning):
    """The op does nothing but fail, for null or for some shapes. `requirements` says which."""

    reference: SSAValue
    tests_class: bool


@dataclass(frozen=True)
class Unreachable(Meaning):
    """An op that ends the program with an error, and touches no object or global."""


@dataclass(frozen=True)
class MarksCold(Meaning):
    """The op's block rarely runs."""
