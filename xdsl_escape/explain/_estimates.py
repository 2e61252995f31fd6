"""Guesses at the heap bytes of each op that is left, to rank allocations that have no profile."""

from collections.abc import Sequence
from math import fsum

from xdsl.ir import Operation

from xdsl_escape.explain._frequencies import TRIPS, Frequencies
from xdsl_escape.explain._reasons import Survivor
from xdsl_escape.explain.report import HeapUse
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates

# An array of as many words as a loop is taken to have trips.
_BYTES_WITHOUT_A_SHAPE = 80
_MOST_BYTES = 2**64


class Estimates:
    def __init__(self, frequencies: Frequencies):
        self._frequencies = frequencies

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
        meaning = describe(survivor.op)
        shape = meaning.shape if isinstance(meaning, Allocates) else None
        size = _BYTES_WITHOUT_A_SHAPE if shape is None else min(shape.bytes, _MOST_BYTES)
        return self._frequencies.of(survivor.place) * size
