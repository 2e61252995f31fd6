"""A status line on the terminal, which says what a slow command is doing.

A timer's signal draws it. A thread would not do, since native code runs in a forked process.
The line is erased before anything else is printed, so it leaves no trace.
"""

import os
import signal
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import monotonic

from xdsl_escape.support.signals import on_fatal_signal
from xdsl_escape.support.steps import watched_by

_DELAY_SECONDS = 2.0
_TICK_SECONDS = 0.25
_STDERR = 2
_USUAL_COLUMNS = 80


@contextmanager
def showing_progress() -> Generator[None]:
    """Shows the status line, if standard error is a terminal."""
    if not os.isatty(_STDERR) or not hasattr(signal, "setitimer"):
        yield
        return
    line = _StatusLine()
    handler = signal.signal(signal.SIGALRM, lambda _number, _frame: line.draw())
    timer = signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        with on_fatal_signal(line.erase), watched_by(line):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


@dataclass
class _OpenStep:
    name: str
    prints: bool
    parts_done: int = 0
    latest_part: str = ""

    def __str__(self) -> str:
        if not self.parts_done:
            return self.name
        return f"{self.name}, step {self.parts_done + 1}, after {self.latest_part}"


class _StatusLine:
    """A watcher of steps, whose `draw` may run between any two statements of its other methods."""

    def __init__(self) -> None:
        self._steps: list[_OpenStep] = []
        self._silent_since = monotonic()
        self._shown = ""

    @contextmanager
    def step(self, name: str, prints: bool) -> Generator[None]:
        self._steps.append(_OpenStep(name, prints))
        if prints:
            self.erase()
        try:
            yield
        finally:
            if prints:
                self._silent_since = monotonic()
            self._steps.pop()
            if not self._steps:
                self.erase()

    def part_done(self, name: str) -> None:
        self._steps[-1].latest_part = name
        self._steps[-1].parts_done += 1

    def draw(self) -> None:
        # The delay spans steps, or a long row of short ones would show nothing.
        seconds = monotonic() - self._silent_since
        if seconds < _DELAY_SECONDS or not self._steps or any(s.prints for s in self._steps):
            return
        if not _is_in_background():
            self._show(f"[{seconds:.0f} s] {': '.join(map(str, self._steps))}")

    def erase(self) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        """Overwrites the line with only carriage returns and spaces, which any terminal knows."""
        if text == self._shown:
            return
        with suppress(OSError):
            # A line that wraps cannot be overwritten.
            width = (os.get_terminal_size(_STDERR).columns or _USUAL_COLUMNS) - 1
            padded, self._shown = text.ljust(len(self._shown))[:width], text
            os.write(_STDERR, f"\r{padded}\r".encode("ascii", "replace"))


def _is_in_background() -> bool:
    """Returns whether the terminal belongs to another job."""
    with suppress(OSError):
        return os.tcgetpgrp(_STDERR) != os.getpgrp()
    return False
