"""Decides which functions own pools, and which allocations, frees and calls use them.

Were a lent buffer freed behind the pool's back, another could get its address and be taken for it.
So a buffer is lent only if others cannot reach it, and each call that may free it gets the pool.
Outside its loops, the owner can afford to start afresh before an op that breaks this.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.frames.pressure import MOST_HANDLES
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import call_sites
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.dialects.obj.internal import REFILL
from xdsl_escape.passes._placement.retention import Retention
from xdsl_escape.passes._placement.sites import frees_in, sites_in
from xdsl_escape.rewrite.specialiser import Variant, VariantPlan
from xdsl_escape.semantics.memref import fixed_cells, holds_numbers, is_plain
from xdsl_escape.semantics.vocabulary import Frees, Placement, Returns
from xdsl_escape.support.graphs import post_order, union

_BORROWS = "borrows"

SIZE_BITS = 56
"""A pool serves sizes that fit in so many bits, which no sum of its rooms overflows."""


@dataclass(frozen=True)
class Owner:
    capacity: int
    may_have_slack: bool
    """False if a buffer may outlast the call, and so would keep its unused room."""
    resets: Sequence[Operation]
    """The ops before which it frees its idle buffers, and leaves the lent ones to their users."""


@dataclass(frozen=True)
class PoolPlan(VariantPlan):
    """Its `calls` are those that are given pools."""

    elements: Sequence[Attribute]
    """The element types for which it has a pool, in the order of a copy's new arguments."""
    given: dict[Operation, Sequence[Attribute]]
    """The same for the callee of each call."""
    sites: Sequence[memref.AllocOp]
    frees: Sequence[Operation]
    trims: Sequence[Operation]
    """The ops that may need much memory, which idle buffers must not hold meanwhile."""
    lends: bool
    """True if it or a callee allocates from a pool."""
    recycles: bool
    """True if such a buffer may also be freed before it returns."""
    owner: Owner | None = None
    """None for a copy, which borrows its caller's pools."""

    @property
    def has_own_edits(self) -> bool:
        return True


def element_of(buffer: SSAValue) -> Attribute:
    assert isa(buffer.type, MemRefType)
    return buffer.type.element_type


class PoolPlanner:
    def __init__(
        self,
        analyses: Analyses,
        with_spares: Callable[[FunctionEscapes], set[Operation]],
        capacity: int,
    ):
        self._capacity = capacity
        self._analyses = analyses
        self._with_spares = with_spares
        self._retention = Retention(analyses.program)
        self._borrowers: dict[FuncOp, PoolPlan] = {}

    def plans(self) -> dict[Variant[str], PoolPlan]:
        """Returns nothing if no function should own a pool."""
        owners: dict[Variant[str], PoolPlan] = {}
        analysed = {f: e for f in self._analyses.functions if (e := self._with_room(f)) is not None}

        def callees(function: FuncOp) -> Iterable[FuncOp]:
            calls = call_sites(analysed[function].points_to)
            return (call.callee for call in calls if call.callee in analysed)

        for function in post_order(analysed, callees):
            if (plan := self._plan(analysed[function], is_owner=False)) is not None:
                self._borrowers[function] = plan
        for function, escapes in analysed.items():
            plan = self._plan(escapes, is_owner=True) if escapes.graph.loop_forest.loops else None
            if plan is not None and self._gains(escapes, plan):
                owners[Variant(function.body)] = plan
        copies = {Variant(f.body, _BORROWS): plan for f, plan in self._borrowers.items()}
        return owners and owners | copies

    def _with_room(self, function: FuncOp) -> FunctionEscapes | None:
        """Each level of a recursion would hold a pool, and a jump has no room for one."""
        if function in self._analyses.recursion.cycles:
            return None
        escapes = self._analyses.program.of(function.body)
        return None if not escapes or self._analyses.frames.jumps(escapes.graph).calls else escapes

    def _plan(self, escapes: FunctionEscapes, *, is_owner: bool) -> PoolPlan | None:
        points_to, graph = escapes.points_to, escapes.graph
        frees = frees_in(points_to)
        own = [op for op in frees if _frees_numbers(graph.meanings[op])]
        calls = {c.op: c.callee for c in call_sites(points_to) if c.callee in self._borrowers}

        # The calls only become fewer, and the buffers that the pool could lose sight of more.
        while True:
            unseen = {op: nodes for op, nodes in frees.items() if op not in calls and op not in own}
            losses = _losses(escapes, unseen)
            resets = {op: losses[op] for op in losses if is_owner and not _in_loops(escapes, [op])}
            unsafe = points_to.outer | points_to.exposed & ~union(resets.values())
            unsafe |= union(nodes for op, nodes in losses.items() if op not in resets)
            if not (lost := [op for op in calls if self._lent_by(escapes, op, calls[op]) & unsafe]):
                break
            calls = {op: callee for op, callee in calls.items() if op not in lost}
        if not is_owner and union(unseen.values()) & points_to.outer & ~points_to.world:
            return None

        freed = union(frees.values())
        wanted = freed | points_to.outlasting
        if is_owner:
            wanted = freed & escapes.repeated | union(frees[op] for op in _in_loops(escapes, frees))
        sites = {
            site.op: site.node
            for site in sites_in(points_to, Placement.HEAP)
            if site.node & wanted & ~unsafe and isinstance(site.op, memref.AllocOp)
            if _suits_a_pool(site.op)
        }
        lent = union([*sites.values(), *(self._lent_by(escapes, *call) for call in calls.items())])
        pooled = lent if is_owner else lent | points_to.outer & ~points_to.world
        own = [op for op in own if frees[op] & pooled]
        plans = {op: self._borrowers[callee] for op, callee in calls.items()}
        elements = [
            *(element_of(site.memref) for site in sites),
            *(element_of(op.operands[0]) for op in own),
            *(element for plan in plans.values() for element in plan.elements),
        ]
        if not elements:
            return None
        heavy = self._retention.allocating_much(points_to, [*sites, *calls])
        plan = PoolPlan(
            calls={op: Variant(callee.body, _BORROWS) for op, callee in calls.items()},
            elements=list(dict.fromkeys(elements)),
            given={op: plan.elements for op, plan in plans.items()},
            sites=list(sites),
            frees=own,
            trims=[op for op in heavy if op not in sites],
            lends=bool(sites) or any(plan.lends for plan in plans.values()),
            recycles=bool(lent & freed) or any(plan.recycles for plan in plans.values()),
        )
        if not is_owner:
            return plan
        return self._as_owner(escapes, plan, lent, [op for op in resets if resets[op] & lent])

    def _as_owner(
        self, escapes: FunctionEscapes, plan: PoolPlan, lent: ObjectSet, resets: list[Operation]
    ) -> PoolPlan:
        graph = escapes.graph
        is_stacked = self._analyses.frames.is_stacked(graph)
        owner = Owner(
            min(self._capacity, MOST_HANDLES) if is_stacked else self._capacity,
            not lent & escapes.points_to.outlasting,
            [op for op, meaning in graph.meanings.items() if isinstance(meaning, Returns)] + resets,
        )
        # Once the loops are over, any call may need the memory, in C too.
        looping = graph.loop_forest.innermost
        later = (op for op, segment in graph.calls.items() if segment not in looping)
        return replace(plan, owner=owner, trims=list(dict.fromkeys([*plan.trims, *later])))

    def _lent_by(self, escapes: FunctionEscapes, call: Operation, callee: FuncOp) -> ObjectSet:
        made = escapes.points_to.made.get(call, NO_OBJECTS)
        return made if self._borrowers[callee].lends else NO_OBJECTS

    def _gains(self, escapes: FunctionEscapes, plan: PoolPlan) -> bool:
        freed = union(frees_in(escapes.points_to).values())
        for call in _in_loops(escapes, plan.calls):
            callee = plan.calls[call].function
            if self._borrowers[callee].recycles or self._lent_by(escapes, call, callee) & freed:
                return True
        return bool(plan.sites) and not self._with_spares(escapes).issuperset(plan.sites)


def _losses(
    escapes: FunctionEscapes, unseen: Mapping[Operation, ObjectSet]
) -> dict[Operation, ObjectSet]:
    """Returns what each op may take out of a pool's sight."""
    points_to = escapes.points_to
    losses = {op: escapes.escaping_at(op) & points_to.exposed for op in points_to.stores}
    return losses | {op: nodes | losses.get(op, NO_OBJECTS) for op, nodes in unseen.items()}


def _in_loops(escapes: FunctionEscapes, ops: Collection[Operation]) -> list[Operation]:
    graph = escapes.graph
    return [op for op in ops if graph.segment_of[op] in graph.loop_forest.innermost]


def _frees_numbers(meaning: object) -> bool:
    return isinstance(meaning, Frees) and holds_numbers(meaning.reference.type)


def _suits_a_pool(op: memref.AllocOp) -> bool:
    type = op.memref.type
    is_simple = holds_numbers(type) and is_plain(type) and REFILL not in op.attributes
    return is_simple and 0 < fixed_cells(type) < 2**SIZE_BITS
