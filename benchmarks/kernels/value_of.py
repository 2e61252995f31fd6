"""A merge of a shared object with a fresh one: small boxed integers (about 1
in 16) come from a global cache, the others are allocated."""

from __future__ import annotations


class Box:
    value: int

    def __init__(self, value: int) -> None:
        self.value = value

    def plus(self, other: Box) -> int:
        return self.value + other.value


class Cache:
    boxes: list[Box | None]

    def __init__(self, size: int) -> None:
        boxes: list[Box | None] = [None] * size
        for v in range(0, size):
            boxes[v] = Box(v)
        self.boxes = boxes


cache: Cache | None = None


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def value_of(v: int) -> Box:
    global cache
    if v < 64 and cache is not None:
        box = cache.boxes[v]
        if box is not None:
            return box
    return Box(v)


def run(n: int) -> int:
    global cache
    cache = Cache(64)
    s = 1
    total = 0
    for _ in range(0, n):
        s = step(s)
        a = value_of(s >> 21)
        b = value_of((s >> 11) & 1023)
        total = total + a.plus(b)
    return total
