"""Cycles of calls. What one level holds while it calls the next, every level holds."""

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.call_graph import CallGraph, is_no_inline
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order, strong_components
from xdsl_escape.analysis.homes.live import needed_at


class Recursion:
    def __init__(self, calls: CallGraph, functions: Sequence[FuncOp]):
        self._callees = cache(calls.callees)
        self.cycles: dict[FuncOp, frozenset[FuncOp]] = {}
        """For each function that may call itself, those that it may do so through."""
        recursive = calls.recursive(functions)
        for members in strong_components(functions, self._callees):
            if members[0] in recursive:
                self.cycles |= dict.fromkeys(members, frozenset(members))

    def calls_in(self, timeline: Timeline, function: FuncOp) -> dict[Operation, int]:
        """Those that may come round to `function` again, with the nodes that are needed there."""
        cycle = self.cycles.get(function, frozenset())
        calls = {op for op, to in timeline.flows.bindings.items() if not cycle.isdisjoint(to)}
        return needed_at(timeline, calls)

    def inlinable_helpers(self) -> set[FuncOp]:
        """The functions outside cycles whose frames inlining could make part of one."""

        def inlinable(function: FuncOp) -> list[FuncOp]:
            return [callee for callee in self._callees(function) if not is_no_inline(callee)]

        return set(post_order(self.cycles, inlinable)).difference(self.cycles)
