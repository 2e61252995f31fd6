"""The data of a report. It refers to no IR, and its lists are in the order of the input."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple, TypeAlias, get_args

from xdsl_escape.support.errors import Position

Kind: TypeAlias = Literal[
    "heap", "stack", "reused", "zone", "replaced", "removed", "dead", "rewritten"
]
Verdict: TypeAlias = Kind | Literal["sunk", "mixed"]
VERDICT_NAMES: tuple[Verdict, ...] = (*get_args(Kind), "sunk", "mixed")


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
    _: KW_ONLY
    is_store: bool = False
    is_arrival: bool = False
    """True for the call that gives the object to a caller."""
    is_added: bool = False
    """True if a pass made the op. Its point is that of the op which it was made for."""
    inlined_at: tuple[tuple[Point, str | None], ...] = field(default=(), compare=False)
    """The calls that the op was inlined through, innermost first, each with its function."""


EscapePath: TypeAlias = tuple[PathStep, ...]


@dataclass(frozen=True)
class Decision:
    pass_name: str
    done: bool
    text: str
    reasons: tuple[EscapePath, ...] = ()


@dataclass(frozen=True)
class Reason:
    """The one reason that decided a fate."""

    pass_name: str
    text: str
    line: PathStep | None = None
    """The op that a user could change, unless that is the allocation itself."""
    path: EscapePath = ()


class Count(NamedTuple):
    """What a profile counted on the heap. Counts compare by their bytes first."""

    bytes: int
    allocations: int

    @staticmethod
    def total(counts: "Iterable[Count | None]") -> "Count":
        known = [count for count in counts if count is not None]
        return Count(sum(c.bytes for c in known), sum(c.allocations for c in known))


HeapUse: TypeAlias = Literal["always", "sometimes", "on release"]
"""When a copy's objects take heap memory. One that is reused, or may overflow, does sometimes."""


@dataclass(frozen=True)
class CopyVerdict:
    """The outcome for one copy of an allocation: it still allocates, is released, or has gone."""

    kind: Kind
    function: str | None
    inlined_at: tuple[Point, ...] = ()
    built_at: Point | None = None
    """The op that the allocation has moved to, if it has."""
    decisions: tuple[Decision, ...] = ()
    _: KW_ONLY
    copy_of: str | None = None
    """The function of the input, if a pass made `function` from it."""
    heap_use: HeapUse | None = None
    reason: Reason | None = field(default=None, compare=False)
    estimate: float = field(default=0, compare=False)
    """A guess at its heap bytes, which means something only beside the others."""
    estimate_in_all: float = field(default=0, compare=False)
    """The same guess, were all its objects on the heap."""
    ops: tuple[int, ...] = field(default=(), compare=False)
    """Its indices into the allocation's `heap_ops`."""
    after: Count | None = field(default=None, compare=False)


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
    _: KW_ONLY
    heap_ops: tuple[str, ...] = ()
    """The function of each op that a profile of the pipeline's output counts for it."""
    before: Count | None = None
    """Its count in the profile of the input, or of some other pipeline."""
    after: Count | None = None
    """Its count in the profile of this pipeline."""
    rank: int = 0
    """Its place in the whole module, from 1, by what it takes from the heap."""
    share: float = 0
    """Its part of the bytes: of those left, or else of those before, or else of the estimate."""

    @property
    def may_use_the_heap(self) -> bool:
        return any(copy.heap_use for copy in self.copies)

    @property
    def may_be_released(self) -> bool:
        return any(copy.heap_use == "on release" for copy in self.copies)

    @property
    def deciding(self) -> CopyVerdict:
        """The copy that takes the most from the heap, by its count or else by its estimate."""

        def weight(copy: CopyVerdict) -> tuple[bool, Count, float, bool]:
            count = copy.after or Count(0, 0)
            return bool(copy.heap_use), count, copy.estimate, copy.reason is not None

        return max(self.copies, key=weight)


@dataclass(frozen=True)
class Guard:
    subject: Subject
    kept: bool
    rebuilds: tuple[int, ...]
    """The allocations that its exit rebuilds, as indices into the report's."""
    others: int = 0
    """How many more it rebuilds, which a filter has left out."""


@dataclass(frozen=True)
class Note:
    """The decisions about another op, such as a call or a lock."""

    subject: Subject
    decisions: tuple[Decision, ...]


@dataclass(frozen=True)
class Totals:
    """The figures of the whole module, which no filter changes."""

    sites: int = 0
    before: Count | None = None
    after: Count | None = None
    is_of_input: bool = False
    """True if `before` is known to have been recorded with no pass."""
    uncharged_bytes: int = 0
    """What the run of `after` took from the heap besides, since zones released it."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Explanation:
    allocations: tuple[Allocation, ...]
    guards: tuple[Guard, ...]
    notes: tuple[Note, ...]
    totals: Totals = Totals()
    top: int | None = None
    """How many of the allocations to list, by their rank. A summary covers them all."""
