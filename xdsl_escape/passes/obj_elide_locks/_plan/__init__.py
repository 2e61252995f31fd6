"""Decides which locks can go without any other thread being able to tell.

`_regions` pairs each lock with its unlocks, and `covered` finds the regions that are private or
nested throughout. `groups` deals with locks that pair up in no such way, and `balance` proves
that their unlocks cannot fail. `variants` turns their answers into a plan for each function.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.worklist import until_stable


class Elision(NamedTuple):
    """The locks that can go from one function, in one context."""

    ops: Sequence[Operation]
    calls: Mapping[tuple[Operation, FuncOp], Hashable]
    """The context that a call gives its callee, or an invoke one of its targets."""
    sites: Sequence[Operation]


def solve_over_callers(
    points_to: Mapping[Region, PointsTo], update: Callable[[Region], bool]
) -> None:
    """Updates each function, and its callers again whenever `update` returns that it changed."""
    callers: dict[Region, dict[Region, None]] = {}
    for root, own in points_to.items():
        for called in own.called:
            for callee in called.functions if isinstance(called, Targets) else [called]:
                callers.setdefault(callee.body, {})[root] = None
    until_stable(points_to, lambda root: callers.get(root, ()) if update(root) else ())
