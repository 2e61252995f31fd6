"""Drops locks that no other thread could be waiting for.

    %c = obj.alloc @Counter                  %c = obj.alloc @Counter
    func.call @add(%c)               =>      func.call @add.unlocked(%c)
    func.call @add(%shared)                  func.call @add(%shared)

It leaves the locks inside a method where the invoke may reach several functions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.flow_graph import root_regions
from xdsl_escape.analysis.flows.nodes import Node
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.flows.timeline import Timeline
from xdsl_escape.analysis.graphs import nested_ops, post_order
from xdsl_escape.analysis.locks import Elision
from xdsl_escape.analysis.locks.covered import Cover, CoveredLocks
from xdsl_escape.analysis.locks.groups import LockGroups
from xdsl_escape.passes._remarks import Remark, record
from xdsl_escape.passes._specialiser import Specialiser, Variant, leading_to, redirect
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Locks

__all__ = ["ObjElideLocksPass"]


@dataclass(frozen=True)
class ObjElideLocksPass(ModulePass):
    """Drops locks on objects that only one thread can reach, or that it holds already."""

    name = "obj-elide-locks"

    max_growth: int = 100
    """How many ops the copies of callees may total, as a percentage of the module's size."""

    def __post_init__(self) -> None:
        if self.max_growth < 0:
            raise ValueError(f"{self.name}: max-growth cannot be negative")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        elide_locks(op, self.max_growth)


def elide_locks(module: ModuleOp, max_growth: int) -> bool:
    """Whether anything changed."""
    changed = False
    for plan in (_plan_regions, _plan_groups):
        if any(isinstance(describe(op), Locks) for op in nested_ops(module)):
            program, specialiser = ProgramFlows(), Specialiser(module, max_growth)
            timelines = {root: program.of(root) for root in root_regions(module)[::-1]}
            changed |= _apply(specialiser, plan(specialiser, timelines))
    return changed


@dataclass(frozen=True)
class _Plan:
    ops: Sequence[Operation]
    calls: Mapping[Operation, Variant]
    sites: Sequence[Operation]

    @staticmethod
    def of(elision: Elision) -> "_Plan":
        calls = {op: Variant(to.body, context) for op, (to, context) in elision.calls.items()}
        return _Plan(elision.ops, calls, elision.sites)


_Timelines = Mapping[Region, Timeline | None]


def _plan_regions(specialiser: Specialiser, timelines: _Timelines) -> dict[Variant, _Plan]:
    known = {root: timeline for root, timeline in timelines.items() if timeline is not None}
    locks = CoveredLocks(known, has_unread_code=len(known) < len(timelines))

    def plan(variant: Variant) -> _Plan:
        return _Plan.of(locks.elision(variant.root, cast(Cover, variant.context or Cover())))

    plans = specialiser.explore(known, plan)
    gaining = (v for v, plan in plans.items() if set(plan.ops) - set(plans[Variant(v.root)].ops))
    worthwhile = leading_to(gaining, plans)
    return {
        variant: _Plan(p.ops, {op: to for op, to in p.calls.items() if to in worthwhile}, p.sites)
        for variant, p in plans.items()
    }


def _plan_groups(specialiser: Specialiser, timelines: _Timelines) -> dict[Variant, _Plan]:
    flows = {root: timeline.flows for root, timeline in timelines.items() if timeline is not None}

    def explore(groups: LockGroups) -> dict[Variant, _Plan]:
        def plan(variant: Variant) -> _Plan:
            released = cast(frozenset[Node], variant.context or frozenset())
            return _Plan.of(groups.elision(variant.root, released))

        return specialiser.explore(flows, plan)

    # A group goes whole, so a copy that the budget refuses means planning again without it.
    fixed: set[Region] = set()
    while True:
        plans = explore(LockGroups(flows, fixed))
        wanted = (variant for plan in plans.values() for variant in plan.calls.values())
        if not (refused := {variant.root for variant in wanted if variant not in plans}):
            return plans
        fixed |= refused


def _apply(specialiser: Specialiser, plans: dict[Variant, _Plan]) -> bool:
    def callees(variant: Variant) -> list[Variant]:
        return list(plans[variant].calls.values())

    edited = [variant for variant, plan in plans.items() if plan.ops or plan.calls]
    needed = post_order((variant for variant in edited if not variant.context), callees)
    copies = {variant: specialiser.copy(variant, "unlocked") for variant in needed}
    for variant, copy in copies.items():
        for site in plans[variant].sites:
            text = "is not locked while only one thread can reach it"
            record(Remark(copy[site], ObjElideLocksPass.name, True, text))
        for op in plans[variant].ops:
            Rewriter.erase_op(copy[op])
        for call, callee in plans[variant].calls.items():
            redirect(copy[call], copies[callee].function)
    specialiser.finish()
    return bool(copies)
