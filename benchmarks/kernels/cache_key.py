"""Partial escape with a lock: a key is compared under its own monitor and is
stored to a global only on a miss, about 1 lookup in 64."""

from __future__ import annotations

from support import locked


class Table:
    salt: int

    def __init__(self, salt: int) -> None:
        self.salt = salt


class Key:
    row: int
    table: Table

    def __init__(self, row: int, table: Table) -> None:
        self.row = row
        self.table = table

    def equals(self, other: Key) -> bool:
        with locked(self):
            return self.row == other.row and self.table is other.table


last_key: Key | None = None
last_value: int = 0


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def lookup(row: int, table: Table) -> int:
    global last_key, last_value
    key = Key(row, table)
    seen = last_key
    if seen is None or not key.equals(seen):
        last_key = key
        last_value = (row * 31 + table.salt) & 0xFFFF
    return last_value


def run(n: int) -> int:
    global last_key
    last_key = None
    table = Table(17)
    s = 1
    row = 0
    total = 0
    for _ in range(0, n):
        s = step(s)
        if (s >> 25) == 0:
            row = (row + 1 + (s & 255)) & 0xFFFF
        total = total + lookup(row, table)
    return total
