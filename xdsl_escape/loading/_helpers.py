"""Chooses the private functions that are not worth replacing on their own.

A call to an entry tests a flag, and the way in from other units is one more use. Both keep LLVM
from merging it with its callers. So a small function stays within its unit, as if it had been
inlined, unless a load that broke it would then recompile many.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.calls.functions import is_no_inline, is_public
from xdsl_escape.analysis.calls.pinned import may_change
from xdsl_escape.support.graphs import nested_ops

_MOST_OPS = 200
"""With those of its small callees."""
_MOST_DEPENDANTS = 4


def small_helpers(
    callees_first: Sequence[FuncOp], callees: Callable[[FuncOp], Sequence[FuncOp]]
) -> Collection[FuncOp]:
    small: dict[FuncOp, int] = {}
    for function in callees_first:
        below = sum(small.get(callee, 0) for callee in callees(function))
        size = below + sum(1 for _ in nested_ops(function))
        if size <= _MOST_OPS and not (is_public(function) or is_no_inline(function)):
            small[function] = size

    helpers: set[FuncOp] = set()
    dependants = defaultdict[FuncOp, set[FuncOp]](set)
    for function in reversed(callees_first):
        above = dependants[function]
        if function in small and (len(above) <= _MOST_DEPENDANTS or not may_change(function)):
            helpers.add(function)
        for callee in callees(function):
            dependants[callee] |= above if function in helpers else {function}
    return helpers
