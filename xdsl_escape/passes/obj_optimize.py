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

from xdsl_escape.analysis.call_graph import functions_of
from xdsl_escape.analysis.flow_graph import root_regions
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.graphs import nested_ops
from xdsl_escape.analysis.homes.lending import lent_in_loops
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.passes.obj_elide_locks import ObjElideLocksPass, elide_locks
from xdsl_escape.passes.obj_flatten_calls import ObjFlattenCallsPass, flatten_calls
from xdsl_escape.passes.obj_forward import ObjForwardPass, forward
from xdsl_escape.passes.obj_inline import ObjInlinePass, inline
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa._driver import replace_objects
from xdsl_escape.passes.obj_reuse import ObjReusePass
from xdsl_escape.passes.obj_simplify import simplify
from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass
from xdsl_escape.passes.obj_zone_promote import ObjZonePromotePass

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
        for _ in optimize_in_steps(self, ctx, op):
            pass


def optimize_in_steps(options: ObjOptimizePass, ctx: Context, module: ModuleOp) -> Iterator[str]:
    """Names each step once it has run, so that `check` can blame one."""

    def alternate(replacer: _ScalarReplacer, stages: _Stages) -> Iterator[str]:
        turns = dict.fromkeys(stages, options.max_rounds)
        while True:
            replacer.run(module)
            yield "obj-partial-sroa with obj-simplify"
            name = next((name for name, stage in stages.items() if turns[name] and stage()), None)
            if name is None:
                return
            turns[name] -= 1
            yield name

    across_calls: _Stages = {
        ObjInlinePass.name: lambda: inline(ObjInlinePass(profile=options.profile), module),
        ObjElideLocksPass.name: lambda: elide_locks(module, ObjElideLocksPass.max_growth),
        ObjFlattenCallsPass.name: lambda: flatten_calls(module, ObjFlattenCallsPass()),
    }
    across_calls[ObjInlinePass.name]()
    yield ObjInlinePass.name
    yield from alternate(_ScalarReplacer("never"), across_calls)
    late = _ScalarReplacer("anywhere", _left_for_the_stack(module))
    yield from alternate(late, {ObjForwardPass.name: lambda: forward(module), **across_calls})
    for placement in (ObjStackPromotePass(), ObjReusePass(), ObjZonePromotePass()):
        placement.apply(ctx, module)
        yield placement.name


def _left_for_the_stack(module: ModuleOp) -> set[Operation]:
    program = ProgramFlows()
    timelines = filter(None, (program.of(function.body) for function in functions_of(module)))
    sites = [op for timeline in timelines for op in lent_in_loops(timeline)]
    for site in sites:
        text = "not replaced: a later loop needs it in memory"
        record(Remark(site, ObjPartialSROAPass.name, False, text))
    return set(sites)


class _ScalarReplacer:
    """Runs SROA on the functions that have changed, under one budget for all rounds."""

    def __init__(
        self, materialize: Literal["anywhere", "never"], spared: Collection[Operation] = ()
    ):
        self._materialize: Literal["anywhere", "never"] = materialize
        self._spared = spared
        self._as_left: dict[Region, list[Operation]] = {}
        self._growth = Counter[Region]()

    def run(self, module: ModuleOp) -> None:
        for root in root_regions(module):
            if self._as_left.get(root) != _own_ops(root):
                self._replace(root)
                self._as_left[root] = _own_ops(root)

    def _replace(self, root: Region) -> None:
        # Simplifying first removes escapes on paths that cannot run. Afterwards it may find the
        # length or index that an array was waiting for, so there is a second try.
        simplify(root)
        originals = set(_own_ops(root)).difference(self._spared)
        for _ in range(2):
            size, grown = len(_own_ops(root)), self._growth[root]
            allowed = ObjPartialSROAPass.max_growth * (size - grown) - 100 * grown
            percent = max(allowed, 0) // max(size, 1)
            options = ObjPartialSROAPass(materialize=self._materialize, max_growth=percent)
            if not replace_objects(options, root, originals):
                return
            has_folded = simplify(root)
            self._growth[root] = max(grown + len(_own_ops(root)) - size, 0)
            if not has_folded:
                return


def _own_ops(root: Region) -> list[Operation]:
    """A module does not change when one of its functions does."""
    ops = (op for block in root.blocks for op in block.ops)
    return [inner for op in ops for inner in ([op] if isinstance(op, FuncOp) else nested_ops(op))]
