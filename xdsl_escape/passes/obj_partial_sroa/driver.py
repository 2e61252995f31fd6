"""Runs the pass on one root region: plan, draft and commit, in a few rounds."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from xdsl.ir import Operation, Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.analysis.frames import Frames
from xdsl_escape.explain import remarks
from xdsl_escape.passes.obj_partial_sroa._remarks import (
    needs_of,
    record_builds,
    record_decisions,
    record_hopeless,
)
from xdsl_escape.passes.obj_partial_sroa._rewrite.audit import Audit
from xdsl_escape.passes.obj_partial_sroa._rewrite.commit import commit
from xdsl_escape.passes.obj_partial_sroa._rewrite.draft import Draft
from xdsl_escape.passes.obj_partial_sroa.plan import Planner
from xdsl_escape.passes.obj_partial_sroa.plan.demotions import Policy
from xdsl_escape.passes.obj_partial_sroa.plan.screening import Obstacles, promising
from xdsl_escape.rewrite.frames import mark_decisions
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones, CopiesCells, Meaning, Reads, Writes

if TYPE_CHECKING:
    from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass

# A size or index that was itself kept in an object is a constant only once that object has gone.
_MOST_ROUNDS = 4
# A tiny function may grow as if it had this many ops.
_SMALLEST_SIZE = 100


def replace_objects(
    options: ObjPartialSROAPass,
    root: Region,
    sites: Collection[Operation] | None = None,
    graphs: SoundGraphs | None = None,
    frames: Frames | None = None,
    obstacles: Obstacles | None = None,
) -> bool:
    """Applies the pass to `root`, only to `sites` if given, and says whether anything changed."""
    graphs = graphs or SoundGraphs()
    if (graph := graphs.graph_of(root)) is None:
        return False
    # Later rounds leave alone what earlier ones made.
    wanted = set(graph.meanings if sites is None else sites)
    budget = options.max_growth * max(len(graph.meanings), _SMALLEST_SIZE) // 100
    policy = Policy(options.materialize, options.maybe_virtual)
    changed = False
    for _ in range(_MOST_ROUNDS):
        unknown = [op for op, meaning in graph.meanings.items() if _lacks_a_constant(meaning)]
        candidates = [
            op
            for op, meaning in graph.meanings.items()
            if op in wanted and _suits(meaning, options.max_cells)
        ]
        suitable = promising(graph, policy, candidates)
        room = frames.room(graph) if frames and suitable else None
        planner = Planner(graph, policy, suitable, remarks.are_wanted(), room) if suitable else None
        draft = None if planner is None else _draft(graph, planner, budget)
        mark_decisions(room)
        if obstacles is not None and planner is not None:
            obstacles.note(planner.demotions)
        if remarks.are_wanted() and not options.audit:
            hopeless = set(candidates).difference(suitable)
            record_decisions(options, graph, wanted - hopeless, planner, draft)
            record_hopeless(options, graph, policy, candidates, hopeless)
        if planner is None or draft is None:
            break
        graphs.note_edit(root)
        if options.audit:
            draft.discard()
            Audit(graph, draft.plan).commit()
            return True
        changed |= draft.changes_anything
        needs = {} if planner.account is None else needs_of(options, planner.account)
        commit(draft)
        if planner.account is not None:
            record_builds(options, planner.account, draft, needs)
        budget -= draft.growth
        if not any(op.parent and not _lacks_a_constant(describe(op)) for op in unknown):
            break
        graph = graphs.rebuilt(root)
    return changed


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
    match meaning:
        case (
            Allocates(shape=None) | Reads(place=None) | Writes(place=None) | CopiesCells(pairs=None)
        ):
            return True
        case _:
            return False
