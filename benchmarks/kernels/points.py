"""A mutable point carried round a loop: two fresh objects per iteration, one
of which reaches the next iteration."""

from __future__ import annotations


class Point:
    x: float
    y: float

    def __init__(self, x: float, y: float) -> None:
        self.x = x
        self.y = y


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def add(a: Point, b: Point) -> Point:
    return Point(a.x + b.x, a.y + b.y)


def run(n: int) -> int:
    s = 1
    a = Point(0.5, 1.0)
    b = Point(0.0, 0.75)
    for _ in range(0, n):
        s = step(s)
        b.x = float(s >> 23)
        a = add(add(a, b), b)
    return int(a.x) + int(a.y)
