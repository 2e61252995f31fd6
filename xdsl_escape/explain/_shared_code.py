"""Finds the functions that serve much of a program, such as those of its collections.

An object that escapes through `List.add` does so because of the call, so that is the line to show.
"""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.explain._subjects import function_name
from xdsl_escape.semantics.vocabulary import Meaning

_MANY_CALLERS = 3


def shared_functions(ops: Iterable[tuple[Operation, Meaning | None]]) -> set[str]:
    """Returns the names of those that many others call."""
    graph, callers = CallGraph(), defaultdict[Callee, set[str | None]](set)
    for op, meaning in ops:
        if (callee := graph.callee(op, meaning)) is not None:
            callers[callee].add(function_name(op))
    for targets in [callee for callee in callers if isinstance(callee, Targets)]:
        for function in targets.functions:
            callers[function] |= callers[targets]
    named = {f.sym_name.data: names for f, names in callers.items() if isinstance(f, FuncOp)}
    return {name for name, names in named.items() if len(names - {name}) >= _MANY_CALLERS}
