"""Tries to flatten a module, and edits only copies until the attempt is committed.

A copy of a callee is kept only if scalar replacement removes the objects that stand for its
arguments and results, or moves a consumed one to where it is kept. So no run allocates more than it
did.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from xdsl.dialects.builtin import IntegerAttr, SymbolRefAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.calls.functions import thrown_position
from xdsl_escape.analysis.escape.function import FunctionEscapes
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.call_sites import CallSite, call_site, call_sites
from xdsl_escape.analysis.points_to.graph import PointsTo
from xdsl_escape.analysis.points_to.nodes import WORLD
from xdsl_escape.analysis.points_to.reasons import Step
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.dialects.obj.internal import THROWS
from xdsl_escape.explain.remarks import Remark, are_wanted, listening
from xdsl_escape.passes.obj_flatten_calls._plan.consumed import consumed_layout, is_rarely_kept
from xdsl_escape.passes.obj_flatten_calls._plan.conventions import (
    Caller,
    Layout,
    Refusal,
    echoes_of,
    result_layout,
)
from xdsl_escape.passes.obj_flatten_calls._rewrite import signatures
from xdsl_escape.passes.obj_flatten_calls._rewrite.signatures import FlatConvention, Packed
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa.driver import ScalarReplacement
from xdsl_escape.rewrite.editor import FunctionEditor
from xdsl_escape.rewrite.specialiser import Specialiser, Variant, VariantPlan, leading_to
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Returns
from xdsl_escape.support.graphs import union

NAME = "obj-flatten-calls"

# Flattening again spreads the objects that were in fields, which must stop somewhere.
_MOST_VALUES = 32
_LARGE_CALLEE = 200


class Port(NamedTuple):
    """An argument or a result of a function."""

    function: FuncOp
    is_result: bool
    position: int


Barred: TypeAlias = dict[Port, int]
"""The ports whose objects could not be removed, each with the last edit to its function by then."""

_Builds: TypeAlias = dict[int, list[Remark]]
"""For each consumed argument, a remark on each op of the copy that allocates it."""


@dataclass(frozen=True)
class FlatteningPlan(VariantPlan):
    """The plan of one variant. Its `calls` have been redirected only if that is a copy."""

    remarks: Sequence[Remark] = ()
    failures: Sequence[Port] = ()
    builds: _Builds = field(default_factory=_Builds)


class Attempt:
    def __init__(
        self,
        analyses: Analyses,
        specialiser: Specialiser,
        most_cells: int,
        barred: Barred,
        *,
        consumes: bool = False,
    ):
        """One that `consumes` flattens the arguments that calls consume, and nothing else."""
        self.plans: dict[Variant[FlatConvention], FlatteningPlan] = {}
        self.copies: dict[Variant[FlatConvention], FuncOp] = {}
        self._analyses = analyses
        self._program = analyses.program
        self._frames = analyses.frames
        self._specialiser = specialiser
        self._most_cells = most_cells
        self._barred = barred
        self._consumes = consumes
        self._explains = are_wanted()
        self._rarely_kept: dict[Port, bool] = {}
        self._stand_ins: set[Operation] = set()
        """The allocations with which copies rebuild their arguments."""
        self._pending: deque[Variant[FlatConvention]] = deque()
        self._results: dict[Port, Layout | Refusal] = {}

    def add(self, roots: Iterable[Region]) -> None:
        for root in roots:
            if (escapes := self._program.of(root)) is not None:
                self.plans[Variant(root)] = self._plan(escapes, wanted=NO_OBJECTS)
            while self._pending:
                variant = self._pending.popleft()
                self.plans[variant] = self._build(variant)

    def spoilt(self) -> set[Variant[FlatConvention]]:
        """Returns the copies that have failed, and all that would call them."""
        return leading_to((v for v, plan in self.plans.items() if plan.failures), self.plans)

    def take_back_failures(self) -> list[Region]:
        """Discards the spoilt copies, and returns the originals that must be added again."""
        spoilt = self.spoilt()
        variants = [variant for variant in self.plans if variant in spoilt]
        for variant in variants:
            for port in self.plans.pop(variant).failures:
                self._barred[port] = self._analyses.last_edit(port.function.body)
        self._specialiser.discard([self.copies.pop(v) for v in variants if v.context is not None])
        return [variant.root for variant in variants if variant.context is None]

    def _is_barred(self, port: Port) -> bool:
        return self._barred.get(port) == self._analyses.last_edit(port.function.body)

    def _plan(
        self, escapes: FunctionEscapes, wanted: ObjectSet, is_copy: bool = False
    ) -> FlatteningPlan:
        """Plans the calls of one function, which is itself to return `wanted` as fields."""
        points_to, caller = escapes.points_to, Caller(escapes)
        flattened, remarks = dict[Operation, Variant[FlatConvention]](), list[Remark]()
        calls = list(call_sites(points_to))
        # An object that escapes on every path has nothing to gain.
        gaining = wanted | (escapes.dying if calls and not self._consumes else NO_OBJECTS)

        def gains(value: SSAValue) -> bool:
            return is_reference(value.type) and bool(points_to.objects_of(value) & gaining)

        def suits_frame(call: CallSite, variant: Variant[FlatConvention]) -> bool:
            signature = convention_of(variant).signature(call.callee.function_type)
            return jumps().allows(call.op, signature, is_draft=is_copy)

        jumps = cache(lambda: self._frames.jumps(points_to.graph))
        for call in calls:
            results = [
                self._result(call.callee, r.index) if gains(r) else None for r in call.op.results
            ]
            stays_whole = not any(_layouts(results)) and self._suits_the_stack(points_to, call)
            arguments = [
                self._argument(caller, call, position) if gains(value) and not stays_whole else None
                for position, value in enumerate(call.op.operands)
            ]
            if self._consumes:
                arguments = [self._consumed(escapes, call, i) for i in range(len(arguments))]
            convention = self._convention(call.callee, _layouts(arguments), _layouts(results))
            variant = Variant(call.callee.body, convention)
            is_wanted = any(isinstance(choice, Layout) for choice in arguments + results)
            if is_made := is_wanted and suits_frame(call, variant) and self._has_copy(variant):
                flattened[call.op] = variant
            for value, choice in zip(call.op.operands, arguments, strict=True):
                if choice is not None and not (is_made and isinstance(choice, Layout)):
                    why = choice if isinstance(choice, Refusal) else Refusal.BUDGET
                    remarks += _refusals(points_to, call, value, why)
        return FlatteningPlan(flattened, remarks)

    def _convention(
        self, callee: FuncOp, arguments: tuple[Layout | None, ...], results: Sequence[Layout | None]
    ) -> FlatConvention:
        summary = self._program.summary(callee) if any(arguments) and not self._consumes else None
        found = {} if summary is None else echoes_of(callee, summary)
        echoes = {result: echo for result, echo in found.items() if arguments[echo.position]}
        return FlatConvention(arguments, tuple(echoes.get(*pair) for pair in enumerate(results)))

    def _suits_the_stack(self, points_to: PointsTo, call: CallSite) -> bool:
        """Returns whether the stack would do for the arguments, sparing a large callee's copy."""
        passed = union(map(points_to.objects_of, call.op.operands)) & ~points_to.outer
        is_large = self._analyses.inventory.size_of(call.callee) > _LARGE_CALLEE
        return is_large and not passed & points_to.outlasting

    def _argument(self, caller: Caller, call: CallSite, position: int) -> Layout | Refusal:
        summary = self._program.summary(call.callee)
        if summary is None or self._is_barred(Port(call.callee, False, position)):
            return Refusal.NEEDED_IN_MEMORY
        return caller.argument_layout(call, summary, position, self._most_cells)

    def _consumed(self, escapes: FunctionEscapes, call: CallSite, position: int) -> Layout | None:
        layout = consumed_layout(escapes, call, position, self._most_cells)
        if layout is None or self._is_barred(port := Port(call.callee, False, position)):
            return None
        # Its remarks could not follow an object through two callees.
        if layout.cases[0].site in self._stand_ins:
            return None
        if port not in self._rarely_kept:
            callee = self._program.of(call.callee.body)
            self._rarely_kept[port] = callee is not None and is_rarely_kept(callee, position)
        return layout if self._rarely_kept[port] else None

    def _result(self, callee: FuncOp, position: int) -> Layout | Refusal:
        escapes, port = self._program.of(callee.body), Port(callee, True, position)
        if escapes is None or self._is_barred(port):
            return Refusal.NEEDED_IN_MEMORY
        if port not in self._results:
            layout = result_layout(escapes.points_to, position, self._most_cells)
            if isinstance(layout, Layout):
                cases = (replace(c, site=self._site_of(callee, c.shape)) for c in layout.cases)
                layout = replace(layout, cases=tuple(cases))
            self._results[port] = layout
        return self._results[port]

    def _site_of(self, function: FuncOp, shape: Shape) -> Operation | None:
        """Returns an op that makes what the function returns, perhaps in a callee."""
        seen = set[FuncOp]()
        while function not in seen and (escapes := self._program.of(function.body)) is not None:
            seen.add(function)
            points_to = escapes.points_to
            returned = points_to.members(points_to.given)
            alike = (node for node in returned if shape in points_to.shapes.get(node, ()))
            # A site comes before a call, which may only lead round a cycle.
            maker = min(alike, key=lambda node: node.kind, default=WORLD).op
            if maker is None or (call := call_site(points_to, maker)) is None:
                return maker
            function = call.callee
        return None

    def _has_copy(self, variant: Variant[FlatConvention]) -> bool:
        """Returns whether there is a copy. If limits allow, it makes one with the old body."""
        if variant not in self.copies:
            original = variant.function.function_type
            signature = convention_of(variant).signature(original)
            if max(len(signature.inputs), len(signature.outputs)) > _MOST_VALUES:
                return False
            if not self._specialiser.affords(variant):
                return False
            copy = self.copies[variant] = self._specialiser.copy(variant, "flat").function
            copy.function_type, copy.arg_attrs, copy.res_attrs = signature, None, None
            if (thrown := thrown_position(copy)) is not None:
                position = convention_of(variant).position_of(thrown, original)
                copy.attributes[THROWS] = IntegerAttr(position, i64)
            self._pending.append(variant)
        return True

    def _build(self, variant: Variant[FlatConvention]) -> FlatteningPlan:
        convention, root = convention_of(variant), self.copies[variant].body
        editor = FunctionEditor(root)
        arguments = signatures.receive_arguments(editor, self.copies[variant], convention)
        must_go = {
            Port(variant.function, False, position): packed.sites
            for position, packed in arguments.items()
        }
        self._stand_ins.update(*must_go.values())
        editor.finish()

        escapes = self._program.of(root)
        assert escapes is not None
        points_to = escapes.points_to
        returned = {
            Port(variant.function, True, position): points_to.results[position]
            for position, layout in enumerate(convention.results)
            if isinstance(layout, Layout)
        }
        plan = self._plan(escapes, union(returned.values()), is_copy=True)
        replace_call = partial(signatures.replace_call, editor, self._program.calls)
        calls = plan.calls.items()
        makers = {op: replace_call(op, self.copies[to], convention_of(to)) for op, to in calls}
        for port, nodes in returned.items():
            ops = (node.op for node in points_to.members(nodes) if node.op is not None)
            must_go[port] = [maker for op in ops for maker in makers.get(op, [op])]
        for op, meaning in points_to.graph.meanings.items():
            if isinstance(meaning, Returns):
                signatures.send_results(editor, op, convention, arguments.values())
        editor.finish()

        self._analyses.note_edit(root)
        if self._consumes:
            plan = replace(plan, builds=self._sink(root, arguments))
        else:
            ScalarReplacement(ObjPartialSROAPass(materialize="never"), self._analyses, root).run()
        original = self._program.of(variant.root)
        if original and not self._frames.jumps(original.graph).are_kept_in(root):
            return replace(plan, failures=list(must_go))
        left = (port for port, ops in must_go.items() if any(map(root.is_ancestor, ops)))
        return replace(plan, failures=list(left))

    def _sink(self, root: Region, arguments: Mapping[int, Packed]) -> _Builds:
        """Moves the allocations of the arguments to where they are needed."""
        sites = {position: packed.sites[0] for position, packed in arguments.items()}
        options, heard = ObjPartialSROAPass(maybe_virtual=False), list[Remark]()
        with listening(heard.append if self._explains else None):
            ScalarReplacement(options, self._analyses, root).run(sites.values())
        return {i: [r for r in heard if r.op is site and r.built_by] for i, site in sites.items()}


def _refusals(points_to: PointsTo, call: CallSite, value: SSAValue, why: Refusal) -> list[Remark]:
    step = Step(call.op, f"passed to {SymbolRefAttr(call.callee.sym_name)}")
    sites = points_to.sites(points_to.objects_of(value))
    return [Remark(op, NAME, False, f"is {step.text} whole: {why.value}", [step]) for op in sites]


def convention_of(variant: Variant[FlatConvention]) -> FlatConvention:
    assert variant.context is not None
    return variant.context


def _layouts(choices: Sequence[Layout | Refusal | None]) -> tuple[Layout | None, ...]:
    return tuple(choice if isinstance(choice, Layout) else None for choice in choices)
