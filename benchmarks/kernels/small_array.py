"""A temporary 8-element array, written and read at run-time indices, so that
its elements cannot simply become scalars."""

from __future__ import annotations


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def tally(s: int) -> int:
    bins: list[int] = [0] * 8
    first = s >> 28
    second = (s >> 25) & 7
    bins[first] = (s >> 8) & 255
    bins[second] = bins[second] + 3
    return bins[first] + bins[(s >> 22) & 7]


def run(n: int) -> int:
    s = 1
    total = 0
    for _ in range(0, n):
        s = step(s)
        total = total + tally(s)
    return total
