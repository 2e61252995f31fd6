"""Which escapes are rare: some path that is not cold avoids them, here or in a callee.

The escape analysis says only that an object may escape. Partial SROA can still free it on the
other paths, so the inliner needs to know whether there are any.
"""

from collections.abc import Iterable, Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.call_graph import is_public
from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import Kind, argument
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.semantics.vocabulary import Returns

_MOST_CALLEES_SEARCHED = 32


class Escapes:
    """It reads flows and never the IR, which may have been edited since they were found."""

    def __init__(self, program: ProgramFlows):
        self._program = program
        self._spared: dict[FuncOp, list[int]] = {}
        """The positions of the arguments that each function may keep to itself."""
        self._rare_leakers: set[FuncOp] = set()

    def avoidable(self, flows: FunctionFlows) -> int:
        """The fresh nodes and arguments that some warm path does not hand to others."""
        self._study(self._unseen_callees(flows))
        # What a private function returns may yet be freed in its callers.
        owner = flows.graph.root.parent
        return self._survivors(
            flows, returning_escapes=not isinstance(owner, FuncOp) or is_public(owner)
        )

    def rarely_leaks_result(self, function: FuncOp) -> bool:
        """Whether it returns a fresh object that escapes on some paths, but not on all."""
        self._study([] if function in self._spared else [function])
        return function in self._rare_leakers

    def sites_returned_by(self, function: FuncOp) -> list[Operation]:
        flows = self._flows_of(function)
        return [] if flows is None else self.sites(flows, flows.returned)

    def sites(self, flows: FunctionFlows, nodes: int) -> list[Operation]:
        """The allocations behind these nodes, which for a call's result are in the callee."""
        found: dict[Operation, None] = {}
        pending, seen = [(flows, nodes)], set[FuncOp]()
        while pending:
            flows, nodes = pending.pop()
            for node in flows.members(nodes):
                if node.op is not None and node.kind is Kind.SITE:
                    found[node.op] = None
                for callee in flows.bindings.get(node.op, ()) if node.op else ():
                    if callee not in seen and len(seen) < _MOST_CALLEES_SEARCHED:
                        seen.add(callee)
                        if (inner := self._flows_of(callee)) is not None:
                            pending.append((inner, inner.reach(inner.returned) & ~inner.leaked))
        return list(found)

    def _study(self, functions: Iterable[FuncOp]) -> None:
        for function in post_order(functions, self._unseen_below):
            if (flows := self._flows_of(function)) is None:
                continue
            spared, outer = self._survivors(flows, returning_escapes=False), flows.points_to.outer
            self._spared[function] = [
                node.position for node in flows.members(spared) if node.kind is Kind.ARGUMENT
            ]
            callees = (callee for call in flows.bindings.values() for callee in call)
            passes_on = flows.returned & outer and not self._rare_leakers.isdisjoint(callees)
            if passes_on or flows.returned & flows.leaked & spared & ~outer:
                self._rare_leakers.add(function)

    def _flows_of(self, function: FuncOp) -> FunctionFlows | None:
        timeline = self._program.of(function.body)
        return None if timeline is None else timeline.flows

    def _unseen_callees(self, flows: FunctionFlows) -> Iterator[FuncOp]:
        return (to for call in flows.bindings.values() for to in call if to not in self._spared)

    def _unseen_below(self, function: FuncOp) -> Iterable[FuncOp]:
        flows = self._flows_of(function)
        return () if flows is None else self._unseen_callees(flows)

    def _survivors(self, flows: FunctionFlows, *, returning_escapes: bool) -> int:
        """One sweep. A path ends at a return, or for an object made in a loop, at its back edge."""
        segments = flows.graph.segments
        arriving = dict.fromkeys(segments, 0)
        arriving[segments[0]] = flows.points_to.outer
        made_before: dict[Segment, int] = {}
        survivors = made = 0
        for segment in segments:
            made_before[segment], alive = made, arriving[segment]
            for op in segment.ops:
                if new := flows.made.get(op):
                    made, alive = made | new, alive | new
                is_return = isinstance(flows.graph.meanings[op], Returns)
                if op in flows.stores and (returning_escapes or not is_return):
                    alive &= ~self._surely_handed_over(flows, op)
            if segment.cold and not segments[0].cold:
                continue
            successors = segment.successors()
            survivors |= 0 if successors else alive
            for successor in successors:
                if successor.index > segment.index:
                    arriving[successor] |= alive
                else:
                    survivors |= alive & made & ~made_before[successor]
        return survivors

    def _surely_handed_over(self, flows: FunctionFlows, op: Operation) -> int:
        outer = flows.points_to.outer
        stored = union(value.nodes for into, value in flows.stores[op] if into.nodes & outer)
        spared = union(
            bound[argument(position)].nodes
            for callee, bound in flows.bindings.get(op, {}).items()
            for position in self._spared.get(callee, ())
            if argument(position) in bound
        )
        return flows.reach(stored) & ~flows.reach(spared)
