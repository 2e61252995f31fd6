"""Has a callee build its fresh result in memory that the caller provides.

    %r = func.call @make(%x)       =>      %slot = obj.alloc @Big
                                           %r = func.call @make.in_place(%x, %slot)

The callee allocates its result exactly once, so this moves one allocation up, to where it can
be put on the stack or reused. If the caller's memory is sure of a slot, it costs nothing, and the
callee may also leave it unused and return null or an older object.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

from xdsl.dialects import memref
from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.functions import may_run_a_body
from xdsl_escape.analysis.cfg.flow_graph import Segment
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import call_site
from xdsl_escape.analysis.points_to.nodes import RETURNED
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.summaries import image
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
from xdsl_escape.explain.remarks import Remark, record
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.code import Code
from xdsl_escape.rewrite.specialiser import Copy, Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.semantics.obj import Array
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Allocates
from xdsl_escape.support.graphs import post_order


@dataclass(frozen=True)
class _Plan:
    calls: Mapping[Operation, Variant]
    """Those that are given the memory that this function was."""
    sites: Sequence[Operation] = ()
    is_possible: bool = True


@dataclass(frozen=True)
class _Requests:
    calls: Mapping[Operation, Variant]
    """All that are given memory."""


def build_results_in_place(
    analyses: Analyses,
    wanted_by: Callable[[FuncOp, FunctionEscapes], Mapping[Operation, Shape]],
    pass_name: str,
    max_growth: int,
    *,
    on_stack: bool = False,
) -> None:
    """`wanted_by` picks among the calls of a function. With `on_stack`, it vouches for slots."""
    if not analyses.has(may_run_a_body):
        return
    program = analyses.program
    plans: dict[Variant, _Plan] = {}

    def requests_of(variant: Variant) -> _Requests:
        if (escapes := program.of(variant.root)) is None:
            plans[variant] = _Plan({}, is_possible=False)
            return _Requests({})
        is_copy = variant.context is not None
        plans[variant] = _plan_callee(escapes, _shape(variant), on_stack) if is_copy else _Plan({})
        if plans[variant].calls:
            jumps = analyses.frames.jumps(escapes.points_to.graph)
            if any(map(jumps.would_lose, plans[variant].calls)):
                plans[variant] = _Plan({}, is_possible=False)
        # Nothing later would give slots to the calls in a copy.
        if is_copy and not on_stack:
            return _Requests(plans[variant].calls)
        calls = wanted_by(variant.function, escapes)
        own = {
            op: Variant(f.body, calls[op]) for op in calls for f in escapes.points_to.callees(op)
        }
        return _Requests({**own, **plans[variant].calls})

    specialiser = Specialiser(analyses, max_growth)
    requests = specialiser.explore((function.body for function in analyses.functions), requests_of)
    wanted = (callee for one in requests.values() for callee in one.calls.values())
    # In a cycle of calls, a summary may promise a fresh result that then turns out to leak.
    filling = leading_to((variant for variant, plan in plans.items() if plan.sites), plans)
    spoilt = leading_to((v for v in wanted if v not in filling or not plans[v].is_possible), plans)

    def calls_of(variant: Variant) -> dict[Operation, Variant]:
        return {op: to for op, to in requests[variant].calls.items() if to not in spoilt}

    def callees(variant: Variant) -> list[Variant]:
        return list(calls_of(variant).values())

    needed = post_order((v for v in plans if not v.context and callees(v)), callees)
    copies = {variant: specialiser.copy(variant, "in_place") for variant in needed}
    slots = {
        variant: copy.add_argument(_shape(variant).reference_type, "slot")
        for variant, copy in copies.items()
        if variant.context is not None
    }

    @cache
    def first_site(variant: Variant) -> Operation:
        fillers = post_order([variant], lambda one: plans[one].calls.values())
        return next(site for callee in fillers for site in plans[callee].sites)

    for variant, copy in copies.items():
        builder = Builder(copy.root)
        for call, callee in calls_of(variant).items():
            if call in plans[variant].calls:
                slot = slots[variant]
            else:
                slot = _provide(builder, copy[call], _shape(callee), first_site(callee))
                if on_stack:
                    _put_on_stack(slot, pass_name)
            redirect(program.calls, copy[call], copies[callee].function, [slot])
        for site in plans[variant].sites:
            text = "is built in memory that its caller provides"
            record(Remark(copy[site], pass_name, True, text))
            _fill(builder, copy, site, slots[variant])
        builder.finish()
    specialiser.finish()


def _shape(variant: Variant) -> Shape:
    return cast(Shape, variant.context)


def _plan_callee(escapes: FunctionEscapes, shape: Shape, may_go_unused: bool) -> _Plan:
    """No run may make two objects that could be the result."""
    points_to, filling = escapes.points_to, escapes.points_to.returned
    if may_go_unused:
        private = (
            node for node in points_to.members(filling) if image(points_to, node) == RETURNED
        )
        filling = points_to.set_of(*private)
    calls, sites = dict[Operation, Variant](), list[Operation]()
    if len(points_to.results) != 1 or _made_again(escapes, filling):
        return _Plan({}, is_possible=False)
    for node in points_to.members(filling):
        if node.op is None or list(points_to.settled_shapes(node) or ()) != [shape]:
            return _Plan({}, is_possible=False)
        if (call := call_site(points_to, node.op)) is not None:
            calls[node.op] = Variant(call.callee.body, shape)
        else:
            sites.append(node.op)
    return _Plan(calls, sites)


def _made_again(escapes: FunctionEscapes, nodes: ObjectSet) -> ObjectSet:
    """Those that may be made after one of them already was."""
    again = NO_OBJECTS

    def over(segment: Segment, made: ObjectSet) -> ObjectSet:
        nonlocal again
        for new in (escapes.points_to.made.get(op, NO_OBJECTS) & nodes for op in segment.ops):
            again |= new if made else NO_OBJECTS
            made |= new
        return made

    escapes.points_to.graph.forward(NO_OBJECTS, over)
    return again


def _provide(builder: Builder, call: Operation, shape: Shape, site: Operation) -> SSAValue:
    with builder.before(call) as code:
        code.location = site.location
        slot = _allocate(code, shape)
    slot.name_hint = "slot"
    return slot


def _put_on_stack(slot: SSAValue, pass_name: str) -> None:
    assert isinstance(slot.owner, AllocatingOp)
    slot.owner.stack = UnitAttr()
    record(Remark(slot.owner, pass_name, True, "is on the stack, for a callee to fill"))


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
