"""Which objects might go, if a call that touches them were inlined.

That is so of a fresh object that SROA can replace, and that escapes rarely or never. This only
guides the choice of calls, so a wrong guess costs code size and nothing else.
"""

from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from xdsl_escape.analysis.frequencies import local_frequencies
from xdsl_escape.analysis.graphs import union
from xdsl_escape.analysis.points_to.function import FunctionFlows
from xdsl_escape.analysis.points_to.nodes import Kind, Node
from xdsl_escape.analysis.points_to.sets import NO_OBJECTS, ObjectSet
from xdsl_escape.passes.obj_inline._escapes import Escapes
from xdsl_escape.semantics import describe, is_reference
from xdsl_escape.semantics.vocabulary import Clones, WritesGlobal

# The default of obj-partial-sroa's `max-cells`.
_LARGEST_ARRAY = 64


class Freed(NamedTuple):
    nodes: ObjectSet
    maker: FuncOp | None = None
    """A callee whose result counts too. That may have escaped, so it has no node of its own."""
    call: Operation | None = None


class Gains:
    """For one root region. It also answers for calls that are inlined into it afterwards."""

    def __init__(self, flows: FunctionFlows, escapes: Escapes, frequency: float):
        """`frequency` is how often the root is guessed to run."""
        self.flows = flows
        self._frequency = frequency
        self._escapes = escapes
        self._inherited: dict[SSAValue, ObjectSet] = {}

    def freed_by(self, call: Operation, callee: FuncOp) -> Freed | None:
        taken = union(map(self._objects, call.operands))
        given = union(map(self._objects, call.results)) & ~self._sites
        if nodes := self._freeable(taken | given):
            return Freed(nodes)
        is_private = any(is_reference(r.type) and not _is_published(r, call) for r in call.results)
        return (
            Freed(NO_OBJECTS, callee, call)
            if is_private and self._escapes.rarely_leaks_result(callee)
            else None
        )

    def freed_receivers(self, call: Operation) -> Freed | None:
        """Nothing unless following them from field to field comes to an end."""
        flows, receivers = self.flows, self._objects(call.operands[0])
        if receivers & flows.outer:
            return None
        for node in flows.members(receivers):
            if flows.reach(flows.stored_in(node)) & flows.set_of(node):
                return None
        return Freed(nodes) if (nodes := self._freeable(receivers)) else None

    def replace(self, result: SSAValue, value: SSAValue) -> None:
        if not self.flows.follows(value):
            self._inherited[value] = self._objects(result)

    def sites(self, freed: Freed) -> list[Operation]:
        if freed.maker is not None:
            return self._escapes.sites_returned_by(freed.maker)
        return self._escapes.sites(self.flows, freed.nodes)

    def allocations(self, freed: Freed) -> float:
        """A guess at how many objects that is, and at least one."""
        makers = dict.fromkeys([freed.call, *(node.op for node in self.flows.members(freed.nodes))])
        runs = sum(self._local_frequencies.get(op, 1) for op in makers if op is not None)
        return max(self._frequency * runs, 1)

    @cached_property
    def _local_frequencies(self) -> dict[Operation, float]:
        return local_frequencies(self.flows.graph)

    def _objects(self, value: SSAValue) -> ObjectSet:
        if self.flows.follows(value):
            return self.flows.objects_of(value)
        return self._inherited.get(value, NO_OBJECTS)

    def _freeable(self, nodes: ObjectSet) -> ObjectSet:
        nodes &= self._replaceable
        escaping = nodes & self.flows.outlasting
        return nodes & ~escaping | escaping & self._avoidable if escaping else nodes

    @cached_property
    def _avoidable(self) -> ObjectSet:
        return self._escapes.avoidable(self.flows)

    @cached_property
    def _sites(self) -> ObjectSet:
        return self.flows.set_of(*(node for node in self.flows.nodes if node.kind is Kind.SITE))

    @cached_property
    def _replaceable(self) -> ObjectSet:
        return self.flows.set_of(*filter(self._is_replaceable, self.flows.nodes))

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


def _is_published(result: SSAValue, call: Operation) -> bool:
    users = (use.operation for use in result.uses)
    return any(op.parent is call.parent and isinstance(describe(op), WritesGlobal) for op in users)
