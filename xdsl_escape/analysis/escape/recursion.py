"""Finds the recursive calls. What one level holds while it calls the next, every level holds."""

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import ObjectSet


class Recursion:
    def __init__(self, calls: CallGraph, functions: Sequence[FuncOp]):
        self.cycles: dict[Operation | None, frozenset[Callee]] = {}
        """For each function that may call itself, all that it may do so through."""
        for cycle in map(frozenset, calls.cycles(functions)):
            self.cycles |= {member: cycle for member in cycle if isinstance(member, FuncOp)}

    def calls_in(self, escapes: FunctionEscapes) -> dict[Operation, ObjectSet]:
        """Returns the calls that may come round to their function, with the nodes needed there."""
        cycle = self.cycles.get(escapes.graph.root.parent, frozenset())
        bindings = escapes.points_to.bindings.items()
        calls = {op for op, own in bindings if any(binding.callee in cycle for binding in own)}
        return escapes.live.needed_at(calls) if calls else {}
