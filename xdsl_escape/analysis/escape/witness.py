"""Lets a caller see every summary that the passes may come to rely on, whoever solves it."""

from collections import defaultdict
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.dialects.func import FuncOp

from xdsl_escape.analysis.points_to.alias_classes import AliasClasses
from xdsl_escape.analysis.points_to.summaries import PointsToSummary


class Witness:
    def __init__(self, alias_classes: AliasClasses):
        """All analyses will number their alias classes by these, so that summaries compare."""
        self.alias_classes = alias_classes
        self.summaries = defaultdict[FuncOp, list[PointsToSummary]](list)
        """Each one that a function has had. Unknown code has none."""

    def note(self, function: FuncOp, summary: PointsToSummary) -> None:
        if summary not in self.summaries[function]:
            self.summaries[function].append(summary)

    @contextmanager
    def watching(self) -> Generator[None]:
        """Watches the analyses that are made within, on this thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current = ContextVar[Witness | None]("witness", default=None)


def current_witness() -> Witness | None:
    return _current.get()
