"""Answers escape, lifetime, alias and mod/ref questions for other passes. It is public.

Every answer is safe: where nothing is known, it is "may", or the widest escape state.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_escape.analysis.escape._answers import (
    Alias,
    ArgumentSummary,
    Escape,
    Fate,
    Lifetime,
    Summary,
)
from xdsl_escape.analysis.escape._mod_ref import mod_ref
from xdsl_escape.analysis.escape._summary import summarise, summarise_unknown
from xdsl_escape.analysis.escape._value_flow import ValueFlow
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.escape.lowered import LoweredCopy
from xdsl_escape.analysis.escape.program import ProgramEscapes
from xdsl_escape.analysis.points_to import reasons
from xdsl_escape.analysis.points_to.nodes import EVERY_EFFECT, Effect
from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.analysis.throws import has_exceptions
from xdsl_escape.semantics import describe, is_reference
from xdsl_escape.semantics.vocabulary import AccessesCell, Aliases
from xdsl_escape.support.graphs import union

__all__ = [
    "Alias",
    "ArgumentSummary",
    "Effect",
    "Escape",
    "EscapeAnalysis",
    "Fate",
    "Lifetime",
    "Step",
    "Summary",
    "ValueFlow",
]


class EscapeAnalysis:
    """The analysis of a valid module. A function is analysed when it is first needed."""

    def __init__(self) -> None:
        self._program = ProgramEscapes()
        self._copies: dict[Operation, LoweredCopy | None] = {}
        """The stand-in for each module that has exceptions, and None for any other."""

    def escape(self, reference: SSAValue) -> Escape:
        """Returns the widest escape state of any object that the reference may refer to."""
        reference = self._value(reference)
        if (escapes := self._escapes(reference)) is None:
            return Escape.GLOBAL
        return escapes.state(escapes.points_to.objects_of(reference))

    def reason(self, reference: SSAValue) -> Sequence[Step]:
        """Returns the escape path behind the state, which is empty if it was so from the start."""
        if (copy := self._copy_around(reference.owner)) is not None:
            return copy.original_steps(self.reason(copy.value(reference)))
        if (escapes := self._escapes(reference)) is None:
            return ()
        objects = escapes.points_to.objects_of(reference)
        match self.escape(reference):
            case Escape.GLOBAL:
                return reasons.why_leaked(escapes.points_to, objects)
            case Escape.CALLER:
                return reasons.why_outlasting(escapes.points_to, objects)
            case _:
                return reasons.why_passed(escapes.points_to, objects)

    def lifetime(self, allocation: Operation) -> Lifetime | None:
        """Returns the lifetime of what an allocation or a call makes, or None if none is known."""
        if (copy := self._copy_around(allocation)) is not None:
            if (life := self.lifetime(copy.op(allocation))) is None:
                return None
            blocks = map(copy.original_blocks, (life.escapes_in, life.dies_in))
            return Lifetime(life.outlives_iteration, *blocks)
        escapes = self._program.around(allocation)
        if escapes is None or not (made := escapes.points_to.made.get(allocation)):
            return None
        segments = escapes.graph.segments
        escaping = (s.block for s in segments if union(map(escapes.escaping_at, s.ops)) & made)
        dying = (s.block for s in segments if escapes.dying_in(s) & made)
        outlives = bool(made & escapes.outliving)
        return Lifetime(outlives, list(dict.fromkeys(escaping)), list(dict.fromkeys(dying)))

    def alias(self, first: SSAValue, second: SSAValue) -> Alias:
        """Returns whether two references that are in scope together may refer to one object."""
        first, second = self._value(first), self._value(second)
        escapes, other = self._escapes(first), self._escapes(second)
        if _without_casts(first) is _without_casts(second):
            return Alias.MUST
        if type(first.type) is not type(second.type):
            return Alias.NO
        if escapes is None or escapes is not other:
            return Alias.MAY
        points_to = escapes.points_to
        shares = points_to.may_share(
            points_to.nodes_of(first), points_to.nodes_of(second), points_to.exposed
        )
        return Alias.MAY if shares else Alias.NO

    def alias_cells(self, first: Operation, second: Operation) -> Alias:
        """Returns whether two loads or stores may touch one cell. Other ops get `MAY`."""
        one, two = describe(first), describe(second)
        if not isinstance(one, AccessesCell) or not isinstance(two, AccessesCell):
            return Alias.MAY
        if one.alias_class != two.alias_class:
            return Alias.NO
        if (objects := self.alias(one.reference, two.reference)) is not Alias.MUST:
            return objects
        if one.place is not None and two.place is not None:
            return Alias.MUST if one.place.key == two.place.key else Alias.NO
        return Alias.MUST if tuple(one.indices) == tuple(two.indices) else Alias.MAY

    def mod_ref(self, op: Operation, reference: SSAValue) -> Effect:
        """Returns what the op, with its regions and callees, may do to the object itself."""
        op, reference = self._op(op), self._value(reference)
        escapes = self._escapes(reference)
        if escapes is None or op not in escapes.graph.meanings:
            return EVERY_EFFECT
        return mod_ref(escapes, op, reference)

    def summary(self, function: FuncOp) -> Summary:
        """Returns what a call to the function may do. A declaration is unknown code."""
        own_results = len(function.function_type.outputs)
        function = cast(FuncOp, self._op(function))
        escapes, facts = self._program.of(function.body), self._program.summary(function)
        if escapes is None or facts is None:
            return summarise_unknown(function)
        return summarise(function, facts, escapes.points_to, own_results)

    def invalidate(self, function: FuncOp) -> None:
        """Forgets an edited function and its callers, or a whole module that has exceptions."""
        self._program.invalidate(function)
        top = function.get_toplevel_object()
        if isinstance(top, Operation) and (self._copies.get(top) or has_exceptions(function)):
            self._program, self._copies = ProgramEscapes(), {}

    def _copy_around(self, node: Operation | Block) -> LoweredCopy | None:
        if not isinstance(top := node.get_toplevel_object(), Operation):
            return None
        if top not in self._copies:
            self._copies[top] = LoweredCopy(top) if has_exceptions(top) else None
        return self._copies[top]

    def _op(self, op: Operation) -> Operation:
        return op if (copy := self._copy_around(op)) is None else copy.op(op)

    def _value(self, value: SSAValue) -> SSAValue:
        return value if (copy := self._copy_around(value.owner)) is None else copy.value(value)

    def _escapes(self, reference: SSAValue) -> FunctionEscapes | None:
        if not is_reference(reference.type):
            raise ValueError(f"a value of type {reference.type} is not a reference")
        return self._program.around(reference.owner)


def _without_casts(value: SSAValue) -> SSAValue:
    while isinstance(value, OpResult) and isinstance(meaning := describe(value.op), Aliases):
        value = meaning.reference
    return value
