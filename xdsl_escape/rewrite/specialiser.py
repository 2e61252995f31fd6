"""Copies a function for callers that know more than the function itself can assume.

    func.call @add(%private)      =>      func.call @add.unlocked(%private)
    func.call @add(%shared)               func.call @add(%shared)

A pass plans each original. A plan may ask for a *variant* of a callee, which is planned in turn,
and `apply` then copies the variants that are reached. No original is made to depend on its callers,
so public functions and methods need no special case. If a private original ends up unused it goes,
and a lone copy takes its name.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue

from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.rewrite.budget import GrowthBudget
from xdsl_escape.rewrite.functions import Cloner, drop_unused
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import post_order

_ContextT = TypeVar("_ContextT", bound=Hashable, covariant=True)


class Variant(NamedTuple, Generic[_ContextT]):
    root: Region
    context: _ContextT | None = None
    """What the caller knows. None stands for the original, which is edited in place."""

    @property
    def function(self) -> FuncOp:
        assert isinstance(self.root.parent, FuncOp)
        return self.root.parent


@dataclass(frozen=True)
class VariantPlan:
    """What a pass has decided for one variant. Each pass adds its own edits."""

    calls: Mapping[Any, Variant[Any]]
    """The variant of its callee that each call wants."""

    @property
    def has_own_edits(self) -> bool:
        return False


_PlanT = TypeVar("_PlanT", bound=VariantPlan)


@dataclass(frozen=True)
class Specialised:
    """The function in which a variant's plan is carried out."""

    root: Region
    ops: Mapping[Operation, Operation] | None = None
    """The copy of each op. None if this is the original."""
    parameter: SSAValue | None = None
    """The argument that a copy has gained."""

    @property
    def function(self) -> FuncOp:
        return Variant[None](self.root).function

    def __getitem__(self, original: Operation) -> Operation:
        return original if self.ops is None else self.ops[original]


class Specialiser:
    def __init__(self, analyses: Analyses, max_growth: int):
        """The copies may total `max_growth` percent of the module's ops."""
        self._analyses = analyses
        self._budget = GrowthBudget.of_module(analyses, max_growth)
        self._originals: dict[FuncOp, FuncOp] = {}
        self._sizes: dict[FuncOp, int] = {}

    def explore(
        self, roots: Iterable[Region], plan: Callable[[Variant[Any]], _PlanT]
    ) -> dict[Variant[Any], _PlanT]:
        """Plans the originals, and the variants that plans ask for, as far as the budget goes."""
        plans: dict[Variant[Any], _PlanT] = {}
        queue, planned_ops = deque(map(Variant[Any], roots)), 0
        seen = set(queue)
        while queue:
            variant = queue.popleft()
            plans[variant] = plan(variant)
            for wanted in plans[variant].calls.values():
                size = self._analyses.inventory.size_of(wanted.function)
                if wanted not in seen and self._budget.affords(planned_ops + size):
                    planned_ops += size
                    queue.append(wanted)
                seen.add(wanted)
        return plans

    def apply(
        self,
        plans: Mapping[Variant[Any], _PlanT],
        suffix: str,
        rewrite: Callable[[Specialised, _PlanT, Mapping[Any, FuncOp]], None],
        parameter: Callable[[Any], tuple[Attribute, str]] | None = None,
    ) -> list[FuncOp]:
        """Carries out the plans, and returns the functions that were edited or made.

        `rewrite` edits one function, given the new callee for each of its plan's calls. `parameter`
        gives the type and name of one more argument for a copy, from its context.
        """
        edited = (v for v, p in plans.items() if v.context is None and (p.calls or p.has_own_edits))
        needed = post_order(edited, lambda variant: plans[variant].calls.values())
        # An original is edited only once all its copies have been taken.
        made = {
            v: Specialised(v.root) if v.context is None else self.copy(v, suffix) for v in needed
        }
        for variant, one in made.items():
            if parameter is not None and variant.context is not None:
                argument = add_argument(one.function, *parameter(variant.context))
                made[variant] = replace(one, parameter=argument)
        for variant, one in made.items():
            callees = {call: made[to].function for call, to in plans[variant].calls.items()}
            rewrite(one, plans[variant], callees)
        self.finish(one.root for one in made.values())
        return [op for one in made.values() if isinstance(op := one.root.parent, FuncOp)]

    def affords(self, variant: Variant[Any]) -> bool:
        return self._budget.affords(self._analyses.inventory.size_of(variant.function))

    def copy(self, variant: Variant[Any], suffix: str) -> Specialised:
        function, ops = self._cloner.copy(variant.function, suffix)
        self._originals[function], self._sizes[function] = variant.function, len(ops)
        self._budget.spent += len(ops)
        return Specialised(function.body, ops)

    def discard(self, copies: Iterable[FuncOp]) -> None:
        """Erases these copies, which nothing else may call, and gives their ops back."""
        for copy in drop_unused(self._analyses, copies):
            del self._originals[copy]
            self._budget.spent -= self._sizes.pop(copy)

    def finish(self, edited: Iterable[Region]) -> None:
        """Tells the analyses of the edits, and drops what is no longer called."""
        originals = self._originals
        for root in dict.fromkeys([*edited, *(copy.body for copy in originals)]):
            self._analyses.note_edit(root)
        dropped = drop_unused(self._analyses, [*originals.values(), *originals])
        left = {copy: original for copy, original in originals.items() if copy not in dropped}
        counts = Counter(left.values())
        if heirs := {copy: of for copy, of in left.items() if of in dropped and counts[of] == 1}:
            self._pass_on_names(heirs)

    def _pass_on_names(self, heirs: Mapping[FuncOp, FuncOp]) -> None:
        new_names = {heir.sym_name.data for heir in heirs}
        parts = (p for p in self._analyses.inventory.parts() if not new_names.isdisjoint(p.names))
        for call in [op for part in parts for op in part.ops if isinstance(op, CallOp)]:
            if isinstance(meaning := describe(call), Calls) and meaning.callee in heirs:
                call.callee = SymbolRefAttr(heirs[meaning.callee].sym_name)
                self._analyses.note_edit_at(call)
        for heir, original in heirs.items():
            heir.sym_name = original.sym_name
            remember(heir)
            self._analyses.note_edit(heir.body)

    @cached_property
    def _cloner(self) -> Cloner:
        return Cloner(self._analyses)


def leading_to(
    goals: Iterable[Variant[Any]], plans: Mapping[Variant[Any], VariantPlan]
) -> set[Variant[Any]]:
    """Returns these variants, and all that call one of them at any depth."""
    callers: dict[Variant[Any], list[Variant[Any]]] = {}
    for caller, plan in plans.items():
        for callee in plan.calls.values():
            callers.setdefault(callee, []).append(caller)
    return set(post_order(goals, lambda variant: callers.get(variant, ())))


def calling_only(
    callees: Collection[Variant[Any]], plans: Mapping[Variant[Any], _PlanT]
) -> dict[Variant[Any], _PlanT]:
    """Returns the plans without their calls to any other variant."""
    return {
        variant: replace(plan, calls={op: to for op, to in plan.calls.items() if to in callees})
        for variant, plan in plans.items()
    }


def add_argument(function: FuncOp, type: Attribute, hint: str) -> SSAValue:
    entry = function.body.blocks[0]
    argument = entry.insert_arg(type, len(entry.args))
    argument.name_hint = hint
    outputs = function.function_type.outputs.data
    function.function_type = FunctionType.from_lists(entry.arg_types, outputs)
    if function.arg_attrs is not None:
        function.arg_attrs = ArrayAttr([*function.arg_attrs, DictionaryAttr({})])
    return argument
