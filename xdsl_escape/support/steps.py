"""The steps of a command, for whoever is watching, such as a timer or a status line."""

from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Protocol


class Watcher(Protocol):
    def step(self, name: str, prints: bool) -> AbstractContextManager[None]:
        """Surrounds a step. Steps may nest."""
        ...

    def part_done(self, name: str) -> None:
        """Names the work that the innermost step has done since it began, or since the last."""
        ...


_watchers = ContextVar[tuple[Watcher, ...]]("watchers", default=())


@contextmanager
def watched_by(watcher: Watcher) -> Generator[None]:
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


@contextmanager
def step(name: str, *, prints: bool = False) -> Generator[None]:
    """Surrounds a step. While one that `prints` runs, nothing else is drawn on the terminal."""
    with ExitStack() as stack:
        for watcher in _watchers.get():
            stack.enter_context(watcher.step(name, prints))
        yield


def report_parts(names: Iterable[str]) -> None:
    """Runs a step that names its parts once they have run, and tells the watchers of each."""
    for name in names:
        for watcher in _watchers.get():
            watcher.part_done(name)
