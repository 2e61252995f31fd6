"""Runs passes on a module, with or without a report of what they did."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, cast, final
from weakref import WeakSet

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api._error import public_errors
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.explain.formats.dot import as_dot
from xdsl_escape.explain.formats.json import as_json
from xdsl_escape.explain.formats.ranked import as_ranked_text
from xdsl_escape.explain.formats.text import as_text
from xdsl_escape.explain.selection import select
from xdsl_escape.explain.sources import Sources
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.steps import step

if TYPE_CHECKING:
    from xdsl_escape.explain import report as model

_T = TypeVar("_T")
_Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]

# The full text of a module with more allocations is longer than anyone reads from the top.
_MOST_SITES_IN_FULL = 20

_LOCAL_PASSES = ("obj-escape-analysis", "obj-lower-control", "obj-simplify", "obj-verify")
_optimised = WeakSet[ModuleOp]()


@final
class Report:
    """A report of what became of each allocation and guard, and why. `explain` makes it."""

    def __init__(self, content: model.Explanation, sources: Sources):
        self._content = content
        self._sources = sources

    def select(
        self,
        *,
        functions: str | Iterable[str] = (),
        files: str | Iterable[str] = (),
        verdicts: str | Iterable[str] = (),
        top: int | None = None,
    ) -> Report:
        """Returns a report of the allocations that fit every filter, or of the first by rank."""
        with public_errors():
            content = select(self._content, _all(functions), _all(files), _all(verdicts), top)
        return Report(content, self._sources)

    def text(self, view: Literal["ranked", "full"] | None = None) -> str:
        """Returns the report as text. It is ranked if it is long, or has a profile or a `top`."""
        if view not in (None, "ranked", "full"):
            raise ValueError(f"a view is 'ranked' or 'full', not {view!r}")
        content, totals = self._content, self._content.totals
        suits_ranks = (
            totals.sites > _MOST_SITES_IN_FULL or totals.before or totals.after or content.top
        )
        if view == "ranked" or (view is None and suits_ranks):
            return as_ranked_text(content, self._sources)
        return as_text(content)

    def html(self, title: str = "Allocations") -> str:
        """Returns the report as one page, with the source, that needs no other file."""
        from xdsl_escape.explain.formats.html import as_html

        return as_html(self._content, self._sources, title)

    def json(self) -> str:
        """Returns the report as one JSON object, for tools."""
        return as_json(self._content)

    def dot(self) -> str:
        """Returns the report as a graph, for Graphviz."""
        return as_dot(self._content)


def optimize(module: ModuleOp, pipeline: str | Sequence[ModulePass] = "obj-optimize") -> None:
    """Changes the module in place, and verifies it strictly before and after.

    The pipeline is a string, written as for `xdsl-opt -p`, or a sequence of passes.
    """
    with public_errors():
        passes = _passes_of(pipeline)
        check_module(module)
        _note_passes(module, passes)
        apply_passes(new_context(), module, passes)


def explain(
    module: ModuleOp,
    pipeline: str | Sequence[ModulePass] = "obj-optimize",
    *,
    profiles: _Paths = (),
    source_dirs: _Paths = (),
) -> Report:
    """Changes the module as `optimize` does, and returns a report of what the passes did.

    The profiles give it counts, and it quotes source files from within the folders.
    """
    with public_errors():
        passes = _passes_of(pipeline)
        check_module(module)
        _note_passes(module, passes)
        sources = Sources(map(Path, _all(source_dirs)))
        paths = map(Path, _all(profiles))
        return Report(explain_passes(new_context(), module, passes, paths), sources)


def explain_passes(
    context: Context, module: ModuleOp, passes: Sequence[ModulePass], profiles: Iterable[Path]
) -> model.Explanation:
    """Applies the passes to a valid module, and returns a report of what they did."""
    # The recorder brings in analyses that other callers need not wait for.
    from xdsl_escape.explain.counts import Counts
    from xdsl_escape.explain.ranking import ranked
    from xdsl_escape.explain.recorder import Recorder

    with step("find the allocations"):
        counts = Counts(module, passes, profiles)
        recorder = Recorder(module)
    apply_passes(context, module, passes, recorder.watching)
    with step("explain"):
        return ranked(counts.add_to(recorder.finish()))


def refuse_if_optimised(module: ModuleOp) -> None:
    """Raises for a module that passes have taken for a whole program, as far as can be told."""
    if module in _optimised or "obj.size_before_inlining" in module.attributes:
        cause = "the module has been optimised as a whole program: give it as it was built"
        raise UserError(cause, module)


def _note_passes(module: ModuleOp, passes: Sequence[ModulePass]) -> None:
    if any(one.name.startswith("obj-") and one.name not in _LOCAL_PASSES for one in passes):
        _optimised.add(module)


def check_type(module: object) -> None:
    if not isinstance(module, ModuleOp):
        raise TypeError(f"expected a ModuleOp, not {type(module).__name__}")


def check_module(module: ModuleOp) -> None:
    check_type(module)
    verify(module)


def _all(given: _T | Iterable[_T]) -> list[_T]:
    """Returns the items, taking a string for one and not for its characters."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [cast(_T, given)] if is_one else list(cast(Iterable[_T], given))


def _passes_of(pipeline: str | Sequence[object]) -> list[ModulePass]:
    if isinstance(pipeline, str):
        return parse_passes(pipeline)
    passes: list[ModulePass] = []
    for item in pipeline:
        if not isinstance(item, ModulePass):
            raise TypeError(f"a pipeline is a string or holds instances of passes, not {item!r}")
        passes.append(item)
    return passes
