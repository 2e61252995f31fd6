"""Runs passes on a module, with or without a report of what they did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, final

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api._error import public_errors
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes
from xdsl_escape.explain.formats.dot import as_dot
from xdsl_escape.explain.formats.json import as_json
from xdsl_escape.explain.formats.text import as_text
from xdsl_escape.support.steps import step

if TYPE_CHECKING:
    from xdsl_escape.explain import report as model


@final
class Report:
    """A report of what became of each allocation and guard, and why. `explain` makes it."""

    def __init__(self, content: model.Explanation):
        self._content = content

    def text(self) -> str:
        """Returns the report as text, for people and FileCheck."""
        return as_text(self._content)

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
        apply_passes(new_context(), module, passes)


def explain(module: ModuleOp, pipeline: str | Sequence[ModulePass] = "obj-optimize") -> Report:
    """Changes the module as `optimize` does, and returns a report of what the passes did."""
    with public_errors():
        passes = _passes_of(pipeline)
        check_module(module)
        return explain_passes(new_context(), module, passes)


def explain_passes(context: Context, module: ModuleOp, passes: Sequence[ModulePass]) -> Report:
    """Applies the passes to a valid module, and returns a report of what they did."""
    # The recorder brings in analyses that other callers need not wait for.
    from xdsl_escape.explain.recorder import Recorder

    with step("find the allocations"):
        recorder = Recorder(module)
    apply_passes(context, module, passes, recorder.watching)
    with step("explain"):
        return Report(recorder.finish())


def check_module(module: object) -> None:
    if not isinstance(module, ModuleOp):
        raise TypeError(f"expected a ModuleOp, not {type(module).__name__}")
    verify(module)


def _passes_of(pipeline: str | Sequence[object]) -> list[ModulePass]:
    if isinstance(pipeline, str):
        return parse_passes(pipeline)
    passes: list[ModulePass] = []
    for item in pipeline:
        if not isinstance(item, ModulePass):
            raise TypeError(f"a pipeline is a string or holds instances of passes, not {item!r}")
        passes.append(item)
    return passes
