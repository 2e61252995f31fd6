"""Limits what a pass may add to a frame that can be on the stack many times over.

A recursion that fitted the stack must still fit. So a function that may be in a cycle of calls
keeps a frame close to its old one, whether slots would grow it or values that must be spilled, and
a call that LLVM makes a jump stays one. `_cycles`, `pressure` and `jumps` answer one part each.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.frames._cycles import NO_CALLBACK, CallCycles
from xdsl_escape.analysis.frames.jumps import BEFORE_A_JUMP, Jumps
from xdsl_escape.analysis.frames.pressure import MOST_WORDS, WORD_BYTES, History, Pressure, Room
from xdsl_escape.support.graphs import post_order

__all__ = ["NO_CALLBACK", "CallCycles", "Frames"]


class Frames:
    """The limits on frames. They outlast edits, and a copy counts as its original function."""

    def __init__(
        self,
        calls: CallGraph,
        functions: Callable[[], Sequence[FuncOp]],
        original_of: Callable[[FuncOp], FuncOp],
    ):
        self._calls = calls
        self._functions = functions
        self._original_of = original_of
        self._peaks = WeakKeyDictionary[FlowGraph, int]()
        self._histories = defaultdict[FuncOp, History](History)

    @cached_property
    def cycles(self) -> CallCycles:
        return CallCycles(self._calls, self._functions(), self._original_of)

    def look_again(self) -> None:
        """Forgets the call cycles, since inlining and narrower targets may have broken some."""
        vars(self).pop("cycles", None)

    def is_stacked(self, graph: FlowGraph) -> bool:
        return (function := _function_of(graph)) is not None and self.cycles.is_stacked(function)

    def jumps(self, graph: FlowGraph) -> Jumps:
        return Jumps(graph, self._calls, self.cycles)

    def room(self, graph: FlowGraph) -> Room | None:
        """Returns the room in the frame, or None if nothing can put it on the stack twice."""
        if (function := _function_of(graph)) is None:
            return None
        if self.cycles.is_stacked(function):
            return Room(graph, function, self._history(function))
        return Room(graph, function, None) if self.cycles.is_helper(function) else None

    def bytes_gained(self, graph: FlowGraph) -> int:
        """Returns how much the values that passes have added grow a stacked function's frame."""
        function = _function_of(graph)
        first = None if function is None else self._history(function).first_peak
        return 0 if first is None else WORD_BYTES * max(self._peak(graph) - first, 0)

    def obstacle_to_inlining(
        self, caller: FuncOp, callee: FuncOp, cells: int, graphs: SoundGraphs
    ) -> str | None:
        """Returns why the callee, whose slots have `cells` cells, must stay out of a cycle."""
        if not self.cycles.is_stacked(caller):
            return None
        if cells and (graph := graphs.graph_of(caller.body)) and self.jumps(graph).calls:
            return f"it uses its frame, and {BEFORE_A_JUMP}"
        graph = graphs.graph_of(callee.body)
        if graph and len(graph.meanings) > MOST_WORDS and self._peak(graph) > MOST_WORDS:
            return "each level of a recursion would have to hold its values"
        return None

    def too_large_to_inline(
        self, slots: Mapping[FuncOp, int], most_bytes: int, graphs: Iterable[FlowGraph]
    ) -> list[FuncOp]:
        """Returns the helpers whose slots LLVM must not put in a cycle, or before a jump."""
        cycles = self.cycles
        holders = [function for function, bytes in slots.items() if bytes]
        if not any(map(cycles.is_helper, holders)):
            return []
        jumping = (graph.root.parent for graph in graphs if self.jumps(graph).calls)
        before_jumps = set(cycles.helpers_of(op for op in jumping if isinstance(op, FuncOp)))
        # A helper brings the slots of its own callees along.
        brought: dict[Callee, int] = {}
        large: list[FuncOp] = []
        for node in post_order(filter(cycles.is_stacked, slots), cycles.inlinable_callees):
            below = max((brought.get(to, 0) for to in cycles.inlinable_callees(node)), default=0)
            if not isinstance(node, FuncOp):
                brought[node] = below
            elif not cycles.is_stacked(node):
                bytes = slots.get(node, 0) + below
                if bytes > (0 if node in before_jumps else most_bytes):
                    large.append(node)
                else:
                    brought[node] = bytes
        return large

    def _peak(self, graph: FlowGraph) -> int:
        if graph not in self._peaks:
            self._peaks[graph] = Pressure(graph).peak
        return self._peaks[graph]

    def _history(self, function: FuncOp) -> History:
        return self._histories[self._original_of(function)]


def _function_of(graph: FlowGraph) -> FuncOp | None:
    op = graph.root.parent
    while op is not None and not isinstance(op, FuncOp):
        op = op.parent_op()
    return op
