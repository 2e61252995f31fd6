"""One try at flattening a module. It edits only copies until it is committed.

A copy of a callee is kept only if scalar replacement removes the objects that stand for its
arguments and results. So no run allocates more than it did.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from xdsl_escape.analysis.conventions import Caller, Layout, Refusal, result_layout
from xdsl_escape.analysis.frames import Frames
from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.points_to.call_sites import CallSite, call_site, call_sites
from xdsl_escape.analysis.points_to.chains import Step
from xdsl_escape.analysis.points_to.function import FunctionFlows
from xdsl_escape.analysis.points_to.nodes import WORLD, Kind
from xdsl_escape.analysis.points_to.program import ProgramFlows
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.analysis.points_to.timeline import Timeline
from xdsl_escape.passes._building import Builder
from xdsl_escape.passes._remarks import Remark
from xdsl_escape.passes._specialiser import Specialiser, Variant
from xdsl_escape.passes.obj_flatten_calls._signatures import (
    Convention,
    receive_arguments,
    replace_call,
    send_results,
)
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass
from xdsl_escape.passes.obj_partial_sroa._driver import replace_objects
from xdsl_escape.semantics import is_reference
from xdsl_escape.semantics.shape import Shape
from xdsl_escape.semantics.vocabulary import Returns

NAME = "obj-flatten-calls"

# Flattening again spreads the objects that were in fields, which must stop somewhere.
_MOST_VALUES = 32


class Port(NamedTuple):
    """An argument or a result of a function."""

    function: FuncOp
    is_result: bool
    position: int


@dataclass
class Draft:
    """The calls of an original that are yet to be redirected, or those of a copy that were."""

    calls: dict[Operation, Variant]
    failures: list[Port] = field(default_factory=list[Port])


class Attempt:
    def __init__(
        self,
        program: ProgramFlows,
        frames: Frames,
        specialiser: Specialiser,
        most_cells: int,
        barred: Collection[Port],
    ):
        self.drafts: dict[Variant, Draft] = {}
        self.copies: dict[Variant, FuncOp] = {}
        self.remarks: list[Remark] = []
        self._program = program
        self._frames = frames
        self._specialiser = specialiser
        self._most_cells = most_cells
        self._barred = barred
        self._pending: deque[Variant] = deque()
        self._results: dict[Port, Layout | Refusal] = {}

    def add(self, root: Region) -> None:
        if (timeline := self._program.of(root)) is not None:
            self.drafts[Variant(root)] = Draft(dict(self._requests(timeline, wanted=NO_OBJECTS)))
        while self._pending:
            variant = self._pending.popleft()
            self.drafts[variant] = self._build(variant)

    def _requests(
        self, timeline: Timeline, wanted: ObjectSet, is_draft: bool = False
    ) -> Iterator[tuple[Operation, Variant]]:
        """`wanted` are the objects that are themselves to be returned as fields."""
        flows, caller = timeline.flows, Caller(timeline)
        calls = list(call_sites(flows))
        # An object that escapes on every path has nothing to gain.
        gaining = wanted | (timeline.dying if calls else NO_OBJECTS)

        def gains(value: SSAValue) -> bool:
            return is_reference(value.type) and bool(flows.objects_of(value) & gaining)

        def suits_frame(call: CallSite, variant: Variant) -> bool:
            signature = convention_of(variant).signature(call.callee.function_type)
            return jumps().allows(call.op, signature, is_draft=is_draft)

        jumps = cache(lambda: self._frames.jumps(flows.graph))
        for call in calls:
            arguments = [
                self._argument(caller, call, position) if gains(value) else None
                for position, value in enumerate(call.op.operands)
            ]
            results = [
                self._result(call.callee, r.index) if gains(r) else None for r in call.op.results
            ]
            variant = Variant(call.callee.body, Convention(_layouts(arguments), _layouts(results)))
            is_wanted = any(isinstance(choice, Layout) for choice in arguments + results)
            if is_made := is_wanted and suits_frame(call, variant) and self._has_copy(variant):
                yield call.op, variant
            for value, choice in zip(call.op.operands, arguments, strict=True):
                if choice is not None and not (is_made and isinstance(choice, Layout)):
                    why = choice if isinstance(choice, Refusal) else Refusal.BUDGET
                    self._note_refusal(flows, call, value, why)

    def _note_refusal(
        self, flows: FunctionFlows, call: CallSite, value: SSAValue, why: Refusal
    ) -> None:
        step = Step(call.op, f"passed to {SymbolRefAttr(call.callee.sym_name)}")
        text = f"is {step.text} whole: {why.value}"
        for node in flows.members(flows.objects_of(value)):
            if node.op is not None and node.kind is Kind.SITE:
                self.remarks.append(Remark(node.op, NAME, False, text, [step]))

    def _argument(self, caller: Caller, call: CallSite, position: int) -> Layout | Refusal:
        summary = self._program.summary(call.callee)
        if summary is None or Port(call.callee, False, position) in self._barred:
            return Refusal.NEEDED_IN_MEMORY
        return caller.argument_layout(call, summary, position, self._most_cells)

    def _result(self, callee: FuncOp, position: int) -> Layout | Refusal:
        timeline, port = self._program.of(callee.body), Port(callee, True, position)
        if timeline is None or port in self._barred:
            return Refusal.NEEDED_IN_MEMORY
        if port not in self._results:
            layout = result_layout(timeline.flows, position, self._most_cells)
            if isinstance(layout, Layout):
                cases = (replace(c, site=self._site_of(callee, c.shape)) for c in layout.cases)
                layout = replace(layout, cases=tuple(cases))
            self._results[port] = layout
        return self._results[port]

    def _site_of(self, function: FuncOp, shape: Shape) -> Operation | None:
        """An op that makes what the function returns, perhaps in a callee."""
        seen = set[FuncOp]()
        while function not in seen and (timeline := self._program.of(function.body)) is not None:
            seen.add(function)
            flows = timeline.flows
            alike = (n for n in flows.members(flows.returned) if shape in flows.shapes.get(n, ()))
            # A site comes before a call, which may only lead round a cycle.
            maker = min(alike, key=lambda node: node.kind, default=WORLD).op
            if maker is None or (call := call_site(flows, maker)) is None:
                return maker
            function = call.callee
        return None

    def _has_copy(self, variant: Variant) -> bool:
        """Makes one, with its new signature and its old body, if the limits allow."""
        if variant not in self.copies:
            original = variant.function.function_type
            signature = convention_of(variant).signature(original)
            if max(len(signature.inputs), len(signature.outputs)) > _MOST_VALUES:
                return False
            if not self._specialiser.affords(variant):
                return False
            copy = self.copies[variant] = self._specialiser.copy(variant, "flat").function
            copy.function_type, copy.arg_attrs, copy.res_attrs = signature, None, None
            self._pending.append(variant)
        return True

    def _build(self, variant: Variant) -> Draft:
        convention, root = convention_of(variant), self.copies[variant].body
        builder = Builder(root)
        arguments = receive_arguments(builder, self.copies[variant], convention)
        must_go = {
            Port(variant.function, False, position): packed.sites
            for position, packed in arguments.items()
        }
        builder.finish()

        timeline = self._program.of(root)
        assert timeline is not None
        flows = timeline.flows
        returned = {
            Port(variant.function, True, position): flows.results[position]
            for position, layout in enumerate(convention.results)
            if layout is not None
        }
        calls = dict(self._requests(timeline, union(returned.values()), is_draft=True))
        makers = {
            op: replace_call(builder, self._program.calls, op, self.copies[to], convention_of(to))
            for op, to in calls.items()
        }
        for port, nodes in returned.items():
            ops = (node.op for node in flows.members(nodes) if node.op is not None)
            must_go[port] = [maker for op in ops for maker in makers.get(op, [op])]
        for op, meaning in flows.graph.meanings.items():
            if isinstance(meaning, Returns):
                send_results(builder, op, convention, arguments.values())
        builder.finish()

        replace_objects(ObjPartialSROAPass(materialize="never"), root, frames=self._frames)
        original = self._program.of(variant.root)
        if original is not None and not self._frames.jumps(original.flows.graph).are_kept_in(root):
            return Draft(calls, list(must_go))
        left = (port for port, ops in must_go.items() if any(map(root.is_ancestor, ops)))
        return Draft(calls, list(left))


def convention_of(variant: Variant) -> Convention:
    return cast(Convention, variant.context)


def _layouts(choices: Sequence[Layout | Refusal | None]) -> tuple[Layout | None, ...]:
    return tuple(choice if isinstance(choice, Layout) else None for choice in choices)
