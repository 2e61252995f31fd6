"""The step that obj-optimize keeps coming back to: SROA, with simplification round it."""

from collections.abc import Collection, Iterator

from xdsl.ir import Operation, Region

from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.profile import function_around
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_optimize._back_end import BackEnd
from xdsl_escape.passes.obj_optimize._in_memory import needing_lacked_forms
from xdsl_escape.passes.obj_optimize._stages import SIMPLIFY, SROA, Stages
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa.driver import ScalarReplacement
from xdsl_escape.rewrite.simplify import simplify
from xdsl_escape.semantics.vocabulary import Allocates

# Each field is merged at each junction. Past this many for each op, the stack is the cheaper home.
_MERGES_PER_OP, _FEWEST_MERGES = 16, 20_000

STEP = f"{SROA} with {SIMPLIFY}"


class ScalarReplacer:
    """It visits only the functions that have changed, under one budget for all rounds."""

    def __init__(self, analyses: Analyses, stages: Stages, back_end: BackEnd):
        self._analyses, self._stages, self._back_end = analyses, stages, back_end
        self._fixed_options = {"materialize": "never"}
        self._spared: Collection[Operation] = ()
        self._as_left: dict[Region, int] = {}
        """The count of edits when each root was last simplified."""
        self._tried: set[Region] = set()
        self._replacements: dict[Region, ScalarReplacement] = {}

    def start_moving(self, spared: Collection[Operation]) -> None:
        """From now on an allocation may move to where it is needed, unless it is spared."""
        self._fixed_options, self._spared = {}, spared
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
            self._simplify(root)
            self._as_left[root] = self._analyses.edits
            self._tried.discard(root)

    def _simplify(self, root: Region) -> bool:
        return self._stages.runs(SIMPLIFY) and simplify(root, self._analyses)

    def _replace(self, root: Region, graph: FlowGraph) -> None:
        function = function_around(next(iter(graph.meanings))) if graph.meanings else ""
        if not self._stages.runs(SROA, function):
            return
        if root not in self._replacements:
            options = self._stages.options(ObjPartialSROAPass, function, **self._fixed_options)
            self._replacements[root] = ScalarReplacement(options, self._analyses, root)
        replacement = self._replacements[root]
        sites = set(graph.meanings).difference(
            self._spared, _too_wide(graph), self._uncarried(root)
        )
        # Simplifying may find the length or index that an array was waiting for.
        for _ in range(2):
            if not replacement.run(sites) or not self._simplify(root):
                break

    def _uncarried(self, root: Region) -> Iterator[Operation]:
        if self._back_end.is_limited and (escapes := self._analyses.program.of(root)) is not None:
            for site, form in needing_lacked_forms(escapes, self._back_end).items():
                record(Remark(site, SROA, False, f"not replaced: the back end lacks {form}"))
                yield site


def _too_wide(graph: FlowGraph) -> Iterator[Operation]:
    most_merges = _FEWEST_MERGES + _MERGES_PER_OP * len(graph.meanings)
    for op, meaning in graph.meanings.items():
        shape = meaning.shape if isinstance(meaning, Allocates) else None
        if shape and not shape.indexed and shape.size * len(graph.junctions) > most_merges:
            text = "not replaced: it has too many fields for a function with so many joins"
            record(Remark(op, ObjPartialSROAPass.name, False, text))
            yield op
