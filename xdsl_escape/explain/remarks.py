"""Remarks tell a listener what the passes decide about allocations, locks and calls."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass

from xdsl.ir import Operation

from xdsl_escape.analysis.points_to.reasons import Need, Step


@dataclass(frozen=True)
class Remark:
    op: Operation
    """The allocation, lock or call that it concerns, before the pass edits or erases it."""
    pass_name: str
    done: bool
    """True if the pass did something, and false if it declined to."""
    text: str
    chain: Sequence[Step] = ()
    """The ops that forced the decision."""
    _: KW_ONLY
    needs: Sequence[Need] = ()
    """The ops that need the real object, in place of a chain. A report finds the path to each."""
    replaces: bool = False
    """True if the allocation's objects become SSA values."""
    built_by: Operation | None = None
    """A new op, already in the module, that allocates the object somewhere else. It may do so for
    several allocations, with a remark for each. `op` may have been erased by now."""
    built_through: Operation | None = None
    """The call that leads to `built_by`, if that is in a function that many such calls share."""


_listener = ContextVar[Callable[[Remark], None] | None]("listener", default=None)


def are_wanted() -> bool:
    """Returns whether anyone is listening. Ask this before working out a chain."""
    return _listener.get() is not None


def record(remark: Remark) -> None:
    """Tells the listener, which follows ops by location: hand on the one that `op` has *after*."""
    if (listener := _listener.get()) is not None:
        listener(remark)


@contextmanager
def listening(listener: Callable[[Remark], None] | None) -> Generator[None]:
    """Sends remarks to the listener. None silences a trial that may be thrown away."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
