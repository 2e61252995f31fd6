"""The step that obj-optimize keeps coming back to: SROA, with simplification round it."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.analyses import Analyses
from xdsl_escape.analysis.graphs import children, nested_ops, ops_of
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa._driver import replace_objects
from xdsl_escape.passes.obj_simplify import simplify


class ScalarReplacer:
    """It visits only the functions that have changed, under one budget for all rounds."""

    def __init__(self, analyses: Analyses):
        self._analyses = analyses
        self._materialize: Literal["anywhere", "never"] = "never"
        self._spared: Collection[Operation] = ()
        self._as_left: dict[Region, list[Operation]] = {}
        self._tried: set[Region] = set()
        self._growth = Counter[Region]()

    def start_moving(self, spared: Collection[Operation]) -> None:
        """From now on an allocation may move to where it is needed, unless it is spared."""
        self._materialize, self._spared = "anywhere", spared
        self._tried.clear()
        self._growth.clear()

    def run(self) -> None:
        for root in self._analyses.roots:
            ops = _own_ops(root)
            if self._as_left.get(root) == ops and root in self._tried:
                continue
            # Simplifying first removes escapes on paths that cannot run.
            if self._as_left.get(root) != ops and simplify(root, self._analyses):
                ops = _own_ops(root)
            self._as_left[root] = self._replace(root, ops)
            self._tried.add(root)

    def _replace(self, root: Region, ops: list[Operation]) -> list[Operation]:
        """Gives the ops that it leaves."""
        originals = set(ops).difference(self._spared)
        # Simplifying may find the length or index that an array was waiting for.
        for _ in range(2):
            size, grown = len(ops), self._growth[root]
            allowed = ObjPartialSROAPass.max_growth * (size - grown) - 100 * grown
            percent = max(allowed, 0) // max(size, 1)
            options = ObjPartialSROAPass(materialize=self._materialize, max_growth=percent)
            if not replace_objects(options, root, originals, self._analyses):
                break
            has_folded = simplify(root, self._analyses)
            ops = _own_ops(root)
            self._growth[root] = max(grown + len(ops) - size, 0)
            if not has_folded:
                break
        return ops


def _own_ops(root: Region) -> list[Operation]:
    """A module does not change when one of its functions does."""
    ops = [op for block in root.blocks for op in ops_of(block)]
    holders = (op for op in ops if op.regions and not isinstance(op, FuncOp))
    return ops + [inner for op in holders for child in children(op) for inner in nested_ops(child)]
