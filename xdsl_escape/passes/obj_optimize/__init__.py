"""All the optimisations: whole objects first, then parts of their lives, then placing the rest.

Inlining shows SROA an object, which shows the inliner a receiver's class, and so on. Only calls
that outlast that are worth a copy of their callee. An allocation is moved only once that is over,
since the passes across calls see less of an object that is built under a tag.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.pinned import has_pinned_flow
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.profile import function_around, is_heap_allocation
from xdsl_escape.explain.remarks import Remark, are_wanted, record
from xdsl_escape.passes._options import PassWithLimits
from xdsl_escape.passes.obj_elide_locks import ObjElideLocksPass, elide_locks
from xdsl_escape.passes.obj_flatten_calls import (
    ObjFlattenCallsPass,
    flatten_calls,
    flatten_consumed,
)
from xdsl_escape.passes.obj_flatten_calls.attempt import Barred
from xdsl_escape.passes.obj_forward import ObjForwardPass, forward_with
from xdsl_escape.passes.obj_inline import ObjInlinePass
from xdsl_escape.passes.obj_inline.driver import Inliner
from xdsl_escape.passes.obj_inline.unrolling import unroll_recursions
from xdsl_escape.passes.obj_optimize._back_end import BackEnd, check_dialects, check_names
from xdsl_escape.passes.obj_optimize._rehearsal import excess, refusal, rehearse
from xdsl_escape.passes.obj_optimize._scalar_replacer import STEP, ScalarReplacer
from xdsl_escape.passes.obj_optimize._stack_first import needed_in_later_loops
from xdsl_escape.passes.obj_optimize._stages import INLINE, SIMPLIFY, STACK, Stages
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.rewrite import clones
from xdsl_escape.rewrite.budget import GrowthBudget
from xdsl_escape.rewrite.casted_constants import casting_constants
from xdsl_escape.rewrite.class_tests import fold_class_tests
from xdsl_escape.rewrite.exceptions import lower_exceptions
from xdsl_escape.rewrite.functions import drop_unused, drop_unused_methods
from xdsl_escape.rewrite.poison import avoiding_poison
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Meaning, Placement
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.steps import report_parts

__all__ = ["ObjOptimizePass"]

_PassT = TypeVar("_PassT", bound=PassWithLimits)

# Copying each function of a longer chain into the one above would use up the whole budget.
_LONGEST_CHAIN = 8
# Finding the class flow again reads the whole module, and the later runs change little.
_RUNS_WITH_CLASS_FLOW = (2, 3, 5, 8, 12)
# The rounds make no more copies of callees once the module is this large, against its first size.
_LARGEST_PERCENT = 160
# Flattening what calls consume comes after the rounds, with a percentage of its own.
_GROWTH_FOR_CONSUMED = 50
# A stage's first, second, third and later turns may begin up to this much work for each op, as each
# gains less than the last. Reading a module takes about as long as 10.
_WORK_BY_TURN = (25, 21, 21, 16)
# A smaller module has the budgets of one with this many ops.
_SMALLEST_SIZE = 2000


@dataclass(frozen=True)
class ObjOptimizePass(PassWithLimits):
    """Runs all our optimisations, in the order that works best."""

    name = "obj-optimize"

    max_rounds: int = 12
    """How often each pass may send it back to scalar replacement, in each of the two steps."""

    profile: str | None = None
    """A profile for obj-inline."""

    skip: tuple[str, ...] = ()
    """The stages not to run, by the names of their passes."""

    stage_options: str | None = None
    """Options for the stages, written as a pipeline."""

    takes: tuple[str, ...] = ()
    """If given, the only ops and dialects to emit. `input` stands for all that the input has."""

    lacks: tuple[str, ...] = ()
    """The ops, dialects and forms of control flow not to emit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            for option in ("skip", "takes", "lacks"):
                if isinstance(getattr(self, option), str):
                    raise ValueError(f"{option} is a tuple of names, and not one string")
            Stages(self.skip, self.stage_options)
            check_names("takes", self.takes)
            check_names("lacks", self.lacks)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check_dialects("takes", self.takes, ctx, op)
        check_dialects("lacks", self.lacks, ctx, op)
        report_parts(optimize_in_steps(self, op))


def optimize_in_steps(options: ObjOptimizePass, module: ModuleOp) -> Iterator[str]:
    """Names each step once it has run, so that `check` can blame one."""
    stages = Stages(options.skip, options.stage_options)
    back_end = BackEnd(options.takes, options.lacks, module)

    def run(module: ModuleOp) -> Iterator[str]:
        with casting_constants(module), avoiding_poison(module, back_end.refuses):
            yield from _steps(options, stages, back_end, module)

    if not back_end.is_limited:
        yield from run(module)
        return
    rehearse(module, back_end, stages, run)
    before = back_end.census(module)
    yield from run(module)
    for construct in excess(before, back_end.census(module)):
        raise refusal(options.name, construct)


def _steps(
    options: ObjOptimizePass, stages: Stages, back_end: BackEnd, module: ModuleOp
) -> Iterator[str]:
    size_as_read = sum(1 for _ in nested_ops(module))
    if lower_exceptions(module):
        yield "obj-lower-exceptions"
    if not any(map(back_end.lacks, clones.EMITTED)) and clones.lower_clones(module):
        yield SIMPLIFY
    analyses = Analyses(module)
    replacer, rounds = ScalarReplacer(analyses, stages, back_end), _Rounds(analyses, size_as_read)

    def replace_objects() -> str:
        replacer.run()
        return STEP

    def alternate(turns: Sequence[_Stage]) -> Iterator[str]:
        """A stage that changes anything sends it back to scalar replacement and the first stage."""
        rounds_left = {stage: options.max_rounds for stage in turns if stages.runs(stage.name)}
        while True:
            yield replace_objects()
            due = (s for s in rounds_left if rounds_left[s] and rounds.allows(s))
            if (stage := next((stage for stage in due if stage.run(analyses)), None)) is None:
                return
            rounds_left[stage] -= 1
            yield stage.name

    def growing(kind: type[_PassT]) -> _PassT:
        return stages.options(kind, max_growth=rounds.growth())

    inlines, barred = stages.runs(INLINE), Barred()
    inlining = _Inlining(stages.options(ObjInlinePass, profile=options.profile))
    across_calls = [
        first := _Stage(ObjInlinePass.name, inlining.short_chains),
        _Stage(ObjElideLocksPass.name, lambda a: elide_locks(growing(ObjElideLocksPass), a)),
        _Stage(
            ObjFlattenCallsPass.name,
            lambda a: flatten_calls(growing(ObjFlattenCallsPass), a, barred),
        ),
        _Stage(ObjInlinePass.name, inlining.long_chains, turns=1),
    ]
    if inlines and _apply_class_flow(analyses):
        yield INLINE
    replacer.simplify()
    yield SIMPLIFY
    if inlines:
        first.run(analyses)
        yield INLINE
    yield from alternate(across_calls)
    replacer.start_moving(_left_for_the_stack(analyses) if stages.runs(STACK) else ())
    yield from alternate([_Stage(ObjForwardPass.name, forward_with), *across_calls])
    changing = (root for root in analyses.roots if analyses.last_edit(root) > first.settled_at)
    unfinished = set(() if rounds.allows(first) or not inlines else changing)
    if analyses.has(_takes_heap):
        # Placement would copy the methods that the rounds have left unused.
        if inlines and _apply_class_flow(analyses):
            yield INLINE
        flattening = stages.options(ObjFlattenCallsPass, max_growth=_GROWTH_FOR_CONSUMED)
        if stages.runs(flattening.name) and flatten_consumed(flattening, analyses):
            yield flattening.name
        yield from _place(analyses, stages)
    if inlines and unroll_recursions(analyses):
        yield INLINE
    if are_wanted():
        _report_spent_budget(analyses, unfinished)
        _report_retreats(analyses, stages)


class _Rounds:
    """Rations work and copies over all rounds, since a share for each round would compound."""

    def __init__(self, analyses: Analyses, size: int):
        self._analyses = analyses
        self._size = max(size, _SMALLEST_SIZE)

    def allows(self, stage: "_Stage") -> bool:
        most = _WORK_BY_TURN[min(stage.turns, len(_WORK_BY_TURN) - 1)]
        return self._analyses.work < most * self._size

    def growth(self) -> int:
        """Returns what is left for copies, as a percentage of the size that the module has now."""
        size_now = GrowthBudget.of_module(self._analyses, 100).limit
        return max(_LARGEST_PERCENT * self._size // size_now - 100, 0)


def _place(analyses: Analyses, stages: Stages) -> Iterator[str]:
    # They take longer to import than a small module takes to optimise.
    from xdsl_escape.passes.obj_reuse import ObjReusePass, reuse_objects
    from xdsl_escape.passes.obj_stack_promote import ObjStackPromotePass, promote_to_stack
    from xdsl_escape.passes.obj_zone_promote import ObjZonePromotePass, promote_to_zones

    options = stages.options
    placements = {
        ObjStackPromotePass.name: lambda: promote_to_stack(options(ObjStackPromotePass), analyses),
        ObjReusePass.name: lambda: reuse_objects(options(ObjReusePass), analyses),
        ObjZonePromotePass.name: lambda: promote_to_zones(options(ObjZonePromotePass), analyses),
    }
    for name, place in placements.items():
        if stages.runs(name) and analyses.has(_takes_heap):
            place()
            yield name


@dataclass(eq=False)
class _Stage:
    name: str
    apply: Callable[[Analyses], bool]
    turns: int = 0
    settled_at: int = -1
    """The count of edits up to which it has seen the module."""

    def run(self, analyses: Analyses) -> bool:
        """Returns whether it changed anything."""
        if (before := analyses.edits) == self.settled_at:
            return False
        changed = self.apply(analyses)
        # A trial that comes to nothing counts as edits too.
        self.turns, self.settled_at = self.turns + 1, before if changed else analyses.edits
        return changed


@dataclass
class _Inlining:
    """Long chains of calls wait for flattening, which often frees their objects with less code."""

    options: ObjInlinePass
    spared: set[FuncOp] = field(default_factory=set[FuncOp])
    """They are spared for good, or each round would eat a little further up the chain."""
    runs: int = 0

    def short_chains(self, analyses: Analyses) -> bool:
        self.runs += 1
        changed = self.runs in _RUNS_WITH_CLASS_FLOW and _apply_class_flow(analyses)
        inliner = Inliner(self.options, analyses)
        self.spared |= inliner.cycles.heading_chains(_LONGEST_CHAIN)
        return inliner.run(self.spared) or changed

    def long_chains(self, analyses: Analyses) -> bool:
        is_needed = bool(self.spared) and analyses.has(_takes_heap)
        return is_needed and Inliner(self.options, analyses).run()


def _apply_class_flow(analyses: Analyses) -> bool:
    """Finds the class flow afresh, and returns whether that let anything change."""
    # The flow would take a function that has lost its last call for one that unknown code calls.
    dropped = bool(drop_unused(analyses, analyses.functions))
    if (flow := analyses.refine_targets()) is not None:
        dropped |= drop_unused_methods(analyses, flow.dispatched)
        return dropped | fold_class_tests(analyses, flow)
    if has_pinned_flow(analyses.module):
        dispatched = analyses.program.calls.dispatched(filter(is_public, analyses.functions))
        dropped |= drop_unused_methods(analyses, dispatched)
    return dropped


def _takes_heap(meaning: Meaning | None) -> bool:
    return isinstance(meaning, Allocates | Clones) and meaning.placement is Placement.HEAP


def _report_spent_budget(analyses: Analyses, unfinished: Collection[Region]) -> None:
    """More rounds could not help an object that leaks."""
    text = "the rounds used up their budget while its function was changing: a second run goes on"
    analysed = (analyses.program.of(root) for root in analyses.roots if root in unfinished)
    for points_to in (escapes.points_to for escapes in analysed if escapes is not None):
        for op, made in points_to.made.items():
            if _takes_heap(points_to.graph.meanings[op]) and not made & points_to.leaked:
                record(Remark(op, ObjOptimizePass.name, False, text))


def _report_retreats(analyses: Analyses, stages: Stages) -> None:
    for op in filter(is_heap_allocation, nested_ops(analyses.module)) if stages.causes else ():
        for (stage, where), construct in stages.causes.items():
            if where in (None, function_around(op)):
                extent = "did less" if stages.runs(stage, where) else "did not run"
                record(Remark(op, stage, False, f"{extent}: the back end lacks {construct}"))


def _left_for_the_stack(analyses: Analyses) -> set[Operation]:
    graphs = filter(None, (analyses.graph_of(function.body) for function in analyses.functions))
    looping = (g.root for g in graphs if g.loop_forest.loops)
    analysed = filter(None, map(analyses.program.of, looping))
    sites = [op for escapes in analysed for op in needed_in_later_loops(escapes)]
    for site in sites:
        text = "not replaced: a later loop needs it in memory"
        record(Remark(site, ObjPartialSROAPass.name, False, text))
    return set(sites)
