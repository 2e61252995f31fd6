"""Runs the pass on one root region: plan, draft and commit, in a few rounds."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from xdsl.ir import Operation, Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain import remarks
from xdsl_escape.passes.obj_partial_sroa import _remarks
from xdsl_escape.passes.obj_partial_sroa._plan import Planner
from xdsl_escape.passes.obj_partial_sroa._plan.demotions import Policy
from xdsl_escape.passes.obj_partial_sroa._plan.screening import Obstacles, promising
from xdsl_escape.passes.obj_partial_sroa._rewrite.audit import Audit
from xdsl_escape.passes.obj_partial_sroa._rewrite.commit import commit
from xdsl_escape.passes.obj_partial_sroa._rewrite.draft import Draft
from xdsl_escape.rewrite.budget import GrowthBudget
from xdsl_escape.rewrite.frames import mark_decisions
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones, CopiesCells, Meaning, Reads, Writes

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass

# A size or index that was itself kept in an object is a constant only once that object has gone.
_MOST_ROUNDS = 4
# A tiny function may grow as if it had this many ops.
_SMALLEST_SIZE = 100


class ScalarReplacement:
    """Applies the pass to one root region, as often as it is asked, under one budget."""

    def __init__(self, options: ObjPartialSROAPass, analyses: Analyses, root: Region):
        self._options, self._analyses, self._root = options, analyses, root
        self._policy = Policy(options.materialize, options.maybe_virtual)
        self._obstacles = Obstacles()
        self._growth = 0

    def run(self, sites: Collection[Operation] | None = None) -> bool:
        """Replaces the objects of these sites, or of all. Returns whether anything changed."""
        if (graph := self._analyses.graph_of(self._root)) is None:
            return False
        # Later rounds leave alone what earlier ones made.
        wanted = set(graph.meanings if sites is None else sites)
        wanted.difference_update(self._obstacles.blocked_in(graph))
        changed = False
        for _ in range(_MOST_ROUNDS):
            unknown = [op for op, meaning in graph.meanings.items() if _lacks_a_constant(meaning)]
            if (planned := self._plan(graph, wanted)) is None:
                break
            changed |= self._commit(*planned)
            settled = (op for op in unknown if op.parent and not _lacks_a_constant(describe(op)))
            if self._options.audit or not any(settled):
                break
            graph = self._analyses.rebuilt(self._root)
        return changed

    def _plan(self, graph: FlowGraph, wanted: set[Operation]) -> tuple[Planner, Draft] | None:
        options, policy = self._options, self._policy
        meanings = graph.meanings.items()
        candidates = [op for op, m in meanings if op in wanted and _suits(m, options.max_cells)]
        planner = draft = None
        if suitable := promising(graph, policy, candidates):
            room = self._analyses.frames.room(graph)
            planner = Planner(graph, policy, suitable, remarks.are_wanted(), room)
            # The size is taken afresh, since inlining may add to the function between runs.
            size = len(graph.meanings) - self._growth
            budget = GrowthBudget(size, options.max_growth, smallest=_SMALLEST_SIZE)
            draft = _draft(graph, planner, budget.limit - self._growth)
            mark_decisions(room)
            self._obstacles.note(planner.demotions)
        if remarks.are_wanted() and not options.audit:
            hopeless = set(candidates).difference(suitable)
            _remarks.record_decisions(options, graph, wanted - hopeless, planner, draft)
            _remarks.record_hopeless(options, graph, policy, candidates, hopeless)
        return None if planner is None or draft is None else (planner, draft)

    def _commit(self, planner: Planner, draft: Draft) -> bool:
        self._analyses.note_edit(self._root)
        if self._options.audit:
            draft.discard()
            Audit(draft.graph, draft.plan).commit()
            return True
        changes, account = draft.changes_anything, planner.account
        needs = {} if account is None else _remarks.needs_of(self._options, account)
        commit(draft)
        if account is not None:
            _remarks.record_builds(self._options, account, draft, needs)
        self._growth = max(self._growth + draft.growth, 0)
        return changes


def _draft(graph: FlowGraph, planner: Planner, budget: int) -> Draft | None:
    while (plan := planner.plan()) is not None:
        draft = Draft(graph, plan)
        if draft.growth <= budget:
            return draft
        draft.discard()
        planner.economise(draft.costs, draft.growth - budget)
    return None


def _suits(meaning: Meaning | None, max_cells: int) -> bool:
    if isinstance(meaning, Allocates) and (shape := meaning.shape) is not None:
        return not shape.indexed or shape.size <= max_cells
    return isinstance(meaning, Clones)


def _lacks_a_constant(meaning: Meaning | None) -> bool:
    if isinstance(meaning, Reads | Writes):
        return meaning.place is None
    if isinstance(meaning, CopiesCells):
        return meaning.pairs is None
    return isinstance(meaning, Allocates) and meaning.shape is None
