"""Measures the wall-clock time of each step of a command, for `--time-passes`."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

from xdsl_escape.support.messages import printable


@dataclass
class _Row:
    name: str
    seconds: float = 0
    runs: int = 0
    inner: list[_Row] = field(default_factory=lambda: [])

    def add_run(self, seconds: float) -> None:
        self.seconds += seconds
        self.runs += 1

    def lines(self, indent: str = "") -> Iterator[str]:
        yield f"{self.seconds:8.3f} {self.runs:5}  {indent}{printable(self.name)}\n"
        for row in self.inner:
            yield from row.lines(indent + "  ")


class Timer:
    """A watcher that gives each step a row. The parts of a step share one if their names match."""

    def __init__(self) -> None:
        self._open = [_Row("")]
        self._started = self._latest = perf_counter()

    @contextmanager
    def step(self, name: str, prints: bool) -> Generator[None]:
        self._open[-1].inner.append(row := _Row(name))
        self._open.append(row)
        started = self._latest = perf_counter()
        try:
            yield
        finally:
            self._latest = perf_counter()
            self._open.pop().add_run(self._latest - started)

    def part_done(self, name: str) -> None:
        rows = self._open[-1].inner
        if (row := next((row for row in rows if row.name == name), None)) is None:
            rows.append(row := _Row(name))
        started, self._latest = self._latest, perf_counter()
        row.add_run(self._latest - started)

    def table(self) -> str:
        rows = [*self._open[0].inner, _Row("total", perf_counter() - self._started, 1)]
        return " seconds  runs  step\n" + "".join(line for row in rows for line in row.lines())
