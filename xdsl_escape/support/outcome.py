"""What running a program gives, whichever engine ran it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.ir import Operation


@dataclass
class Counters:
    """Counts of ops executed in the IR as the pipeline left it, whatever LLVM removes later.

    Those of the built-in collector follow. Engines differ on them, so `==` ignores them.
    """

    heap_allocations: int = 0
    heap_bytes: int = 0
    lock_acquisitions: int = 0
    zone_allocations: int = 0
    peak_zone_bytes: int = 0
    collections: int = field(default=0, compare=False)
    collected_bytes: int = field(default=0, compare=False)
    peak_live_bytes: int = field(default=0, compare=False)
    """The most that any collection found alive."""
    pause_nanoseconds: int = field(default=0, compare=False)


@dataclass
class Tally:
    """What one op took from the heap."""

    allocations: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class Outcome:
    results: tuple[int | float, ...]
    """Integers are signed, except that an `i1` is 0 or 1."""
    output: bytes
    """What the program printed, if the caller asked to capture it."""
    counters: Counters
    tallies: Mapping[Operation, Tally] = field(default_factory=dict[Operation, Tally])
    """For each allocating op that the caller asked about."""
    inspection: str = ""
    """What the caller's look at native memory gave."""
    error: str | None = None
    """The report that ended the run, for a caller that compares failing runs."""
