"""Locks taken across calls: a local buffer that owns an array is used through
locked methods that are not inlined, four calls per iteration."""

from __future__ import annotations

from support import locked, noinline


class Buffer:
    data: list[int]
    size: int

    def __init__(self) -> None:
        data: list[int] = [0] * 8
        self.data = data
        self.size = 0

    @noinline
    def append(self, value: int) -> None:
        with locked(self):
            if self.size < len(self.data):
                self.data[self.size] = value
                self.size = self.size + 1

    @noinline
    def digest(self) -> int:
        with locked(self):
            h = 0
            for j in range(0, self.size):
                h = h * 3 + self.data[j]
            return h


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def run(n: int) -> int:
    s = 1
    total = 0
    for _ in range(0, n):
        s = step(s)
        buffer = Buffer()
        buffer.append(s >> 23)
        buffer.append((s >> 15) & 255)
        buffer.append((s >> 7) & 255)
        total = total + buffer.digest()
    return total
