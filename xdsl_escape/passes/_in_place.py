"""Has a callee build its fresh result in memory that the caller provides.

    %r = func.call @make(%x)       =>      %slot = obj.alloc @Big
                                           %r = func.call @make.in_place(%x, %slot)

The callee allocates its result exactly once, so this moves one allocation up, to where it can
be put on the stack or reused.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.analyses import Analyses
from xdsl_escape.analysis.call_graph import may_run_a_body
from xdsl_escape.analysis.call_sites import call_site
from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import post_order
from xdsl_escape.dialects import obj
from xdsl_escape.passes._building import Builder
from xdsl_escape.passes._code import Code
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.passes._specialiser import Copy, Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.semantics.obj import Array
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Allocates


@dataclass(frozen=True)
class _Plan:
    calls: Mapping[Operation, Variant]
    sites: Sequence[Operation] = ()
    is_possible: bool = True


def build_results_in_place(
    analyses: Analyses,
    wanted_by: Callable[[FuncOp, Timeline], Mapping[Operation, Shape]],
    pass_name: str,
    max_growth: int,
) -> None:
    """`wanted_by` picks among the calls of a function."""
    if not analyses.has(may_run_a_body):
        return
    program = analyses.program

    def plan(variant: Variant) -> _Plan:
        if (timeline := program.of(variant.root)) is None:
            return _Plan({}, is_possible=False)
        if variant.context is None:
            calls, bindings = wanted_by(variant.function, timeline), timeline.flows.bindings
            return _Plan({op: Variant(f.body, calls[op]) for op in calls for f in bindings[op]})
        return _plan_callee(timeline, cast(Shape, variant.context))

    specialiser = Specialiser(analyses, max_growth)
    plans = specialiser.explore((function.body for function in analyses.functions), plan)
    wanted = (callee for plan in plans.values() for callee in plan.calls.values())
    spoilt = leading_to((v for v in wanted if v not in plans or not plans[v].is_possible), plans)

    def calls_of(variant: Variant) -> dict[Operation, Variant]:
        return {op: to for op, to in plans[variant].calls.items() if to not in spoilt}

    def callees(variant: Variant) -> list[Variant]:
        return list(calls_of(variant).values())

    needed = post_order((v for v in plans if not v.context and callees(v)), callees)
    copies = {variant: specialiser.copy(variant, "in_place") for variant in needed}
    slots = {
        variant: copy.add_argument(_shape(variant).reference_type, "slot")
        for variant, copy in copies.items()
        if variant.context is not None
    }

    def first_site(variant: Variant) -> Operation:
        return next(
            site for callee in post_order([variant], callees) for site in plans[callee].sites
        )

    for variant, copy in copies.items():
        builder = Builder(copy.root)
        for call, callee in calls_of(variant).items():
            slot = slots.get(variant)
            if slot is None:
                slot = _provide(builder, copy[call], _shape(callee), first_site(callee))
            redirect(copy[call], copies[callee].function, [slot])
        for site in plans[variant].sites:
            text = "is built in memory that its caller provides"
            record(Remark(copy[site], pass_name, True, text))
            _fill(builder, copy, site, slots[variant])
        builder.finish()
    specialiser.finish()


def _shape(variant: Variant) -> Shape:
    return cast(Shape, variant.context)


def _plan_callee(timeline: Timeline, shape: Shape) -> _Plan:
    """The result must always be fresh, and no run may make two objects that could be it."""
    flows = timeline.flows
    calls, sites = dict[Operation, Variant](), list[Operation]()
    if len(flows.results) != 1 or flows.returned & _made_again(timeline, flows.returned):
        return _Plan({}, is_possible=False)
    for node in flows.members(flows.returned):
        if node.op is None or list(flows.settled_shapes(node) or ()) != [shape]:
            return _Plan({}, is_possible=False)
        if (call := call_site(flows, node.op)) is not None:
            calls[node.op] = Variant(call.callee.body, shape)
        else:
            sites.append(node.op)
    return _Plan(calls, sites)


def _made_again(timeline: Timeline, nodes: int) -> int:
    """Those that may be made after one of them already was."""
    again = 0

    def over(segment: Segment, made: int) -> int:
        nonlocal again
        for new in (timeline.flows.made.get(op, 0) & nodes for op in segment.ops):
            again |= new if made else 0
            made |= new
        return made

    timeline.flows.graph.forward(0, over)
    return again


def _provide(builder: Builder, call: Operation, shape: Shape, site: Operation) -> SSAValue:
    with builder.before(call) as code:
        code.location = site.location
        slot = _allocate(code, shape)
    slot.name_hint = "slot"
    return slot


def _allocate(code: Code, shape: Shape) -> SSAValue:
    """An array or buffer may have too many cells to list."""
    if isinstance(shape, Array):
        return code.insert(obj.AllocArrayOp(code.index(shape.length), shape.element_type)).result
    if isinstance(shape, Buffer):
        return code.insert(memref.AllocOp([], [], shape.reference_type, shape.alignment)).memref
    return shape.build(code, [None] * shape.size)


def _fill(builder: Builder, copy: Copy, site: Operation, slot: SSAValue) -> None:
    op, meaning = copy[site], describe(copy[site])
    assert isinstance(meaning, Allocates)
    assert meaning.shape is not None
    with builder.before(op) as code:
        if meaning.contents:
            for place, value in zip(meaning.shape.positions, meaning.contents, strict=True):
                meaning.shape.store(code, slot, place, value)
        result = meaning.shape.view(code, slot, op.results[0].type)
    Rewriter.replace_op(op, [], [result])
