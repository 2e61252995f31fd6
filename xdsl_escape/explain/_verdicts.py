"""Reads the verdicts off the IR that is left. Remarks only say why, so the two cannot disagree.

An allocation of the input has a verdict for each op that still allocates for it, for each op that
releases its zone, and for each copy of it that has gone. This one has two, and so is "mixed":

    %p = obj.alloc stack @Box               kept on the stack
    scf.if %rare {
      %moved = obj.heapify %p               allocated on the heap
      obj.store_global %moved, @kept
    }
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public, symbols_named_by
from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.analysis.profile import function_around, may_use_the_heap
from xdsl_escape.dialects import obj
from xdsl_escape.explain._deciding import ZONES, DecidingReasons
from xdsl_escape.explain._escape_paths import EscapePaths
from xdsl_escape.explain._estimates import Estimates
from xdsl_escape.explain._provenance import CopyContext, Event, OpHistory, Origin, Provenance
from xdsl_escape.explain._reasons import Reasons, Survivor, standing
from xdsl_escape.explain._releases import Releases
from xdsl_escape.explain._subjects import (
    ancestors,
    is_allocation,
    is_guard,
    is_reused,
    placement_of,
    subject_of,
)
from xdsl_escape.explain.report import (
    Allocation,
    CopyVerdict,
    Decision,
    Explanation,
    Guard,
    HeapUse,
    Lock,
    Note,
    Reason,
    Verdict,
)
from xdsl_escape.semantics import describe
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.control import Branches
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.messages import op_name

_FLATTENING, _STACK = "obj-flatten-calls", "obj-stack-promote"

_IDLE = Decision("explain", False, "no public function leads to this copy; unknown code may")


class Loss(NamedTuple):
    """An allocation that a pass took away."""

    history: OpHistory
    context: CopyContext
    pass_name: str
    is_rewritten: bool


class SiteFacts(NamedTuple):
    """The facts about an allocation of the input, taken before any pass runs."""

    locks: Sequence[Origin]
    twins: Sequence[Origin]
    """The allocations whose objects its function may return in place of its own."""


class Verdicts:
    def __init__(self, module: ModuleOp, provenance: Provenance, losses: Sequence[Loss]):
        self._provenance = provenance
        self._paths = EscapePaths(module)
        self._ops = list(nested_ops(module))
        self._releases = Releases(self._ops)
        self._descendants = defaultdict[Origin | None, list[Operation]](list)
        for op in self._ops:
            self._descendants[provenance.origin_of(op)].append(op)
        self._reasons = Reasons(provenance, self._paths, self._descendants)
        self._deciding = DecidingReasons(provenance, self._paths)
        self._estimates = Estimates(self._paths.frequencies, self._descendants)
        self._done = defaultdict[Origin, list[OpHistory]](list)
        for history in provenance.histories:
            if history.event and _is_done_in_place(history.event):
                self._done[history.origin].append(history)
        self._losses = defaultdict[Origin, list[Loss]](list)
        for loss in losses:
            self._losses[loss.history.origin].append(loss)

    def report(self, sites: Mapping[Origin, SiteFacts], guards: Sequence[Origin]) -> Explanation:
        survivors: dict[Origin, list[Survivor]] = {site: [] for site in sites}
        added: list[Allocation] = []
        for op in filter(is_allocation, self._ops):
            histories = [h for h in self._provenance.histories_of(op) if h.origin in sites]
            for history in histories:
                found = self._survivors(op, history)
                survivors[history.origin] += found
                if found and self._is_in_a_caller(found[0].place, history.origin):
                    for twin in sites[history.origin].twins:
                        survivors[twin] += found if len(histories) == 1 else ()
            if not histories:
                copy = self._kept(Survivor(op, op, None), ())
                added.append(Allocation(subject_of(op), True, copy.kind, (copy,), ()))

        rebuilds: dict[Origin, dict[int, None]] = {guard: {} for guard in guards}
        for index, left in enumerate(survivors.values()):
            for guard in filter(None, map(_rebuilding_guard, left)):
                rebuilds.setdefault(guard, {})[index] = None
        return Explanation(
            (*(self._allocation(site, survivors[site], sites[site]) for site in sites), *added),
            tuple(Guard(g.subject, self._still_tests(g), tuple(rebuilds[g])) for g in guards),
            tuple(self._notes(sites)),
        )

    def _survivors(self, op: Operation, history: OpHistory) -> list[Survivor]:
        """Returns where the op allocates for a site. A shared function counts by its calls."""
        build = history.build
        if build is None or build.remark.built_through is None:
            return [Survivor(op, op, history)]
        origin = self._provenance.origin_of(build.remark.built_through)
        if calls := self._provenance.inlined_through(op):
            return [Survivor(op, op, history)] if origin in calls else []
        if self._function_around(op) is not None:
            return [Survivor(op, op, history)]
        return [
            Survivor(op, call, history)
            for call in self._descendants[origin]
            if isinstance(meaning := describe(call), v.Calls) and meaning.callee.is_ancestor(op)
        ]

    def _function_around(self, op: Operation) -> Origin | None:
        """Returns the function of the input that the op's function is, or is a copy of."""
        origins = map(self._provenance.origin_of, ancestors(op))
        return next((o for o in origins if o is not None and isinstance(o.op, FuncOp)), None)

    def _is_in_a_caller(self, op: Operation, site: Origin) -> bool:
        """Returns whether a flattened call rebuilds the object, under just one site's location."""
        function = self._function_around(op)
        has_moved = function is not None and function.subject.function != site.subject.function
        return has_moved and bool(self._flattenings(site))

    def _flattenings(self, site: Origin) -> list[Event]:
        events = _latest_events(self._done[site])
        return [event for event in events if event.remark.pass_name == _FLATTENING]

    def _allocation(
        self, site: Origin, survivors: Sequence[Survivor], facts: SiteFacts
    ) -> Allocation:
        # What was done to a copy that no survivor descends from is the end of its history.
        continued = {old for s in survivors if s.history for old in s.history.ancestry}
        continued.update(old for history in self._done[site] for old in history.ancestry[:-1])
        ended = defaultdict[CopyContext, list[OpHistory]](list)
        for history in self._done[site]:
            if history not in continued and history.event is not None:
                ended[history.event.context].append(history)

        contexts = [self._provenance.context_of(survivor.place) for survivor in survivors]
        heap_ops = list(dict.fromkeys(s.op for s in survivors if may_use_the_heap(s.op)))
        copies = [
            replace(
                self._kept(survivor, _latest_events(ended.get(context, ()))),
                ops=(heap_ops.index(survivor.op),) if survivor.op in heap_ops else (),
            )
            for survivor, context in zip(survivors, contexts, strict=True)
        ]
        idle = [copy for copy, s in zip(copies, survivors, strict=True) if self._is_idle(s.place)]
        # A reused object is a heap object from its second trip on, as its verdict says already.
        for survivor in (s for s in survivors if not is_reused(s.op)):
            for release in self._releases.of(survivor.op):
                copies.append(self._released(survivor, release))
                idle += copies[-1:] if self._is_idle(release) else ()
        for context, histories in ended.items():
            if context not in contexts:
                copies.append(self._ended(context, histories[-1]))
        if not self._done[site]:
            # Only one of the sites hears that their function now returns fields.
            told = (event for twin in facts.twins for event in self._flattenings(twin))
            copies += (self._ended(event.context, OpHistory(site, None, event)) for event in told)
        accounted = continued.union(*(history.ancestry for history in self._done[site]))
        losses = self._losses[site]
        copies += (
            _lost(loss) for loss in losses if loss.is_rewritten and loss.history not in accounted
        )
        copies = _merged(copies or map(_lost, losses[-1:]))
        copies = copies or [CopyVerdict("dead", site.subject.function)]

        held = (lock for s in survivors for lock in self._paths.locks(s.reference))
        remaining = set(map(self._provenance.origin_of, held))
        locks = () if any(copy.kind == "rewritten" for copy in copies) else facts.locks
        return Allocation(
            site.subject,
            False,
            _verdict([copy for copy in copies if copy not in idle] or copies),
            tuple(_as_idle(copy) if copy in idle and len(copies) > 1 else copy for copy in copies),
            tuple(
                Lock(lock.subject.position, lock not in remaining)
                for lock in sorted(locks, key=lambda lock: lock.index)
            ),
            heap_ops=tuple(map(function_around, heap_ops)),
        )

    def _is_idle(self, op: Operation) -> bool:
        """Returns whether no public function leads to the op, as in a method that was inlined."""
        function = next((around for around in ancestors(op) if isinstance(around, FuncOp)), None)
        return function is not None and function not in self._called

    @cached_property
    def _called(self) -> set[FuncOp]:
        functions = [op for op in self._ops if isinstance(op, FuncOp)]
        others = (op for op in self._ops if not isinstance(op, obj.MethodOp | CallOp))
        named = {name for op in others for name in symbols_named_by(op)}
        roots = (f for f in functions if is_public(f) or f.sym_name.data in named)
        return CallGraph().reachable(roots)

    def _kept(self, survivor: Survivor, late: Sequence[Event]) -> CopyVerdict:
        context = self._provenance.context_of(survivor.place)
        build = survivor.history and survivor.history.build
        built_at = next((link.point for *_, link in build.needs), None) if build else None
        decisions = self._reasons.of(survivor, late)
        use = _heap_use(survivor)
        return CopyVerdict(
            placement_of(survivor.op),
            context.function,
            context.inlined_at,
            built_at,
            decisions,
            copy_of=self._copied(context),
            heap_use=use,
            reason=self._deciding.of(survivor, decisions),
            estimate=self._estimates.heap_bytes(survivor, use),
            estimate_in_all=self._estimates.bytes(survivor),
        )

    def _copied(self, context: CopyContext) -> str | None:
        return context.function and self._provenance.names.original_of(context.function)

    def _released(self, survivor: Survivor, release: obj.ZoneReleaseOp) -> CopyVerdict:
        cause = self._paths.cause_of_release(release)
        steps = self._paths.way_to_release(survivor.reference, cause)
        path, context = self._provenance.path(steps), self._provenance.context_of(cause)
        text = self._provenance.in_input_terms(
            f"is released to the heap for {op_name(cause)}", [cause]
        )
        # The input may have zones of its own.
        name = ZONES if _was_seen_by(survivor, ZONES) else "explain"
        decision = Decision(name, True, text, (path,))
        at = self._provenance.link(Step(cause, text)).point
        openings = self._releases.openings(release)
        return CopyVerdict(
            "heap",
            context.function,
            context.inlined_at,
            at,
            (decision,),
            copy_of=self._copied(context),
            heap_use="on release",
            reason=self._deciding.of_release(
                decision, self._provenance.link(Step(cause, "its zone is released here"))
            ),
            estimate=self._estimates.released_bytes(survivor, release, openings),
        )

    def _ended(self, context: CopyContext, history: OpHistory) -> CopyVerdict:
        done = list(filter(_is_done_in_place, history.events))
        kind = "replaced" if any(map(_replaces, done)) else "removed"
        decisions = tuple(dict.fromkeys(map(self._reasons.as_recorded, done)))
        return CopyVerdict(
            kind,
            context.function,
            context.inlined_at,
            None,
            decisions,
            copy_of=self._copied(context),
            reason=self._deciding.from_decision(decisions[-1]),
        )

    def _still_tests(self, guard: Origin) -> bool:
        """Returns whether the guard is left, as itself or as the branch that it was lowered to."""
        return any(
            is_guard(op) or (isinstance(describe(op), Branches) and len(op.successors) > 1)
            for op in self._descendants[guard]
        )

    def _notes(self, sites: Collection[Origin]) -> Iterator[Note]:
        remarked = {history.origin for history in self._provenance.histories}.difference(sites)
        for origin in sorted(remarked, key=lambda origin: origin.index):
            events = _latest_events(self._done[origin])
            for op in self._descendants[origin]:
                if isinstance(describe(op), v.Calls | v.Dispatches | v.Locks):
                    events += standing(self._provenance.histories_of(op)[0].events)
            if decisions := tuple(dict.fromkeys(map(self._reasons.as_recorded, events))):
                yield Note(origin.subject, decisions)


def _was_seen_by(survivor: Survivor, pass_name: str) -> bool:
    events = survivor.history.events if survivor.history else ()
    return any(event.remark.pass_name == pass_name for event in events)


def _heap_use(survivor: Survivor) -> HeapUse | None:
    if (kind := placement_of(survivor.op)) == "heap":
        return "always"
    # The pass tests an array's length, and leaves a longer one to an op with a fate of its own.
    is_slot = kind == "stack" and isinstance(survivor.op, obj.AllocArrayOp)
    always_fits = is_slot and _was_seen_by(survivor, _STACK)
    return "sometimes" if may_use_the_heap(survivor.op) and not always_fits else None


def _latest_events(histories: Iterable[OpHistory]) -> list[Event]:
    return [history.event for history in histories if history.event]


def _is_done_in_place(event: Event) -> bool:
    return event.remark.done and event.remark.built_by is None


def _replaces(event: Event) -> bool:
    return event.remark.replaces or event.remark.pass_name == _FLATTENING


def _lost(loss: Loss) -> CopyVerdict:
    if loss.is_rewritten:
        decision = Decision(loss.pass_name, True, "it has gone, and new ops have no model")
    else:
        decision = Decision(loss.pass_name, True, "nothing uses it any more, or it cannot run")
    kind = "rewritten" if loss.is_rewritten else "dead"
    context, reason = loss.context, Reason(decision.pass_name, decision.text)
    return CopyVerdict(kind, context.function, context.inlined_at, None, (decision,), reason=reason)


def _as_idle(copy: CopyVerdict) -> CopyVerdict:
    return replace(
        copy, decisions=(_IDLE,), heap_use=None, reason=None, estimate=0, estimate_in_all=0
    )


def _merged(copies: Iterable[CopyVerdict]) -> list[CopyVerdict]:
    """Returns one verdict for the copies that a report could not tell apart."""
    merged: dict[CopyVerdict, CopyVerdict] = {}
    for copy in copies:
        if (first := merged.setdefault(copy, copy)) is not copy:
            ops = tuple(dict.fromkeys(first.ops + copy.ops))
            merged[copy] = replace(
                first,
                estimate=first.estimate + copy.estimate,
                estimate_in_all=first.estimate_in_all + copy.estimate_in_all,
                ops=ops,
            )
    return list(merged.values())


def _rebuilding_guard(survivor: Survivor) -> Origin | None:
    """Returns the innermost guard that a move took the allocation into."""
    guard, around = None, ()
    for event in survivor.history.events if survivor.history else ():
        if event.remark.built_by is not None and event.guards and event.guards[0] not in around:
            guard = event.guards[0]
        around = event.guards
    return guard


def _verdict(copies: Sequence[CopyVerdict]) -> Verdict:
    kinds: set[Verdict] = {copy.kind if copy.built_at is None else "sunk" for copy in copies}
    return kinds.pop() if len(kinds) == 1 else "mixed"
