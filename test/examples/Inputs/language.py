"""The subset beyond what the kernels use. Each case must give what CPython gives."""

from __future__ import annotations

import math

from support import locked, noinline

LIMIT = 5
SCALE: float = -0.5
trace: int = 1
ready = True


class Shape:
    sides: int

    def __init__(self, sides: int) -> None:
        self.sides = sides

    def area(self) -> float:
        return 0.0

    def score(self) -> float:
        return self.area() + self.sides


class Square(Shape):
    edge: float

    def __init__(self, edge: float) -> None:
        super().__init__(4)
        self.edge = edge

    def area(self) -> float:
        return self.edge * self.edge


class Tile(Square):
    def score(self) -> float:
        return super().score() * SCALE


class Dot(Shape):
    pass


@noinline
def note(digit: int) -> int:
    global trace
    trace = (trace * 10 + digit) % 1_000_000_007
    return digit


def dispatch(n: int) -> int:
    total = 0.0
    for shape in [Square(float(n)), Tile(1.5), Dot(n), Shape(3)]:
        total += shape.score()
    return int(total * 8)


def loops(n: int) -> int:
    total = 0
    for i in range(n, -3, -2):
        if i == LIMIT:
            continue
        for j in range(1, 20, 3):
            if j > i:
                break
            total = total * 3 % 10007 + j
            j += 100
        n += 1
    while True:
        total += 1
        if total % 7 == 0:
            return total + n


def order_of_evaluation(n: int) -> int:
    global trace, ready
    trace = 1
    cells = [0] * 4
    cells[note(1)] = note(2)
    cells[note(3)] += note(4)
    if note(0) < note(n % 3) < note(2) or (not note(n % 2) and ready):
        note(9)
    ready = n > 2
    cells[note(0)], cells[note(1)] = cells[1], note(5)
    return trace * 100 + cells[0] * 10 + cells[3]


def choices(n: int) -> int:
    maybe = Dot(n) if n % 2 else None
    shape = maybe or Square(2.0)
    flag = 0 < n <= 3
    low = high = (n and 7) or -1
    low, high = high + 1, low
    return shape.sides * 1000 + int(flag ^ (maybe is None)) * 100 + low * high + int(bool(n * 0.5))


def lists(n: int) -> int:
    rows: list[list[int] | None] = [None] * 3
    sevens = [7] * (n - 2)
    rows[-1] = sevens
    rows[0] = [n, n + 1]
    aliased = [[1, 2]] * 2
    aliased[0][-1] = n
    flags = [True] * 2
    flags[n % 2] = False
    total = aliased[1][1] + int(flags[0]) + int(math.sqrt(([2.25] * 3)[1]) * 2)
    for row in rows:
        if row:
            total = total * 5 + len(row) + row[-1]
    return total


def locks(n: int) -> int:
    outer, inner = Dot(0), Dot(1)
    for i in range(6):
        with locked(outer):
            if i == 1:
                continue
            with locked(inner):
                if i == n:
                    return outer.sides
                if i == 4:
                    break
                outer.sides += i + 1
    return -outer.sides


def run(case: int, n: int) -> int:
    if case == 0:
        return dispatch(n)
    if case == 1:
        return loops(n)
    if case == 2:
        return order_of_evaluation(n)
    if case == 3:
        return choices(n)
    return lists(n) if case == 4 else locks(n)


if __name__ == "__main__":
    print(run(0, 3))
