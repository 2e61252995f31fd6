"""Measures how many words of its frame a function needs for the values that it holds.

    %a = obj.load %p[@S::@a]   ...   %z = obj.load %p[@S::@z]
    func.call @walk(%less)                 holds one word for %p, or 26 if its fields replace it

Whatever is live across a call takes a word. Elsewhere, only what the registers cannot hold does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import ConstantLike

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.analysis.frames._cycles import runs_unknown_code
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.constants import is_nothing

WORD_BYTES = 8
MOST_WORDS = 16
"""The number of words that the values of a small frame may grow to."""
MOST_HANDLES = 8
"""The most zones, and the most spares, that a function in a cycle may keep track of."""

# However full a frame is, this many words more, or this share of it, leave it much the same.
_FEW_WORDS, _SHARE = 4, 0.25
_SCRATCH_REGISTERS = 12


def limit_for(peak: int) -> int:
    return max(MOST_WORDS, peak + max(_FEW_WORDS, int(peak * _SHARE)))


def is_constant(value: SSAValue) -> bool:
    op = value.owner
    return isinstance(op, Operation) and op.has_trait(ConstantLike, value_if_unregistered=False)


def takes_room(value: SSAValue) -> bool:
    """Returns False for a constant, which is made again where it is needed."""
    if not isinstance(value, OpResult) or value.op.operands:
        return True
    return not (is_constant(value) or is_nothing(value) or isinstance(value.op, obj.GetConstantOp))


def _is_call(op: Operation, meaning: v.Meaning | None) -> bool:
    if meaning is None:
        return runs_unknown_code(op)
    return isinstance(meaning, v.Calls | v.Dispatches)


class Pressure:
    def __init__(self, graph: FlowGraph):
        self.words: dict[Operation, int] = {}
        """The words held across each op, which is negative where registers are to spare."""
        liveness = Liveness(graph, lambda type: True)
        for segment in graph.segments:
            live = set(filter(takes_room, liveness.live_at(segment)))
            for op in segment.ops:
                live.update(filter(takes_room, op.results))
                live.difference_update(liveness.dying.get(op, ()))
                spare = 0 if _is_call(op, graph.meanings[op]) else _SCRATCH_REGISTERS
                self.words[op] = len(live) - len(live.intersection(op.results)) - spare
        self.peak = max([0, *self.words.values()])


@dataclass
class History:
    """What is remembered of the frame of a function and its copies."""

    first_peak: int | None = None
    """The first measure, which sets the limit. Otherwise each round would add an allowance."""


class Room:
    """How many more values a function may hold across each of its ops."""

    def __init__(self, graph: FlowGraph, function: FuncOp, history: History | None):
        """Takes no history for a helper, which may have any frame if it is not inlined."""
        self._graph = graph
        self._history = history
        self.function = function
        self.calls = {op for op, meaning in graph.meanings.items() if _is_call(op, meaning)}
        self.bars_inlining = False
        """The function is a helper that has been granted more than a recursion could hold."""
        self.left_in_memory: set[Operation] = set()
        """The allocations whose fields have been refused."""

    def is_negligible(self, op: Operation, values: int) -> bool:
        """Returns whether the values are too few to measure for. After a measure, all count."""
        is_measured = self._history is not None and self._history.first_peak is not None
        return self._words(op, values) <= (0 if is_measured else _FEW_WORDS)

    def grants(self, op: Operation, values: int) -> bool:
        """Returns whether there is room for values that save an allocation."""
        if self._history is None:
            self.bars_inlining |= self._words(op, values) > MOST_WORDS
            return True
        return self._fits(op, values, self._history, limit_for)

    def grants_few(self, op: Operation, values: int) -> bool:
        """Returns whether there is room for values that could as well be loaded again."""
        if self._history is None:
            return self.grants(op, values)
        return self._fits(op, values, self._history, lambda peak: peak + _FEW_WORDS)

    def _fits(
        self, op: Operation, values: int, history: History, limit: Callable[[int], int]
    ) -> bool:
        if self.is_negligible(op, values):
            return True
        pressure = self._pressure
        if history.first_peak is None:
            history.first_peak = pressure.peak
        return pressure.words[op] + values <= max(limit(history.first_peak), pressure.peak)

    def _words(self, op: Operation, values: int) -> int:
        return values if op in self.calls else values - _SCRATCH_REGISTERS

    @cached_property
    def _pressure(self) -> Pressure:
        return Pressure(self._graph)
