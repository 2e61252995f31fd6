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
    """The base of all records."""


class Placement(Enum):
    """Off the heap, an object's life is tied to its op's position: the op can go, but not move."""

    HEAP = "heap"
    STACK = "stack"
    ZONE = "zone"


@dataclass(frozen=True)
class Allocates(Meaning):
    """The result is a fresh object."""

    shape: Shape | None
    """None if its size is not a constant."""
    placement: Placement
    contents: Sequence[SSAValue] | None = None


@dataclass(frozen=True)
class Clones(Meaning):
    """The result is a fresh, unlocked, shallow copy."""

    reference: SSAValue
    placement: Placement


@dataclass(frozen=True)
class AccessesCell(Meaning):
    reference: SSAValue
    place: Place | None
    """None if an index is not a constant. Through one reference, other places are other cells."""
    _: KW_ONLY
    alias_class: Hashable
    """Cells of different families never overlap: a field is one, and so is an element type."""
    indices: Sequence[SSAValue | int] = ()


@dataclass(frozen=True)
class Reads(AccessesCell):
    _: KW_ONLY
    zeroed: bool = True
    """Whether a cell that was never written gives zero or null, and not an undefined value."""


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
    """Reads all of some cells, and only then writes others."""

    source: SSAValue
    target: SSAValue
    pairs: Callable[[Shape], Sequence[tuple[Place, Place]] | None] | None
    """From and to, given the shape of either end, or None if that shape is too small to be one.
    None itself if the range is not constant."""
    alias_class: Hashable


@dataclass(frozen=True)
class CopiesAll(CopiesCells):
    """Both ends have one size and layout, and each cell goes to the same indices."""


@dataclass(frozen=True)
class Aliases(Meaning):
    """The result is the same object, perhaps under another type."""

    reference: SSAValue


@dataclass(frozen=True)
class Views(Meaning):
    """The result is some or all of the same object's cells, under other indices."""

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
class ClosesZone(Meaning):
    """Ends the lives of the objects in some zone."""


@dataclass(frozen=True)
class Calls(Meaning):
    """Calls a function, which may be a declaration, with all the op's operands."""

    callee: FuncOp


@dataclass(frozen=True)
class Returns(Meaning):
    """Leaves the function, with all the op's operands."""


@dataclass(frozen=True)
class Dispatches(Meaning):
    """Calls the receiver's method with all the op's operands."""

    receiver: SSAValue
    method: str


@dataclass(frozen=True)
class Nothing(Meaning):
    """The result is null or undefined: in no case an object."""

    is_null: bool


@dataclass(frozen=True)
class LeavesMemoryAlone(Meaning):
    """It has an effect, such as output, but touches no object or global."""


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
class Checks(Meaning):
    """Does nothing but fail, for null or for some shapes. `requirements` says which."""

    reference: SSAValue
    tests_class: bool


@dataclass(frozen=True)
class Unreachable(Meaning):
    """A terminator that ends the program with an error, and touches no object or global."""


@dataclass(frozen=True)
class MarksCold(Meaning):
    """The op's block rarely runs."""
