"""All the optimisations: whole objects first, then parts of their lives, then homes for the rest.

Inlining shows SROA an object, which shows the inliner a receiver's class, and so on. Only calls
that outlast that are worth a copy of their callee. An allocation is moved only once that is over,
since the passes across calls see less of an object that is built under a tag.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass

from xdsl_escape.analysis.analyses import Analyses
from xdsl_escape.analysis.graphs import children, nested_ops, ops_of
from xdsl_escape.analysis.homes.lending import lent_in_loops
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.passes.obj_elide_locks import ObjElideLocksPass, elide_locks
from xdsl_escape.passes.obj_flatten_calls import ObjFlattenCallsPass, flatten_calls
from xdsl_escape.passes.obj_forward import ObjForwardPass, forward
from xdsl_escape.passes.obj_inline import ObjInlinePass, inline
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa._driver import replace_objects
from xdsl_escape.passes.obj_reuse import ObjReusePass, reuse_objects
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass, promote_to_stack
from xdsl_escape.passes.obj_zone_promote import ObjZonePromotePass, promote_to_zones
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Home, Meaning

__all__ = ["ObjOptimizePass"]

_Stages = Mapping[str, Callable[[], bool]]
"""Each says whether it changed anything. If so, the later ones wait."""


@dataclass(frozen=True)
class ObjOptimizePass(ModulePass):
    """Runs all our optimisations, in the order that works best."""

    name = "obj-optimize"

    max_rounds: int = 12
    """How often each pass may send it back to scalar replacement, in each of the two steps."""

    profile: str | None = None
    """For obj-inline."""

    def __post_init__(self) -> None:
        if self.max_rounds < 0:
            raise ValueError(f"{self.name}: max-rounds cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for _ in optimize_in_steps(self, op):
            pass


def optimize_in_steps(options: ObjOptimizePass, module: ModuleOp) -> Iterator[str]:
    """Names each step once it has run, so that `check` can blame one."""

    analyses = Analyses(module)
    idle_since: dict[str, int] = {}

    def changes(name: str, stage: Callable[[], bool]) -> bool:
        if idle_since.get(name) == analyses.edits:
            return False
        if not (changed := stage()):
            idle_since[name] = analyses.edits
        return changed

    def alternate(replacer: _ScalarReplacer, stages: _Stages) -> Iterator[str]:
        turns = dict.fromkeys(stages, options.max_rounds)
        while True:
            replacer.run()
            yield "obj-partial-sroa with obj-simplify"
            waiting = (name for name in stages if turns[name])
            if (name := next((n for n in waiting if changes(n, stages[n])), None)) is None:
                return
            turns[name] -= 1
            yield name

    across_calls: _Stages = {
        ObjInlinePass.name: lambda: inline(ObjInlinePass(profile=options.profile), analyses),
        ObjElideLocksPass.name: lambda: elide_locks(analyses, ObjElideLocksPass.max_growth),
        ObjFlattenCallsPass.name: lambda: flatten_calls(analyses, ObjFlattenCallsPass()),
    }
    changes(ObjInlinePass.name, across_calls[ObjInlinePass.name])
    yield ObjInlinePass.name
    yield from alternate(_ScalarReplacer(analyses, "never"), across_calls)
    late = _ScalarReplacer(analyses, "anywhere", _left_for_the_stack(analyses))
    yield from alternate(late, {ObjForwardPass.name: lambda: forward(analyses), **across_calls})
    placements = {
        ObjStackPromotePass.name: lambda: promote_to_stack(ObjStackPromotePass(), analyses),
        ObjReusePass.name: lambda: reuse_objects(ObjReusePass(), analyses),
        ObjZonePromotePass.name: lambda: promote_to_zones(ObjZonePromotePass(), analyses),
    }
    for name, place in placements.items():
        if analyses.has(_takes_heap):
            place()
            yield name


def _takes_heap(meaning: Meaning | None) -> bool:
    return isinstance(meaning, Allocates | Clones) and meaning.home is Home.HEAP


def _left_for_the_stack(analyses: Analyses) -> set[Operation]:
    graphs = filter(None, (analyses.graph_of(function.body) for function in analyses.functions))
    looping = (g.root for g in graphs if any(junction.is_loop_header for junction in g.junctions))
    timelines = filter(None, map(analyses.program.of, looping))
    sites = [op for timeline in timelines for op in lent_in_loops(timeline)]
    for site in sites:
        text = "not replaced: a later loop needs it in memory"
        record(Remark(site, ObjPartialSROAPass.name, False, text))
    return set(sites)


class _ScalarReplacer:
    """Runs SROA on the functions that have changed, under one budget for all rounds."""

    def __init__(
        self,
        analyses: Analyses,
        materialize: Literal["anywhere", "never"],
        spared: Collection[Operation] = (),
    ):
        self._analyses = analyses
        self._materialize: Literal["anywhere", "never"] = materialize
        self._spared = spared
        self._as_left: dict[Region, list[Operation]] = {}
        self._growth = Counter[Region]()

    def run(self) -> None:
        for root in self._analyses.roots:
            if self._as_left.get(root) != _own_ops(root):
                self._replace(root)
                self._as_left[root] = _own_ops(root)

    def _replace(self, root: Region) -> None:
        # Simplifying first removes escapes on paths that cannot run. Afterwards it may find the
        # length or index that an array was waiting for, so there is a second try.
        simplify(root, self._analyses)
        originals = set(_own_ops(root)).difference(self._spared)
        for _ in range(2):
            size, grown = len(_own_ops(root)), self._growth[root]
            allowed = ObjPartialSROAPass.max_growth * (size - grown) - 100 * grown
            percent = max(allowed, 0) // max(size, 1)
            options = ObjPartialSROAPass(materialize=self._materialize, max_growth=percent)
            if not replace_objects(options, root, originals, self._analyses):
                return
            has_folded = simplify(root, self._analyses)
            self._growth[root] = max(grown + len(_own_ops(root)) - size, 0)
            if not has_folded:
                return


def _own_ops(root: Region) -> list[Operation]:
    """A module does not change when one of its functions does."""
    ops = [op for block in root.blocks for op in ops_of(block)]
    holders = (op for op in ops if op.regions and not isinstance(op, FuncOp))
    return ops + [inner for op in holders for child in children(op) for inner in nested_ops(child)]
