"""What the passes decide about allocations, locks and calls, for whoever is listening."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from xdsl.ir import Operation

from xdsl_escape.analysis.flows.chains import Step


@dataclass(frozen=True)
class Remark:
    op: Operation
    """The allocation or lock that it concerns, before the pass edits or erases it."""
    pass_name: str
    done: bool
    """Whether the pass did something, or declined to."""
    text: str
    chain: Sequence[Step] = ()
    """The ops that forced the decision."""


_listener = ContextVar[Callable[[Remark], None] | None]("listener", default=None)


def are_wanted() -> bool:
    """Ask before working out a chain."""
    return _listener.get() is not None


def record(remark: Remark) -> None:
    if (listener := _listener.get()) is not None:
        listener(remark)


@contextmanager
def listening(listener: Callable[[Remark], None] | None) -> Generator[None]:
    """None silences a trial that may be thrown away."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
