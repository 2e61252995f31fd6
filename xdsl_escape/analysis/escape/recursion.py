"""Cycles of calls. What one level holds while it calls the next, every level holds."""

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.points_to.sets import ObjectSet
from xdsl_escape.passes.placement.live import needed_at


class Recursion:
    def __init__(self, calls: CallGraph, functions: Sequence[FuncOp]):
        self.cycles: dict[FuncOp, frozenset[Callee]] = {}
        """For each function that may call itself, all that it may do so through."""
        for cycle in map(frozenset, calls.cycles(functions)):
            self.cycles |= {member: cycle for member in cycle if isinstance(member, FuncOp)}

    def calls_in(self, escapes: FunctionEscapes, function: FuncOp) -> dict[Operation, ObjectSet]:
        """Those that may come round to `function` again, with the nodes that are needed there."""
        cycle, bindings = self.cycles.get(function, frozenset()), escapes.points_to.bindings.items()
        calls = {op for op, own in bindings if any(binding.callee in cycle for binding in own)}
        return needed_at(escapes, calls) if calls else {}
