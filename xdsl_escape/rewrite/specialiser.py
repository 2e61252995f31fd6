"""Copies of a function for callers that know more than the function itself can assume.

The original is never made to depend on its callers, so public functions and methods need no
special case. If a private original ends up unused it goes, and a lone copy takes its name.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_escape.analysis.calls.graph import CallGraph
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.dialects.obj.symbols import remember
from xdsl_escape.rewrite.checks import check_receiver
from xdsl_escape.rewrite.functions import Cloner, drop_unused
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Calls
from xdsl_escape.support.graphs import post_order

# A tiny module may grow as if it had this many ops.
_SMALLEST_SIZE = 1000


class Variant(NamedTuple):
    root: Region
    context: Hashable = None
    """What the caller knows. None stands for the original, edited in place."""

    @property
    def function(self) -> FuncOp:
        assert isinstance(self.root.parent, FuncOp)
        return self.root.parent


class Plan(Protocol):
    @property
    def calls(self) -> Mapping[Operation, Variant]:
        """The calls that want a variant of their callee."""
        ...


_PlanT = TypeVar("_PlanT", bound=Plan)


@dataclass(frozen=True)
class Copy:
    root: Region
    ops: Mapping[Operation, Operation] | None
    """None if this is the original."""

    @property
    def function(self) -> FuncOp:
        return Variant(self.root).function

    def add_argument(self, type: Attribute, hint: str) -> SSAValue:
        function, entry = self.function, self.root.blocks[0]
        argument = entry.insert_arg(type, len(entry.args))
        argument.name_hint = hint
        outputs = function.function_type.outputs.data
        function.function_type = FunctionType.from_lists(entry.arg_types, outputs)
        if function.arg_attrs is not None:
            function.arg_attrs = ArrayAttr([*function.arg_attrs, DictionaryAttr({})])
        return argument

    def __getitem__(self, original: Operation) -> Operation:
        return original if self.ops is None else self.ops[original]


class _Origin(NamedTuple):
    function: FuncOp
    size: int


class Specialiser:
    def __init__(self, analyses: Analyses, max_growth: int):
        """The copies may total `max_growth` percent of the module's ops."""
        self._analyses = analyses
        self._size_of = analyses.inventory.size_of
        self._max_growth = max_growth
        self._spent = 0
        self._copies: dict[FuncOp, _Origin] = {}
        self._edited: dict[Region, None] = {}

    @cached_property
    def _cloner(self) -> Cloner:
        return Cloner(self._analyses)

    @cached_property
    def _budget(self) -> int:
        """It is asked for before the first copy."""
        return budget_of(self._analyses, self._max_growth)

    def explore(
        self, roots: Iterable[Region], plan: Callable[[Variant], _PlanT]
    ) -> dict[Variant, _PlanT]:
        """Plan the originals, and the variants that plans ask for, as far as the budget goes."""
        plans: dict[Variant, _PlanT] = {}
        queue, spent = deque(map(Variant, roots)), self._spent
        seen = set(queue)
        while queue:
            variant = queue.popleft()
            plans[variant] = plan(variant)
            for wanted in plans[variant].calls.values():
                if (
                    wanted not in seen
                    and spent + (size := self._size_of(wanted.function)) <= self._budget
                ):
                    spent += size
                    queue.append(wanted)
                seen.add(wanted)
        return plans

    def affords(self, variant: Variant) -> bool:
        return self._spent + self._size_of(variant.function) <= self._budget

    def original(self, root: Region) -> Copy:
        """To be edited in place."""
        self._edited[root] = None
        return Copy(root, None)

    def copy(self, variant: Variant, suffix: str) -> Copy:
        """Take all copies before editing any original."""
        if variant.context is None:
            return self.original(variant.root)
        function, ops = self._cloner.copy(variant.function, suffix)
        self._copies[function] = _Origin(variant.function, len(ops))
        self._edited[function.body] = None
        self._spent += len(ops)
        return Copy(function.body, ops)

    def discard(self, copies: Iterable[FuncOp]) -> None:
        """Erase these copies, which nothing else may call, and give their ops back."""
        for copy in drop_unused(self._analyses, copies):
            del self._edited[copy.body]
            self._spent -= self._copies.pop(copy).size

    def finish(self) -> None:
        """Once the edits are done, to tell the analyses of them."""
        for root in self._edited:
            self._analyses.note_edit(root)
        originals = {copy: origin.function for copy, origin in self._copies.items()}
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


def budget_of(analyses: Analyses, max_growth: int) -> int:
    return max_growth * nominal_size(analyses) // 100


def nominal_size(analyses: Analyses) -> int:
    return max(analyses.inventory.size_of(analyses.module), _SMALLEST_SIZE)


def leading_to(goals: Iterable[Variant], plans: Mapping[Variant, Plan]) -> set[Variant]:
    """These variants, and all that call one of them at any depth."""
    callers: dict[Variant, list[Variant]] = {}
    for caller, plan in plans.items():
        for callee in plan.calls.values():
            callers.setdefault(callee, []).append(caller)
    return set(post_order(goals, lambda variant: callers.get(variant, ())))


def new_call(old: Operation, callee: FuncOp, operands: Sequence[SSAValue]) -> CallOp:
    call = CallOp(SymbolRefAttr(callee.sym_name), operands, callee.function_type.outputs.data)
    call.location = old.location
    call.attributes |= old.attributes
    return call


def redirect(
    calls: CallGraph, old: Operation, callee: FuncOp, extra: Sequence[SSAValue] = ()
) -> None:
    """Make a call or an invoke go straight to a function with the same results."""
    check_receiver(old, calls)
    call = new_call(old, callee, [*old.operands, *extra])
    for before, after in zip(old.results, call.results, strict=True):
        after.name_hint = before.name_hint
    Rewriter.replace_op(old, call)
