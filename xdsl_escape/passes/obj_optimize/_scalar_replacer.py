"""The step that obj-optimize keeps coming back to: SROA, with simplification round it."""

from collections.abc import Collection, Iterator
from typing import Literal

from xdsl.ir import Operation, Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa.driver import ScalarReplacement
from xdsl_escape.rewrite.simplify import simplify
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
        self._replacements: dict[Region, ScalarReplacement] = {}

    def start_moving(self, spared: Collection[Operation]) -> None:
        """From now on an allocation may move to where it is needed, unless it is spared."""
        self._materialize, self._spared = "anywhere", spared
        self._tried.clear()
        self._replacements.clear()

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
        if root not in self._replacements:
            options = ObjPartialSROAPass(materialize=self._materialize)
            self._replacements[root] = ScalarReplacement(options, self._analyses, root)
        replacement = self._replacements[root]
        sites = set(graph.meanings).difference(self._spared, _too_wide(graph))
        # Simplifying may find the length or index that an array was waiting for.
        for _ in range(2):
            if not replacement.run(sites) or not simplify(root, self._analyses):
                break


def _too_wide(graph: FlowGraph) -> Iterator[Operation]:
    most_merges = _FEWEST_MERGES + _MERGES_PER_OP * len(graph.meanings)
    for op, meaning in graph.meanings.items():
        shape = meaning.shape if isinstance(meaning, Allocates) else None
        if shape and not shape.indexed and shape.size * len(graph.junctions) > most_merges:
            text = "not replaced: it has too many fields for a function with so many joins"
            record(Remark(op, ObjPartialSROAPass.name, False, text))
            yield op
