"""Finds the remarks that still hold for an allocation that is left, and the path behind each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.analysis.points_to.reasons import Need
from xdsl_escape.explain._escape_paths import EscapePaths
from xdsl_escape.explain._provenance import Event, OpHistory, Origin, Provenance
from xdsl_escape.explain._subjects import Role, is_pooled, role_of
from xdsl_escape.explain.report import Decision, EscapePath, PathStep
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.support.messages import op_name

ANALYSIS = "escape analysis"
# An object that a thousand calls need is explained well enough by the first few.
_MOST_PATHS = 8
# To scalar replacement, whatever needs the real object is an escape.
_NO_ESCAPE = "it escapes", "it is needed in memory"


class Survivor(NamedTuple):
    """An op that still allocates when the pipeline is over."""

    op: Operation
    place: Operation
    """The op itself, or the call to the shared function that it is in."""
    history: OpHistory | None

    @property
    def reference(self) -> SSAValue:
        """The reference to the object at its place."""
        return (self.place.results or self.op.results)[0]


def standing(recorded: Sequence[Event]) -> list[Event]:
    """Returns the events that still hold.

    A pass's later remarks supersede its refusals, and a move supersedes all that went before it.
    """
    events: list[Event] = []
    for event in recorded:
        remark = event.remark
        if remark.built_by is not None:
            events = [e for e in events if e.remark.done and e.remark.pass_name != remark.pass_name]
        events = [e for e in events if e.remark.done or e.remark.pass_name != remark.pass_name]
        events.append(event)
    return events


class Reasons:
    def __init__(
        self,
        provenance: Provenance,
        paths: EscapePaths,
        descendants: Mapping[Origin | None, list[Operation]],
    ):
        self._provenance = provenance
        self._paths = paths
        self._descendants = descendants

    def as_recorded(self, event: Event) -> Decision:
        reasons = [event.chain] if event.chain else []
        reasons += ((link,) for *_, link in event.needs[:_MOST_PATHS])
        return Decision(event.remark.pass_name, event.remark.done, event.text, tuple(reasons))

    def of(self, survivor: Survivor, late: Sequence[Event]) -> tuple[Decision, ...]:
        """Returns the decisions about a survivor. `late` has those that its op did not inherit."""
        history = survivor.history
        build = history and history.build
        decisions: list[Decision] = []
        is_traced = False
        for event in standing([*(history.events if history else ()), *late]):
            if (build and _repeats(event, build, survivor)) or self._is_stale(event, survivor):
                continue
            decision = self.as_recorded(event)
            if event.remark.replaces:
                decision = replace(decision, text=f"{decision.text} on some paths")
            if event.needs:
                needs = event.needs[:_MOST_PATHS]
                paths = [path for need in needs if (path := self._path(survivor, *need))]
                reasons = tuple(dict.fromkeys(paths))
                decision, is_traced = replace(decision, reasons=reasons), is_traced or bool(reasons)
            if not all(_lets_escape(need, origin) for need, origin, _ in event.needs):
                decision = replace(decision, text=decision.text.replace(*_NO_ESCAPE))
            decisions.append(decision)
        shortfalls = self._paths.shortfalls(survivor.reference)
        for owner, spent in shortfalls.items():
            name = SymbolRefAttr(owner.sym_name) if isinstance(owner, FuncOp) else "its region"
            text = self._provenance.names.translate(f"{name} {spent.value}")
            decisions.append(Decision(ANALYSIS, False, text))
        if not is_traced and not shortfalls and not is_pooled(survivor.op):
            chain = self._provenance.path(self._paths.escape(survivor.reference))
            text = "it is seen outside its function" if chain else "it stays in its function"
            decisions.append(Decision(ANALYSIS, False, text, (chain,) if chain else ()))
        return tuple(dict.fromkeys(decisions))

    def _path(
        self, survivor: Survivor, need: Need, origin: Origin | None, link: PathStep
    ) -> EscapePath:
        """Returns the path to the op that needed the object, or to what passes have made of it."""
        calls = self._provenance.inlined_through(survivor.place)
        is_call = origin is not None and origin.role is Role.CALL and not link.is_added
        descendants = [
            op
            for op in self._left_beside(survivor, origin)
            if op_name(op) == op_name(need.op) or (is_call and role_of(describe(op)) is Role.CALL)
        ]
        descendants.sort(
            key=lambda op: (op is not need.op, self._provenance.inlined_through(op) != calls)
        )
        if not descendants:
            # A call that has been inlined since no longer needs anything.
            return () if is_call and need.is_use and survivor.place is survivor.op else (link,)
        steps = self._paths.way_to(survivor.reference, replace(need, op=descendants[0]))
        return self._provenance.path(steps)

    def _left_beside(self, survivor: Survivor, origin: Origin | None) -> list[Operation]:
        """Returns what is left of an op of the input in the survivor's function."""
        root, ops = root_of(survivor.place), self._descendants.get(origin, ()) if origin else ()
        return [op for op in ops if op is not survivor.place and root_of(op) is root]

    def _is_stale(self, event: Event, survivor: Survivor) -> bool:
        """Returns whether a refusal was for a call that has gone since."""
        if event.remark.done or len(event.chain) != 1 or event.chain[0].is_added:
            return False
        origin = self._provenance.origins[event.chain[0].point.index]
        left = self._descendants.get(origin, ())
        return origin.role is Role.CALL and all(
            role_of(describe(op)) is not Role.CALL for op in left
        )


def _lets_escape(need: Need, origin: Origin | None) -> bool:
    """Returns whether the op hands the object on, and does not merely index it or merge it."""
    ways_out = v.Calls | v.Dispatches | v.Returns | v.Throws | v.Writes | v.WritesGlobal | None
    return need.is_use and (origin is None or isinstance(origin.meaning, ways_out))


def _repeats(event: Event, build: Event, survivor: Survivor) -> bool:
    """Returns whether an event says only that what a pass has built escapes where it is built."""
    if event is build or event.remark.pass_name != build.remark.pass_name:
        return False
    needed_by = {origin for _, origin, _ in build.needs}
    is_same = any(origin in needed_by for _, origin, _ in event.needs)
    return event.remark.replaces or is_same or survivor.place is not survivor.op
