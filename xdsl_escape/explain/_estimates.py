"""Guesses at the heap bytes of each op that is left, to rank allocations that have no profile."""

from collections.abc import Mapping, Sequence
from math import fsum

from xdsl.ir import Operation

from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.dialects import obj
from xdsl_escape.explain._frequencies import TRIPS, Frequencies
from xdsl_escape.explain._provenance import Origin
from xdsl_escape.explain._reasons import Survivor
from xdsl_escape.explain._subjects import is_allocation, placement_of
from xdsl_escape.explain.report import HeapUse
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates

# An array of as many words as a loop is taken to have trips.
_BYTES_WITHOUT_A_SHAPE = 80
_MOST_BYTES = 2**64


class Estimates:
    def __init__(
        self, frequencies: Frequencies, descendants: Mapping[Origin | None, list[Operation]]
    ):
        self._frequencies = frequencies
        self._descendants = descendants

    def heap_bytes(self, survivor: Survivor, use: HeapUse | None) -> float:
        if use is None:
            return 0
        return self.bytes(survivor) / (1 if use == "always" else TRIPS)

    def released_bytes(
        self, survivor: Survivor, release: Operation, openings: Sequence[Operation]
    ) -> float:
        opened = fsum(map(self._frequencies.of, openings))
        return opened and self.bytes(survivor) * min(self._frequencies.of(release) / opened, 1)

    def bytes(self, survivor: Survivor) -> float:
        runs = self._frequencies.of(survivor.place)
        if isinstance(survivor.op, obj.HeapifyOp) and survivor.history is not None:
            root, ops = root_of(survivor.op), self._descendants[survivor.history.origin]
            beside = [op for op in ops if is_allocation(op) and root_of(op) is root]
            if slots := [op for op in beside if placement_of(op) == "stack"]:
                # An object moves at most once, even if a loop has many places that may do it.
                moves = sum(isinstance(op, obj.HeapifyOp) for op in beside) or 1
                return min(runs, fsum(map(self._frequencies.of, slots)) / moves) * _size(slots[0])
        return runs * _size(survivor.op)


def _size(allocation: Operation) -> int:
    meaning = describe(allocation)
    shape = meaning.shape if isinstance(meaning, Allocates) else None
    return _BYTES_WITHOUT_A_SHAPE if shape is None else min(shape.bytes, _MOST_BYTES)
