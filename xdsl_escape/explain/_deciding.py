"""Picks the one reason that decided a copy's fate, and the line that a user could change.

Each pass refuses an object for a reason of its own, and most of those are beside the point: no slot
or zone can hold what leaks. So the first of these that holds is the reason.

1. The analysis ran out of budget.
2. The object leaks, or leaves a public function, on its way up through the busiest callers.
   Then the line is the use of a global or of unknown code that the leak goes back to.
3. The last pass that could have placed it refused.
4. No pass tried.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl_escape.dialects import obj
from xdsl_escape.explain._escape_paths import Ending, EscapePaths
from xdsl_escape.explain._provenance import Provenance
from xdsl_escape.explain._reasons import ANALYSIS, Survivor
from xdsl_escape.explain._subjects import is_reused, placement_of
from xdsl_escape.explain.report import Decision, EscapePath, PathStep, Reason
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v

ZONES = "obj-zone-promote"
_PLACERS = {"stack": "obj-stack-promote", "reused": "obj-reuse", "zone": ZONES}
# These place nothing, so what they say is never the last word.
_NEVER_LAST = (ANALYSIS, "obj-inline", "obj-flatten-calls", "obj-elide-locks", "obj-optimize")


class DecidingReasons:
    def __init__(self, provenance: Provenance, paths: EscapePaths):
        self._provenance = provenance
        self._paths = paths

    def of(self, survivor: Survivor, decisions: Sequence[Decision]) -> Reason:
        """Returns the reason for an op that still allocates, given all the decisions about it."""
        done = [d for d in decisions if d.done and d.pass_name not in _NEVER_LAST]
        if placement_of(survivor.op) != "heap":
            return self._placed(survivor, done)
        analysed = [decision for decision in decisions if decision.pass_name == ANALYSIS]
        if self._paths.shortfalls(survivor.reference):
            return self.from_decision(analysed[0])

        way = self._paths.busiest_way(survivor.reference)
        path = self._provenance.path(way.steps)
        name = self._provenance.names.translate(way.function)
        if way.ending is Ending.LEAKS and path:
            return self._leak(describe(way.steps[-1].op), path, self._provenance.path(way.source))
        if way.ending is Ending.PUBLIC:
            text = f"it leaves {name}, which is public, so any code may keep it"
            return Reason(ANALYSIS, text, self._culprit(path), path)

        if isinstance(survivor.op, obj.HeapifyOp):
            return self._placed(survivor, done)

        refusals = [d for d in decisions if not d.done and d.pass_name not in _NEVER_LAST]
        if way.ending is Ending.IN_A_CALLER:
            # Only a caller's zone could have taken it.
            last = next((d for d in refusals if d.pass_name == ZONES), None)
            text = f"it outlives its function, and gets as far as {name}"
            text += "" if last is None else f"; {_sentence(last.text)}"
        else:
            # If no refusal names an op, then the one that it was moved for will do.
            traced = (path for one in [*refusals[::-1], *done[::-1]] for path in one.reasons)
            path = next(traced, ())
            last = refusals[-1] if refusals else None
            text = "no pass placed it" if last is None else _sentence(last.text)
        return Reason(ANALYSIS if last is None else last.pass_name, text, self._culprit(path), path)

    def from_decision(self, decision: Decision) -> Reason:
        path = next(iter(decision.reasons), ())
        return Reason(decision.pass_name, _sentence(decision.text), self._culprit(path), path)

    def of_release(self, decision: Decision, cause: PathStep) -> Reason:
        """Returns the reason for a release, which is the op that lets some object out."""
        text = "it is in a zone, which is released to the heap if any object in it escapes"
        line = next(self._lines_behind((cause,), 0), cause)
        return Reason(decision.pass_name, text, line, decision.reasons[0])

    def _placed(self, survivor: Survivor, done: Sequence[Decision]) -> Reason:
        if not done:
            return Reason("explain", "the IR says where it goes, and no pass gave a reason")
        # A slot also hears what became of the allocation that it falls back on.
        own = [d for d in done if d.pass_name == _PLACERS.get(placement_of(survivor.op))]
        reason = self.from_decision((own or done)[-1])
        if is_reused(survivor.op):
            return replace(reason, text=f"{reason.text}, and allocated when no spare fits")
        return reason

    def _leak(self, last: v.Meaning | None, path: EscapePath, source: EscapePath) -> Reason:
        if not path[-1].is_store and not path[-1].is_arrival:
            text = "it may leak, since unknown code may keep it"
        elif isinstance(last, v.WritesGlobal):
            text = "it may leak, since a global may keep it"
        else:
            text = "it may leak, since a global or unknown code may reach what holds it"
            if not source:
                return Reason(ANALYSIS, text, self._culprit(path), path)
            line = next(self._lines_behind(source, len(source) - 1), source[-1])
            return Reason(ANALYSIS, text, line, path + source)
        line = next(self._lines_behind(path, len(path) - 1), path[-1])
        return Reason(ANALYSIS, text, line, path)

    def _culprit(self, path: EscapePath) -> PathStep | None:
        """Returns the line of the last store, as that ties it to the longest life, or the end."""
        stores = [index for index, step in enumerate(path) if step.is_store]
        indices = reversed(stores or range(len(path)))
        own = (line for index in indices for line in self._lines_behind(path, index))
        return next(own, path[stores[-1] if stores else -1] if path else None)

    def _lines_behind(self, path: EscapePath, index: int) -> Iterator[PathStep]:
        """Yields the step and the calls that lead to it, but for those in shared or added code."""
        step = path[index]
        for call in _frames(path, index):
            frames = [(call.point, call.function), *call.inlined_at]
            for point, function in frames[call.is_added :]:
                if function not in self._provenance.shared:
                    is_own = call is step and point == step.point
                    text = step.text if is_own else f"{step.text}, within the call here"
                    yield PathStep(point, function, text, 0)


def _frames(path: EscapePath, index: int) -> Iterator[PathStep]:
    """Yields the step, and then the calls on the path that it runs within, innermost first."""
    yield path[index]
    depth = path[index].depth
    for step in reversed(path[:index]):
        if step.depth < depth:
            depth = step.depth
            yield step
    yield from (step for step in path[index + 1 :] if step.is_arrival)


def _sentence(text: str) -> str:
    """Returns a remark with its subject, which a listing leaves to the line above."""
    if text.startswith(("not ", "built ", "replaced ")):
        return f"it is {text}"
    return f"it {text}" if text.startswith("is ") else text
