"""Lets a loop reuse its heap objects until one escapes.

    scf.for ... {                           scf.for ... iter_args(%spare = %null) {
      %p = obj.alloc @Big           =>        %p = %spare ? obj.reuse %spare : obj.alloc @Big
      scf.if %rare { "keep"(%p) }             scf.if %rare { "keep"(%p) }
    }                                         scf.yield %rare ? %null : %p
                                            }

Where earlier objects may still be in use, there is one more spare than there are such references,
and a test of identity finds one that is free.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, i1
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.recursion import Recursion
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.passes.obj_reuse._plan import Reuse, plan_reuse, results_for_reuse, within_frame
from xdsl_escape.passes.obj_reuse._plan.captures import Handovers, Question
from xdsl_escape.passes.obj_reuse._rewrite.buffers import reuse_buffer
from xdsl_escape.passes.obj_reuse._rewrite.objects import forget, reuse_object
from xdsl_escape.passes.placement.destination_passing import build_results_in_place
from xdsl_escape.passes.placement.queues import Queues
from xdsl_escape.rewrite.builder import Builder, Variable, boolean, when
from xdsl_escape.rewrite.specialiser import Copy, Specialiser, Variant, redirect
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.support.graphs import post_order, union

__all__ = ["ObjReusePass"]

_MAX_GROWTH = 100
"""How many ops the copies of callees may total, as a percentage of the module's size."""


@dataclass(frozen=True)
class _Plan:
    calls: Mapping[Operation, Variant] = field(default_factory=dict[Operation, Variant])
    """Those that are to say whether they kept what they were given."""
    graph: FlowGraph | None = None
    reuses: Sequence[Reuse] = ()
    keeping: Sequence[Operation] = ()
    """In a callee that is asked: the ops that make the answer yes."""


@dataclass(frozen=True)
class ObjReusePass(ModulePass):
    """Lets a loop reuse its heap objects until one escapes."""

    name = "obj-reuse"

    max_generations: int = 3
    """How many objects one allocation may take turns with."""

    def __post_init__(self) -> None:
        if self.max_generations < 0:
            raise ValueError(f"{self.name}: max-generations cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        reuse_objects(self, Analyses(op))


def reuse_objects(options: ObjReusePass, analyses: Analyses) -> None:
    handovers, staleness = Handovers(analyses.program), analyses.staleness

    def wanted(function: FuncOp, escapes: FunctionEscapes) -> dict[Operation, Shape]:
        deep = analyses.recursion.calls_in(escapes, function)
        return results_for_reuse(escapes, handovers, staleness, deep, options.max_generations)

    build_results_in_place(analyses, wanted, options.name, _MAX_GROWTH)
    if copies := _reuse_in(options, analyses, analyses.functions, _MAX_GROWTH):
        _reuse_in(options, analyses, copies, max_growth=0)


def _reuse_in(
    options: ObjReusePass, analyses: Analyses, functions: Sequence[FuncOp], max_growth: int
) -> list[FuncOp]:
    """Gives the copies of callees that it made, whose own loops it has not looked at."""
    program, recursion = analyses.program, analyses.recursion
    specialiser = Specialiser(analyses, max_growth)
    handovers, queues = Handovers(program), Queues(program)
    plan = partial(_plan, options, analyses, handovers, queues, recursion)
    plans = specialiser.explore((function.body for function in functions), plan)

    def callees(variant: Variant) -> list[Variant]:
        return [callee for callee in plans[variant].calls.values() if callee in plans]

    needed = post_order((variant for variant in plans if plans[variant].reuses), callees)
    copies = {variant: specialiser.copy(variant, "telling") for variant in needed}
    flags = {
        variant: Variable(copy.add_argument(MemRefType(i1, []), "kept"))
        for variant, copy in copies.items()
        if variant.context is not None
    }
    for variant, copy in copies.items():
        one = plans[variant]
        asked = {op: copies[to].function for op, to in one.calls.items() if to in copies}
        if variant in flags:
            _tell(program.calls, copy, one.keeping, asked, flags[variant])
        else:
            assert one.graph is not None
            _rewrite(program.calls, one.graph, one.reuses, asked)
    specialiser.finish()
    return [copies[v].function for v in flags if copies[v].function.parent is not None]


def _plan(
    options: ObjReusePass,
    analyses: Analyses,
    handovers: Handovers,
    queues: Queues,
    recursion: Recursion,
    variant: Variant,
) -> _Plan:
    if variant.context is not None:
        answer = handovers.answer(cast(Question, variant.context))
        assert answer is not None
        return _Plan(_variants(answer.asking), keeping=answer.keeping)
    if (escapes := analyses.program.of(variant.root)) is None:
        return _Plan()
    reuses: list[Reuse] = []
    links, deep = queues.nodes(escapes), recursion.calls_in(escapes, variant.function)
    most = options.max_generations
    decisions = plan_reuse(escapes, handovers, analyses.staleness, links, deep, most)
    for site, decision in within_frame(escapes, analyses.frames, decisions):
        if REFILL in site.op.attributes:
            continue
        if isinstance(decision, str):
            record(Remark(site.op, options.name, False, f"is not reused: {decision}"))
        else:
            record(Remark(site.op, options.name, True, "is reused from trip to trip"))
            reuses.append(decision)
    # A call gives one answer, for all the objects that it may keep.
    questions = {
        op: handovers.question(
            escapes.points_to, op, union(r.site.node for r in reuses if op in r.doubts)
        )
        for op in dict.fromkeys(op for reuse in reuses for op in reuse.doubts)
    }
    return _Plan(_variants(questions), escapes.points_to.graph, reuses)


def _variants(questions: Mapping[Operation, Question | None]) -> dict[Operation, Variant]:
    return {op: Variant(q.callee.body, q) for op, q in questions.items() if q is not None}


def _tell(
    calls: CallGraph,
    copy: Copy,
    keeping: Sequence[Operation],
    asked: Mapping[Operation, FuncOp],
    kept: Variable,
) -> None:
    builder = Builder(copy.root)
    for op in keeping:
        if op in asked:
            redirect(calls, copy[op], asked[op], [kept.cell])
        else:
            with builder.before(copy[op]) as code:
                kept.set(code, boolean(code, True))
    builder.finish()


def _rewrite(
    calls: CallGraph, graph: FlowGraph, reuses: Sequence[Reuse], asked: Mapping[Operation, FuncOp]
) -> None:
    builder = Builder(graph.root)
    kept = {op: _ask(builder, op) for op in asked}
    results: list[SSAValue] = []
    for reuse in reuses:
        new, spares = (
            reuse_object(builder, reuse)
            if reuse.site.is_collected
            else reuse_buffer(builder, graph, reuse)
        )
        results.append(new)
        for op in reuse.escaping_ops:
            if op in asked and op in reuse.doubts:
                with builder.after(op) as code, when(code, kept[op].get(code)) as forgetting:
                    forget(forgetting, spares)
            else:
                with builder.before(op) as code:
                    forget(code, spares)
    # Last, because one site may be a rival or an escape of another.
    for reuse, result in zip(reuses, results, strict=True):
        result.name_hint = reuse.site.result.name_hint
        Rewriter.replace_op(reuse.site.op, [], [result])
    for op, callee in asked.items():
        redirect(calls, op, callee, [kept[op].cell])
    builder.finish()


def _ask(builder: Builder, call: Operation) -> Variable:
    alloca = memref.AllocaOp.get(i1, shape=[])
    alloca.memref.name_hint = "kept"
    kept = Variable(builder.at_entry(alloca))
    with builder.before(call) as code:
        kept.set(code, boolean(code, False))
    return kept
