"""Which objects might go, if the calls that touch them were inlined.

That is so of a fresh object that does not escape on some path that is not cold, be the escape here
or in a callee: partial SROA moves the allocation to the other paths. All this only guides the
choice of calls, so a wrong guess costs code size and nothing else.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.call_graph import is_public
from xdsl_escape.analysis.flow_graph import Segment
from xdsl_escape.analysis.flows.function import FunctionFlows
from xdsl_escape.analysis.flows.nodes import Kind, Node, argument
from xdsl_escape.analysis.flows.program import ProgramFlows
from xdsl_escape.analysis.graphs import post_order, union
from xdsl_escape.semantics.vocabulary import Clones, Returns

# The default of obj-partial-sroa's `max-cells`.
_LARGEST_ARRAY = 64
_MOST_CALLEES_SEARCHED = 32


class Escapes:
    """It reads flows and never the IR, which may have been edited since they were found."""

    def __init__(self, program: ProgramFlows):
        self._program = program
        self._spared: dict[FuncOp, list[int]] = {}

    def avoidable(self, flows: FunctionFlows) -> int:
        """The fresh nodes and arguments that some warm path does not hand to others."""
        for callee in post_order(self._unseen_callees(flows), self._unseen_below):
            if (inner := self._flows_of(callee)) is not None:
                spared = inner.members(self._survivors(inner, returning_escapes=False))
                self._spared[callee] = [n.position for n in spared if n.kind is Kind.ARGUMENT]
        # What a private function returns may yet be freed in its callers.
        owner = flows.graph.root.parent
        return self._survivors(
            flows, returning_escapes=not isinstance(owner, FuncOp) or is_public(owner)
        )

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


class Gains:
    """For one root region. It also answers for calls that are inlined into it afterwards."""

    def __init__(self, flows: FunctionFlows, escapes: Escapes):
        self.flows = flows
        self._escapes = escapes
        self._inherited: dict[SSAValue, int] = {}

    def freed_by(self, call: Operation) -> int:
        taken = union(map(self._objects, call.operands))
        given = union(map(self._objects, call.results)) & ~self._sites
        return self._freeable(taken | given)

    def freed_receivers(self, call: Operation) -> int:
        """Nothing unless following them from field to field comes to an end."""
        flows, receivers = self.flows, self._objects(call.operands[0])
        if receivers & flows.points_to.outer:
            return 0
        for node in flows.members(receivers):
            if flows.reach(flows.stored_in(node)) & flows.points_to.bit(node):
                return 0
        return self._freeable(receivers)

    def replace(self, result: SSAValue, value: SSAValue) -> None:
        if value not in self.flows.holders:
            self._inherited[value] = self._objects(result)

    def sites(self, nodes: int) -> list[Operation]:
        return self._escapes.sites(self.flows, nodes)

    def _objects(self, value: SSAValue) -> int:
        if value in self.flows.holders:
            return self.flows.objects_of(value)
        return self._inherited.get(value, 0)

    def _freeable(self, nodes: int) -> int:
        nodes &= self._replaceable
        escaping = nodes & self.flows.outlasting
        return nodes & ~escaping | escaping & self._avoidable if escaping else nodes

    @cached_property
    def _avoidable(self) -> int:
        return self._escapes.avoidable(self.flows)

    @cached_property
    def _sites(self) -> int:
        points_to = self.flows.points_to
        return union(points_to.bit(node) for node in points_to.nodes if node.kind is Kind.SITE)

    @cached_property
    def _replaceable(self) -> int:
        points_to = self.flows.points_to
        return union(map(points_to.bit, filter(self._is_replaceable, points_to.nodes)))

    def _is_replaceable(self, node: Node) -> bool:
        if node.op is None:
            return False
        # The size of what a callee makes may be a constant once that is inlined.
        may_settle = node.kind is not Kind.SITE or isinstance(
            self.flows.graph.meanings[node.op], Clones
        )
        return any(
            may_settle if shape is None else not shape.indexed or shape.size <= _LARGEST_ARRAY
            for shape in self.flows.shapes.get(node, [None])
        )
