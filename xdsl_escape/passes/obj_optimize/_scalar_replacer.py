"""The step that obj-optimize keeps coming back to: SROA, with simplification round it."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Literal

from xdsl.ir import Operation, Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa.driver import replace_objects
from xdsl_escape.passes.obj_partial_sroa.plan.screening import Obstacles
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.semantics.vocabulary import Allocates

# Each field is merged at each junction. Past this many for each op, the stack is the cheaper home.
_MERGES_PER_OP, _FEWEST_MERGES = 16, 20_000


class ScalarReplacer:
    """It visits only the functions that have changed, under one budget for all rounds."""

    def __init__(self, analyses: Analyses):
        self._analyses = analyses
        self._materialize: Literal["anywhere", "never"] = "never"
        self._spared: Collection[Operation] = ()
        self._as_left: dict[Region, int] = {}
        """The count of edits when each root was last simplified."""
        self._tried: set[Region] = set()
        self._growth = Counter[Region]()
        self._obstacles = Obstacles()

    def start_moving(self, spared: Collection[Operation]) -> None:
        """From now on an allocation may move to where it is needed, unless it is spared."""
        self._materialize, self._spared = "anywhere", spared
        self._tried.clear()
        self._growth.clear()
        self._obstacles = Obstacles()

    def simplify(self) -> None:
        for root in self._analyses.roots:
            self._simplify_if_edited(root)

    def run(self) -> None:
        for root in self._analyses.roots:
            # Simplifying first removes escapes on paths that cannot run.
            self._simplify_if_edited(root)
            if root not in self._tried and (graph := self._analyses.graph_of(root)) is not None:
                self._replace(root, graph)
                self._as_left[root] = self._analyses.edits
                self._tried.add(root)

    def _simplify_if_edited(self, root: Region) -> None:
        if self._as_left.get(root, -1) < self._analyses.last_edit(root):
            simplify(root, self._analyses)
            self._as_left[root] = self._analyses.edits
            self._tried.discard(root)

    def _replace(self, root: Region, graph: FlowGraph) -> None:
        analyses, size = self._analyses, len(graph.meanings)
        originals = set(graph.meanings).difference(self._spared, _too_wide(graph))
        # Simplifying may find the length or index that an array was waiting for.
        for _ in range(2):
            grown = self._growth[root]
            allowed = ObjPartialSROAPass.max_growth * (size - grown) - 100 * grown
            percent = max(allowed, 0) // max(size, 1)
            options = ObjPartialSROAPass(materialize=self._materialize, max_growth=percent)
            sites = originals.difference(self._obstacles.blocked_in(graph))
            if not replace_objects(
                options, root, sites, analyses, analyses.frames, self._obstacles
            ):
                break
            has_folded = simplify(root, analyses)
            graph = analyses.sound_graph_of(root)
            before, size = size, len(graph.meanings)
            self._growth[root] = max(grown + size - before, 0)
            if not has_folded:
                break


def _too_wide(graph: FlowGraph) -> Iterator[Operation]:
    most_merges = _FEWEST_MERGES + _MERGES_PER_OP * len(graph.meanings)
    for op, meaning in graph.meanings.items():
        shape = meaning.shape if isinstance(meaning, Allocates) else None
        if shape and not shape.indexed and shape.size * len(graph.junctions) > most_merges:
            text = "not replaced: it has too many fields for a function with so many joins"
            record(Remark(op, ObjPartialSROAPass.name, False, text))
            yield op
