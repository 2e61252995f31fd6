"""Which locks no other thread could notice the absence of.

`regions` pairs each lock with its unlocks, and `covered` finds the regions that are private or
nested throughout. `groups` deals with locks that pair up in no such way, and `balance` proves
that their unlocks cannot fail.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation


class Elision(NamedTuple):
    """What can go from one function, in one context."""

    ops: Sequence[Operation]
    calls: Mapping[tuple[Operation, FuncOp], Hashable]
    """The context that a call gives its callee, or an invoke one of its targets."""
    sites: Sequence[Operation]
    """The allocations here whose objects lose locks."""
