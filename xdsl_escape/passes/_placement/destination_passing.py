"""Destination passing: a callee builds its fresh result in memory that the caller provides.

    %r = func.call @make(%x)       =>      %slot = obj.alloc @Big
                                           %r = func.call @make.in_place(%x, %slot)

The callee allocates its result exactly once, so this moves one allocation up, to where it can
be put on the stack or reused. If the caller's memory is sure of a slot, it costs nothing, and the
callee may also leave it unused and return null or an older object.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from xdsl.dialects import memref
from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.functions import may_run_a_body, thrown_position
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
from xdsl_escape.passes._placement.deallocation import Deallocation
from xdsl_escape.rewrite.builder import Builder
from xdsl_escape.rewrite.dispatch import redirect
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.rewrite.specialiser import (
    Specialised,
    Specialiser,
    Variant,
    VariantPlan,
    calling_only,
    leading_to,
)
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.memref import Buffer
from xdsl_escape.semantics.obj import Array
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Allocates
from xdsl_escape.support.graphs import post_order


@dataclass(frozen=True)
class DestinationPlan(VariantPlan):
    """Its `calls` are all those that are given a destination."""

    forwarding: Collection[Operation] = ()
    """The calls that are given the destination that this function was."""
    sites: Sequence[Operation] = ()
    """The allocations that fill it."""
    is_possible: bool = True


_Plans = Mapping[Variant[Shape], DestinationPlan]
_IMPOSSIBLE = DestinationPlan({}, is_possible=False)


def pass_destinations(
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
    deallocation = Deallocation(analyses)

    def plan(variant: Variant[Shape]) -> DestinationPlan:
        if (escapes := analyses.program.of(variant.root)) is None:
            return _IMPOSSIBLE
        own = DestinationPlan({})
        if variant.context is not None:
            own = _plan_callee(escapes, variant.context, may_go_unused=on_stack)
            if own.calls and any(map(analyses.frames.jumps(escapes.graph).would_lose, own.calls)):
                return _IMPOSSIBLE
            # Nothing later would give slots to the calls in a copy.
            if not on_stack:
                return own
        shapes, callees = wanted_by(variant.function, escapes), escapes.points_to.callees
        # MLIR's deallocation would copy a result that is an argument. Lending serves those.
        shapes = {op: one for op, one in shapes.items() if not deallocation.is_due_for_shape(one)}
        calls = {op: Variant(to.body, shape) for op, shape in shapes.items() for to in callees(op)}
        return replace(own, calls={**calls, **own.calls})

    specialiser = Specialiser(analyses, max_growth)
    plans = _feasible(specialiser.explore((f.body for f in analyses.functions), plan))

    @cache
    def first_site(variant: Variant[Shape]) -> Operation:
        fillers = post_order([variant], lambda one: _forwarded_to(plans[one]))
        return next(site for callee in fillers for site in plans[callee].sites)

    def rewrite(
        function: Specialised, plan: DestinationPlan, callees: Mapping[Operation, FuncOp]
    ) -> None:
        editor = FunctionEditor(function.root)
        for call, callee in callees.items():
            if call in plan.forwarding:
                slot = function.parameter
            else:
                variant = plan.calls[call]
                assert variant.context is not None
                slot = _provide(editor, function[call], variant.context, first_site(variant))
                if on_stack:
                    _put_on_stack(slot, pass_name)
            assert slot is not None
            redirect(analyses.program.calls, function[call], callee, [slot])
        for site in plan.sites:
            assert function.parameter is not None
            text = "is built in memory that its caller provides"
            record(Remark(function[site], pass_name, True, text))
            _fill(editor, function[site], function.parameter)
        editor.finish()

    specialiser.apply(plans, "in_place", rewrite, lambda shape: (shape.reference_type, "slot"))


def _forwarded_to(plan: DestinationPlan) -> list[Variant[Shape]]:
    return [plan.calls[call] for call in plan.forwarding]


def _feasible(plans: _Plans) -> _Plans:
    """In a cycle of calls, a summary may promise a fresh result that then turns out to leak."""
    chains = {v: VariantPlan({op: p.calls[op] for op in p.forwarding}) for v, p in plans.items()}
    filling = leading_to((variant for variant, plan in plans.items() if plan.sites), chains)
    wanted = (callee for plan in plans.values() for callee in plan.calls.values())
    spoilt = leading_to((v for v in wanted if v not in filling or not plans[v].is_possible), chains)
    return calling_only(plans.keys() - spoilt, plans)


def _plan_callee(escapes: FunctionEscapes, shape: Shape, *, may_go_unused: bool) -> DestinationPlan:
    """No run may make two objects that could be the result."""
    points_to, filling = escapes.points_to, escapes.points_to.given
    if may_go_unused:
        private = (
            node for node in points_to.members(filling) if image(points_to, node) == RETURNED
        )
        filling = points_to.set_of(*private)
    calls, sites = dict[Operation, Variant[Shape]](), list[Operation]()
    results = points_to.results.keys() - {thrown_position(escapes.graph.root.parent)}
    if len(results) != 1 or _made_again(escapes, filling):
        return _IMPOSSIBLE
    for node in points_to.members(filling):
        if node.op is None or list(points_to.settled_shapes(node) or ()) != [shape]:
            return _IMPOSSIBLE
        if (call := call_site(points_to, node.op)) is not None:
            calls[node.op] = Variant(call.callee.body, shape)
        else:
            sites.append(node.op)
    return DestinationPlan(calls, list(calls), sites)


def _made_again(escapes: FunctionEscapes, nodes: ObjectSet) -> ObjectSet:
    """Returns those that may be made after one of them already was."""
    again = NO_OBJECTS

    def over(segment: Segment, made: ObjectSet) -> ObjectSet:
        nonlocal again
        for new in (escapes.points_to.made.get(op, NO_OBJECTS) & nodes for op in segment.ops):
            again |= new if made else NO_OBJECTS
            made |= new
        return made

    escapes.graph.forward(NO_OBJECTS, over)
    return again


def _provide(editor: FunctionEditor, call: Operation, shape: Shape, site: Operation) -> SSAValue:
    with editor.before(call) as builder:
        builder.location = site.location
        slot = _allocate(builder, shape)
    slot.name_hint = "slot"
    return slot


def _put_on_stack(slot: SSAValue, pass_name: str) -> None:
    assert isinstance(slot.owner, AllocatingOp)
    slot.owner.stack = UnitAttr()
    record(Remark(slot.owner, pass_name, True, "is on the stack, for a callee to fill"))


def _allocate(builder: Builder, shape: Shape) -> SSAValue:
    """An array or buffer may have too many cells to list."""
    if isinstance(shape, Array):
        return builder.insert(
            obj.AllocArrayOp(builder.index(shape.length), shape.element_type)
        ).result
    if isinstance(shape, Buffer):
        return builder.insert(memref.AllocOp([], [], shape.reference_type, shape.alignment)).memref
    return shape.build(builder, [None] * shape.size)


def _fill(editor: FunctionEditor, op: Operation, slot: SSAValue) -> None:
    meaning = describe(op)
    assert isinstance(meaning, Allocates)
    assert meaning.shape is not None
    with editor.before(op) as builder:
        if meaning.contents:
            for place, value in zip(meaning.shape.positions, meaning.contents, strict=True):
                meaning.shape.store(builder, slot, place, value)
        result = meaning.shape.view(builder, slot, op.results[0].type)
    Rewriter.replace_op(op, [], [result])
