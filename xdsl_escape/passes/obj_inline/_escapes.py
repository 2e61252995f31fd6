"""Which escapes are rare: some path that is not cold avoids them, here or in a callee.

The escape analysis says only that an object may escape. Partial SROA can still free it on the
other paths, so the inliner needs to know whether there are any.
"""

from collections.abc import Iterable, Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.calls.graph import Callee
from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.analysis.points_to.function import FunctionFlows
from xdsl_escape.analysis.points_to.nodes import Kind, argument
from xdsl_escape.analysis.points_to.program import ProgramFlows
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.semantics.vocabulary import Returns

_MOST_CALLEES_SEARCHED = 32


class Escapes:
    """It reads flows and never the IR, which may have been edited since they were found."""

    def __init__(self, program: ProgramFlows):
        self._program = program
        self._spared: dict[Callee, list[int]] = {}
        """The positions of the arguments that each function may keep to itself."""
        self._rare_leakers: set[FuncOp] = set()

    def avoidable(self, flows: FunctionFlows) -> ObjectSet:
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

    def sites(self, flows: FunctionFlows, nodes: ObjectSet) -> list[Operation]:
        """The allocations behind these nodes, which for a call's result are in the callee."""
        found: dict[Operation, None] = {}
        pending, seen = [(flows, nodes)], set[FuncOp]()
        while pending:
            flows, nodes = pending.pop()
            for node in flows.members(nodes):
                if node.op is not None and node.kind is Kind.SITE:
                    found[node.op] = None
                for callee in flows.callees(node.op) if node.op else ():
                    if callee not in seen and len(seen) < _MOST_CALLEES_SEARCHED:
                        seen.add(callee)
                        if (inner := self._flows_of(callee)) is not None:
                            pending.append((inner, inner.reach(inner.returned) & ~inner.leaked))
        return list(found)

    def _study(self, functions: Iterable[FuncOp]) -> None:
        for function in post_order(functions, self._unseen_below):
            if (flows := self._flows_of(function)) is None:
                continue
            spared, outer = self._survivors(flows, returning_escapes=False), flows.outer
            self._spared[function] = [
                node.position for node in flows.members(spared) if node.kind is Kind.ARGUMENT
            ]
            callees = _separate_callees(flows)
            passes_on = flows.returned & outer and not self._rare_leakers.isdisjoint(callees)
            if passes_on or flows.returned & flows.leaked & spared & ~outer:
                self._rare_leakers.add(function)

    def _flows_of(self, function: FuncOp) -> FunctionFlows | None:
        timeline = self._program.last_known(function)
        return None if timeline is None else timeline.flows

    def _unseen_callees(self, flows: FunctionFlows) -> Iterator[FuncOp]:
        return (to for to in _separate_callees(flows) if to not in self._spared)

    def _unseen_below(self, function: FuncOp) -> Iterable[FuncOp]:
        flows = self._flows_of(function)
        return () if flows is None else self._unseen_callees(flows)

    def _survivors(self, flows: FunctionFlows, *, returning_escapes: bool) -> ObjectSet:
        """One sweep. A path ends at a return, or for an object made in a loop, at its back edge."""
        segments = flows.graph.segments
        arriving = dict.fromkeys(segments, NO_OBJECTS)
        arriving[segments[0]] = flows.outer
        made_before: dict[Segment, ObjectSet] = {}
        survivors = made = NO_OBJECTS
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
            survivors |= NO_OBJECTS if successors else alive
            for successor in successors:
                if successor.index > segment.index:
                    arriving[successor] |= alive
                else:
                    survivors |= alive & made & ~made_before[successor]
        return survivors

    def _surely_handed_over(self, flows: FunctionFlows, op: Operation) -> ObjectSet:
        outer = flows.outer
        stored = union(store.values for store in flows.stores[op] if store.containers & outer)
        spared = union(
            binding.objects(argument(position))
            for binding in flows.bindings.get(op, ())
            for position in self._spared.get(binding.callee, ())
        )
        return flows.reach(stored) & ~flows.reach(spared)


def _separate_callees(flows: FunctionFlows) -> Iterator[FuncOp]:
    """Without those of a join. Nothing could be inlined at such an invoke."""
    return (callee for callee in flows.called if isinstance(callee, FuncOp))
