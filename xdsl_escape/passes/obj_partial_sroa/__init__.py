"""Replaces objects by SSA values, and allocates each only on the paths that need it.

    %p = obj.alloc @Box                         scf.if %rare {
    obj.store %x, %p[@Box::@v] : i64              %p = obj.materialize @Box(%x : i64)
    scf.if %rare { "keep"(%p) }          =>       "keep"(%p)
                                                }

No run allocates or locks more than it did before. An object that escapes on every path is left
where it is, and so is an array that is too large or whose size is not a constant.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass

from xdsl_escape.analysis.flow_graph import FlowGraph, root_regions
from xdsl_escape.analysis.verify import flow_graph_if_sound
from xdsl_escape.analysis.virtuals import Planner
from xdsl_escape.analysis.virtuals.demotions import Policy
from xdsl_escape.passes.obj_partial_sroa._commit import commit
from xdsl_escape.passes.obj_partial_sroa._draft import Draft
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones, CopiesCells, Meaning, Reads, Writes

__all__ = ["ObjPartialSROAPass"]

# A size or index that was itself kept in an object is a constant only once that object has gone.
_MOST_ROUNDS = 4
# A tiny function may grow as if it had this many ops.
_SMALLEST_SIZE = 100


@dataclass(frozen=True)
class ObjPartialSROAPass(ModulePass):
    """Turns objects and buffers into SSA values, and allocates only on paths that need them."""

    name = "obj-partial-sroa"

    materialize: Literal["anywhere", "exits", "never"] = "anywhere"
    """Where an allocation may be moved to: anywhere, into side exits only, or nowhere."""

    maybe_virtual: bool = True
    """Keep an object virtual, under a run-time tag, past a join where it is not on every path."""

    max_cells: int = 64
    """The largest array or buffer to replace."""

    max_growth: int = 400
    """How many ops a function may gain, as a percentage of its size."""

    def __post_init__(self) -> None:
        if min(self.max_cells, self.max_growth) < 0:
            raise ValueError(f"{self.name}: max-cells and max-growth cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for root in root_regions(op):
            self._apply_to(root)

    def _apply_to(self, root: Region) -> None:
        if (graph := flow_graph_if_sound(root)) is None:
            return
        # Later rounds leave alone what earlier ones made.
        originals = set(graph.meanings)
        budget = self.max_growth * max(len(originals), _SMALLEST_SIZE) // 100
        for _ in range(_MOST_ROUNDS):
            unknown = [op for op, meaning in graph.meanings.items() if _lacks_a_constant(meaning)]
            if (draft := self._draft(graph, originals, budget)) is None:
                return
            commit(draft)
            budget -= draft.growth
            if not any(op.parent and not _lacks_a_constant(describe(op)) for op in unknown):
                return
            graph = FlowGraph(root)

    def _draft(self, graph: FlowGraph, ops: Collection[Operation], budget: int) -> Draft | None:
        sites = [op for op, meaning in graph.meanings.items() if op in ops and self._suits(meaning)]
        if not sites:
            return None
        planner = Planner(graph, Policy(self.materialize, self.maybe_virtual), sites)
        while (plan := planner.plan()) is not None:
            draft = Draft(graph, plan)
            if draft.growth <= budget:
                return draft
            draft.discard()
            planner.economise(draft.costs, draft.growth - budget)
        return None

    def _suits(self, meaning: Meaning | None) -> bool:
        if isinstance(meaning, Allocates) and (shape := meaning.shape) is not None:
            return not shape.indexed or shape.size <= self.max_cells
        return isinstance(meaning, Clones)


def _lacks_a_constant(meaning: Meaning | None) -> bool:
    match meaning:
        case (
            Allocates(shape=None) | Reads(place=None) | Writes(place=None) | CopiesCells(pairs=None)
        ):
            return True
        case _:
            return False
