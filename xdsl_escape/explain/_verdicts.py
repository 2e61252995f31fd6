"""Reads the verdicts off the IR that is left. Remarks only say why, so the two cannot disagree."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public, symbols_named_by
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.dialects import obj
from xdsl_escape.explain._escape_paths import EscapePaths
from xdsl_escape.explain._provenance import Context, Entry, Event, Lineage, Origin
from xdsl_escape.explain._reasons import Reasons, Survivor, standing
from xdsl_escape.explain._subjects import (
    ancestors,
    home_of,
    is_allocation,
    is_guard,
    subject_of,
)
from xdsl_escape.explain.report import (
    Allocation,
    Decision,
    Fate,
    Guard,
    Lock,
    Note,
    Report,
    Verdict,
)
from xdsl_escape.passes.obj_flatten_calls import ObjFlattenCallsPass
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Branches
from xdsl_escape.support.graphs import nested_ops

_IDLE = Decision("explain", False, "no public function leads to this copy; unknown code may")


class Loss(NamedTuple):
    """An allocation that a pass took away."""

    entry: Entry
    context: Context
    pass_name: str
    is_rewritten: bool


class Site(NamedTuple):
    """What is known of an allocation of the input."""

    locks: Sequence[Origin]
    twins: Sequence[Origin]
    """Its function may return their objects in place of its own, and no caller can tell."""


class Fates:
    def __init__(self, module: ModuleOp, lineage: Lineage, losses: Sequence[Loss]):
        self._lineage = lineage
        self._paths = EscapePaths(module)
        self._ops = list(nested_ops(module))
        self._heirs = defaultdict[Origin | None, list[Operation]](list)
        for op in self._ops:
            self._heirs[lineage.origin_of(op)].append(op)
        self._reasons = Reasons(lineage, self._paths, self._heirs)
        self._done = defaultdict[Origin, list[Entry]](list)
        for entry in lineage.entries:
            if entry.event and entry.event.remark.done and entry.event.remark.built_by is None:
                self._done[entry.origin].append(entry)
        self._losses = defaultdict[Origin, list[Loss]](list)
        for loss in losses:
            self._losses[loss.entry.origin].append(loss)

    def report(self, sites: Mapping[Origin, Site], guards: Sequence[Origin]) -> Report:
        survivors: dict[Origin, list[Survivor]] = {site: [] for site in sites}
        added: list[Allocation] = []
        for op in filter(is_allocation, self._ops):
            entries = [entry for entry in self._lineage.entries_of(op) if entry.origin in sites]
            for entry in entries:
                found = self._survivors(op, entry)
                survivors[entry.origin] += found
                if found and self._is_in_a_caller(found[0].place, entry.origin):
                    for twin in sites[entry.origin].twins:
                        survivors[twin] += found if len(entries) == 1 else ()
            if not entries:
                fate = self._kept(Survivor(op, op, None), ())
                added.append(Allocation(subject_of(op), True, fate.kind, (fate,), ()))

        rebuilds: dict[Origin, dict[int, None]] = {guard: {} for guard in guards}
        for index, copies in enumerate(survivors.values()):
            for guard in filter(None, map(_rebuilding_guard, copies)):
                rebuilds.setdefault(guard, {})[index] = None
        return Report(
            (*(self._allocation(site, survivors[site], sites[site]) for site in sites), *added),
            tuple(Guard(g.subject, self._still_tests(g), tuple(rebuilds[g])) for g in guards),
            tuple(self._notes(sites)),
        )

    def _survivors(self, op: Operation, entry: Entry) -> list[Survivor]:
        """A function that rebuilds for many sites counts for one only through that one's calls."""
        build = entry.build
        if build is None or build.remark.built_through is None:
            return [Survivor(op, op, entry)]
        origin = self._lineage.origin_of(build.remark.built_through)
        if calls := self._lineage.inlined_through(op):
            return [Survivor(op, op, entry)] if origin in calls else []
        if self._function_around(op) is not None:
            return [Survivor(op, op, entry)]
        return [
            Survivor(op, call, entry)
            for call in self._heirs[origin]
            if isinstance(meaning := describe(call), v.Calls) and meaning.callee.is_ancestor(op)
        ]

    def _function_around(self, op: Operation) -> Origin | None:
        """The function of the input that its own function is, or is a copy of."""
        origins = map(self._lineage.origin_of, ancestors(op))
        return next((o for o in origins if o is not None and isinstance(o.op, FuncOp)), None)

    def _is_in_a_caller(self, op: Operation, site: Origin) -> bool:
        """Whether a flattened call rebuilds it, under the location of just one of the sites."""
        function = self._function_around(op)
        has_moved = function is not None and function.subject.function != site.subject.function
        return has_moved and bool(self._flattenings(site))

    def _flattenings(self, site: Origin) -> list[Event]:
        events = (entry.event for entry in self._done[site] if entry.event)
        return [event for event in events if event.remark.pass_name == ObjFlattenCallsPass.name]

    def _allocation(self, site: Origin, survivors: Sequence[Survivor], facts: Site) -> Allocation:
        locks = facts.locks
        # What was done to a copy that has no heir is the end of its story.
        continued = {old for s in survivors if s.entry for old in s.entry.ancestry}
        continued.update(old for entry in self._done[site] for old in entry.ancestry[:-1])
        ended = defaultdict[Context, list[Entry]](list)
        for entry in self._done[site]:
            if entry not in continued and entry.event is not None:
                ended[entry.event.context].append(entry)

        contexts = [self._lineage.context_of(survivor.place) for survivor in survivors]
        fates = [
            self._kept(survivor, [entry.event for entry in ended.get(context, ()) if entry.event])
            for survivor, context in zip(survivors, contexts, strict=True)
        ]
        idle = [fate for fate, s in zip(fates, survivors, strict=True) if self._is_idle(s.place)]
        for context, entries in ended.items():
            if context not in contexts:
                fates.append(self._ended(context, entries[-1]))
        if not self._done[site]:
            # Only one of the sites hears that their function now returns fields.
            told = (event for twin in facts.twins for event in self._flattenings(twin))
            fates += (self._ended(event.context, Entry(site, None, event)) for event in told)
        accounted = continued.union(*(entry.ancestry for entry in self._done[site]))
        losses = self._losses[site]
        fates += (
            _lost(loss) for loss in losses if loss.is_rewritten and loss.entry not in accounted
        )
        fates = list(dict.fromkeys(fates or map(_lost, losses[-1:])))
        fates = fates or [Fate("dead", site.subject.function)]

        held = (lock for s in survivors for lock in self._paths.locks(s.reference))
        remaining = set(map(self._lineage.origin_of, held))
        if any(fate.kind == "rewritten" for fate in fates):
            locks = ()
        return Allocation(
            site.subject,
            False,
            _verdict([fate for fate in fates if fate not in idle] or fates),
            tuple(
                replace(f, decisions=(_IDLE,)) if f in idle and len(fates) > 1 else f for f in fates
            ),
            tuple(
                Lock(lock.subject.position, lock not in remaining)
                for lock in sorted(locks, key=lambda lock: lock.index)
            ),
        )

    def _is_idle(self, op: Operation) -> bool:
        """Whether no public function leads to it, as with a method that was inlined everywhere."""
        function = next((around for around in ancestors(op) if isinstance(around, FuncOp)), None)
        return function is not None and function not in self._called

    @cached_property
    def _called(self) -> set[FuncOp]:
        functions = [op for op in self._ops if isinstance(op, FuncOp)]
        others = (op for op in self._ops if not isinstance(op, obj.MethodOp | CallOp))
        named = {name for op in others for name in symbols_named_by(op)}
        entries = (f for f in functions if is_public(f) or f.sym_name.data in named)
        return CallGraph().reachable(entries)

    def _kept(self, survivor: Survivor, late: Sequence[Event]) -> Fate:
        context = self._lineage.context_of(survivor.place)
        build = survivor.entry and survivor.entry.build
        built_at = next((link.point for *_, link in build.needs), None) if build else None
        decisions = self._reasons.of(survivor, late)
        return Fate(home_of(survivor.op), context.function, context.inlined_at, built_at, decisions)

    def _ended(self, context: Context, entry: Entry) -> Fate:
        done = [event for event in entry.history if event.remark.done and not event.remark.built_by]
        kind = "replaced" if any(map(_replaces, done)) else "removed"
        decisions = tuple(dict.fromkeys(map(self._reasons.as_recorded, done)))
        return Fate(kind, context.function, context.inlined_at, None, decisions)

    def _still_tests(self, guard: Origin) -> bool:
        """As a guard, or as the branch that it was lowered to."""
        return any(
            is_guard(op) or (isinstance(describe(op), Branches) and len(op.successors) > 1)
            for op in self._heirs[guard]
        )

    def _notes(self, sites: Collection[Origin]) -> Iterator[Note]:
        remarked = {entry.origin for entry in self._lineage.entries}.difference(sites)
        for origin in sorted(remarked, key=lambda origin: origin.index):
            events = [entry.event for entry in self._done[origin] if entry.event]
            for op in self._heirs[origin]:
                if isinstance(describe(op), v.Calls | v.Dispatches | v.Locks):
                    events += standing(self._lineage.entries_of(op)[0].history)
            if decisions := tuple(dict.fromkeys(map(self._reasons.as_recorded, events))):
                yield Note(origin.subject, decisions)


def _replaces(event: Event) -> bool:
    return event.remark.replaces or event.remark.pass_name == ObjFlattenCallsPass.name


def _lost(loss: Loss) -> Fate:
    if loss.is_rewritten:
        decision = Decision(loss.pass_name, True, "it has gone, and new ops have no model")
    else:
        decision = Decision(loss.pass_name, True, "nothing uses it any more, or it cannot run")
    kind = "rewritten" if loss.is_rewritten else "dead"
    return Fate(kind, loss.context.function, loss.context.inlined_at, None, (decision,))


def _rebuilding_guard(survivor: Survivor) -> Origin | None:
    """The innermost guard that a move took it into."""
    guard, around = None, ()
    for event in survivor.entry.history if survivor.entry else ():
        if event.remark.built_by is not None and event.guards and event.guards[0] not in around:
            guard = event.guards[0]
        around = event.guards
    return guard


def _verdict(fates: Sequence[Fate]) -> Verdict:
    kinds: set[Verdict] = {fate.kind if fate.built_at is None else "sunk" for fate in fates}
    return kinds.pop() if len(kinds) == 1 else "mixed"
