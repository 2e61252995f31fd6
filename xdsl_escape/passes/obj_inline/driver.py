"""Takes turns between deciding and inlining.

1. Callers first, inline what is small or called only once. That needs no analysis, and a chain of
   any length is copied once.
2. In rounds, analyse each function that changed. Resolve the invokes whose receivers are known,
   and inline the calls that may free an object, the most rewarding in the module first.
3. When that stalls, test for classes at the invokes that are left, and go back to 2.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.dispatch import Dispatch, by_class_flow, by_points_to
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import root_of
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.analysis.profile import read_profile
from xdsl_escape.dialects import obj
from xdsl_escape.explain import remarks
from xdsl_escape.passes.obj_inline import _rewrite
from xdsl_escape.passes.obj_inline._plan.bodies import calls_among, is_in_cold_region
from xdsl_escape.passes.obj_inline._plan.cycles import InliningCycles, depth_of, set_depth
from xdsl_escape.passes.obj_inline._plan.frequencies import Frequencies
from xdsl_escape.passes.obj_inline._plan.gains import Freed, Gains
from xdsl_escape.passes.obj_inline._plan.ledger import Ledger
from xdsl_escape.passes.obj_inline._plan.policy import DirectCall, InliningPolicy
from xdsl_escape.passes.obj_inline._plan.ranking import Rank, Ranking
from xdsl_escape.passes.obj_inline._plan.rare_escapes import RareEscapes
from xdsl_escape.rewrite.dispatch import replace_by_calls
from xdsl_escape.rewrite.functions import clone, drop_unused
from xdsl_escape.semantics import describe, is_reference
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import children
from xdsl_escape.support.source_frames import note_inlining

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_inline import ObjInlinePass

# A round follows objects one field further. Plain calls are followed to any depth within it.
_MOST_ROUNDS = 16


class _Candidate(NamedTuple):
    rank: Rank
    call: DirectCall
    gains: Gains
    is_cold: bool


class Inliner:
    def __init__(self, options: ObjInlinePass, analyses: Analyses):
        profile = () if options.profile is None else read_profile(Path(options.profile))
        self._options = options
        self._analyses = analyses
        functions = [f for f in analyses.functions if isinstance(f.parent_op(), ModuleOp)]
        self._functions = functions
        self._program = analyses.program
        self._rare_escapes = RareEscapes(self._program)
        self.cycles = InliningCycles(self._functions, analyses)
        self._ledger = Ledger(analyses, self._functions, options.max_growth)
        self._frequencies = frequencies = Frequencies(functions, analyses, self._program.calls)
        self._policy = InliningPolicy(options, analyses, self.cycles, self._ledger, frequencies)
        self._ranking = Ranking(analyses.module, profile)
        self._spared: Collection[FuncOp] = ()
        self._edited: dict[FuncOp, None] = {}
        self._unsettled = dict.fromkeys(reversed(self.cycles.callees_first))
        self._unresolved: dict[obj.InvokeOp, FuncOp] = {}
        self._refusals: dict[DirectCall, tuple[str, list[Operation]]] = {}

    def run(self, spared: Collection[FuncOp] = ()) -> bool:
        """Returns whether anything changed. It makes no copy of a `spared` function."""
        self._spared = spared
        for function in list(self._unsettled):
            if self._is_in_use(function):
                self._settle(function, children(function))
        for _ in range(_MOST_ROUNDS):
            if not self._unsettled:
                self._test_for_classes()
            self._run_round()
        self._report_refusals()
        for function in filter(self._is_in_use, self._edited):
            if _rewrite.open_scopes(function):
                self._analyses.note_edit(function.body)
        self._ledger.close()
        return bool(drop_unused(self._analyses, self._functions) or self._edited)

    def _is_in_use(self, function: FuncOp) -> bool:
        return function in self._ledger.sizes

    def _targets(self, invoke: obj.InvokeOp) -> Targets:
        return self._program.calls.targets(invoke, invoke.method.data)

    def _as_call(self, op: Operation, caller: FuncOp) -> DirectCall | None:
        if not isinstance(op, CallOp) or not isinstance(meaning := describe(op), Calls):
            return None
        callee = meaning.callee
        if callee in self._spared and not self._ledger.is_named_once(callee):
            return None
        return DirectCall(op, caller, callee) if self._is_in_use(callee) else None

    def _settle(
        self, function: FuncOp, ops: Iterable[Operation], gains: Gains | None = None
    ) -> list[DirectCall]:
        """Does what needs no analysis, in inlined code too, and returns the calls left."""
        left: list[DirectCall] = []
        pending = list(calls_among(ops))[::-1]
        while pending:
            op = pending.pop()
            if isinstance(op, obj.InvokeOp):
                dispatch = by_class_flow(self._targets(op))
                if dispatch is not None and not dispatch.tested:
                    pending += self._devirtualise(op, function, dispatch)
            elif (call := self._as_call(op, function)) is not None:
                if self._policy.is_worthwhile_anyway(call):
                    pending += list(calls_among(self._inline(call, gains)))[::-1]
                else:
                    left.append(call)
        return left

    def _run_round(self) -> None:
        functions, self._unsettled = self._unsettled, {}
        # An edit would have its callers analysed again within the round.
        analysed = [
            (function, escapes.points_to)
            for function in filter(self._is_in_use, functions)
            for root in self._roots_to_analyse(function)
            if (escapes := self._program.of(root)) is not None
        ]
        candidates = [
            candidate
            for function, points_to in analysed
            if self._is_in_use(function)
            for candidate in self._analyse(function, points_to)
        ]
        for _, call, gains, is_cold in sorted(candidates, key=lambda candidate: candidate.rank):
            pending = [(call, is_cold)]
            while pending and self._is_in_use(call.caller):
                pending += reversed(self._inline_to_free(*pending.pop(), gains))

    def _roots_to_analyse(self, function: FuncOp) -> list[Region]:
        roots = dict.fromkeys(
            root_of(op)
            for op in calls_among(children(function))
            if any(map(is_reference, (*op.operand_types, *op.result_types)))
            and (isinstance(op, obj.InvokeOp) or self._as_call(op, function))
        )
        return [root for root in roots if root is not None and self._policy.is_sound(root)]

    def _analyse(self, function: FuncOp, points_to: PointsTo) -> list[_Candidate]:
        gains = Gains(points_to, self._rare_escapes, self._frequencies.of_function(function))
        candidates: list[_Candidate] = []
        for op, segment in points_to.graph.calls.items():
            calls: list[DirectCall] = []
            if isinstance(op, obj.InvokeOp) and op.parent is not None:
                self._unresolved.pop(op, None)
                dispatch = by_points_to(op, self._targets(op), points_to)
                if dispatch is not None and not (segment.cold and dispatch.tested):
                    made = self._devirtualise(op, function, dispatch)
                    calls = self._settle(function, made, gains)
                elif not segment.cold and points_to.objects_of(op.arguments[0]):
                    self._unresolved[op] = function
            elif (call := self._as_call(op, function)) is not None:
                calls = [call]
            for call in calls:
                if (freed := self._freed_by(call, gains, is_cold=segment.cold)) is not None:
                    size = self._ledger.sizes[call.callee]
                    rank = self._ranking.rank(gains, freed, size)
                    candidates.append(_Candidate(rank, call, gains, segment.cold))
        return candidates

    def _freed_by(self, call: DirectCall, gains: Gains, *, is_cold: bool) -> Freed | None:
        if self.cycles.is_recursive_method(call.callee) and call.op.operands:
            return None if is_cold else gains.freed_receivers(call.op)
        return gains.freed_by_cold(call.op) if is_cold else gains.freed_by(call.op, call.callee)

    def _inline_to_free(
        self, call: DirectCall, is_cold: bool, gains: Gains
    ) -> list[tuple[DirectCall, bool]]:
        """Inlines the call if that may free an object. Returns those it brings, and if cold."""
        if (freed := self._freed_by(call, gains, is_cold=is_cold)) is None:
            return []
        churns = self._ranking.churns(gains, freed)
        refusal = self._policy.refusal(call, gains.allocations(freed), churns=churns)
        if refusal is not None:
            if remarks.are_wanted():
                self._refusals[call] = refusal, gains.sites(freed)
            return []
        brought = self._settle(call.caller, self._inline(call, gains), gains)
        return [(inner, is_cold or is_in_cold_region(inner.op)) for inner in brought]

    def _test_for_classes(self) -> None:
        unresolved, self._unresolved = self._unresolved, {}
        for invoke, function in unresolved.items():
            if not self._is_within(invoke, function):
                continue
            # Tests would turn what only looks like recursion into plain calls in a cycle.
            may_recurse = self.cycles.may_come_back(invoke, function)
            if not may_recurse and (dispatch := by_class_flow(self._targets(invoke))) is not None:
                self._settle(function, self._devirtualise(invoke, function, dispatch))

    def _is_within(self, op: Operation, function: FuncOp) -> bool:
        return self._is_in_use(function) and function.is_ancestor(op)

    def _devirtualise(self, invoke: obj.InvokeOp, function: FuncOp, to: Dispatch) -> list[CallOp]:
        growth = 2 * to.tests + 3 * len(to.tested)
        if not to.is_within(self._options.max_targets) or not self._ledger.budget.affords(growth):
            return []
        if not self._policy.is_sound(root_of(invoke)):
            return []
        made = replace_by_calls(invoke, to, self._program.calls)
        self._ledger.add(function, made)
        self._ledger.remove(function, invoke)
        self._note_edit(function)
        return [op for op in made if isinstance(op, CallOp)]

    def _inline(self, call: DirectCall, gains: Gains | None) -> Sequence[Operation]:
        op, caller, callee = call
        body = self._policy.body(callee)
        if self._ledger.is_named_once(callee):
            source, allocas = callee, body.allocas
            self._ledger.move(callee, caller)
            self._analyses.note_edit(callee.body)
        else:
            source, copies = clone(callee)
            self._analyses.note_copies(copies)
            allocas = [copies[alloca] for alloca in body.allocas]
            self._ranking.note_copies(copies)
            self._ledger.add(caller, list(copies.values())[1:])
            self._ledger.remove(caller, op)
        note_inlining(source, op)
        _rewrite.hoist(allocas, caller)
        results, depth = op.results, depth_of(op)
        ops, values = _rewrite.replace_by_body(op, source)
        if gains is not None:
            for result, value in zip(results, values, strict=True):
                gains.replace(result, value)
        for inner in calls_among(ops) if self.cycles.is_recursive(callee) else ():
            if self.cycles.may_come_back(inner, callee):
                set_depth(inner, depth + 1 + depth_of(inner))
        self._note_edit(caller, body.frame_cells)
        return ops

    def _note_edit(self, function: FuncOp, added_frame_cells: int = 0) -> None:
        self._edited[function] = self._unsettled[function] = None
        self._analyses.note_edit(function.body)
        self._policy.note_edit(function, added_frame_cells)

    def _report_refusals(self) -> None:
        for call, (refusal, sites) in self._refusals.items():
            if self._is_within(call.op, call.caller):
                name = SymbolRefAttr(call.callee.sym_name)
                text = f"the call to {name} is not inlined: {refusal}"
                for site in sites:
                    chain = [Step(call.op, f"needed for the call to {name}")]
                    remarks.record(remarks.Remark(site, self._options.name, False, text, chain))
