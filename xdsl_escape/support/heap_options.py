"""What a user chooses about the heap of native code."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from xdsl_escape.support.errors import UserError

Collector = Literal["builtin", "boehm", "none"]

COLLECTORS: tuple[Collector, ...] = get_args(Collector)

_UNIT_SHIFTS = {"": 0, "K": 10, "M": 20, "G": 30}


@dataclass(frozen=True)
class HeapOptions:
    gc: Collector = "builtin"
    limit: int | None = None
    """The most bytes that the heap may take."""
    collect_every: int = 0
    """For tests: so many requests for memory force a collection, which also verifies the heap."""

    def __post_init__(self) -> None:
        if self.gc not in COLLECTORS:
            raise UserError(f"gc is 'builtin', 'boehm' or 'none', not {self.gc!r}")
        if self.limit is None:
            return
        if type(self.limit) is not int or not 0 < self.limit < 2**63:
            raise UserError(f"a heap limit is from 1 to 2^63 - 1 bytes, not {self.limit!r}")
        if self.gc == "boehm":
            raise UserError("libgc takes no heap limit from us; set GC_MAXIMUM_HEAP_SIZE")


def parse_heap_limit(text: str | None) -> int | None:
    """Returns the bytes that a size such as `64M` stands for, or None for None."""
    if text is None:
        return None
    if (size := re.fullmatch(r"([0-9]{1,30})([KMG]?)", text.upper())) is None:
        raise UserError(f"the heap limit {text!r} is not a number, or one that ends in K, M or G")
    return int(size[1]) << _UNIT_SHIFTS[size[2]]
