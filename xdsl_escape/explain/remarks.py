"""What the passes decide about allocations, locks and calls, for whoever is listening."""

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
    """Whether the pass did something, or declined to."""
    text: str
    chain: Sequence[Step] = ()
    """The ops that forced the decision."""
    _: KW_ONLY
    needs: Sequence[Need] = ()
    """In place of a chain: the ops that need the real object. A report finds the way to each."""
    replaces: bool = False
    """The allocation's objects become SSA values."""
    built_by: Operation | None = None
    """A new op, already in the module, that allocates the object somewhere else. It may do so for
    several allocations, with a remark for each. `op` may have been erased by now."""
    built_through: Operation | None = None
    """The call that leads to `built_by`, if that is in a function that many such calls share."""


_listener = ContextVar[Callable[[Remark], None] | None]("listener", default=None)


def are_wanted() -> bool:
    """Ask before working out a chain."""
    return _listener.get() is not None


def record(remark: Remark) -> None:
    """Listeners follow ops by location. Give what replaces `op` the location that it has *now*."""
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
