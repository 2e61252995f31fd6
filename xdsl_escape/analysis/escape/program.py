"""Solves the points-to graphs of a module: callees first, on demand, and again after edits.

The invariant: each function that is not stale was solved with the summaries that its callees have
now, and its own summary covers its graph. An edit makes a function and all its callers stale, but
a caller is solved again only if some callee's summary has really changed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region

from xdsl_escape.analysis.calls.graph import Callee, CallGraph
from xdsl_escape.analysis.calls.targets import Targets
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, root_of
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.witness import current_witness
from xdsl_escape.analysis.points_to.alias_classes import AliasClasses
from xdsl_escape.analysis.points_to.constraints import solve_points_to
from xdsl_escape.analysis.points_to.solver import OverBudget
from xdsl_escape.analysis.points_to.summaries import PointsToSummary, summary_of
from xdsl_escape.analysis.points_to.widening import coarsest, widened
from xdsl_escape.support.graphs import post_order, strong_components

# The budget of a call cycle, in rounds over its members: with whole summaries, and in all.
_MOST_FINE_ROUNDS, _MOST_ROUNDS = 10, 40
# An edited member starts again from nothing until it has cost this much work for each of its ops.
_WORK_FOR_FRESH_STARTS = 20
_SMALLEST_SIZE = 50
# So many ops, steps of the solver or facts of a summary take as long as a pass takes for one op.
_OPS_PER_WORK, _STEPS_PER_WORK, _FACTS_PER_WORK = 2, 16, 6

_Key: TypeAlias = Region | Targets
"""What is solved as a unit. A function goes by its body, so that any other root fits in too."""


class Shortfall(Enum):
    """A budget that was spent, and what became of the function."""

    COARSE = "is in a call cycle that used up its budget, so its fields are not told apart"
    UNKNOWN = "used up its budget, so it counts as unknown code"


class _Unit:
    """What is known of a function, or of the join of some targets."""

    def __init__(self, key: _Key):
        self.key = key
        self.graph: FlowGraph | None = None
        self.callees: list[_Unit] = []
        self.callers: dict[_Unit, None] = {}
        self.escapes: FunctionEscapes | None = None
        self.summary: PointsToSummary | None = None
        """The summary, or None for unknown code."""
        self.assumed: dict[_Unit, PointsToSummary | None] = {}
        self.shortfall: Shortfall | None = None
        self.is_edited = self.is_stale = True
        self.work = 0

    def deserves_a_fresh_start(self) -> bool:
        size = _SMALLEST_SIZE + (0 if self.graph is None else len(self.graph.meanings))
        return self.summary is None or self.work < _WORK_FOR_FRESH_STARTS * size

    def is_out_of_date(self) -> bool:
        changed = (e.summary is not s and e.summary != s for e, s in self.assumed.items())
        return self.is_edited or any(changed)


class ProgramEscapes:
    def __init__(
        self,
        graphs: SoundGraphs | None = None,
        calls: CallGraph | None = None,
        *,
        with_evidence: bool = True,
    ):
        self.calls = calls or CallGraph()
        self.work = 0
        """The cost of all solutions so far, counted in ops."""
        self._graphs = graphs
        self._with_evidence = with_evidence
        self._other_roots: list[Region] = []
        """The roots of no function. They change with the code around them, and have no callers."""
        self._witness = current_witness()
        self._alias_classes = self._witness.alias_classes if self._witness else AliasClasses()
        self._entries: dict[_Key, _Unit] = {}

    def of(self, root: Region) -> FunctionEscapes | None:
        """Returns the root's escapes, or None if it is empty, not in SSA form or over budget."""
        return self._solved(root).escapes

    def around(self, node: Operation | Block) -> FunctionEscapes | None:
        return None if (root := root_of(node)) is None else self.of(root)

    def summary(self, function: FuncOp) -> PointsToSummary | None:
        return self._solved(function.body).summary

    def shortfall(self, root: Region) -> Shortfall | None:
        return self._solved(root).shortfall

    def last_known(self, function: FuncOp) -> FunctionEscapes | None:
        """Returns the last solution, which may describe ops that are gone. It suits guesses."""
        entry = self._entries.get(function.body)
        return None if entry is None else entry.escapes

    def successors(self, node: Callee) -> Sequence[Callee]:
        """Returns what the node calls, without the methods that no receiver has."""
        if isinstance(node, Targets):
            return node.functions
        return () if (escapes := self.of(node.body)) is None else escapes.points_to.called

    def note_edit(self, root: Region) -> None:
        while self._other_roots:
            self.note_erased(self._other_roots.pop())
        if (entry := self._entries.get(root)) is not None:
            entry.is_edited = True
            for caller in post_order([entry], lambda e: () if e.is_stale else e.callers):
                caller.is_stale = True

    def note_erased(self, root: Region) -> None:
        if (entry := self._entries.pop(root, None)) is not None:
            self._set_callees(entry, ())

    def invalidate(self, op: Operation) -> None:
        """Forgets what is within the op, and all that calls it, reasons included."""
        regions = (region for inner in op.walk() for region in inner.regions)
        edited = [self._entries[region] for region in regions if region in self._entries]
        for entry in post_order(edited, lambda entry: entry.callers):
            entry.is_edited = entry.is_stale = True

    def _entry(self, key: _Key) -> _Unit:
        if (entry := self._entries.get(key)) is None:
            entry = self._entries[key] = _Unit(key)
            if isinstance(key, Region) and not isinstance(key.parent, FuncOp):
                self._other_roots.append(key)
        return entry

    def _solved(self, root: Region) -> _Unit:
        if (entry := self._entry(root)).is_stale:
            callees = {e: self._stale_callees(e) for e in post_order([entry], self._read)}
            for component in strong_components([entry], callees.__getitem__):
                self._solve(component)
        return entry

    def _stale_callees(self, entry: _Unit) -> list[_Unit]:
        return [callee for callee in entry.callees if callee.is_stale]

    def _read(self, entry: _Unit) -> list[_Unit]:
        """Brings the entry's call edges up to date, and returns its stale callees."""
        if entry.is_edited and isinstance(entry.key, Targets):
            self._set_callees(entry, entry.key.functions)
        elif entry.is_edited and isinstance(entry.key, Region):
            graph = entry.graph = (self._graphs or SoundGraphs()).graph_of(entry.key)
            meanings = () if graph is None else graph.meanings.items()
            called = (self.calls.callee(op, meaning) for op, meaning in meanings)
            self._set_callees(entry, (callee for callee in called if callee is not None))
        return self._stale_callees(entry)

    def _set_callees(self, entry: _Unit, callees: Iterable[Callee]) -> None:
        for callee in entry.callees:
            del callee.callers[entry]
        entry.callees = [self._entry(_key_of(callee)) for callee in dict.fromkeys(callees)]
        for callee in entry.callees:
            callee.callers[entry] = None

    def _solve(self, component: list[_Unit]) -> None:
        """Solves a component. Starting afresh is more precise, but takes more rounds."""
        if len(component) == 1 and component[0] not in component[0].callees:
            if (entry := component[0]).is_out_of_date():
                facts = self._find_facts(entry)
                entry.summary = facts and widened(facts)
        else:
            members = set(component)
            ordered = post_order(component, lambda e: (to for to in e.callees if to in members))
            edited = [entry for entry in ordered if entry.is_edited]
            for entry in filter(_Unit.deserves_a_fresh_start, edited):
                entry.summary = PointsToSummary()
            found: dict[_Unit, PointsToSummary] = {}
            self._iterate(edited, found)
            self._iterate(ordered, found)
        for entry in component:
            entry.is_stale = False
            function = entry.key.parent if isinstance(entry.key, Region) else None
            if self._witness and isinstance(function, FuncOp) and entry.summary is not None:
                self._witness.note(function, entry.summary)

    def _iterate(self, members: Sequence[_Unit], found: dict[_Unit, PointsToSummary]) -> None:
        """Iterates to a fixed point. What is `found` only grows, over a finite set of facts."""
        for round in range(_MOST_ROUNDS):
            is_settled = True
            for entry in members:
                if entry.is_out_of_date():
                    is_settled = False
                    self._extend(entry, found, is_fine=round < _MOST_FINE_ROUNDS)
            if is_settled:
                return
        for entry in members:
            self._give_up(entry)

    def _extend(self, entry: _Unit, found: dict[_Unit, PointsToSummary], *, is_fine: bool) -> None:
        if (facts := self._find_facts(entry)) is None:
            entry.summary = None
            return
        if entry in found:
            found[entry].absorb(facts)
        facts = found.setdefault(entry, facts)
        entry.summary = widened(facts) if is_fine else coarsest(facts)
        entry.shortfall = None if is_fine else Shortfall.COARSE

    def _find_facts(self, entry: _Unit) -> PointsToSummary | None:
        entry.is_edited, entry.assumed, entry.shortfall, entry.escapes = False, {}, None, None

        def assume(callee: Callee) -> PointsToSummary | None:
            other = self._entries[_key_of(callee)]
            entry.assumed[other] = other.summary
            return other.summary

        if isinstance(entry.key, Targets):
            joined = PointsToSummary()
            for function in entry.key.functions:
                joined.absorb(assume(function) or PointsToSummary(unknown_targets=(function,)))
            return joined
        if entry.graph is None:
            return None
        try:
            points_to = solve_points_to(entry.graph, self.calls, self._alias_classes, assume)
        except OverBudget:
            self._give_up(entry)
            return None
        entry.escapes = FunctionEscapes(points_to)
        facts = summary_of(points_to, with_evidence=self._with_evidence)
        work = len(entry.graph.meanings) // _OPS_PER_WORK + facts.size // _FACTS_PER_WORK
        work += points_to.solver.steps // _STEPS_PER_WORK
        entry.work += work
        self.work += work
        return facts

    def _give_up(self, entry: _Unit) -> None:
        entry.assumed, entry.escapes = {}, None
        if isinstance(entry.key, Targets):
            entry.summary = PointsToSummary(unknown_targets=entry.key.functions)
        else:
            entry.summary, entry.shortfall = None, Shortfall.UNKNOWN


def _key_of(callee: Callee) -> _Key:
    return callee if isinstance(callee, Targets) else callee.body
