"""All the optimisations: whole objects first, then parts of their lives, then homes for the rest.

Inlining shows SROA an object, which shows the inliner a receiver's class, and so on. Only calls
that outlast that are worth a copy of their callee. An allocation is moved only once that is over,
since the passes across calls see less of an object that is built under a tag.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from xdsl_escape._steps import report_parts
from xdsl_escape.analysis.homes.lending import lent_in_loops
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.passes._functions import drop_unused_methods
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.passes._scalar_replacer import ScalarReplacer
from xdsl_escape.passes._specialiser import nominal_size
from xdsl_escape.passes.obj_elide_locks import ObjElideLocksPass, elide_locks
from xdsl_escape.passes.obj_flatten_calls import ObjFlattenCallsPass, flatten_calls
from xdsl_escape.passes.obj_flatten_calls._attempt import Barred
from xdsl_escape.passes.obj_forward import ObjForwardPass, forward_with
from xdsl_escape.passes.obj_inline import ObjInlinePass
from xdsl_escape.passes.obj_inline._driver import Inliner
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Home, Meaning

__all__ = ["ObjOptimizePass"]

# Copying each function of a longer chain into the one above would use up the whole budget.
_LONGEST_CHAIN = 8
# Copies of callees stop when the module is this many times as large as inlining alone makes it.
_MOST_GROWTH = 3
_REPLACING = "obj-partial-sroa with obj-simplify"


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
        report_parts(optimize_in_steps(self, op))


def optimize_in_steps(options: ObjOptimizePass, module: ModuleOp) -> Iterator[str]:
    """Names each step once it has run, so that `check` can blame one."""
    analyses = Analyses(module)
    replacer = ScalarReplacer(analyses)

    def alternate(stages: Sequence[_Stage]) -> Iterator[str]:
        turns = dict.fromkeys(stages, options.max_rounds)
        while True:
            before = analyses.work
            waiting = (stage for stage in stages if turns[stage] and stage.allowance > 0)
            if (stage := next((stage for stage in waiting if stage.run(analyses)), None)) is None:
                return
            yield stage.name
            before = analyses.work
            replacer.run()
            yield _REPLACING
            turns[stage] -= 1
            stage.allowance -= analyses.work - before + size // 4

    size = analyses.inventory.size_of(module) + 1000
    inlining = _Inlining(ObjInlinePass(profile=options.profile))
    copying = _Copying(nominal_size(analyses), inlining)
    across_calls = [
        first := _Stage(ObjInlinePass.name, inlining.short_chains, 14 * size),
        _Stage(ObjElideLocksPass.name, copying.elide_locks, 2 * size),
        _Stage(ObjFlattenCallsPass.name, copying.flatten_calls, 7 * size),
        _Stage(ObjInlinePass.name, inlining.long_chains, 2 * size),
    ]
    drop_unused_methods(analyses)
    replacer.simplify()
    yield "obj-simplify"
    first.run(analyses)
    yield first.name
    replacer.run()
    yield _REPLACING
    yield from alternate(across_calls)
    replacer.start_moving(_left_for_the_stack(analyses))
    replacer.run()
    yield _REPLACING
    yield from alternate([_Stage(ObjForwardPass.name, forward_with, size), *across_calls])
    if analyses.has(_takes_heap):
        yield from _give_homes(analyses)


def _give_homes(analyses: Analyses) -> Iterator[str]:
    # They take longer to import than a small module takes to optimise.
    from xdsl_escape.passes.obj_reuse import ObjReusePass, reuse_objects
    from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass, promote_to_stack
    from xdsl_escape.passes.obj_zone_promote import ObjZonePromotePass, promote_to_zones

    placements = {
        ObjStackPromotePass.name: lambda: promote_to_stack(ObjStackPromotePass(), analyses),
        ObjReusePass.name: lambda: reuse_objects(ObjReusePass(), analyses),
        ObjZonePromotePass.name: lambda: promote_to_zones(ObjZonePromotePass(), analyses),
    }
    for name, place in placements.items():
        if analyses.has(_takes_heap):
            place()
            yield name


@dataclass(eq=False)
class _Stage:
    name: str
    apply: Callable[[Analyses], bool]
    allowance: float
    idle_at: int | None = None
    """The count of edits when it last found nothing to do."""

    def run(self, analyses: Analyses) -> bool:
        """Whether it changed anything. If so, the later stages wait."""
        before = analyses.work
        changed = self.idle_at != analyses.edits and self.apply(analyses)
        self.idle_at = None if changed else analyses.edits
        self.allowance -= analyses.work - before
        return changed


@dataclass
class _Inlining:
    """Long chains of calls wait for flattening, which often frees their objects with less code."""

    options: ObjInlinePass
    spared: set[FuncOp] = field(default_factory=set[FuncOp])
    """For good, or each round would eat a little further up the chain."""
    growth: int = 0
    """How many ops it has added."""

    def short_chains(self, analyses: Analyses) -> bool:
        inliner = Inliner(self.options, analyses)
        self.spared |= inliner.cycles.heading_chains(_LONGEST_CHAIN)
        return self._run(inliner, analyses, self.spared)

    def long_chains(self, analyses: Analyses) -> bool:
        is_needed = bool(self.spared) and analyses.has(_takes_heap)
        return is_needed and self._run(Inliner(self.options, analyses), analyses, ())

    def _run(self, inliner: Inliner, analyses: Analyses, spared: Collection[FuncOp]) -> bool:
        before = analyses.inventory.size_of(analyses.module)
        if changed := inliner.run(spared):
            self.growth += analyses.inventory.size_of(analyses.module) - before
        return changed


@dataclass(frozen=True)
class _Copying:
    """One limit for all rounds. A share of the module's size would compound with each."""

    first_size: int
    inlining: _Inlining
    barred: Barred = field(default_factory=Barred)

    def elide_locks(self, analyses: Analyses) -> bool:
        growth = min(ObjElideLocksPass.max_growth, self._percent_left(analyses))
        return elide_locks(ObjElideLocksPass(max_growth=growth), analyses)

    def flatten_calls(self, analyses: Analyses) -> bool:
        growth = min(ObjFlattenCallsPass.max_growth, self._percent_left(analyses))
        return flatten_calls(ObjFlattenCallsPass(max_growth=growth), analyses, self.barred)

    def _percent_left(self, analyses: Analyses) -> int:
        largest = _MOST_GROWTH * (self.first_size + max(self.inlining.growth, 0))
        return max(100 * largest // nominal_size(analyses) - 100, 0)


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
