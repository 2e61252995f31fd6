"""Sets of numbers whose size follows their members, and not their largest member.

One plain mask for each point of a function would take room in the square of its length.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_CHUNK_BITS = 1024


@dataclass(slots=True)
class SparseBits:
    """An immutable set of numbers. A result that equals an operand is often that operand."""

    _chunks: dict[int, int]
    """The masks of the chunks that have a member, by chunk number."""

    @staticmethod
    def of(numbers: Iterable[int]) -> SparseBits:
        chunks: dict[int, int] = {}
        for number in numbers:
            chunk, bit = divmod(number, _CHUNK_BITS)
            chunks[chunk] = chunks.get(chunk, 0) | 1 << bit
        return SparseBits(chunks) if chunks else NO_BITS

    def __or__(self, other: SparseBits) -> SparseBits:
        if not self._chunks or self is other:
            return other
        ours = self._chunks
        grown = {at: mask | ours.get(at, 0) for at, mask in other._chunks.items()}
        return self if grown.items() <= ours.items() else SparseBits(ours | grown)

    def __sub__(self, other: SparseBits) -> SparseBits:
        if self is other:
            return NO_BITS
        ours, theirs = self._chunks, other._chunks
        if not theirs:
            return self
        left = {at: rest for at, mask in ours.items() if (rest := mask & ~theirs.get(at, 0))}
        return self if left == ours else SparseBits(left)

    def __contains__(self, number: int) -> bool:
        chunk, bit = divmod(number, _CHUNK_BITS)
        return bool(self._chunks.get(chunk, 0) >> bit & 1)

    def descending(self) -> Iterator[int]:
        for chunk, mask in sorted(self._chunks.items(), reverse=True):
            while mask:
                bit = mask.bit_length() - 1
                mask ^= 1 << bit
                yield chunk * _CHUNK_BITS + bit


NO_BITS = SparseBits({})
