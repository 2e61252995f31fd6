"""Makes an object on every trip, and outgrows 64 bits on the 92nd."""

from __future__ import annotations


class Pair:
    low: int
    high: int

    def __init__(self, low: int, high: int) -> None:
        self.low = low
        self.high = high

    def following(self) -> Pair:
        return Pair(self.high, self.low + self.high)


def run(n: int) -> int:
    pair = Pair(0, 1)
    for _ in range(n):
        pair = pair.following()
    return pair.low
